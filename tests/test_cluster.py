"""Embedding on a real Dask cluster: a scheduler and worker processes on loopback."""

import os
import shutil
import signal
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
import tiny
from distributed import Client, LocalCluster
from workspace import Workspace

from multicap import UserError
from multicap.encoding import cluster as cluster_module
from multicap.encoding.backbone import load_backbone
from multicap.encoding.cache import EmbeddingCache
from multicap.encoding.cluster import ADDRESS, compute
from multicap.encoding.embed_media import save_dataset
from multicap.encoding.embed_text import embed_sentences, save_sentences
from multicap.encoding.features import load_features
from multicap.storage import text_hash

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client():
    # Without a dashboard address of its own, the scheduler's status page listens everywhere.
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=2, **loopback) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture
def backbone(siglip, client, monkeypatch):
    monkeypatch.setenv(ADDRESS, client.scheduler.address)
    return load_backbone(str(siglip))


def test_the_stages_give_the_features_of_one_process(
    client, siglip, init, write, tmp_path, monkeypatch, capsys
):
    text = write("text.txt", "\n".join(f"A dog {n}{' and a cat' * (n % 5)}." for n in range(300)))
    (media := tmp_path / "media").mkdir()
    for n in range(40):
        tiny.picture(n).save(media / f"{n}.jpg")
    tiny.video(media / "clip.mp4")
    init("--corpus", text, "--media", media, "--backbone", siglip)
    work, stages = Workspace(tmp_path), ("embed_captions@own", "embed_media@test")
    files = [work.project / f"data/features/{name}.h5" for name in ("captions/own", "media/test")]
    work.run_in_process(*stages)
    alone = [load_features(file) for file in files]
    for folder in (tmp_path / "cache", work.project / "data/features"):
        shutil.rmtree(folder)

    monkeypatch.setenv(ADDRESS, address := client.scheduler.address)
    work.repro(*stages)
    output = capsys.readouterr().err
    assert f"Embedded 300 sentences ({address})" in output
    assert f"Embedded 41 files ({address})" in output
    for file, expected in zip(files, alone, strict=True):
        found = load_features(file)
        assert (found.ids, found.hashes) == (expected.ids, expected.hashes)
        np.testing.assert_allclose(found.vectors, expected.vectors, atol=1e-3)
    monkeypatch.delenv(ADDRESS)
    assert work.repro(*stages) == set()


def test_a_worker_killed_in_the_middle_loses_nothing(client, backbone, tmp_path, monkeypatch):
    sentences = {f"{n} dogs": f"{n} dogs" for n in range(20_000)}
    victim, lacking = next(iter(client.run(os.getpid).values())), []
    cache, hashes = (
        EmbeddingCache(f"{backbone.provenance.identity} text/1"),
        [*map(text_hash, sentences)],
    )

    def kill():
        while len(cache.lacks(hashes[:64])) == 64:
            time.sleep(0.01)
        os.kill(victim, signal.SIGKILL)
        lacking.extend(cache.lacks(hashes[-64:]))

    threading.Thread(target=kill, daemon=True).start()
    save_sentences(tmp_path / "spread.h5", backbone, sentences)
    assert lacking  # so the run was under way
    assert victim not in client.run(os.getpid).values()
    monkeypatch.setenv("MULTICAP_CACHE", str(tmp_path / "another cache"))
    spread, alone = load_features(tmp_path / "spread.h5"), embed_sentences(backbone, sentences)
    assert spread.ids == alone.ids
    np.testing.assert_allclose(spread.vectors, alone.vectors, atol=1e-3)


def test_a_damaged_file_is_named(backbone, write, tmp_path):
    tiny.picture(0).save(tmp_path / "good.jpg")
    files = {"good": tmp_path / "good.jpg", "bad": write("bad.jpg", "text")}
    with pytest.raises(UserError, match=r"(?s)1 of 2 files.*bad\.jpg: not a readable picture"):
        save_dataset(tmp_path / "media.h5", backbone, files, 8)
    assert not list(tmp_path.glob("media.h5*"))


def test_a_worker_without_the_media_the_weights_or_the_code_says_so(
    client, backbone, tmp_path, monkeypatch
):
    with pytest.raises(UserError, match=r"A worker has no .*gone\.jpg"):
        next(compute(zip, backbone, [[tmp_path / "gone.jpg"]], client.scheduler.address))
    backbone.provenance = replace(backbone.provenance, identity="sha256:another")
    with pytest.raises(UserError, match="other weights"):
        save_sentences(tmp_path / "text.h5", backbone, {"a": "A dog."})
    monkeypatch.setattr(cluster_module, "_code_hash", lambda: "of another release")
    with pytest.raises(UserError, match="runs another multicap"):
        save_sentences(tmp_path / "text.h5", backbone, {"a": "A dog."})


def test_a_scheduler_that_is_gone_is_named_unless_all_is_cached(backbone, tmp_path, monkeypatch):
    import dask

    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as stopped:
        monkeypatch.setenv(ADDRESS, stopped.scheduler_address)
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
        pytest.raises(UserError, match="No Dask scheduler answers"),
    ):
        save_sentences(tmp_path / "text.h5", backbone, {"a": "A dog."})
    embed_sentences(backbone, {"a": "A dog."})
    save_sentences(tmp_path / "text.h5", backbone, {"a": "A dog."})
    assert load_features(tmp_path / "text.h5").ids == ["a"]
