"""The decoders. Training and beam search use only `start`, `forward` and `output_layer`.

Beam search also calls `branch` on the state.
"""

from ..settings import Architecture
from ..text.vocabulary import Vocabulary
from .decoder import Decoder, State
from .lstm import LstmDecoder, LstmState

AnyDecoder = Decoder | LstmDecoder
AnyState = State | LstmState


def make_decoder(shape: Architecture, feature_width: int, vocabulary: Vocabulary) -> AnyDecoder:
    kind = LstmDecoder if shape.kind == "lstm" else Decoder
    return kind(shape, feature_width, len(vocabulary.pieces), len(vocabulary.languages))


def grown(decoder: AnyDecoder, feature_width: int, vocabulary: Vocabulary) -> AnyDecoder:
    """A copy for an extended vocabulary. A new piece or language starts as the mean of the old."""
    larger = make_decoder(decoder.shape, feature_width, vocabulary)
    old = decoder.state_dict()
    for name, weights in larger.state_dict().items():
        weights[: len(old[name])] = old[name]
        weights[len(old[name]) :] = old[name].mean(dim=0)
    return larger
