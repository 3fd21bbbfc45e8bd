"""The settings of `--size`, which go over the starter's."""

from .sections import Sections

# A recipe's `plus` is the one of the published figures, without the starter's aids for little text.
_DECODING = {"max_length": {"default": 20, "zh": 30}, "quotes": 0, "known_runs": 0, "follow": 0.0}

SIZES: dict[str, Sections] = {
    # For a CPU, on the starter's backbone.
    "small": {
        "methods": {"paper": {"prompts": 16, "neighbours": 5, "noise": 0.05}},
        "decoder": {"layers": 3, "width": 256, "heads": 4, "feedforward": 512, "dropout": 0.1},
        "training": {"epochs": 4, "batch_size": 64, "learning_rate": 1e-3, "schedule": "linear"},
        "decoding": _DECODING,
    },
    "paper": {
        "backbone": {"name": "open_clip:ViT-B-16-quickgelu:openai", "revision": None},
        "methods": {"paper": {"prompts": 16, "neighbours": 5, "noise": 0.01}},
        "decoder": {"layers": 6, "width": 512, "heads": 8, "feedforward": 2048, "dropout": 0.1},
        "training": {"epochs": 10, "batch_size": 32, "learning_rate": 1e-4, "schedule": "constant"},
        "decoding": _DECODING,
    },
}
