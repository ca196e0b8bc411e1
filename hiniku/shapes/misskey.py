"""Misskey's streaming frames and bare notes."""

import re
from typing import Any

import msgspec

from hiniku.posts import Delete, Ignored, Post
from hiniku.shapes.times import Time, read_time, seconds, shown
from hiniku.shapes.values import Found, Id, Record, optional_id, required_id, typed, wrong_shape

_MARKUP = re.compile(r"(\$\[[\w.,=-]++\s|[\[\]]|</?(?:center|small|plain|b|i)>)")


class _Body(msgspec.Struct, gc=False):
    id: Id = None
    type: Any = None
    body: Any = None


class _Parent(msgspec.Struct, gc=False):
    text: str | None = None


class _Note(msgspec.Struct, rename="camel", gc=False):
    id: Id
    text: str | None = None
    cw: str | None = None
    reply_id: Id = None
    reply: _Parent | None = None
    renote_id: Id = None
    user_id: Id = None
    channel_id: Id = None
    created_at: Time = None
    updated_at: Time = None
    poll: Any = None
    files: Any = None
    file_ids: Any = None


def read_misskey(record: Record) -> Found:
    if "userId" in record and "createdAt" in record and record.keys() & {"text", "renoteId"}:
        return _read_note(typed(record, _Note)), record
    if not isinstance(record.get("type"), str) or not isinstance(record.get("body"), dict):
        raise wrong_shape("misskey", "it is neither a streaming frame nor a note")
    body = typed(record["body"], _Body)
    if (record["type"], body.type) == ("channel", "note"):
        return _read_note(typed(body.body, _Note)), body.body
    if (record["type"], body.type) == ("noteUpdated", "deleted"):
        return Delete(id=required_id(body.id, "body.id")), record
    return Ignored("other_event"), record


def _read_note(note: _Note) -> Post | Ignored:
    own_content = (note.text, note.cw, note.reply_id, note.poll, note.files, note.file_ids)
    if note.renote_id and not any(own_content):
        return Ignored("repost")
    created = read_time(note.created_at)
    return Post(
        id=required_id(note.id),
        text=mfm_text(note.text or ""),
        parent_id=optional_id(note.reply_id, "replyId"),
        parent_text=mfm_text(note.reply.text) if note.reply and note.reply.text else None,
        title=note.cw or None,
        author=optional_id(note.user_id, "userId"),
        community=optional_id(note.channel_id, "channelId"),
        created_at=shown(created),
        edited_at=seconds(read_time(note.updated_at) or created),
    )


def mfm_text(text: str) -> str:
    """The text without its effects: `$[tada great]` is `great`. Emoji names are cues, and stay."""
    pieces = _MARKUP.split(text)
    unclosed: list[int] = []
    for index in range(1, len(pieces), 2):
        mark = pieces[index]
        if mark.startswith("<"):
            pieces[index] = ""
        elif mark != "]":
            unclosed.append(index)
        elif unclosed and pieces[opening := unclosed.pop()] != "[":
            pieces[opening] = pieces[index] = ""
    return "".join(pieces)
