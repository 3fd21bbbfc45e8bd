"""Finish a text-only model: its fitted decoder, what its method keeps, and its decoding."""

from dataclasses import replace

from pipeline import layout
from pipeline.encoding.index import load_index
from pipeline.methods import method_class
from pipeline.models.fitted import load_decoder
from pipeline.models.model import save_model
from pipeline.params import Params
from pipeline.scoring.overlap import Seen
from pipeline.stage import run_stage
from pipeline.training.finish import finish_model
from pipeline.training.from_text import TextData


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


if __name__ == "__main__":
    run_stage(main)
