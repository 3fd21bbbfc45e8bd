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
from imports import ROOT
from workspace import Workspace, shell

from multicap import UserError, storage

pty = pytest.importorskip("pty", reason="Windows has neither these signals nor such terminals")

# It writes one of its outputs, and waits with a child of its own before it writes the other.
STAGE = """
import signal, subprocess
from pathlib import Path

signal.signal(signal.SIGINT, signal.SIG_DFL)
text = Path("input").read_text()
Path("out/seen").write_text(text)
if text == "wait":
    child = subprocess.Popen(["sleep", "60"])
    Path("started").touch()
    child.wait()
Path("out/model").mkdir()
Path("out/model/weights").write_text(text)
"""
PIPELINE = "stages: {slow: {cmd: python slow.py, deps: [input], outs: [out/seen, out/model]}}"
OLD = {"out/seen": "old", "out/model/weights": "old"}


@pytest.fixture
def project(once, tmp_path):
    """With one light stage that has run, and whose next run waits."""

    def fill(root):
        (root / "project/out").mkdir(parents=True)
        for name, text in {"slow.py": STAGE, "dvc.yaml": PIPELINE, "input": "old"}.items():
            (root / "project" / name).write_text(text)
        shutil.copy(ROOT / "params.yaml", root / "project")
        shutil.copytree(ROOT / "data/starter", root / "project/data/starter")
        shell("git init -q && dvc init -q && dvc repro", root / "project", root)

    folder = Workspace(once("stopping", fill)).copy(tmp_path / "work").project
    (folder / "data/release").write_bytes((ROOT / "data/release").read_bytes())
    (folder / "input").write_text("wait")
    return folder


def outputs(project):
    files = (path for path in (project / "out").rglob("[!.]*") if path.is_file())
    return {path.relative_to(project).as_posix(): path.read_text() for path in files}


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


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.slow
@pytest.mark.parametrize(
    ("send", "number"),
    [
        (os.killpg, signal.SIGINT),
        (os.killpg, signal.SIGHUP),
        (os.kill, signal.SIGTERM),
        (os.killpg, signal.SIGTERM),  # as a job scheduler does
    ],
)
def test_a_stopped_stage_ends_and_gets_its_outputs_back(send, number, project):
    terminal, screen = pty.openpty()
    hung_up = number == signal.SIGHUP
    with running(project, **({"stdout": screen, "stderr": screen} if hung_up else {})) as process:
        wait_for((project / "started").exists)
        others = family(process)
        os.close(terminal)
        os.close(screen)
        for _ in range(3):  # people press Ctrl-C again
            send(process.pid, number)
            time.sleep(0.05)
        assert process.wait(60)
        assert not any(map(is_alive, others))
        if not hung_up:
            assert "Traceback" not in process.stdout.read()
    assert outputs(project) == OLD


@pytest.mark.slow
@pytest.mark.parametrize("cut_short", [False, True])
def test_the_run_after_kill_9_clears_the_locks(cut_short, project):
    with running(project) as process:
        wait_for((project / "started").exists)
        os.killpg(process.pid, signal.SIGKILL)
    locks = project / ".dvc/tmp/rwlock"
    assert str(process.pid) in locks.read_text()
    if cut_short:
        locks.write_text("")
    (project / "input").write_text("new")
    shell("multicap repro", project, project.parent)
    assert outputs(project) == dict.fromkeys(OLD, "new")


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
def test_a_second_run_leaves_the_outputs_to_the_first(project):
    with running(project):
        wait_for((project / "started").exists)
        assert "is busy" in shell("multicap repro", project, project.parent, ok=False)
        assert outputs(project) == {"out/seen": "wait"}


def test_ctrl_c_while_a_stage_imports_prints_nothing(write, tmp_path):
    write("slow/h5py.py", "import time; print('importing', flush=True); time.sleep(60)")
    env = os.environ | {"PYTHONPATH": str(tmp_path / "slow")}
    with running(ROOT, "multicap.stage", "neighbours", "plus", env=env) as process:
        assert process.stdout.readline() == "importing\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate()[0] == ""


def test_the_remedy_for_a_damaged_file_works(project):
    from dvc.cli import main

    (project / "out/model/weights").write_text("damaged")
    with chdir(project):
        with pytest.raises(UserError) as raised:
            storage.load(Path("out/model/weights"), "model")
        assert main(shlex.split(re.search("`dvc (.*?)`", str(raised.value))[1])) == 0
    assert outputs(project) == OLD


def test_a_merge_conflict_in_the_lock_file_is_named(project, cli):
    (project / "dvc.lock").write_text("<<<<<<< HEAD\nschema: '2.0'\n=======\n>>>>>>> main\n")
    with chdir(project):
        assert cli("repro")[0].startswith("error: dvc.lock has a merge conflict")
