"""What partitions say to each other. A message goes to the partition that owns its `address`.

Every post passes its own directory entry before it reaches its thread, so it cannot overtake
a delete that came first.
"""

import math
import zlib
from typing import Any

import msgspec
from msgspec.structs import replace

from hiniku.cleaning import MAX_CHARACTERS
from hiniku.posts import Delete, Post

Source = tuple[int, int, int]
"""A record's time, partition and offset: its identity, and its rank among a post's copies."""
NO_SOURCE: Source = (-1, -1, -1)
"""For what no input record brought. It serves as context, and has no outcome."""


class _Message(msgspec.Struct, array_like=True, tag=True, gc=False):
    pass


class Arrival(_Message):
    """A post or a delete, on its way to the directory and then to its thread."""

    post: Post
    source: Source
    tag: Any = None
    root: bool = False
    linked: bool = True
    """False for a delete that does not say where the post hangs."""
    deleted: bool = False
    thread: str | None = None
    """Set by the directory."""
    orphan: bool = False
    """The thread is named after an ancestor that the directory gave up on."""
    stored: bool = False
    """Its thread holds it; only its context is still wanted."""

    @property
    def address(self) -> str:
        return self.thread or self.post.id

    def without_text(self) -> "Arrival":
        post = self.post
        links = Post(id=post.id, text="", parent_id=post.parent_id, thread_id=post.thread_id)
        return replace(self, post=replace(links, aliases=post.aliases), deleted=True)


class Ask(_Message):
    """Which thread is the post at this address in?"""

    address: str
    child: str


class Answer(_Message):
    address: str
    thread: str
    orphan: bool


class Alias(_Message):
    """This address is another name for a post."""

    address: str
    post_id: str


class Probe(_Message):
    """Climbs from a post that cannot learn its thread. If it comes back, that is a cycle."""

    address: str
    origin: str
    steps_left: int


Message = Arrival | Ask | Answer | Alias | Probe


def arrival(event: Post | Delete, source: Source, tag: Any = None) -> Arrival:
    if isinstance(event, Delete):
        links = Post(id=event.id, text="", parent_id=event.parent_id, thread_id=event.thread_id)
        root = event.thread_id == event.id
        return Arrival(links, source, tag, root, root or bool(event.parent_id), deleted=True)
    top = not event.parent_id and (not event.thread_id or bool(event.title))
    return Arrival(_trimmed(event), source, tag, top or event.thread_id == event.id)


def bare_delete(post_id: str) -> Arrival:
    return arrival(Delete(id=post_id), NO_SOURCE)


def _trimmed(post: Post) -> Post:
    return replace(
        post,
        text=_clip(post.text),
        title=post.title and _clip(post.title),
        topic=post.topic and _clip(post.topic),
        chain=post.chain and [_clip(text) for text in post.chain],
        parent_text=post.parent_text and _clip(post.parent_text),
        root_title=post.root_title and _clip(post.root_title),
        edited_at=post.edited_at if post.edited_at and math.isfinite(post.edited_at) else None,
    )


def _clip(text: str) -> str:
    """What a model can read, then a checksum of the rest, so that any edit still shows."""
    if len(text) <= MAX_CHARACTERS:
        return text
    return text.lstrip()[:MAX_CHARACTERS].ljust(MAX_CHARACTERS) + checksum(text)


def checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"
