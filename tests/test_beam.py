import math
import random

import pytest
import torch

from multicap.decoding.beam import WHOLE, Beams, beam_search
from multicap.models.decoder import Decoder, plain_attention
from multicap.models.lstm import LstmDecoder
from multicap.settings import Architecture, Decoding
from multicap.text.vocabulary import END


def random_decoder(seed, kind=Decoder, **switches):
    torch.manual_seed(seed)
    shape = Architecture(layers=2, width=16, heads=2, feedforward=32, **switches)
    decoder = kind(shape, feature_width=8, vocabulary_size=12, languages=2).eval()
    for parameter in decoder.parameters():  # large enough that every input matters
        torch.nn.init.normal_(parameter, std=0.5)
    return decoder.double().requires_grad_(False)


def plain_beam_search(decoder, features, prompts, ids, decoding, max_length):
    """One item, one beam at a time, and the whole prefix read anew at every step."""
    beams, finished = [(0.0, [])], []
    for length in range(max_length + 1):
        candidates = []
        for score, tokens in beams:
            state = decoder.start(features[None], prompts[None], 1)
            hidden = decoder(torch.tensor([[END, *tokens]]), state)[0, -1]
            weight, bias = decoder.output_layer(torch.arange(12))
            logits = weight @ hidden + bias
            for token, log_prob in zip(ids, logits[ids].log_softmax(0).tolist(), strict=True):
                whole = length < max_length or log_prob >= math.log(WHOLE)
                if whole and length >= decoding.min_length if token == END else length < max_length:
                    candidates.append((score + log_prob, [*tokens, token]))
        candidates.sort(reverse=True)
        for score, tokens in candidates[: decoding.beam_size]:
            if tokens[-1] == END:
                finished.append((score / len(tokens) ** decoding.length_penalty, tokens[:-1]))
        if len(finished) >= decoding.beam_size:
            break
        beams = [beam for beam in candidates if beam[1][-1] != END][: decoding.beam_size]
    return [caption for _, caption in sorted(finished, reverse=True)]


@pytest.mark.parametrize("seed", range(32))
def test_cached_batched_beam_search_equals_a_plain_one(seed):
    choose = random.Random(seed).choice
    decoder = (
        random_decoder(seed, cross_attention=seed % 4 > 0)
        if seed < 24
        else random_decoder(seed, LstmDecoder)
    )
    features = torch.randn(5, choose([1, 3]), 8).double()
    prompts = torch.randn(5, choose([0, 4]), 8).double()
    ids = choose([[0, 2, 3, 5, 7, 8, 11], [0, 4, 9], [0, 6]])  # some are fewer than the beams
    decoding = Decoding(
        beam_size=choose([1, 3, 5]), min_length=choose([1, 3]), length_penalty=choose([0.0, 1.0])
    )
    limit = choose([3, 7])
    state = decoder.start(features, prompts, 1)
    found = beam_search(Beams(decoder, state, 5, torch.tensor(ids)), decoding, limit)
    fast = [[caption for _, caption in own] for own in found]
    plain = [
        plain_beam_search(decoder, *item, ids, decoding, limit)
        for item in zip(features, prompts, strict=True)
    ]
    assert fast == plain
    assert all(decoding.min_length <= len(caption) <= limit for own in fast for caption in own)


def test_the_shortcut_for_one_key_equals_attention():
    decoder = random_decoder(0)
    features, prompts = torch.randn(3, 1, 8).double(), torch.randn(3, 2, 8).double()
    tokens = torch.randint(12, (3, 5))
    one = decoder(tokens, decoder.start(features, prompts, 0))
    twice = decoder(tokens, decoder.start(features.repeat(1, 2, 1), prompts, 0))
    torch.testing.assert_close(one, twice)


@pytest.mark.parametrize("mask", [None, torch.ones(3, 5, dtype=torch.bool).tril(2)])
def test_plain_attention_equals_torchs(mask):
    torch.manual_seed(0)
    inputs = torch.randn(2, 4, 3, 8), torch.randn(2, 4, 5, 8), torch.randn(2, 4, 5, 8), mask
    fused = torch.nn.functional.scaled_dot_product_attention(*inputs)
    torch.testing.assert_close(plain_attention(*inputs), fused)


def test_a_token_sees_the_prompts_and_earlier_tokens_only():
    decoder = random_decoder(0)
    features, prompts = torch.randn(1, 1, 8).double(), torch.randn(1, 2, 8).double()

    def hidden(tokens, prompts):
        return decoder(torch.tensor([tokens]), decoder.start(features, prompts, 0))[0]

    torch.testing.assert_close(hidden([0, 1, 2], prompts)[:2], hidden([0, 1, 9], prompts)[:2])
    assert not torch.allclose(hidden([0], prompts), hidden([0], -prompts))


@pytest.mark.parametrize("on", [True, False])
def test_the_switches_decide_whether_language_and_feature_are_read(on):
    decoder = random_decoder(0, language_embedding=on, cross_attention=on)
    features, prompts = torch.randn(1, 1, 8).double(), torch.randn(1, 2, 8).double()

    def hidden(features, lang):
        return decoder(torch.tensor([[0, 3]]), decoder.start(features, prompts, lang))

    assert torch.equal(hidden(features, 0), hidden(features, 1)) != on
    assert torch.equal(hidden(features, 0), hidden(-features, 0)) != on
