"""Hold rows out by a stable hash, so that a row never moves from training into a later test."""

import hashlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hiniku.cleaning import clean
from hiniku.errors import HinikuError
from hiniku_training.examples import Example

HELD_OUT_SHARE = 0.15
_MOST_HELD_OUT = 3000


class Split(NamedTuple):
    train: list[Example]
    dev: list[Example]
    test: list[Example]


def _text(example: Example) -> str:
    return clean(example.passage.text).casefold()


def _thread(example: Example) -> str:
    passage = example.passage
    return example.thread or passage.topic or next(iter(passage.chain), "") or _text(example)


def _position(key: str) -> float:
    digest = hashlib.sha256(key.encode(errors="replace")).digest()
    return int.from_bytes(digest[:6]) / 2**48


def cut(
    examples: Sequence[Example],
    dev_share: float,
    test_share: float,
    key: Callable[[Example], str] = _thread,
) -> Split:
    """Rows with the same key stay together. Unlabelled rows are never dev or test rows."""
    split = Split([], [], [])
    for example in examples:
        position = _position(key(example))
        if test_share <= position < 1 - dev_share:
            split.train.append(example)
        elif example.label is not None:
            (split.test if position < test_share else split.dev).append(example)
    return split


def has_both_classes(examples: Sequence[Example]) -> bool:
    return len({e.label > 0.5 for e in examples if e.label is not None}) == 2


def hold_out(labelled: Sequence[Example]) -> Split:
    """Dev and test rows by thread; by text where the rows come from too few threads for that."""
    share = min(HELD_OUT_SHARE, _MOST_HELD_OUT / len(labelled))
    for key in (_thread, _text):
        split = cut(labelled, share, share, key)
        if all(map(has_both_classes, split)):
            return split
    sarcastic = sum(example.label == 1 for example in labelled)
    raise HinikuError(
        f"{sarcastic} sarcastic and {len(labelled) - sarcastic} sincere rows are too few to hold "
        "both kinds out for dev and test: label about 30 of each, or give --dev"
    )
