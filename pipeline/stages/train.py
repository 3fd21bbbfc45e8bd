"""Finish a text-only model: its fitted decoder, what its method keeps, and its decoding."""

from dataclasses import replace

from .. import layout
from ..encoding.index import load_index
from ..methods import method_class
from ..models.fitted import load_decoder
from ..models.model import save_model
from ..params import Params
from ..scoring.overlap import Seen
from ..training.finish import finish_model
from ..training.from_text import TextData


def main(params: Params, name: str) -> None:
    params.warn_of_ignored_limits()
    entry = params.models[name]
    settings = params.methods[entry.method]
    data = TextData.load(*layout.text_data(name, entry.corpus, entry.concepts))
    decoder = load_decoder(layout.decoder(name), data.width, data.vocabulary)
    method, index = method_class(settings)(settings), load_index(layout.index(entry.corpus))
    model = finish_model(decoder, data, index, method, params.decoding)
    seen = Seen().and_also(data.items, data.targets).save(layout.seen(name))
    del data, index  # their features make room for compressing what the method keeps
    save_model(replace(model, seen=seen), layout.model(name))
