"""Read a run's sources into the portions that it trains on."""

from pathlib import Path

from hiniku.cleaning import clean
from hiniku_training.examples import Example, read_examples
from hiniku_training.settings import Source


def read_source(source: Source) -> list[Example]:
    """The rows that have text to judge."""
    examples = [e for e in read_examples(Path(source.path)) if clean(e.passage.text)]
    for example in examples:
        if example.label is None:
            example.label = source.assume_label
    return examples[: source.limit]


def balance(examples: list[Example]) -> None:
    """Weight a source's two classes alike, so that knowing the source says nothing."""
    share = sum(example.label or 0 for example in examples) / len(examples)
    if 0 < share < 1:
        for example in examples:
            example.weight = 0.5 / (share if example.label else 1 - share)
