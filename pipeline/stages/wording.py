"""Count a corpus's words and sentence lengths, for the report."""

from .. import layout, storage
from ..params import Params
from ..reporting.wording import wording


def main(params: Params, name: str) -> None:
    targets = storage.load(layout.targets(name), "targets")["sentences"]
    languages = {lang: wording(texts, lang) for lang, texts in targets.items()}
    storage.save(layout.exhibit("wording", name), "wording", languages=languages)
