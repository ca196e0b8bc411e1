"""Hiniku's own shape, and any other record through a field mapping."""

from collections.abc import Mapping
from typing import Any

import msgspec

from hiniku.errors import HinikuError, RecordError
from hiniku.posts import Delete, Post
from hiniku.shapes.paths import ABSENT, find
from hiniku.shapes.times import Time, read_time, seconds, shown
from hiniku.shapes.values import Found, Id, Record, is_set, optional_id, required_id, typed


class _Fields(msgspec.Struct, gc=False):
    id: Id = None
    text: str | msgspec.UnsetType | None = msgspec.UNSET
    parent_id: Id = None
    thread_id: Id = None
    title: str | None = None
    author: Id = None
    community: Id = None
    created_at: Time = None
    edited_at: Time = None
    chain: list[str | None] | None = None
    topic: str | None = None
    deleted: Any = None


FIELDS = _Fields.__struct_fields__


class Native:
    """`paths` says where the fields are that do not go by their own names."""

    def __init__(self, paths: Mapping[str, str]) -> None:
        for name in paths:
            if name not in FIELDS:
                raise HinikuError(f"a post has no field {name!r}: choose from {', '.join(FIELDS)}")
        self.paths = dict(paths)

    def __call__(self, record: Record) -> Found:
        return self.read_row(record), record

    def read_id(self, row: Record) -> str:
        path = self.paths.get("id", "id")
        value = find(row, path)
        return required_id(typed({"id": None if value is ABSENT else value}, _Fields).id, path)

    def read_row(self, row: Record) -> Post | Delete:
        given = typed(self._renamed(row) if self.paths else row, _Fields)
        post_id = required_id(given.id, self.paths.get("id", "id"))
        parent_id = optional_id(given.parent_id, "parent_id")
        thread_id = optional_id(given.thread_id, "thread_id")
        if given.deleted and is_set(given.deleted):
            return Delete(id=post_id, parent_id=parent_id, thread_id=thread_id)
        if given.text is msgspec.UNSET and not given.title:
            raise RecordError(
                "missing_field",
                f"the record has no `{self.paths.get('text', 'text')}`: "
                "name the text's field with --field text=NAME",
            )
        return Post(
            id=post_id,
            text=given.text if isinstance(given.text, str) else "",
            parent_id=parent_id,
            thread_id=thread_id,
            title=given.title or None,
            author=_name(given.author),
            community=_name(given.community),
            created_at=shown(read_time(given.created_at)),
            edited_at=seconds(read_time(given.edited_at)),
            chain=None if given.chain is None else [text or "" for text in given.chain],
            topic=given.topic or None,
        )

    def _renamed(self, row: Record) -> Record:
        # A field that the mapping uses is spent: with text=title, the title is not read twice.
        spent = self.paths.values()
        renamed = {name: row[name] for name in FIELDS if name in row and name not in spent}
        for name, path in self.paths.items():
            renamed[name] = find(row, path)
        return {name: value for name, value in renamed.items() if value is not ABSENT}


def _name(value: Id) -> str | None:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None else str(value) or None
