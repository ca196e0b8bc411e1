"""A post as its thread stores it, and the rules by which its copies merge."""

import msgspec

from hiniku.cleaning import clean
from hiniku.threads.messages import NO_SOURCE, Arrival, Source


class Version(msgspec.Struct, array_like=True, gc=False):
    text: str
    rank: tuple[float, Source]
    """The edit's own time, then its record's."""


class Node(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    linked: bool = False
    """Whether we know where it hangs. If not, the post itself was never seen."""
    parent: str | None = None
    body: Version | None = None
    source: Source = NO_SOURCE
    """The record that is answered by a score of this text; its replay scores again."""
    blank: bool = True
    """Nothing of the text survives cleaning."""
    root: bool = False
    title: Version | None = None
    deleted: bool = False
    given_up: bool = False
    same_as: str | None = None

    @property
    def text(self) -> str:
        body = self.body.text if self.body else ""
        if self.title and self.title.text:
            return f"{self.title.text}\n{body}" if body else self.title.text
        return body

    def merge(self, arrival: Arrival) -> str | None:
        """Take in one copy. Gives the reason if that calls for no score."""
        post = arrival.post
        if arrival.linked and not self.linked:
            self.linked, self.root, self.same_as = True, arrival.root, None
            self.parent = None if arrival.root else post.parent_id or post.thread_id
        if arrival.deleted or self.deleted:
            self.deleted = self.blank = True
            self.body = self.title = None
            return "deleted"
        before = self.text
        rank = (post.edited_at or 0.0, arrival.source)
        if "text" not in post.unchanged and (not self.body or rank >= self.body.rank):
            self.body = Version(post.text, rank)
        offers_title = self.root and "title" not in post.unchanged
        if offers_title and (not self.title or rank >= self.title.rank):
            self.title = Version(post.title or "", rank)
        text = self.text
        self.blank = _is_blank(text)
        if text != before or self.source in (NO_SOURCE, arrival.source):
            self.source = arrival.source
            return None
        return "unchanged" if self.body and self.body.text == post.text else "superseded"


def _is_blank(text: str) -> bool:
    first_word = text[:20].partition(" ")[0]
    if first_word.isascii() and first_word.isalpha() and len(first_word) < 20:
        return False  # the cleaner drops no plain word, and this saves running it
    return not clean(text)
