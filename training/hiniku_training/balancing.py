"""Weight the two classes alike, so that a row's source and depth say nothing of its label."""

from collections import defaultdict
from collections.abc import Sequence

from hiniku.passages import lineage
from hiniku_training.examples import Example

_DEEPEST = 3
_FEWEST_AT_A_DEPTH = 50  # of each class; fewer would give single rows great weight


def _weigh(examples: Sequence[Example], fewest: int) -> None:
    sarcastic = sum(example.label == 1 for example in examples)
    sincere = len(examples) - sarcastic
    if min(sarcastic, sincere) >= fewest:
        for example in examples:
            example.weight = len(examples) / 2 / (sarcastic if example.label else sincere)


def balance(source: Sequence[Example]) -> None:
    """Set the weights of one source's rows."""
    labelled = [example for example in source if example.label in (0, 1)]
    _weigh(labelled, 1)
    by_depth: dict[int, list[Example]] = defaultdict(list)
    for example in labelled:
        by_depth[min(len(lineage(example.passage)), _DEEPEST)].append(example)
    for examples in by_depth.values():
        _weigh(examples, _FEWEST_AT_A_DEPTH)
