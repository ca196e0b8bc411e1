"""A post with its context written out: what every model reads."""

from collections.abc import Callable, Sequence

import msgspec

from hiniku.cleaning import clean


class Passage(msgspec.Struct, gc=False):
    """A text to judge. `chain` holds the posts between the root and it, oldest first."""

    text: str
    chain: Sequence[str] = ()
    topic: str | None = None
    author: str | None = None
    community: str | None = None


def prepare(
    passage: Passage, max_ancestors: int, reads_topic: bool, clean: Callable[[str], str] = clean
) -> Passage:
    """Clean every text, and keep the nearest ancestors that still say something."""
    chain: list[str] = []
    for ancestor in reversed(passage.chain):
        if len(chain) == max_ancestors:
            break
        if cleaned := clean(ancestor):
            chain.append(cleaned)
    chain.reverse()
    topic = clean(passage.topic) if reads_topic and passage.topic else None
    return Passage(clean(passage.text), chain, topic or None, passage.author, passage.community)


def lineage(passage: Passage) -> list[str]:
    """The context from the root down, so that a direct reply has the topic as its parent."""
    return [passage.topic, *passage.chain] if passage.topic else list(passage.chain)
