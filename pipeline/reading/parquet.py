"""Parquet, as Hugging Face's data sets come: one file, or a folder of shards."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import UserError, first_line
from .header import SPLIT_NAME
from .table import Table, table_of
from .text_file import require_size


def read_parquet(path: Path, files: Sequence[Path]) -> Table:
    records = []
    for file in files:
        # `train-00000-of-00002.parquet`, or `train/0000.parquet`, or Hive's `split=train/`
        name = file.relative_to(path).as_posix()
        words = filter(SPLIT_NAME.fullmatch, re.split(r"[-./=]", name))
        split = next(iter(re.findall(r"(?i)\bsplit=([^/]+)/", name) or words), None)
        records += [x | {"split": x.get("split", split)} if split else x for x in _records(file)]
    return table_of(path, "Parquet", records)


def _records(path: Path) -> list[dict[str, Any]]:
    """Without pictures and vectors, which may be most of the file and are never loaded."""
    import pyarrow
    from pyarrow import parquet
    from pyarrow.types import is_temporal

    try:
        with parquet.ParquetFile(path) as file:
            kept = {i: leaf.path for i, leaf in enumerate(file.schema) if _is_readable(leaf)}
            groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
            sizes = (group.column(i).total_uncompressed_size for group in groups for i in kept)
            require_size(path, sum(sizes))
            table = file.read(list(kept.values()), use_threads=False)
        # Python's times hold no nanoseconds and no far dates.
        columns = [x.cast("string") if is_temporal(x.type) else x for x in table.columns]
        return pyarrow.table(columns, names=table.column_names).to_pylist()
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise UserError(f"{path} is not a readable Parquet file ({first_line(error)}).") from error


def _is_readable(leaf: Any) -> bool:
    kind = leaf.logical_type.type
    is_time = kind in ("TIMESTAMP", "DATE", "TIME") or leaf.physical_type == "INT96"
    nested = leaf.max_repetition_level or (is_time and leaf.path != leaf.name)
    return kind == "STRING" or (leaf.physical_type != "BYTE_ARRAY" and not nested)
