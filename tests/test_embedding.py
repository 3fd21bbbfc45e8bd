import threading
import weakref
from importlib.metadata import distribution

import numpy as np
import pytest
import tiny
import torch

from multicap import UserError, layout
from multicap.encoding import embed_media
from multicap.encoding.backbone import load_backbone
from multicap.encoding.cache import EmbeddingCache
from multicap.encoding.embed_media import cached_media, embed_files, save_dataset
from multicap.encoding.embed_text import embed_sentences, save_sentences
from multicap.encoding.features import load_features, write_features
from multicap.encoding.neighbours import find_neighbours
from multicap.encoding.refill import refill_cache
from multicap.storage import file_hash

SENTENCES = {english: english for english, _ in tiny.PAIRS}


@pytest.fixture
def backbone(siglip):
    return load_backbone(str(siglip))


def test_a_killed_run_keeps_the_batches_that_it_finished(backbone, monkeypatch, capsys):
    encode, batches = backbone.encode_text, []

    def die_in_the_second_batch(sentences):
        batches.append(sentences)
        if len(batches) == 2:
            raise KeyboardInterrupt
        return encode(sentences)

    monkeypatch.setenv("MULTICAP_DEVICE", "cpu")
    monkeypatch.setattr(backbone, "encode_text", die_in_the_second_batch)
    with pytest.raises(KeyboardInterrupt):
        embed_sentences(backbone, SENTENCES)
    features = embed_sentences(backbone, SENTENCES)
    assert batches[2:] == [batches[1]]
    assert "Embedded 16 sentences" in capsys.readouterr().err
    alone = np.concatenate([encode([sentence]).numpy() for sentence in SENTENCES])
    alone /= np.linalg.norm(alone, axis=1, keepdims=True)
    np.testing.assert_allclose(features.vectors, alone, atol=1e-3)


def test_another_backbone_shares_no_entries(backbone, tmp_path):
    other = load_backbone(str(tiny.backbone(tmp_path / "other", "siglip", seed=1)))
    one, two = (embed_sentences(b, SENTENCES).vectors for b in (backbone, other))
    assert not np.allclose(one, two, atol=0.1)


