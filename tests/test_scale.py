"""The approximate and compressed forms that a large corpus gets, each against the exact one."""

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from multicap.encoding.index import BLOCK, compress, load_index, save_index
from multicap.encoding.neighbours import find_neighbours
from multicap.methods.interface import Precedents
from multicap.methods.plus.bank import Bank
from multicap.methods.plus.confidence import Calibration
from multicap.methods.plus.memory import load_memory, save_memory
from multicap.methods.plus.remember import remember, with_pairs
from multicap.sampling import spread


def features(count, width, seed=0):
    """Off centre, and with a few wide axes, as a backbone's are."""
    drawn = torch.randn(count, width, generator=torch.Generator().manual_seed(seed))
    return F.normalize(drawn * torch.arange(1, width + 1) ** -0.6 + 0.1).half()


def compressed(vectors):
    index = compress(vectors.numpy())
    return Bank(torch.from_numpy(index.codes), torch.from_numpy(index.basis))


def recall(found, true):
    return np.mean(
        [len(set(one) & set(other)) / len(other) for one, other in zip(found, true, strict=True)]
    )


@pytest.mark.parametrize("frames", [1, 3])
@pytest.mark.parametrize("temperature", [0.001, 0.05])
def test_a_scan_in_blocks_equals_one_softmax(frames, temperature):
    known = features(2 * BLOCK + 7, 16)
    shown = F.normalize(features(5 * frames, 16, 1).float()).view(5, frames, 16)
    projected, similarities = Bank(known).scan(shown, temperature)
    each = F.normalize((shown @ known.float().T / temperature).softmax(-1) @ known.float(), dim=-1)
    torch.testing.assert_close(projected[:, 0], F.normalize(each.mean(dim=1)), atol=1e-4, rtol=0)
    torch.testing.assert_close(similarities, F.normalize(shown.mean(dim=1)) @ known.float().T)


def test_the_compressed_bank_is_near_the_exact_one_in_about_400_bytes_a_row():
    known, shown = features(6000, 768), features(100, 768, 1).float()[:, None]
    bank = compressed(known)
    (projected, found), (exact, true) = (b.scan(shown, 0.01) for b in (bank, Bank(known)))
    # These features have more wide axes than real ones, and so less precision in each.
    assert recall(found.topk(5).indices.tolist(), true.topk(5).indices.tolist()) >= 0.9
    assert F.cosine_similarity(projected, exact, dim=-1).min() > 0.999
    assert len(bank.pack()["codes"]) / len(bank) < 440  # short axes share Huffman tables


@pytest.mark.parametrize(
    "vectors", [features(300, 13), features(9, 32), features(1, 8).repeat(50, 1)]
)
def test_odd_widths_few_rows_and_equal_rows_decode_to_themselves(vectors):
    decoded = compressed(vectors).vectors(list(range(len(vectors))))
    torch.testing.assert_close(decoded, vectors.float(), atol=0.02, rtol=0)


def test_a_compressed_memory_is_stored_whole_and_takes_pairs(tmp_path):
    known = features(400, 32)
    sentences = {"en": [f"Dog {n}." for n in range(400)], "zh": ["一只狗。", ""] * 200}
    seen = known[:2].float()
    pairs = {"de": Precedents(seen, ["A.", "B."])}
    memory = with_pairs(remember(compressed(known), sentences), pairs, temperature=1e-3)
    save_memory(memory, tmp_path)
    loaded = load_memory(tmp_path)
    assert loaded.sentences == memory.sentences
    assert torch.equal(loaded.bank.features, memory.bank.features)
    torch.testing.assert_close(loaded.bank.vectors([400, 401]), seen, atol=0.01, rtol=0)
    assert loaded.pairs["de"].captions == ["A.", "B."]
    exact = remember(Bank(known), sentences).calibration
    assert loaded.calibration.half == pytest.approx(exact.half, abs=0.005)


def test_a_memory_of_version_1_opens(tmp_path):
    from safetensors.torch import save_file

    known = features(2, 4)
    save_file({"features": known, "words.en": known[:1].clone()}, tmp_path / "memory.safetensors")
    (tmp_path / "memory.json").write_text(
        '{"format": "multicap-memory", "version": 1, "contrast": 0.25,'
        ' "sentences": {"en": ["A dog.", ""]}, "words": {"en": ["dog"]}}'
    )
    memory = load_memory(tmp_path)
    assert memory.sentences == {"en": ["A dog.", ""]}
    assert memory.calibration == Calibration("contrast", 0.37 * 0.25, 0.03 * 0.25)
    assert torch.equal(memory.bank.vectors([0, 1]), known.float())


def test_an_index_file_holds_an_index_or_none(tmp_path):
    save_index(tmp_path / "empty.h5", None)
    assert load_index(tmp_path / "empty.h5") is None
    save_index(tmp_path / "index.h5", index := compress(features(40, 8).numpy()))
    np.testing.assert_equal(vars(load_index(tmp_path / "index.h5")), vars(index))


def test_approximate_neighbours_are_nearly_all_the_exact_ones():
    vectors = features(5000, 48).numpy()
    found, true = find_neighbours(vectors, 6, exact=0), find_neighbours(vectors, 6)
    assert found[:, 0].tolist() == list(range(5000))
    assert recall(found[:, 1:].tolist(), true[:, 1:].tolist()) >= 0.95


def test_a_sample_spans_the_corpus():
    assert spread(range(10), 4) == [0, 2, 5, 7]
    assert spread("abc", 4) == ["a", "b", "c"]
