"""Decide how much a new model reads: as the settings say, else as its parent, else by default."""

import msgspec

from hiniku.reading import Reading
from hiniku_training.architectures.base import SarcasmModel
from hiniku_training.settings import Settings

_PAPERS_WORDS = 100
_ANCESTORS_IN_A_CHAIN = 10


def _default(kind: type[SarcasmModel]) -> Reading:
    reading = Reading(layout=kind.layout)
    if kind.layout != "flow":  # a shared budget makes a deep chain cost no more
        reading = msgspec.structs.replace(reading, max_ancestors=_ANCESTORS_IN_A_CHAIN)
    if kind.target_input is None:
        limits = dict.fromkeys(("post_tokens", "chain_tokens", "topic_tokens"), _PAPERS_WORDS)
        reading = msgspec.structs.replace(reading, **limits)
    return reading


def choose_limits(kind: type[SarcasmModel], settings: Settings, parent: Reading | None) -> Reading:
    """A reading that has no vocabularies yet."""
    default = _default(kind)
    start = parent or default
    wanted = start.reads_topic if settings.context is None else settings.context == "full"
    reads_context = kind.reads_context and wanted
    ancestors = settings.max_ancestors or start.max_ancestors or default.max_ancestors
    return Reading(
        layout=kind.layout,
        post_tokens=settings.post_tokens or start.post_tokens,
        chain_tokens=settings.chain_tokens or start.chain_tokens,
        topic_tokens=settings.topic_tokens or start.topic_tokens,
        max_ancestors=ancestors if reads_context else 0,
        reads_topic=reads_context,
        chain_budget=settings.chain_budget or start.chain_budget,
    )


def within_positions(reading: Reading, positions: int) -> Reading:
    """Lower the limits until no input is longer than the encoder reads.

    Where the texts share one input, context gives way first, down to a quarter of it.
    """
    marks = reading.pieces
    assert marks
    room = positions - len(marks.first) - len(marks.last)
    post, chain, topic = reading.post_tokens, reading.chain_tokens, reading.topic_tokens
    if reading.layout == "pair":
        room -= len(marks.between) + 1
        if reading.reads_topic and post + chain + topic > room:
            post = min(post, room - min(chain + topic, max(2, room // 4)))
            topic = max(1, (room - post) * topic // (chain + topic))
            chain = room - post - topic
    return msgspec.structs.replace(
        reading,
        post_tokens=min(post, room),
        chain_tokens=min(chain, room),
        topic_tokens=min(topic, room),
    )
