"""Full disks, kills, shared and damaged caches, and other people's files."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import h5py
import numpy as np
import pytest
import tiny
import torch

from multicap import UserError, storage
from multicap.encoding.backbone import load_backbone
from multicap.encoding.cache import EmbeddingCache, cache_path, usage
from multicap.encoding.embed_text import embed_sentences
from multicap.encoding.features import Provenance, _PatientFile, load_features, write_features
from multicap.encoding.neighbours import save_neighbours
from multicap.encoding.refill import refill_cache
from multicap.training.checkpoint import Checkpoint, Progress

resource = pytest.importorskip("resource", reason="Windows has no limits to set")
VECTOR = np.ones((1, 256), np.float16)


def features_file(path, count=300):
    rows = np.random.default_rng(0).normal(size=(count, 1, 256)).astype(np.float16)
    items = ((n, f"key {n}", row) for n, row in enumerate(rows))
    write_features(path, Provenance("name", None, "name"), "space", items)
    return path


def checkpoint_file(path):
    layer = torch.nn.Linear(200, 200)
    Checkpoint(path, "run").save(layer, torch.optim.SGD(layer.parameters()), Progress())


def folder(path):
    with storage.atomic(path) as scratch:
        storage.write_json(scratch / "small.json", 1)
        (scratch / "large").write_bytes(bytes(200_000))


@contextmanager
def room(size):
    """Past this size, writing to a file fails as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("size", [0, 3_000, 100_000])
@pytest.mark.parametrize(
    "writer",
    [
        features_file,
        checkpoint_file,
        folder,
        lambda path: save_neighbours(path, np.zeros((9_000, 5))),
        lambda path: storage.write_json(path, ["a caption"] * 20_000),
    ],
)
def test_a_full_disk_is_named_and_leaves_nothing(writer, size, tmp_path):
    with pytest.raises(UserError, match=r"no room to write .*output"), room(size):
        writer(tmp_path / "output")
    assert list(tmp_path.iterdir()) == []


def test_hdf5_reads_zeros_and_not_stale_memory_where_a_write_was_lost(tmp_path):
    stale = bytearray(b"stale")
    with _PatientFile(tmp_path / "file", "w+") as file:
        with room(2):
            file.write(b"whole")
        file.seek(0)
        file.readinto(stale)
    assert stale == b"wh\0\0\0"


def test_a_full_disk_keeps_what_the_cache_had():
    cache = EmbeddingCache("space")
    cache.put({"old": VECTOR})
    with pytest.raises(UserError, match="free space"), room(50_000):
        cache.put({str(n): VECTOR for n in range(500)})
    assert list(cache.get(["old", "0"])) == ["old"]


def test_embedding_killed_outright_leaves_no_output_and_resumes(siglip, tmp_path, capsys):
    code = (
        "import sys; from pathlib import Path; from multicap.encoding import backbone, embed_text\n"
        "texts = {str(n): str(n) for n in range(50_000)}\n"
        "embed_text.save_sentences(Path('out.h5'), backbone.load_backbone(sys.argv[1]), texts)"
    )
    command = [sys.executable, "-c", code, siglip]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        while sum(space.entries for space in usage()) < 48 and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert not (tmp_path / "out.h5").exists()
    embed_sentences(load_backbone(str(siglip)), {str(n): str(n) for n in range(48)})
    assert "Embedded 0 sentences" in capsys.readouterr().err


def test_several_projects_write_to_one_new_cache_at_once():
    code = (
        "import sys, numpy; from multicap.encoding.cache import EmbeddingCache\n"
        "for n in range(60):\n"
        "    keys = f'{sys.argv[1]}{n}', f'all{n}'\n"
        "    EmbeddingCache('s').put(dict.fromkeys(keys, numpy.full((1, 4), n)))"
    )
    runs = [subprocess.Popen([sys.executable, "-c", code, name]) for name in "abc"]
    assert [run.wait() for run in runs] == [0, 0, 0]
    keys = {f"{name}{n}": n for name in ("a", "b", "c", "all") for n in range(60)}
    assert {key: row[0, 0] for key, row in EmbeddingCache("s").get([*keys]).items()} == keys


