"""What an input record means, whatever its shape."""

from typing import Any, Literal

import msgspec

MAX_RECORD_BYTES = 1_000_000


class Post(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """A new post, or an edit of one. All strings are valid Unicode."""

    id: str
    text: str
    parent_id: str | None = None
    thread_id: str | None = None
    title: str | None = None
    author: str | None = None
    community: str | None = None
    created_at: str | None = None
    """As the score record shows it: RFC 3339 in UTC."""
    edited_at: float | None = None
    """Seconds since the epoch; orders the copies of one post."""
    chain: list[str] | None = None
    topic: str | None = None
    """A post that brings its own chain or topic is scored with those."""
    aliases: tuple[str, ...] = ()
    """Other ids by which replies and deletes may name this post."""
    parent_text: str | None = None
    """The parent as the record embeds it, for when the parent itself is never seen."""
    root_title: str | None = None
    """The root's headline as the record embeds it, for when the root itself is never seen."""
    unchanged: tuple[Literal["text", "title"], ...] = ()
    """The fields that this edit leaves out. Their stored values stand."""
    kept: dict[str, Any] | None = None
    """Input fields to copy to the score."""


class Delete(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """A post is gone for good. Its links, where the feed gives them, still join its thread."""

    id: str
    parent_id: str | None = None
    thread_id: str | None = None


class Ignored(msgspec.Struct, gc=False):
    """A valid record that is no post: a repost, a like, a tombstone."""

    reason: str


Event = Post | Delete | Ignored
