"""The order in which a run sees its examples, fixed by the seed so that it can resume."""

import random
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import msgspec

from hiniku.errors import HinikuError
from hiniku.passages import Passage
from hiniku.reading import Row, row_length
from hiniku_training.checkpoint import Checkpoint
from hiniku_training.examples import Example
from hiniku_training.settings import Settings

_BATCHES_SORTED_TOGETHER = 32
_MOST_EPOCHS = 6
_LESSONS_WANTED = 30_000


class Lesson(NamedTuple):
    """One showing of an example."""

    row: Row
    label: float
    weight: float
    text: str


class Portion(NamedTuple):
    """A source's labelled examples, and how many passes each epoch makes over them."""

    examples: list[Example]
    repeat: float = 1
    context_dropout: float | None = None
    """Overrides the run's."""


def _passes(count: int, passes: float, rng: random.Random) -> list[int]:
    """Indices for `passes` shuffled passes, the last of which may be partial."""
    wanted = round(count * passes)
    order: list[int] = []
    while len(order) < wanted:
        order += rng.sample(range(count), count)
    return order[:wanted]


def _thin_context(passage: Passage, dropout: float, rng: random.Random) -> Passage:
    """Drop all context, or all but the parent, so that depth cannot give the label away."""
    if rng.random() < dropout:
        return msgspec.structs.replace(passage, chain=(), topic=None)
    if passage.chain and rng.random() < dropout:
        return msgspec.structs.replace(passage, chain=passage.chain[-1:], topic=None)
    return passage


def _thin_identity(passage: Passage, dropout: float, rng: random.Random) -> Passage:
    """Hide some authors and communities, so that the vectors for unknown ones are learned."""
    hidden = {name: None for name in ("author", "community") if rng.random() < dropout}
    return msgspec.structs.replace(passage, **hidden)


def _thinned(
    example: Example, context: float, identity: float | None, rng: random.Random
) -> Example:
    passage = _thin_context(example.passage, context, rng)
    if identity is not None:
        passage = _thin_identity(passage, identity, rng)
    return msgspec.structs.replace(example, passage=passage)


def lessons_of(examples: Sequence[Example], checkpoint: Checkpoint) -> list[Lesson]:
    rows = checkpoint.rows([example.passage for example in examples])
    return [
        Lesson(row, example.label or 0, example.weight, example.passage.text)
        for row, example in zip(rows, examples, strict=True)
    ]


def _group_by_length(lessons: list[Lesson], batch_size: int, rng: random.Random) -> list[Lesson]:
    ordered: list[Lesson] = []
    window = batch_size * _BATCHES_SORTED_TOGETHER
    for start in range(0, len(lessons), window):
        near = sorted(lessons[start : start + window], key=lambda lesson: row_length(lesson.row))
        whole = len(near) - len(near) % batch_size
        starts = range(0, whole, batch_size)
        for at in rng.sample(starts, len(starts)):
            ordered += near[at : at + batch_size]
        ordered += near[whole:]
    return ordered


def plan(portions: Sequence[Portion], checkpoint: Checkpoint, settings: Settings) -> list[Lesson]:
    """All epochs as one list, each source spread evenly, in batches of like length."""
    rng = random.Random(settings.seed)
    rows = sum(len(examples) * repeat for examples, repeat, _ in portions)
    epochs = settings.epochs or min(_MOST_EPOCHS, max(1, _LESSONS_WANTED / rows))
    identity_dropout = settings.context_dropout if checkpoint.reader.identities else None
    timed: list[tuple[float, Example]] = []
    for examples, repeat, own_dropout in portions:
        dropout = settings.context_dropout if own_dropout is None else own_dropout
        # One reply under two parents stays together: only its context then explains its labels.
        twins = [list(same) for _, same in groupby(examples, lambda e: e.passage.text)]
        groups = [same[at : at + 2] for same in twins for at in range(0, len(same), 2)]
        order = _passes(len(groups), repeat * epochs, rng)
        for step, index in enumerate(order):
            shown = [_thinned(example, dropout, identity_dropout, rng) for example in groups[index]]
            moment = (step + rng.random()) / len(order)
            timed += [(moment, example) for example in shown]
    if not timed:
        raise HinikuError(f"{epochs} epochs come to less than one row: give more --epochs")
    timed.sort(key=lambda item: item[0])
    lessons = lessons_of([example for _, example in timed], checkpoint)
    if checkpoint.model.layout == "flow":  # it groups the texts within each batch instead
        return lessons
    return _group_by_length(lessons, settings.batch_size, rng)
