"""Parquet, whose rows may nest as JSON records do."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from hiniku.errors import HinikuError

_ROWS_AT_ONCE = 2048
_SOURCE = "read_parquet(?, hive_partitioning = false) AS hiniku_row"


def read_parquet(path: Path) -> tuple[list[str], Iterator[str], int]:
    """The columns' names, each row as a line of JSON, and the number of rows."""
    with _explained(path):
        database = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
        file = [glob.escape(str(path.resolve()))]
        columns = database.execute(f"DESCRIBE SELECT * FROM {_SOURCE}", file).fetchall()
        [(count,)] = database.execute(f"SELECT count(*) FROM {_SOURCE}", file).fetchall()

    def lines() -> Iterator[str]:
        with _explained(path):
            rows = database.execute(f"SELECT to_json(hiniku_row) FROM {_SOURCE}", file)
            while batch := rows.fetchmany(_ROWS_AT_ONCE):
                yield from (line for (line,) in batch)

    return [name for name, *_ in columns], lines(), count


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0]
        raise HinikuError(f"{path} cannot be read as Parquet ({cause}): export it again") from None
