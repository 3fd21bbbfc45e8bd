import os
import shutil
from pathlib import Path

import pytest
import tiny
from browser import borrowed, chromium, watched_page
from filelock import FileLock
from workspace import Workspace, small_project

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["DVC_NO_ANALYTICS"] = "1"
os.environ["MULTICAP_DEVICE"] = "cpu"  # `make test-gpu` is for a GPU
os.environ["MULTICAP_PRECISION"] = "float32"  # tests of bfloat16 ask for it


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MULTICAP_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """Fill a folder once for all workers, and for all runs that share MULTICAP_TEST_FIXTURES."""
    base = tmp_path_factory.getbasetemp()
    default = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    shared = Path(os.environ.get("MULTICAP_TEST_FIXTURES", default))

    def folder(name, fill):
        root, done = shared / name, shared / f"{name}.done"
        with FileLock(shared / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(root, ignore_errors=True)
                root.mkdir()
                fill(root)
                done.touch()
        return root

    return folder


@pytest.fixture(scope="session")
def bert(once):
    return once("bert", tiny.bert)


@pytest.fixture(scope="session")
def siglip(once):
    return once("siglip", lambda root: tiny.backbone(root, "siglip"))


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def cli(capsys):
    """Run `multicap` in this process. Returns its exit status or message, and its output."""
    from multicap.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code, capsys.readouterr().out

    return run


@pytest.fixture
def init(cli, tmp_path, monkeypatch):
    """Make a project, enter it, and return its params."""
    from multicap.params import load_params

    def run(*options):
        monkeypatch.chdir(tmp_path)
        assert cli("init", "project", *options)[0] == 0
        monkeypatch.chdir("project")
        return load_params()

    return run


@pytest.fixture(scope="session")
def built(once):
    return Workspace(once("built", lambda root: small_project(root).repro()))


@pytest.fixture
def work(built, tmp_path):
    """A copy to change."""
    return built.copy(tmp_path / "work")


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield watched_page(browser)


@pytest.fixture
def page(tab):
    with borrowed(*tab) as page:
        yield page
