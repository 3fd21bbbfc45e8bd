"""Nested records, as JSON and Parquet have them, as a table."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .table import Record, Roles, Table


def table_of(path: Path, kind: str, records: Iterable[Any], roles: Roles | None = None) -> Table:
    """Each key becomes a column, and an inner key one such as `translation.de`."""
    flat = [dict(_flat(x if isinstance(x, dict) else {"text": x})) for x in records]
    header = list(dict.fromkeys(key for record in flat for key in record))
    rows = ([*map(record.get, header)] for record in flat)
    found = [Record(number, [*map(as_cell, row)], row) for number, row in enumerate(rows, 1)]
    return Table(path, kind, header, found, roles=roles)


def as_cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return " | ".join(filter(None, map(as_cell, value)))
    if isinstance(value, float) and value.is_integer():  # as pandas and spreadsheets keep 7
        return str(int(value))
    return "" if value is None or value != value else str(value)  # NaN differs from itself


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and all(isinstance(x, dict) for x in value):
            lists: dict[str, list[Any]] = {}
            for entry in value:
                for name, inner in _flat(_by_speaker(entry), f"{prefix}{key}."):
                    lists.setdefault(name, []).extend(inner if isinstance(inner, list) else [inner])
            yield from lists.items()
        else:
            yield f"{prefix}{key}", value


def _by_speaker(entry: dict[str, Any]) -> dict[str, Any]:
    """A chat's questions and answers are two columns, so that one can be chosen."""
    for speaker, text in (("from", "value"), ("role", "content")):
        if speaker in entry and text in entry:
            return {str(entry[speaker]): entry[text]}
    return entry
