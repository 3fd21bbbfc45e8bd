"""Write the report, from cached files."""

from .. import layout, storage
from ..params import Params
from ..reporting.page import render_report


def main(params: Params, name: str) -> None:
    with storage.atomic(layout.report(name)) as scratch:
        scratch.write_bytes(render_report(params, params.reports[name]).encode())
