"""Distillation: a teacher's scores become a student's targets."""

import csv
import gzip
import math
from collections.abc import Sequence
from pathlib import Path

from hiniku.errors import HinikuError
from hiniku_training.examples import Example
from hiniku_training.judges import load_judge

SCORES_SUFFIX = ".csv.gz"


def teacher_scores(teacher: str, examples: Sequence[Example]) -> list[float]:
    """A model's scores, or those that a file gives by example id. NaN stands for none."""
    if not teacher.endswith(SCORES_SUFFIX):
        verdicts = load_judge(teacher, exact=False)([example.passage for example in examples])
        return list(verdicts.scores.tolist())
    saved = read_scores(Path(teacher))
    if not any(example.id in saved for example in examples):
        raise HinikuError(f"{teacher} has no score for any id in {examples[0].source}")
    return [saved.get(example.id, math.nan) for example in examples]


def teach(examples: Sequence[Example], scores: Sequence[float], teacher_weight: float) -> None:
    """Blend each score into its row's label, or make it the label where there is none."""
    for example, score in zip(examples, scores, strict=True):
        if not math.isnan(score):
            own = score if example.label is None else example.label
            example.label = teacher_weight * score + (1 - teacher_weight) * own


def read_scores(path: Path) -> dict[str, float]:
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        return {row["id"]: float(row["score"]) for row in csv.DictReader(file)}


def write_scores(path: Path, scores: dict[str, float]) -> None:
    """Save scores by example id, so that a student can be retrained without its teacher."""
    with gzip.open(path, "wt", encoding="utf-8", newline="") as file:
        rows = [(key, f"{score:.3f}") for key, score in sorted(scores.items())]
        csv.writer(file).writerows([("id", "score"), *rows])
