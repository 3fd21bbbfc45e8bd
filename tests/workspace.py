"""A project under test, and ways to run it."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import networkx
import pytest
import tiny
from dvc.repo import Repo
from imports import ROOT
from ruamel.yaml import YAML

from multicap.params import load_params


@dataclass
class Workspace:
    """A project, with its raw data and its embedding cache beside it."""

    root: Path

    @property
    def project(self):
        return self.root / "project"

    def copy(self, root):
        # Without DVC's locks, which another worker's command may hold just now.
        return Workspace(shutil.copytree(self.root, root, ignore=shutil.ignore_patterns("tmp")))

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

    @contextmanager
    def entered(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.project)
            patch.setenv("MULTICAP_CACHE", str(self.root / "cache"))
            yield patch

    def stage(self, name, *entry):
        with self.entered():
            import_module(f"multicap.stages.{name}").main(load_params(), *entry)

    def repro(self, *targets, **options):
        """The stages that `dvc repro` runs. DVC decides, but torch is imported only once."""
        ran = set()

        def run(_, command, env, **__):
            ran.add(env["DVC_STAGE"])
            self.stage(*command.split()[3:])

        with self.entered() as patch, Repo() as repo:
            patch.setattr("dvc.stage.run._run", run)
            repo.reproduce(targets, **options)
        return ran - {"inputs"}

    def run_in_process(self, *targets):
        """The targets and all before them, in the order of DVC's graph, with nothing recorded."""
        with self.entered(), Repo() as repo:
            graph = repo.index.graph
            ends = [stage for stage in graph if not targets or stage.name in targets]
            assert len(ends) >= len(targets)
            needed = set(ends).union(*(networkx.descendants(graph, stage) for stage in ends))
            for stage in networkx.dfs_postorder_nodes(graph):
                if stage in needed and stage.name != "inputs":
                    self.stage(*stage.cmd.split()[3:])
                    assert all(out.exists for out in stage.outs), stage.name

    def set(self, **values):
        yaml, path = YAML(), self.project / "params.yaml"
        params = yaml.load(path)
        for dotted, value in values.items():
            *parents, key = dotted.split("__")
            section = params
            for parent in parents:
                section = section.setdefault(parent, {})
            section[key] = value
        yaml.dump(params, path)

    def read(self, name):
        return json.loads((self.project / name).read_bytes())


def stages_run(output):
    return set(re.findall(r"Running stage '(.+)'", output)) - {"inputs"}


def write_corpus(folder, pairs):
    folder.mkdir(exist_ok=True)
    for lang, lines in zip(("en", "zh"), zip(*pairs, strict=True), strict=True):
        (folder / f"train.{lang}").write_text("\n".join(lines) + "\n", "utf-8")


def small_project(root):
    """In two languages, with four pictures and a video. It has not run yet."""
    work = Workspace(root)
    write_corpus(work.root / "text", tiny.PAIRS[:38])
    media = work.root / "media"
    (media / "more").mkdir(parents=True)
    names = ["a.jpg", "b.png", "more/a.jpg", "小狗 1.JPG"]
    for seed, name in enumerate(names):
        tiny.picture(seed).save(media / name)
    tiny.video(media / "clip.mp4")
    rows = [
        (name, *pair) for name, pair in zip([*names, "clip.mp4"], tiny.PAIRS[::7], strict=False)
    ]
    table = "\n".join(map(",".join, [("image", "en", "zh"), *rows]))
    (work.root / "references.csv").write_text(table, "utf-8")
    tiny.backbone(work.root / "backbone", "siglip")

    options = ["--corpus", "text", "--media", "media", "--references", "references.csv"]
    work.run("multicap", "init", "project", *options, "--backbone", "backbone", cwd=work.root)
    work.set(
        backbone__name="../backbone",
        decoder={"layers": 2, "width": 32, "heads": 2, "feedforward": 64},
        training={"epochs": 20, "batch_size": 16, "learning_rate": 0.01},
        scoring__meteor=False,
    )
    return work


GIT = {"user.name": "test", "user.email": "test@example.com", "core.autocrlf": "true"}


def shell(script, folder, home, ok=True, **variables):
    """As someone whose caches and settings are all in `home`."""
    (home / "gitconfig").write_text(
        "".join("[{}]\n{} = {}\n".format(*key.split("."), value) for key, value in GIT.items())
    )
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    own = {"PATH": path, "MULTICAP_CACHE": home / "cache", "GIT_CONFIG_GLOBAL": home / "gitconfig"}
    own |= {"XDG_CACHE_HOME": home / "xdg", "HF_HOME": home / "hub", "HF_HUB_OFFLINE": 1}
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=folder,
        env=os.environ | {name: str(value) for name, value in (own | variables).items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert (done.returncode == 0) == ok, done.stdout
    return done.stdout


def blocks(page, language):
    """The code that a page of the manual shows."""
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def best_constant(references, lang="en"):
    """The highest Bleu_1 of a model that ignores the picture, and repeats one of the sentences."""
    from multicap.scoring.metrics import BleuScorer
    from multicap.text.words import plain_words

    scores = []
    for sentence in plain_words([english for english, _ in tiny.PAIRS], lang):
        scorer = BleuScorer(n=1)
        for _, texts in references["items"]:
            scorer += (sentence, plain_words(texts, lang))
        scores.append(100 * scorer.compute_score(option="closest")[0][0])
    return max(scores)
