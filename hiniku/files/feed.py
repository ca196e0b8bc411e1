"""The one reader of files, for scoring, training and evaluation."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

import msgspec

from hiniku.errors import HinikuError, RecordError
from hiniku.files.cells import CellReader, Row, table_records, uneven_row
from hiniku.files.columns import HEADER_SEARCH_ROWS, Columns
from hiniku.files.delimited import is_header, read_delimited
from hiniku.files.json_lines import read_json_lines
from hiniku.files.text import Pipe, read_lines
from hiniku.posts import Event, Post
from hiniku.shapes import Parser, fitting_shape

STANDARD_INPUT = Path("-")
_JSON = (".jsonl", ".ndjson", ".json")
_ARCHIVES = (".zst", ".zip", ".bz2", ".xz", ".7z")
_DELIMITED = (".csv", ".tsv", ".tab")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_RECORDS_TO_JUDGE_SHAPE = 20

Records = Iterator[tuple[int, Any]]


class Entry(msgspec.Struct, gc=False):
    """One record of a file."""

    number: int
    """Its line, or its row as a spreadsheet shows it."""
    record: Any
    """As decoded; None if it could not be."""
    event: Event | RecordError


class Feed:
    """A file's records, once and in order. The path `-` is standard input.

    `on_wait` is called before a pipe keeps us waiting. With `ids_optional`, a JSON record without
    an id takes its position, from 1, as the rows of a table without ids always do.
    """

    def __init__(
        self,
        path: Path,
        parser: Parser,
        encoding: str = "utf-8",
        *,
        on_wait: Callable[[], None] = lambda: None,
        ids_optional: bool = False,
    ) -> None:
        self.name = "standard input" if path == STANDARD_INPUT else str(path)
        self.parser = parser
        self.columns: list[str] | None = None
        """A table's columns, once reading has begun."""
        self._path, self._encoding, self._on_wait = path, encoding, on_wait
        self._ids_optional = ids_optional
        self._cells = CellReader(parser)
        self._last_row = 0
        if path != STANDARD_INPUT and (path.is_dir() or not path.exists()):
            problem = "is a folder" if path.is_dir() else "does not exist"
            raise HinikuError(f"{path} {problem}: give a file of posts")
        self._file = (
            io.FileIO(sys.stdin.fileno(), closefd=False)
            if path == STANDARD_INPUT
            else io.FileIO(path)
        )
        self.status = os.fstat(self._file.fileno())
        self.is_pipe = not self._file.seekable() or self._file.isatty()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def __iter__(self) -> Iterator[Entry]:
        entries = self._entries(self._records())
        failed: list[Entry] = []
        for entry in entries:
            failed.append(entry)
            if not isinstance(entry.event, RecordError):
                break
            if self.is_pipe or len(failed) == _RECORDS_TO_JUDGE_SHAPE:
                self._check_shape(failed)
                break
        else:
            self._check_shape(failed)
        return chain(failed, entries)

    def place(self, number: int) -> str:
        return f"{self.name}, {'line' if self.columns is None else 'row'} {number}"

    def share_read(self, number: int) -> float | None:
        """How far through the input that record is, if the input has a known end."""
        if self._last_row:
            return number / self._last_row
        if self.is_pipe:
            return None
        return 1 if self._file.closed else min(self._file.tell() / max(self.status.st_size, 1), 1)

    def _entries(self, records: Records) -> Iterator[Entry]:
        read, is_table = self.parser.read, self.columns is not None
        may_lack_ids = self._ids_optional if self.columns is None else "id" not in self.columns
        numbered = may_lack_ids and self.parser.shape == "native" and self._cells.id == "id"
        for position, (number, record) in enumerate(records, 1):
            if isinstance(record, RecordError):
                yield Entry(number, None, record)
                continue
            event: Event | RecordError
            try:
                fields = self._cells(record) if is_table else record
                if numbered and isinstance(fields, dict) and "id" not in fields:
                    event = self._read_numbered(fields, position, number)
                else:
                    event = read(fields)
            except RecordError as error:
                event = error
                if self.columns and len(record) < len(self.columns):
                    event = uneven_row(len(record), len(self.columns), str(error).split(":")[0])
            yield Entry(number, record, event)

    def _read_numbered(self, record: dict[str, Any], position: int, number: int) -> Event:
        event = self.parser.read({"id": position, **record})
        if isinstance(event, Post):
            if event.parent_id:
                raise HinikuError(
                    f"{self.place(number)} names a parent but has no `id`: "
                    "say which field holds the ids, with --field id=NAME"
                )
            event.chain = event.chain or []  # or a thread_id might pass for some row's number
        return event

    def _check_shape(self, failed: list[Entry]) -> None:
        """Stop with one line, not one for each record, when the cause is the --shape."""
        shape = fitting_shape(msgspec.json.encode(entry.record) for entry in failed)
        if shape and shape != self.parser.shape:
            raise HinikuError(
                f"{self.place(failed[0].number)}: {failed[0].event}. "
                f"The first records fit --shape {shape}"
            )

    def _records(self) -> Records:
        suffix = Path(self._path.name.lower().removesuffix(".gz")).suffix
        columns = Columns(self.parser)
        if suffix in _ARCHIVES:
            raise HinikuError(f"{self.name} is compressed, and not by gzip: unpack it into a pipe")
        if suffix in _PARQUET:
            return self._parquet(columns)
        if suffix in _WORKBOOKS:
            from hiniku.files.workbooks import read_workbook

            header, rows, self._last_row = read_workbook(self._path, columns)
            return self._table(columns, header, rows)
        raw = Pipe(self._file, self._on_wait) if self.is_pipe else self._file
        lines = read_lines(raw, self.name, self._encoding)
        if suffix in _DELIMITED:
            head, is_table = list(islice(lines, HEADER_SEARCH_ROWS)), True
        else:
            head, is_table = _opening_lines(lines, None if suffix in _JSON else columns)
        if is_table:
            header, rows = read_delimited(head, lines, columns, self.name, self._encoding)
            return self._table(columns, header, rows)
        first = head[0].strip() if head else ""
        if first == "[" or (suffix == ".json" and (first == "{" or first.startswith("["))):
            raise HinikuError(
                f"{self.name} is one JSON document, not a record on each line: "
                "convert it, as with jq -c '.[]'"
            )
        return read_json_lines(chain(head, lines), self._encoding)

    def _table(self, columns: Columns, header: list[str], rows: Iterable[Row]) -> Records:
        self.columns = columns.names(self.name, header)
        return table_records(header, self.columns, rows)

    def _parquet(self, columns: Columns) -> Records:
        from hiniku.files.parquet import read_parquet

        header, lines, self._last_row = read_parquet(self._path)
        unmapped = self.parser.shape == "native" and not self.parser.fields
        if unmapped and not columns.likeness(header):
            raise columns.no_header(self.name, [header])
        self.columns = names = columns.names(self.name, header)
        return (
            (number, dict(zip(names, row.values(), strict=True)) if isinstance(row, dict) else row)
            for number, row in read_json_lines(lines, "utf-8")
        )


def _opening_lines(lines: Iterator[str], columns: Columns | None) -> tuple[list[str], bool]:
    """The lines up to one that shows JSON or a header, and whether it was a header.

    No more is read, because a pipe's next line may be long in coming.
    """
    head = []
    for line in islice(lines, HEADER_SEARCH_ROWS):
        head.append(line)
        if columns is None or line.lstrip().startswith(("{", "[")):
            break
        if is_header(line, columns):
            return head, True
    return head, False
