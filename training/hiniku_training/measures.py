"""Accuracy measures, with bootstrap intervals.

A resample is a count for each row, so the rows are sorted once for all resamples.
"""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from hiniku.calibration import FALSE_ALARMS

Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]

MEASURES = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "macro_f1": "Macro F1",
    "recall_at_5": "Recall at 5% false alarms",
    "calibration_error": "Calibration error",
}
"""Accuracy, precision, recall and F1 count a score of 0.5 or more as sarcastic."""

RESAMPLES = 1000
CALIBRATION_BINS = 10
_FEWEST_RESAMPLES = 200
_CELLS_IN_ALL = 10_000_000
_CELLS_AT_ONCE = 500_000


class Estimate(msgspec.Struct):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


class Ranking:
    """Scores against labels."""

    def __init__(self, labels: Flags, scores: Floats) -> None:
        self._order = np.argsort(-scores, kind="stable")
        self._labels, self._scores = labels[self._order], scores[self._order]
        self._tie_ends = np.flatnonzero(np.diff(self._scores, append=-np.inf))

    def curve(self, counts: Floats) -> tuple[Floats, Floats]:
        """Hits and false alarms at each distinct cut, from none to all: [resamples, cuts]."""
        counts = counts[:, self._order]
        hits, alarms = (
            np.pad((counts * side).cumsum(1)[:, self._tie_ends], ((0, 0), (1, 0)))
            for side in (self._labels, ~self._labels)
        )
        return hits, alarms

    def reliability(self, counts: Floats) -> tuple[Floats, Floats, Floats]:
        """Rows, summed scores and sarcastic rows in each score bin, with both classes weighted
        alike, because scores are calibrated for a half-sarcastic feed."""
        counts = counts[:, self._order]
        positives = (counts * self._labels).sum(1, keepdims=True)
        negatives = counts.sum(1, keepdims=True) - positives
        shares = counts / np.where(self._labels, positives, negatives) / 2
        bins = (self._scores * CALIBRATION_BINS).astype(int).clip(0, CALIBRATION_BINS - 1)
        member = np.eye(CALIBRATION_BINS)[bins]
        return shares @ member, (shares * self._scores) @ member, (shares * self._labels) @ member

    def measure(self, counts: Floats) -> dict[str, Floats]:
        """Every measure for each resample; NaN where one has a single class."""
        hits, alarms = self.curve(counts)
        positives, negatives = hits[:, -1], alarms[:, -1]
        half = np.count_nonzero(self._scores[self._tie_ends] >= 0.5)
        found, wrong = hits[:, half], alarms[:, half]
        missed, cleared = positives - found, negatives - wrong
        allowed = alarms <= FALSE_ALARMS * negatives[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            _, expected, observed = self.reliability(counts)
            f1 = 2 * found / (2 * found + wrong + missed)
            return {
                "auc": np.trapezoid(hits, alarms) / (positives * negatives),
                "accuracy": (found + cleared) / (positives + negatives),
                "precision": found / np.maximum(found + wrong, 1),
                "recall": found / positives,
                "f1": f1,
                "macro_f1": (f1 + 2 * cleared / (2 * cleared + wrong + missed)) / 2,
                "recall_at_5": (hits * allowed).max(1) / positives,
                "calibration_error": np.abs(expected - observed).sum(1),
            }


def measure(labels: Flags, scores: Floats) -> dict[str, float]:
    """Every measure, without intervals."""
    values = Ranking(labels, scores).measure(np.ones((1, len(labels))))
    return {name: float(value[0]) for name, value in values.items()}


def auc(labels: Flags, scores: Floats) -> float:
    return measure(labels, scores)["auc"]


def _resamples(labels: Flags) -> Iterator[Floats]:
    """Counts for resamples that keep each class's size. The seed is fixed, so results repeat."""
    rng = np.random.default_rng(0)
    total = min(RESAMPLES, max(_FEWEST_RESAMPLES, _CELLS_IN_ALL // len(labels)))
    step = max(1, _CELLS_AT_ONCE // len(labels))
    for start in range(0, total, step):
        size = min(step, total - start)
        sides = (np.flatnonzero(labels), np.flatnonzero(~labels))
        drawn = np.hstack([rng.choice(side, (size, len(side))) for side in sides])
        cells = drawn + np.arange(size)[:, None] * len(labels)
        yield np.bincount(cells.ravel(), minlength=cells.size).reshape(size, -1).astype(float)


def estimate(labels: Flags, scores: Floats, minus: Floats | None = None) -> dict[str, Estimate]:
    """Every measure; or, given other scores of the same rows, the paired differences."""
    ranking = Ranking(labels, scores)
    other = None if minus is None else Ranking(labels, minus)

    def values(counts: Floats) -> Floats:
        own = np.array(list(ranking.measure(counts).values()))
        return own - np.array(list(other.measure(counts).values())) if other else own

    middle = values(np.ones((1, len(labels))))[:, 0]
    low, high = np.quantile(np.hstack([values(c) for c in _resamples(labels)]), (0.025, 0.975), 1)
    return {
        name: Estimate(*(round(float(x[row]), 5) for x in (middle, low, high)))
        for row, name in enumerate(MEASURES)
    }
