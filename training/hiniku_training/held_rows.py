"""The labelled rows on which models can fairly be measured, with their verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import msgspec
import numpy as np

from hiniku.errors import HinikuError
from hiniku_training.examples import Example, read_examples
from hiniku_training.judges import Judge, Verdicts
from hiniku_training.measures import Flags
from hiniku_training.origin import data_hash, fingerprint

Files = Sequence[str | PathLike[str]] | str | PathLike[str]


class RowCounts(msgspec.Struct):
    """What became of the rows that were read."""

    measured: int
    trained_on: int
    unlabelled: int
    skipped: int
    """Without text, or in a script that a model does not cover."""

    def __str__(self) -> str:
        reasons = {
            "used in training": self.trained_on,
            "unlabelled": self.unlabelled,
            "not scored": self.skipped,
        }
        left_out = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
        return f"{self.measured:,} rows" + (f" (left out: {left_out})" if left_out else "")


@dataclass
class HeldRows:
    """Rows that no judge was trained on and that every judge scores."""

    examples: list[Example]
    labels: Flags
    verdicts: list[Verdicts]
    counts: RowCounts
    data_hash: str


def read_files(
    data: Files, shape: str, fields: Mapping[str, str] | None, encoding: str
) -> list[Example]:
    paths = [data] if isinstance(data, str | PathLike) else data
    return [
        example
        for path in paths
        for example in read_examples(Path(path), shape=shape, fields=fields, encoding=encoding)
    ]


def judge_rows(examples: Sequence[Example], judges: Sequence[Judge]) -> HeldRows:
    labelled = [example for example in examples if example.label is not None]
    if not labelled:
        raise HinikuError("no row has a label: add a label column, or name it: --field label=NAME")
    seen = {mark for judge in judges for mark in judge.origin.trained_on}
    fresh = [e for e in labelled if fingerprint(e.passage) not in seen] if seen else labelled
    if not fresh:
        raise HinikuError(f"all {len(labelled):,} labelled rows were used in training: give others")
    verdicts = [judge([example.passage for example in fresh]) for judge in judges]
    scored = ~np.isnan(np.array([v.scores for v in verdicts]).sum(0))
    kept = [example for example, keep in zip(fresh, scored, strict=True) if keep]
    if not kept:
        raise HinikuError("no row can be scored: they have no text in a script that is covered")
    return HeldRows(
        kept,
        np.array([(example.label or 0) > 0.5 for example in kept]),
        [Verdicts(v.scores[scored], v.flagged[scored]) for v in verdicts],
        RowCounts(
            len(kept),
            len(labelled) - len(fresh),
            len(examples) - len(labelled),
            len(fresh) - len(kept),
        ),
        data_hash(labelled),
    )
