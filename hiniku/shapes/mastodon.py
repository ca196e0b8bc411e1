"""Mastodon's streaming frames and bare statuses."""

import html
import re
from typing import Any

import msgspec

from hiniku.posts import Delete, Ignored, Post
from hiniku.shapes.decoding import decode_json
from hiniku.shapes.times import Time, read_time, seconds, shown
from hiniku.shapes.values import Found, Id, Record, optional_id, required_id, typed, wrong_shape

# The server sanitises its HTML, so a pattern reads it, many times faster than html.parser.
_TAG = re.compile(r'<(/?)([a-zA-Z0-9]++)((?:[^<>"]++|"[^"<]*+")*+)>')
_ENTITY = re.compile(r"&#?\w{1,32};")
_CLASSES = re.compile(r'\sclass="([^"]*+)"')
_BLOCKS = frozenset({"p", "li", "blockquote", "pre", "h1", "h2", "h3", "h4", "h5", "h6"})


class _Frame(msgspec.Struct, gc=False):
    payload: Id


class _Account(msgspec.Struct, gc=False):
    id: Id = None
    acct: str | None = None


class _Status(msgspec.Struct, gc=False):
    id: Id
    content: str | None
    in_reply_to_id: Id = None
    spoiler_text: str | None = None
    account: _Account | None = None
    created_at: Time = None
    edited_at: Time = None
    reblog: Any = None


def read_mastodon(record: Record) -> Found:
    event = record.get("event")
    if event == "delete":
        return Delete(id=required_id(typed(record, _Frame).payload, "payload")), record
    status: Any = record
    if event in ("update", "status.update"):
        status = record.get("payload")
        if isinstance(status, str):
            status = decode_json(status.encode())
    elif isinstance(event, str) and ("stream" in record or record.keys() <= {"event", "payload"}):
        return Ignored("other_event"), record
    elif not record.keys() & {"account", "in_reply_to_id"}:
        raise wrong_shape("mastodon", "it is neither a streaming event nor a status")
    return _read_status(typed(status, _Status)), status


def _read_status(status: _Status) -> Post | Ignored:
    if status.reblog is not None:
        return Ignored("repost")
    account = status.account or _Account()
    created = read_time(status.created_at)
    return Post(
        id=required_id(status.id),
        text=html_text(status.content or ""),
        parent_id=optional_id(status.in_reply_to_id, "in_reply_to_id"),
        title=status.spoiler_text or None,
        author=optional_id(account.id, "account.id") or account.acct,
        created_at=shown(created),
        edited_at=seconds(read_time(status.edited_at) or created),
    )


def html_text(content: str) -> str:
    """The text as a reader sees it, without the link that stands in for a quoted post."""
    first, *rest = _TAG.split(content)
    pieces = [first]
    hidden_tag, hidden_depth = "", 0
    for start in range(0, len(rest), 4):
        closes, tag, attributes, text = rest[start : start + 4]
        if hidden_depth:
            if tag == hidden_tag:
                hidden_depth += -1 if closes else 1
        elif not closes and _is_quote_link(attributes):
            hidden_tag, hidden_depth = tag, 1
        elif tag == "br" or (closes and tag in _BLOCKS):
            pieces.append("\n")
        if not hidden_depth:
            pieces.append(text)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), "".join(pieces)).strip()


def _is_quote_link(attributes: str) -> bool:
    classes = "quote-inline" in attributes and _CLASSES.search(attributes)
    return "quote-inline" in classes[1].split() if classes else False
