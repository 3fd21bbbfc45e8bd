PYTHON ?= python3
BIN := .venv/bin
export HF_HUB_DISABLE_TELEMETRY := 1

.PHONY: starter test test-all test-slow test-starter test-other-slow test-gpu bench bench-scale

starter: .venv/installed
	$(BIN)/multicap repro
	@$(BIN)/multicap results --captions 10
	@echo "The report is data/report/index.html"

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest -m "not slow" --numprocesses 2 --dist loadfile

# The README's starter takes about as long as all the other slow tests, so each gets a core.
test-slow: .venv/installed
	$(MAKE) --jobs 2 --keep-going test-starter test-other-slow

test-starter: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -m slow -k test_make_captions

test-other-slow: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -m slow -k "not test_make_captions"

test-all: test test-slow

# With READY_PYTHON=python3, these two run that Python as it is, and install nothing.
test-gpu: $(if $(READY_PYTHON),,.venv/installed)
	$(or $(READY_PYTHON),$(BIN)/python) -m benchmarks.checks

bench: $(if $(READY_PYTHON),,.venv/installed)
	$(or $(READY_PYTHON),$(BIN)/python) -m benchmarks.speed

bench-scale: .venv/installed
	$(BIN)/python -m benchmarks.scale

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev]"
	touch $@
