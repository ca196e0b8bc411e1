"""Decide whether a new model may replace an old one."""

import math
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Literal

import msgspec

from hiniku.bundle_address import ModelAddress
from hiniku.errors import HinikuError
from hiniku_training.held_rows import Files, RowCounts, judge_rows, read_files
from hiniku_training.judges import load_judge
from hiniku_training.measures import MEASURES, estimate
from hiniku_training.metrics_file import METRICS_FILE, write_metrics
from hiniku_training.report import write_comparison
from hiniku_training.slices import Figures, Table, measures_table

MARGIN = 0.01
_LOWER_IS_BETTER = {"calibration_error"}


class Gate(msgspec.Struct, kw_only=True):
    """The content of a gate's `metrics.json`."""

    passed: bool
    verdict: Literal["better", "no worse", "worse"]
    """"better" needs the whole interval on the good side of zero."""
    metric: str
    margin: float
    model: str
    against: str
    parent: str | None
    data_hash: str
    rows: RowCounts
    new: Figures
    old: Figures
    difference: Figures
    """New minus old, paired on the same resamples."""
    new_flagged: float
    old_flagged: float
    """The share of all rows that reaches each model's default threshold."""

    def table(self) -> Table:
        return measures_table({"Old": self.old, "New": self.new, "Difference": self.difference})

    def summary(self) -> list[str]:
        change = (self.new_flagged - self.old_flagged) * 100
        return [
            f"Posts flagged: {self.old_flagged:.1%} before, {self.new_flagged:.1%} now "
            f"({change:+.1f} points).",
            f"{'Passed' if self.passed else 'Failed'}: the new model is {self.verdict}. "
            f"{MEASURES[self.metric]} changes by {self.difference[self.metric]}, "
            f"and the margin is {self.margin:g}.",
        ]


def gate(
    data: Files,
    model: ModelAddress,
    against: ModelAddress,
    *,
    metric: str = "auc",
    margin: float = MARGIN,
    strict: bool = False,
    report: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    shape: str = "native",
    fields: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
) -> Gate:
    """Fail a model whose `metric` is worse by more than `margin`, on rows that neither model saw.

    `strict` holds the bad end of the 95% interval to the margin, instead of the difference.
    """
    if metric not in MEASURES:
        raise HinikuError(f"there is no metric {metric!r}: choose one of {', '.join(MEASURES)}")
    if not math.isfinite(margin):
        raise HinikuError(f"the margin is {margin}: give a number, such as {MARGIN}")
    judges = [load_judge(model), load_judge(against)]
    held = judge_rows(read_files(data, shape, fields, encoding), judges)
    if held.labels.all() or not held.labels.any():
        raise HinikuError(f"the gate needs both classes, and its {held.counts} have only one")
    new, old = held.verdicts
    difference = estimate(held.labels, new.scores, minus=old.scores)
    change = difference[metric]
    lower_is_better = metric in _LOWER_IS_BETTER
    gain, least = (-change.value, -change.high) if lower_is_better else (change.value, change.low)
    passed = (least if strict else gain) >= -margin
    result = Gate(
        passed=passed,
        verdict="worse" if not passed else "better" if least > 0 else "no worse",
        metric=metric,
        margin=margin,
        model=judges[0].name,
        against=judges[1].name,
        parent=judges[0].origin.parent,
        data_hash=held.data_hash,
        rows=held.counts,
        new=estimate(held.labels, new.scores),
        old=estimate(held.labels, old.scores),
        difference=difference,
        new_flagged=round(float(new.flagged.mean()), 5),
        old_flagged=round(float(old.flagged.mean()), 5),
    )
    if report:
        title = f"{result.model} against {result.against}"
        write_comparison(Path(report), title, result.summary(), result.table(), held)
    if out:
        write_metrics(result, Path(out, METRICS_FILE))
    return result
