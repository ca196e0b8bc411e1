"""Bluesky's Jetstream, versions 1 and 2."""

import msgspec

from hiniku.posts import Delete, Ignored, Post
from hiniku.shapes.times import Time, read_time, seconds, shown
from hiniku.shapes.values import Found, Record, required_id, typed, wrong_shape

_POSTS = "app.bsky.feed.post"


class _Link(msgspec.Struct, gc=False):
    uri: str


class _Reply(msgspec.Struct, gc=False):
    parent: _Link
    root: _Link


class _Content(msgspec.Struct, rename="camel", gc=False):
    text: str | None = None
    created_at: Time = None
    reply: _Reply | None = None


class _Commit(msgspec.Struct, gc=False):
    did: str
    rkey: str
    operation: str
    time: Time = None
    record: _Content | None = None


def read_bluesky(record: Record) -> Found:
    if "did" in record and "kind" in record:
        is_commit, commit = record["kind"] == "commit", record.get("commit")
        if isinstance(commit, dict):
            commit = commit | {"did": record["did"], "time": record.get("time_us")}
    elif record.get("$type") in ("message", "error"):
        commit = record.get("payload")
        is_commit = isinstance(commit, dict) and str(commit.get("$type")).endswith("#commit")
    else:
        raise wrong_shape("bluesky", "it is no Jetstream event")
    if not is_commit:
        return Ignored("other_event"), record
    if not isinstance(commit, dict) or "collection" not in commit:
        raise wrong_shape("bluesky", "its commit names no `collection`")
    if commit["collection"] != _POSTS:
        return Ignored("other_event"), commit
    return _read_commit(typed(commit, _Commit)), commit


def _read_commit(commit: _Commit) -> Post | Delete:
    post_id = required_id(f"at://{commit.did}/{_POSTS}/{commit.rkey}")
    if commit.operation == "delete":
        return Delete(id=post_id)
    if commit.operation not in ("create", "update") or commit.record is None:
        raise wrong_shape("bluesky", "its `operation` is unknown, or its `record` is missing")
    reply = commit.record.reply
    seen = read_time(commit.time)  # the server's clock orders edits; a client's may be anything
    return Post(
        id=post_id,
        text=commit.record.text or "",
        parent_id=required_id(reply.parent.uri, "reply.parent.uri") if reply else None,
        thread_id=required_id(reply.root.uri, "reply.root.uri") if reply else post_id,
        author=commit.did,
        created_at=shown(read_time(commit.record.created_at) or seen),
        edited_at=seconds(seen),
    )
