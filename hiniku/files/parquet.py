"""Parquet, whose rows may nest as JSON records do."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from hiniku.errors import HinikuError

_ROWS_AT_ONCE = 2048
_OFFLINE = {"autoinstall_known_extensions": "false", "threads": "1"}


def read_parquet(path: Path) -> tuple[list[str], Iterator[str], int]:
    """The columns' names, each row as a line of JSON, and the number of rows."""
    with _explained(path):
        database = duckdb.connect(config={**_OFFLINE})
        table = database.read_parquet(glob.escape(str(path.resolve())), hive_partitioning=False)
        return table.columns, _lines(path, table), len(table)


def _lines(path: Path, table: duckdb.DuckDBPyRelation) -> Iterator[str]:
    with _explained(path):
        rows = table.set_alias("hiniku_row").project("to_json(hiniku_row)")
        while batch := rows.fetchmany(_ROWS_AT_ONCE):
            yield from (line for (line,) in batch)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0]
        raise HinikuError(f"{path} cannot be read as Parquet ({cause}): export it again") from None
