"""Reddit's comments and submissions, from its API or from dumps."""

import re

import msgspec

from hiniku.posts import Delete, Ignored, Post
from hiniku.shapes.times import Time, read_time, seconds, shown
from hiniku.shapes.values import (
    Found,
    Record,
    optional_id,
    required_id,
    typed,
    unescape,
    wrong_shape,
)

_GONE = ("[deleted]", "[removed]")
_FULLNAME = re.compile(r"t[0-9]_").match


class _Thing(msgspec.Struct, gc=False):
    id: str | int | None = None
    name: str | None = None
    parent_id: str | None = None
    link_id: str | None = None
    body: str | None = None
    selftext: str | None = None
    title: str | None = None
    link_title: str | None = None
    author: str | None = None
    subreddit: str | None = None
    created_utc: Time = None
    edited: bool | Time = None


def read_reddit(record: Record) -> Found:
    kind, data = record.get("kind"), record.get("data")
    if kind == "Listing":
        raise wrong_shape("reddit", "it is a whole listing; send each of its children as a record")
    if not isinstance(kind, str) or not isinstance(data, dict):
        kind, data = _kind_in_dump(record), record
    if kind not in ("t1", "t3"):
        return Ignored("other_event"), data
    return _read_thing(kind, typed(data, _Thing)), data


def _kind_in_dump(row: Record) -> str:
    # In a table of both kinds, every row has every column.
    if "body" in row and (row.get("link_id") or _is_fullname(row.get("parent_id"))):
        return "t1"
    if "selftext" in row:
        return "t3"
    name = row.get("name")
    if "display_name" in row or (_is_fullname(name) and str(name)[:2] not in ("t1", "t3")):
        return "other"
    raise wrong_shape("reddit", "it has neither `body` with `link_id`, nor `selftext`")


def _is_fullname(value: object) -> bool:
    return isinstance(value, str) and _FULLNAME(value) is not None


def _read_thing(kind: str, thing: _Thing) -> Post | Delete:
    post_id = required_id(thing.name or thing.id)
    if not _FULLNAME(post_id):
        post_id = f"{kind}_{post_id}"
    if kind == "t3":
        text, parent_id, thread_id = thing.selftext, None, optional_id(post_id, "id")
    else:
        text, thread_id = thing.body, optional_id(thing.link_id, "link_id")
        parent_id = required_id(thing.parent_id or thread_id, "parent_id")
    if text in _GONE:
        return Delete(id=post_id, parent_id=parent_id, thread_id=thread_id)
    created = read_time(thing.created_utc)
    edited = str(thing.edited).lower()  # false, a time, or in old posts a bare true
    if edited in ("false", "none", "0", "0.0"):
        changed = created
    else:
        changed = None if edited == "true" else read_time(thing.edited)
    return Post(
        id=post_id,
        text=unescape(text or ""),
        parent_id=parent_id,
        thread_id=thread_id,
        title=unescape(thing.title) if thing.title else None,
        root_title=unescape(thing.link_title) if thing.link_title else None,
        author=None if thing.author in _GONE else thing.author,
        community=thing.subreddit,
        created_at=shown(created),
        edited_at=seconds(changed),
    )
