"""Why a post got its score: leave out one part at a time, and score it again."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice

import msgspec
from msgspec.structs import replace

from hiniku.cleaning import MAX_CHARACTERS, clean
from hiniku.passages import Passage
from hiniku.reading import Reader, Row
from hiniku.scorer import Result, Scorer
from hiniku.spans import split_spans

MAX_TRIALS = 40
"""Spans tried for one post. A post with more parts is tried in runs of neighbours."""
MAX_SPANS = 8
_EFFECT_DIGITS = 6


class Span(msgspec.Struct):
    """A part of the post. `start` and `end` count code points of the text as it was given."""

    start: int
    end: int
    text: str
    effect: float


class AncestorEffect(msgspec.Struct):
    """The post at `index` of the chain as it was given."""

    index: int
    effect: float


class Explanation(msgspec.Struct):
    """An effect is the score less the score without that part: positive means more sarcastic.

    Lists start with the largest effect, of either sign. `topic` is null if none was read.
    """

    result: Result
    spans: list[Span]
    ancestors: list[AncestorEffect]
    topic: float | None


def explain(scorer: Scorer, passage: Passage) -> Explanation:
    """The spans of the text, and the context, whose removal moves the score most."""
    [result] = scorer.score_many([passage])
    if (score := result.score) is None:
        return Explanation(result, [], [], None)

    # Whatever the model did not read goes first, or it would slide in where a part is left out.
    start = len(passage.text) - len(passage.text.lstrip())
    text = passage.text[start : start + MAX_CHARACTERS]
    used = _used_ancestors(passage, result.ancestors)
    read = replace(
        passage,
        text=_read_part(scorer.reader, text) if result.truncated else text,
        chain=[passage.chain[index] for index in used],
    )

    def effects(trials: list[Passage]) -> list[float]:
        scores = (trial.score for trial in scorer.score_many(trials))
        return [0.0 if other is None else round(score - other, _EFFECT_DIGITS) for other in scores]

    shortened = dict(_shortened_texts(text, read.text))
    span_effects = effects([replace(read, text=rest) for rest in shortened.values()])
    spans = [
        Span(start + first, start + last, text[first:last], effect)
        for (first, last), effect in zip(shortened, span_effects, strict=True)
        if effect
    ]
    chains = ([*read.chain[:at], *read.chain[at + 1 :]] for at in range(len(used)))
    ancestors = map(AncestorEffect, used, effects([replace(read, chain=c) for c in chains]))
    return Explanation(
        result,
        sorted(spans, key=_rank)[:MAX_SPANS],
        sorted(ancestors, key=_rank),
        effects([replace(read, topic=None)])[0] if result.topic else None,
    )


def _rank(part: Span | AncestorEffect) -> float:
    return -abs(part.effect)


def _used_ancestors(passage: Passage, count: int) -> list[int]:
    upwards = (at for at in reversed(range(len(passage.chain))) if clean(passage.chain[at]))
    return sorted(islice(upwards, count))


def _read_part(reader: Reader, text: str) -> str:
    """A short start of the text that gives the model the same tokens as all of it."""

    def tokens(length: int) -> Row:
        return reader.rows([reader.prepare(Passage(text[:length]))])[0][0]

    whole = tokens(len(text))
    return text[: bisect_left(range(len(text)), True, key=lambda length: tokens(length) == whole)]


def _shortened_texts(text: str, read: str) -> Iterator[tuple[tuple[int, int], str]]:
    """Each span to try, with what is left of `read`, a start of `text`, without it."""
    parts = [part for part in split_spans(text) if part[0] < len(read)]
    run_length = math.ceil(len(parts) / MAX_TRIALS) or 1
    cleaned_length = len(clean(read))
    for at in range(0, len(parts), run_length):
        first, last = parts[at][0], parts[at : at + run_length][-1][1]
        before, after = read[:first], read[last:]
        neighbours = before[-1:] + after[:1]
        gap = " " if neighbours.isascii() and neighbours.isalnum() else ""
        rest = before + gap + after
        # Skip what the cleaner drops anyway, and cuts that would expose half a link or tag.
        if len(clean(rest)) - len(gap) < cleaned_length:
            yield (first, last), rest
