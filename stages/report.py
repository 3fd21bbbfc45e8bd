"""Write the report, from cached files."""

from pipeline import layout, storage
from pipeline.params import Params
from pipeline.reporting.page import render_report
from pipeline.stage import run_stage


def main(params: Params, name: str) -> None:
    with storage.atomic(layout.report(name)) as scratch:
        scratch.write_bytes(render_report(params, params.reports[name]).encode())


if __name__ == "__main__":
    run_stage(main)