def test_cache_shows_its_size_and_prunes_by_age_or_backbone(cli):
    for space in ("old text/1", "new text/1", "other text/1"):
        EmbeddingCache(space).put({str(n): VECTOR for n in range(2_000)})
    with closing(sqlite3.connect(cache_path())) as db, db:
        db.execute("UPDATE spaces SET used = used - 40 * 86400 WHERE space LIKE 'old%'")
    size = cache_path().stat().st_size
    assert "old text/1: 2,000 entries, 1.0 MB" in cli("cache")[1]
    assert "nothing of nwe" in cli("cache", "--prune", 0, "--backbone", "nwe")[0]
    assert "Removed 2,000" in cli("cache", "--prune", 30)[1]
    assert "Removed 2,000" in cli("cache", "--prune", 0, "--backbone", "other")[1]
    assert [space.name for space in usage()] == ["new text/1"]
    assert cache_path().stat().st_size < size / 2


def test_a_cache_without_dates_opens_whole():
    cache_path().parent.mkdir()
    with closing(sqlite3.connect(cache_path())) as db, db:
        db.execute(
            "CREATE TABLE embeddings (space, hash, width, vectors, PRIMARY KEY (space, hash))"
        )
        db.execute("INSERT INTO embeddings VALUES ('s', 'key', 256, ?)", [VECTOR.tobytes()])
    assert usage()[0].used == pytest.approx(time.time(), abs=60)
    np.testing.assert_array_equal(EmbeddingCache("s").get(["key"])["key"], VECTOR)


def test_a_projects_features_fill_the_cache_past_a_damaged_file(
    write, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    write("data/features/captions/bad.h5", "x" * 999)
    stored = load_features(features_file(tmp_path / "data/features/media/test.h5"))
    refill_cache(tmp_path)
    found = EmbeddingCache("space").get(stored.hashes)
    np.testing.assert_array_equal(np.concatenate([*found.values()]), stored.vectors)
    assert "bad.h5 is damaged" in capsys.readouterr().err


def test_one_changed_byte_or_a_newer_version_in_a_feature_file_is_named(tmp_path):
    path = features_file(tmp_path / "test.h5")
    whole = path.read_bytes()
    place = whole.index(load_features(path).vectors[7].tobytes())
    path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
    with pytest.raises(UserError, match=r"test\.h5 is damaged.*dvc checkout"):
        load_features(path)
    with h5py.File(path, "r+") as file:
        file.attrs["version"] = 3
    with pytest.raises(UserError, match=r"test\.h5 has features format version 3"):
        load_features(path)


def test_a_backbones_own_code_is_never_run(tmp_path):
    model = tiny.backbone(tmp_path / "model", "siglip")
    (model / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for name, auto_map in {
        "config.json": {"AutoConfig": "own.Config"},
        "tokenizer_config.json": {"AutoTokenizer": ["own.Slow", "own.Fast"]},
        "preprocessor_config.json": {"AutoImageProcessor": "own.Processor"},
    }.items():
        content = json.loads((model / name).read_text())
        (model / name).write_text(json.dumps(content | {"auto_map": auto_map}))
    backbone = load_backbone(str(model))
    assert len(backbone.encode_text(["A dog."])) == 1
    assert len(backbone.encode_images(backbone.prepare([tiny.picture(0)]))) == 1
    assert not os.path.exists(tmp_path / "ran")

    options = {"text_cfg": {"tokenizer_kwargs": {"trust_remote_code": True}}}
    (tmp_path / "open_clip_config.json").write_text(json.dumps({"model_cfg": options}))
    with pytest.raises(UserError, match="asks to run its own code"):
        load_backbone(f"open_clip:local-dir:{tmp_path}")


@pytest.mark.parametrize(
    ("name", "start", "size", "message"),
    [
        ("line.txt", b"x" * 200_000, 1_500_000_000, "line 1: over 100,000"),
        ("huge.json", b'{"a": "', 3_000_000_000, "over 2,000,000,000 bytes"),
        ("deep.jsonl", b'{"text": "A"}\n' + b"[" * 1_000_000, None, "nested too deeply"),
    ],
    ids=["line", "file", "nesting"],
)
def test_text_past_a_limit_is_refused_within_300_megabytes(name, start, size, message, write):
    path = write(name, start)
    os.truncate(path, size or len(start))  # sparse, so it takes no room
    done = subprocess.run(
        [sys.executable, "-m", "multicap", "inspect", path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (300_000_000,) * 2),
        capture_output=True,
        text=True,
        timeout=30,
    )
    assert message in done.stderr