def test_batched_files_equal_single_ones_in_order(backbone, tmp_path, monkeypatch):
    paths = [tmp_path / f"{index}.png" for index in range(21)]
    for index, path in enumerate(paths):
        tiny.picture(index // 2).save(path)  # pairs of equal files
    paths[5] = tiny.video(tmp_path / "clip.mp4")
    paths[9].write_bytes(b"damaged")
    paths[20].unlink()
    together = list(embed_files(backbone, paths, 8))
    assert [file.path for file in together] == paths
    assert [index for index, file in enumerate(together) if file.error] == [9, 20]
    assert together[5].vectors.shape == (8, 32)
    for index, file in enumerate(together):
        monkeypatch.setenv("MULTICAP_CACHE", str(tmp_path / f"cache{index}"))
        if not file.error:
            (alone,) = embed_files(backbone, [file.path], 8)
            np.testing.assert_allclose(file.vectors, alone.vectors, atol=1e-3)


def test_files_are_cached_by_content_and_number_of_frames(backbone, tmp_path):
    clip = tiny.video(tmp_path / "clip.mp4")
    assert not next(embed_files(backbone, [clip], 8)).cached
    renamed = clip.rename(tmp_path / "renamed.mp4")
    assert next(embed_files(backbone, [renamed], 8)).cached
    assert len(next(embed_files(backbone, [renamed], 4)).vectors) == 4


def test_a_feature_file_keeps_its_ids_and_is_the_same_bytes_each_time(backbone, tmp_path):
    tiny.picture(0).save(tmp_path / "a.png")
    files = {42: tmp_path / "a.png", "视频": tiny.video(tmp_path / "clip.mp4")}
    for name in ("computed.h5", "cached.h5"):
        save_dataset(tmp_path / name, backbone, files, 8)
    assert (tmp_path / "computed.h5").read_bytes() == (tmp_path / "cached.h5").read_bytes()
    features = load_features(tmp_path / "cached.h5")
    assert features.ids == [42, "视频"]
    assert [item.shape for item in features.per_item()] == [(1, 32), (8, 32)]
    assert features.vectors.dtype == np.float16
    np.testing.assert_allclose(np.linalg.norm(features.vectors, axis=1), 1, atol=2e-3)


def test_a_file_of_many_blocks_equals_the_features_in_memory(backbone, tmp_path):
    sentences = {f"id {n}": f"{n % 1100} dog" for n in range(1300)}
    save_sentences(tmp_path / "many.h5", backbone, sentences)
    stored, whole = load_features(tmp_path / "many.h5"), embed_sentences(backbone, sentences)
    assert (stored.ids, stored.hashes) == (list(sentences), whole.hashes)
    np.testing.assert_array_equal(stored.vectors, whole.vectors)
    np.testing.assert_array_equal(stored.vectors[:200], stored.vectors[1100:])


def test_files_are_taken_only_as_they_are_needed(backbone, tmp_path):
    tiny.picture(0).save(tmp_path / "a.png")
    paths = iter([tmp_path / "a.png"] * 1000)
    assert next(embed_files(backbone, paths, 8)).vectors.shape == (1, 32)
    assert len(list(paths)) > 800


def test_no_concepts_make_an_empty_feature_file(backbone, tmp_path):
    save_sentences(tmp_path / "none.h5", backbone, {})
    assert load_features(tmp_path / "none.h5").ids == []


def test_a_damaged_cache_or_feature_file_is_named(write):
    with pytest.raises(UserError, match=r"features\.h5 is damaged"):
        load_features(write("features.h5", "x" * 999))
    EmbeddingCache("space").path.write_bytes(b"x" * 999)
    with pytest.raises(UserError, match=r"\.sqlite is damaged"):
        EmbeddingCache("space")


@pytest.mark.parametrize("count", [1, 5, 80])
def test_neighbours_equal_a_full_sort(count):
    vectors = np.random.default_rng(0).normal(size=(60, 8))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    expected = np.argsort(-vectors @ vectors.T, axis=1)[:, :count]
    np.testing.assert_array_equal(find_neighbours(vectors, count), expected)


def test_a_sentence_is_its_own_neighbour_even_among_equal_vectors():
    found = find_neighbours(np.ones((6, 4)) / 2, 3)
    assert found[:, 0].tolist() == list(range(6))
    assert all(len(set(row)) == 3 for row in found.tolist())


def test_pictures_are_read_in_threads_that_each_hold_one(backbone, tmp_path, monkeypatch):
    """Whatever the size of the batch."""
    paths = [tmp_path / f"{n}.png" for n in range(24)]
    for n, path in enumerate(paths):
        tiny.picture(n).save(path)
    read, together, pictures, held = embed_media.read_frames, threading.Barrier(2), [], []

    def watched(*arguments):
        together.wait(60)
        (picture,) = read(*arguments)
        pictures.append(weakref.ref(picture))
        held.append(sum(reference() is not None for reference in pictures))
        return [picture]

    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(embed_media, "read_frames", watched)
    backbone.prepare([tiny.picture(0)])  # loading it leaves garbage, which would hold a picture
    assert all(file.vectors.shape == (1, 32) for file in embed_files(backbone, paths, 8))
    assert max(held) <= 2


def test_a_video_that_an_earlier_release_cached_is_embedded_again(backbone, tmp_path):
    clip = tiny.video(tmp_path / "clip.mp4")
    tiny.picture(0).save(picture := tmp_path / "a.png")
    old = {f"{file_hash(clip)}/8": np.ones((8, 32)), file_hash(picture): np.ones((1, 32))}
    EmbeddingCache(f"{backbone.provenance.identity} media/1").put(old)
    assert [file.cached for file in embed_files(backbone, [clip, picture], 8)] == [False, True]
    found = cached_media(backbone, [file_hash(clip), file_hash(picture), "absent"], 8)
    assert {key: len(rows) for key, rows in found.items()} == {
        file_hash(clip): 8,
        file_hash(picture): 1,
    }


def test_only_a_picture_with_colours_of_its_own_is_embedded_again(backbone, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples = distribution("scikit-image").locate_file("skimage/data")
    paths = [samples / name for name in ("coffee.png", "chelsea.png", "rocket.jpg")]  # Adobe RGB
    old = [(path.name, file_hash(path), np.ones((1, 32))) for path in paths]
    stored = layout.features("media", "test")
    write_features(stored, backbone.provenance, f"{backbone.provenance.identity} media/1", old)
    refill_cache(stored.parent)
    files = list(embed_files(backbone, paths, 8))
    assert [file.cached for file in files] == [True, True, False]
    (by_hash,) = cached_media(backbone, [file_hash(paths[2])], 8).values()
    np.testing.assert_array_equal(by_hash, files[2].vectors)
