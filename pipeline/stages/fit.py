"""Fit a decoder to cached text features."""

from .. import layout, storage
from ..encoding.neighbours import load_neighbours
from ..methods import method_class
from ..models.fitted import save_decoder
from ..params import Params
from ..training.checkpoint import Checkpoint, fingerprint
from ..training.from_text import TextData, fit_decoder


def main(params: Params, name: str) -> None:
    entry = params.models[name]
    settings = params.methods[entry.method]
    shape, training = params.decoder.but(entry.decoder), params.training_of(name)
    files = layout.text_data(name, entry.corpus, entry.concepts)
    neighbours = layout.neighbours(name)
    method, data = method_class(settings)(settings), TextData.load(*files)
    run = fingerprint([*files, neighbours], (settings, shape, training))
    checkpoint = Checkpoint(layout.checkpoint(name), run)
    decoder, curve = fit_decoder(
        data, load_neighbours(neighbours), method, shape, training, checkpoint
    )
    save_decoder(decoder, layout.decoder(name))
    storage.write_json(layout.curve(name), curve)
    checkpoint.path.unlink()
