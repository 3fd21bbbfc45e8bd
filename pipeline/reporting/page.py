"""The report as one HTML file, from cached files alone."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from langcodes import Language

from .. import layout
from ..entries import ReportParams
from ..errors import some_of
from ..params import Params
from . import caveats, charts, comparison, figures, gallery, studies
from .evaluation import column_scores, load_evaluation, load_exhibit

RIGHT_TO_LEFT = {"Adlm", "Arab", "Hebr", "Nkoo", "Rohg", "Syrc", "Thaa"}  # scripts


def render_report(params: Params, report: ReportParams) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,  # captions, ids and words are the user's text
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "direction": direction,
        "language": lambda lang: Language.get(lang).display_name(),
        "some_of": some_of,
        "thousands": "{:,}".format,
    }
    for module in (caveats, charts, comparison, figures, gallery, studies):
        templates.globals[module.__name__.rpartition(".")[2]] = module
    evaluations = [load_evaluation(params, name) for name in params.evaluations]
    clues = {name: dict(load_exhibit("clues", name)["items"]) for name in params.evaluations}
    records = [*(e.metrics for e in evaluations), *(x for c in clues.values() for x in c.values())]
    # Thumbnails stay on the machine that has the pictures.
    at_hand = [name for name in params.thumbnails if layout.exhibit("thumbnails", name).exists()]
    thumbnails = {name: load_exhibit("thumbnails", name) for name in at_hand}
    return templates.get_template("report.html").render(
        params=params,
        report=report,
        rankings=[*comparison.rankings(params, evaluations)],
        clues=clues,
        column_scores=column_scores(evaluations),
        # The page explains only what it shows.
        measured={key for record in records for key, x in record.items() if x is not None},
        pictures={name: dict(stored["items"]) for name, stored in thumbnails.items()},
        unreadable={name: stored.get("skipped") for name, stored in thumbnails.items()},
        wording={name: load_exhibit("wording", name)["languages"] for name in params.corpora},
    )


def direction(lang: str) -> str:
    """From the language: a browser goes by the first letter, which may be a foreign brand's."""
    return "rtl" if Language.get(lang).maximize().script in RIGHT_TO_LEFT else "ltr"
