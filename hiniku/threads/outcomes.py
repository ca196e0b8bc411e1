"""How an event ends. `tag` is whatever its caller attached."""

from typing import Any, Literal

import msgspec

from hiniku.passages import Passage
from hiniku.posts import Post

Gap = Literal["missing_root", "missing_ancestor", "cycle"]


class Placed(msgspec.Struct, gc=False):
    """A post or an edit in its context, ready to be scored."""

    post: Post
    passage: Passage
    thread_id: str | None
    """None for an orphan: a reply that names no thread and whose root was never seen."""
    gap: Gap | None
    revision: str
    tag: Any

    @property
    def complete(self) -> bool:
        return self.gap is None


class Deleted(msgspec.Struct, gc=False):
    """A delete, or a copy of a post that is deleted."""

    id: str
    tag: Any


class Unused(msgspec.Struct, gc=False):
    """No post, or a copy that is "unchanged" or "superseded" by a later edit."""

    reason: str
    tag: Any


Outcome = Placed | Deleted | Unused


class Erased(msgspec.Struct, gc=False):
    """A notice, beside the outcomes: any score of this post should be withdrawn."""

    id: str


class Wanted(msgspec.Struct, gc=False):
    """A notice: replies have begun to wait for this post, in a thread or in the directory."""

    id: str
    thread: str | None = None


Notice = Erased | Wanted
