"""A fitted decoder's file, which the stage `fit` hands to the stage `train`."""

import json
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from .. import storage
from ..settings import Architecture
from ..text.vocabulary import Vocabulary
from .kinds import AnyDecoder, make_decoder


def save_decoder(decoder: AnyDecoder, path: Path) -> None:
    header = json.dumps(storage.stamp("decoder") | {"shape": decoder.shape.model_dump()})
    with storage.atomic(path) as scratch:
        scratch.write_bytes(save(decoder.state_dict(), {"multicap": header}))


def load_decoder(path: Path, feature_width: int, vocabulary: Vocabulary) -> AnyDecoder:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["multicap"])
        storage.check_stamp(header, "decoder", path)
        decoder = make_decoder(Architecture(**header["shape"]), feature_width, vocabulary)
        decoder.load_state_dict(load_file(path))
    except (OSError, KeyError, ValueError, RuntimeError, SafetensorError) as error:
        raise storage.damaged(path, error) from error
    return decoder.eval()
