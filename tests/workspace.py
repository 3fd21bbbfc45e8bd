"""A project under test, and ways to run it."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import networkx
import pytest
from dvc.repo import Repo
from imports import ROOT
from ruamel.yaml import YAML


@dataclass
class Workspace:
    """A project, with its raw data and its embedding cache beside it."""

    root: Path

    @property
    def project(self):
        return self.root / "project"

    def run(self, module, *arguments, cwd=None, ok=True):
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        env = os.environ | {"MULTICAP_CACHE": str(self.root / "cache")}
        done = subprocess.run(
            [sys.executable, "-m", module, *arguments],
            cwd=cwd or self.project,
            env=env | {"PATH": path} if module == "dvc" else env,  # `multicap` must see to it
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert (done.returncode == 0) == ok, done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        return done.stdout

    def run_in_process(self, *targets):
        """The targets and all before them, in the order of DVC's graph, importing torch once."""
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(ROOT)
            patch.chdir(self.project)
            patch.setenv("MULTICAP_CACHE", str(self.root / "cache"))
            params = import_module("pipeline.params").load_params()
            with Repo() as repo:
                graph = repo.index.graph
            ends = [stage for stage in graph if not targets or stage.name in targets]
            assert len(ends) >= len(targets)
            needed = set(ends).union(*(networkx.descendants(graph, stage) for stage in ends))
            for stage in networkx.dfs_postorder_nodes(graph):
                if stage in needed:
                    module, entry = stage.cmd.split()[2:]
                    import_module(module).main(params, entry)
                    assert all(out.exists for out in stage.outs), stage.name

    def set(self, **values):
        yaml, path = YAML(), self.project / "params.yaml"
        params = yaml.load(path)
        for dotted, value in values.items():
            *parents, key = dotted.split("__")
            section = params
            for parent in parents:
                section = section[parent]
            section[key] = value
        yaml.dump(params, path)

    def read(self, name):
        return json.loads((self.project / name).read_bytes())


def stages_run(output):
    return set(re.findall(r"Running stage '(.+)'", output))
