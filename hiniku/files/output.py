"""`--output`: results gather on disk, and are written in the input's order."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from hiniku.files.feed import Entry, Feed
from hiniku.files.scoring import Ending, Listener, Scored
from hiniku.files.writers import SHEET_WRITERS, WRITERS, replacing
from hiniku.posts import Post
from hiniku.records import ScoreRecord
from hiniku.scorer import Result
from hiniku.threads import Placed

Recorder = Callable[[Placed, Result], ScoreRecord]

_POST_FIELDS = ("title", "parent_id", "thread_id", "created_at")
_VERDICT = ("score", "sarcastic", "skipped")
_DETAILS = ("truncated", "context_ancestors", "context_topic", "context_complete", "model")
_OURS = frozenset(_VERDICT + _DETAILS)


class OutputFile(Listener):
    """A sheet has each post's text and verdict, then the input's other columns, then details.

    Every row of a table has its row in the sheet, which says why if it has no score.
    """

    def __init__(self, path: Path, feed: Feed | None, record: Recorder) -> None:
        self._path, self._feed, self._record = path, feed, record
        self._is_sheet = path.suffix.lower() in SHEET_WRITERS
        self._columns = dict.fromkeys(("id", "text", *_VERDICT))
        self._rows = sqlite3.connect("")  # a private file, gone when closed
        self._rows.execute("CREATE TABLE input (number INTEGER PRIMARY KEY, cells BLOB)")
        self._rows.execute("CREATE TABLE result (number INTEGER PRIMARY KEY, cells BLOB)")

    def read(self, entry: Entry) -> None:
        if not self._is_sheet:
            return
        cells = self._table_cells(entry) if self._is_table() else {}
        if isinstance(post := entry.event, Post):
            if not self._is_table():
                cells = {name: value for name in _POST_FIELDS if (value := getattr(post, name))}
            cells |= {"id": post.id, "text": post.text, **(post.kept or {})}
        cells = {f"input_{k}" if k.lower() in _OURS else k: v for k, v in cells.items()}
        self._store("input", [(entry.number, cells)])

    def unscored(self, number: int, ending: Ending, reason: str) -> None:
        if self._is_sheet and self._is_table():
            cells = {"skipped": f"{ending}: {reason}" if reason else ending}
            self._store("result", [(number, cells)])

    def scored(self, batch: Sequence[Scored]) -> None:
        records = [(placed.tag, self._record(placed, result)) for placed, result in batch]
        if self._is_sheet:
            records = [(number, _result_cells(record)) for number, record in records]
        self._store("result", records)

    def write(self) -> None:
        columns = [name for name in self._columns if name not in _DETAILS]
        with replacing(self._path) as staged:
            WRITERS[self._path.suffix.lower()](staged, [*columns, *_DETAILS], self._in_order())

    def close(self) -> None:
        self._rows.close()

    def _is_table(self) -> bool:
        return bool(self._feed and self._feed.columns)

    def _table_cells(self, entry: Entry) -> dict[str, Any]:
        """Mapped columns go by their fields' names, so that the sheet reads back as it is."""
        assert self._feed
        mapped = self._feed.parser.fields
        names = {name: f"input_{name}" for name in mapped} | {p: name for name, p in mapped.items()}
        return {names.get(column, column): cell for column, cell in (entry.record or {}).items()}

    def _store(self, table: str, rows: list[tuple[int, dict[str, Any]]]) -> None:
        for _, cells in rows:
            self._columns |= dict.fromkeys(cells)
        encoded = [(number, msgspec.json.encode(cells)) for number, cells in rows]
        self._rows.executemany(f"INSERT INTO {table} VALUES (?, ?)", encoded)

    def _in_order(self) -> Iterator[dict[str, Any]]:
        query = "SELECT input.cells, result.cells FROM result LEFT JOIN input USING (number)"
        for given, result in self._rows.execute(f"{query} ORDER BY number"):
            # What the input says stands: a table's own `topic`, and a text of any length.
            cells = msgspec.json.decode(given or b"{}")
            yield msgspec.json.decode(result) | {k: v for k, v in cells.items() if v is not None}


def _result_cells(record: ScoreRecord) -> dict[str, Any]:
    cells = {name: record[name] for name in (*_VERDICT, "truncated", "model")}
    cells |= {f"context_{name}": value for name, value in record["context"].items()}
    return cells | {
        name: record[name] for name in ("chain", "topic", "explanation") if name in record
    }
