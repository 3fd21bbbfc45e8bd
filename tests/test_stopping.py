"""Ctrl-C, a closed terminal and `kill`, on real processes."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from dvc.repo import Repo
from dvc.rwlock import rwlock
from imports import ROOT
from workspace import Workspace, shell, stages_run

from multicap import UserError, storage
from multicap.project import stopping
from multicap.project.restore import restore_outputs

pty = pytest.importorskip("pty", reason="Windows has neither these signals nor such terminals")

# It writes one of its outputs, begins the other, and waits with a child of its own.
STAGE = """
import os, subprocess, sys
from pathlib import Path

text = Path("input").read_text()
Path("out/seen").write_text(text)
Path("out/model.partial").mkdir()
Path("out/model.partial/weights").write_text(text)
if text == "wait":
    child = subprocess.Popen(["sleep", "60"])
    Path("started").touch()
    child.wait()
Path("out/model.partial").rename("out/model")
"""
WARM, COLD = "python -m stages.slow entry", "python stages/slow.py"
PIPELINE = "stages: {slow: {cmd: %s, deps: [input, stages/slow.py], outs: [out/seen, out/model]}}"


@pytest.fixture
def project(once, tmp_path):
    """With one light stage that has run, and whose next run waits."""

    def fill(root):
        for name in ("out", "stages"):
            (root / "project" / name).mkdir(parents=True)
        files = {"stages/slow.py": STAGE, "stages/__init__.py": "", "dvc.yaml": PIPELINE % WARM}
        for name, text in (files | {"input": "old"}).items():
            (root / "project" / name).write_text(text)
        shutil.copy(ROOT / "params.yaml", root / "project")
        shutil.copytree(ROOT / "data/starter", root / "project/data/starter")
        shell("git init -q && dvc init -q && multicap repro", root / "project", root)

    folder = Workspace(once("stopping", fill)).copy(tmp_path / "work").project
    (folder / "input").write_text("wait")
    return folder


def outputs(project):
    files = (path for path in (project / "out").rglob("[!.]*") if path.is_file())
    return {path.relative_to(project).as_posix(): path.read_text() for path in files}


OLD = {"out/seen": "old", "out/model/weights": "old"}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def running(folder, *command, ignored=(), **options):
    """As a shell's job, whatever signals this test's own process ignores."""

    def prepare():
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN if number in ignored else signal.SIG_DFL)

    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options
    command = [sys.executable, "-m", *(command or ["multicap", "repro"])]
    with subprocess.Popen(
        command, cwd=folder, text=True, process_group=0, preexec_fn=prepare, **options
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def family(process):
    return psutil.Process(process.pid).children(recursive=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "send", "number"),
    [
        (WARM, os.killpg, signal.SIGINT),
        (WARM, os.killpg, signal.SIGHUP),
        (WARM, os.kill, signal.SIGTERM),
        (WARM, os.killpg, signal.SIGTERM),  # as a job scheduler does
        (COLD, os.killpg, signal.SIGINT),
        (COLD, os.kill, signal.SIGTERM),
    ],
)
def test_a_stopped_stage_ends_and_gets_its_outputs_back(command, send, number, project):
    (project / "dvc.yaml").write_text(PIPELINE % command)
    terminal, screen = pty.openpty()
    hung_up = number == signal.SIGHUP
    with running(project, **({"stdout": screen} if hung_up else {})) as process:
        wait_for((project / "started").exists)
        others = family(process)
        os.close(terminal)
        os.close(screen)
        for _ in range(3):  # people press Ctrl-C again
            send(process.pid, number)
            time.sleep(0.05)
        assert process.wait(60) == 128 + number
        assert not any(map(stopping._is_alive, others))
        if not hung_up:
            assert not re.search("Traceback|killed", process.stdout.read())
    assert outputs(project) == OLD
    assert "pid" not in (project / ".dvc/tmp/rwlock").read_text()


@pytest.mark.slow
def test_what_kill_9_lost_comes_back_after_the_next_run_is_stopped(project):
    with running(project) as process:
        wait_for((project / "started").exists)
        others = family(process)
        process.kill()
        wait_for(lambda: not any(map(stopping._is_alive, others)))
    assert not (project / "out/model").exists()
    with running(project) as process:
        wait_for(lambda: family(process))  # so DVC is still starting
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.communicate()[0]
    assert outputs(project) == OLD


@pytest.mark.slow
def test_under_nohup_a_closed_terminal_stops_nothing(project):
    with running(project, ignored=[signal.SIGHUP]) as process:
        wait_for((project / "started").exists)
        os.killpg(process.pid, signal.SIGHUP)
        time.sleep(0.5)
        next(child for child in family(process) if child.name() == "sleep").kill()
        assert process.wait(60) == 0
    assert outputs(project) == dict.fromkeys(OLD, "wait")


@pytest.mark.slow
def test_a_stop_while_dvc_writes_its_lock_file_leaves_that_whole(project):
    code = (
        "import os, signal, dvc.dvcfile, dvc.repo; from multicap.project import dvc_main\n"
        "plain = dvc.dvcfile.serialize.to_lockfile\n"
        "def stopped(*a, **k): os.kill(os.getpid(), signal.SIGTERM); return plain(*a, **k)\n"
        "dvc.dvcfile.serialize.to_lockfile = stopped\n"
        "dvc_main._stop_cleanly(); dvc.repo.Repo().commit(force=True)"
    )
    before = (project / "dvc.lock").read_text()
    assert subprocess.call([sys.executable, "-c", code], cwd=project) == 128 + signal.SIGTERM
    assert (project / "dvc.lock").read_text() != before


@pytest.mark.slow
def test_a_stop_while_dvc_lists_its_locks_leaves_the_list_readable(project):
    code = (
        "import json, os, signal, dvc.repo; from multicap.project import dvc_main\n"
        "plain = json.dump\n"
        "def stopped(*a, **k): os.kill(os.getpid(), signal.SIGTERM); return plain(*a, **k)\n"
        "dvc_main._stop_cleanly(); repo = dvc.repo.Repo(); json.dump = stopped; repo.reproduce()"
    )
    assert subprocess.call([sys.executable, "-c", code], cwd=project) == 128 + signal.SIGTERM
    shutil.rmtree(project / "out/model")
    with chdir(project):
        restore_outputs()
    assert outputs(project) == OLD


@pytest.mark.slow
def test_real_training_that_is_stopped_keeps_its_decoder_and_its_checkpoint(work):
    decoder = work.project / "data/decoders/plus.safetensors"
    checkpoint, before = work.project / "data/checkpoints/plus.safetensors", decoder.read_bytes()
    work.set(training__epochs=100_000)
    with running(work.project, "multicap", "repro", "--single-item", "fit@plus") as process:
        wait_for(checkpoint.exists)
        os.killpg(process.pid, signal.SIGHUP)
        assert "Traceback" not in process.communicate()[0]
    assert decoder.read_bytes() == before
    assert checkpoint.exists()


def test_ctrl_c_while_a_stage_imports_prints_nothing(write, tmp_path):
    write("slow/h5py.py", "import time; print('importing', flush=True); time.sleep(60)")
    env = os.environ | {"PYTHONPATH": str(tmp_path / "slow")}
    with running(ROOT, "stages.neighbours", "plus", env=env) as process:
        assert process.stdout.readline() == "importing\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate()[0] == ""


def test_a_process_that_will_not_end_is_killed(monkeypatch):
    monkeypatch.setattr(stopping, "PATIENCE", 0.1)
    command = ["sh", "-c", "trap '' TERM; echo; sleep 60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        stopping.end_processes([psutil.Process(process.pid)])
        assert process.wait(30) == -signal.SIGKILL


def test_outputs_that_another_run_is_writing_are_left_to_it(project):
    shutil.rmtree(project / "out/model")
    with chdir(project), Repo() as repo:
        with rwlock(repo.tmp_dir, repo.fs, "another", [], [str(project / "out/model")], False):
            restore_outputs()
            assert not (project / "out/model").exists()
        restore_outputs()
    assert outputs(project) == OLD


def test_the_remedy_for_a_damaged_file_works(project):
    from dvc.cli import main

    (project / "out/model/weights").write_text("damaged")
    with chdir(project):
        with pytest.raises(UserError) as raised:
            storage.load(Path("out/model/weights"), "model")
        assert main(shlex.split(re.search("`dvc (.*?)`", str(raised.value))[1])) == 0
    assert outputs(project) == OLD


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<<<<<<< HEAD\nschema: '2.0'\n=======\nstages: {}\n>>>>>>> main\n", "merge conflict"),
        ("schema: '2.0'\nstages:\n  slow:\n    deps:\n    - pa", "damaged"),
        ("\0\0\0", "damaged"),
    ],
)
def test_a_lock_file_that_cannot_be_read_is_named(content, message, project, cli):
    (project / "dvc.lock").write_text(content)
    with chdir(project):
        assert re.match(rf"error: dvc\.lock .*{message}", cli("repro")[0])


@pytest.mark.slow
def test_newer_code_reruns_a_stage_only_where_its_raw_data_is_present(project):
    (project / "stages/slow.py").write_text(f"{STAGE}# Newer.")
    (project / "input").unlink()
    assert not stages_run(shell("multicap repro --allow-missing", project, project.parent))
    (project / "input").write_text("old")
    assert stages_run(shell("multicap repro --allow-missing", project, project.parent)) == {"slow"}
