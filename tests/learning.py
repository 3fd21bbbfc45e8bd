"""Training and captioning in this process, as the stages do it."""

from multicap.captioning.steps import Steps
from multicap.hardware import detect_hardware
from multicap.methods import method_class
from multicap.training.finish import finish_model
from multicap.training.from_text import fit_decoder


def train_from_text(data, neighbours, settings, shape, training, decoding, checkpoint, index=None):
    method = method_class(settings)(settings)
    decoder, curve = fit_decoder(data, neighbours, method, shape, training, checkpoint)
    return finish_model(decoder, data, index, method, decoding), curve


def predict(model, items, lang="en"):
    return Steps(model, detect_hardware()).predict(items, lang)


def outcomes(predictions):
    """Without the scores, whose last bits follow the shape of a batch."""
    return [(p.caption, p.concepts, p.nearest, p.confidence) for p in predictions]
