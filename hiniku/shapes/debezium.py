"""Debezium's change events for a table of posts, whole or flattened."""

from collections.abc import Mapping

import msgspec

from hiniku.posts import Delete, Ignored, Post
from hiniku.shapes.native import Native
from hiniku.shapes.times import Time, read_time, seconds
from hiniku.shapes.values import Found, Record, is_set, typed, wrong_shape

UNAVAILABLE = "__debezium_unavailable_value"
_USUAL_COLUMNS = {"text": "body", "author": "author_id"}


class _Source(msgspec.Struct, gc=False):
    ts_ms: Time = None


class _Change(msgspec.Struct, gc=False):
    op: str
    before: Record | None = None
    after: Record | None = None
    source: _Source | None = None


class Debezium:
    """`paths` names the columns. Unnamed, `body` and `author_id` stand in for absent ones."""

    def __init__(self, paths: Mapping[str, str]) -> None:
        self._columns = Native(paths)

    def __call__(self, record: Record) -> Found:
        if "op" not in record or not record.keys() & {"before", "after", "source"}:
            if is_set(record.get("__deleted")):
                return self._delete(record)
            return self._row(record, None)
        change = typed(record, _Change)
        if change.op in ("t", "m"):
            return Ignored("other_event"), record
        if change.op == "d" and change.before:
            return self._delete(change.before)
        if change.op in ("c", "r", "u") and change.after:
            return self._row(change.after, change.source.ts_ms if change.source else None)
        raise wrong_shape("debezium", "its `op` is unknown, or its row is missing")

    def _delete(self, row: Record) -> Found:
        # Only the key is real: the other columns may be filled with zeros.
        return Delete(id=self._columns.read_id(row)), row

    def _row(self, row: Record, changed_at: Time) -> Found:
        usual = {name: row[column] for name, column in _USUAL_COLUMNS.items() if column in row}
        event = self._columns.read_row(usual | row)
        if isinstance(event, Post):
            event.edited_at = seconds(read_time(changed_at)) or event.edited_at
            if event.text == UNAVAILABLE:
                event.text, event.unchanged = "", ("text",)
            if event.title == UNAVAILABLE:
                event.title, event.unchanged = None, (*event.unchanged, "title")
        return event, row
