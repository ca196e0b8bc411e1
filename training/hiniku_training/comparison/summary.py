"""A task's figures: mean and spread over seeds, and each method's gain with its interval."""

import msgspec
import numpy as np
from scipy import stats

from hiniku_training.baseline import depth_and_length
from hiniku_training.comparison.running import Outcome
from hiniku_training.measures import MEASURES, Estimate, Flags, Floats, measure
from hiniku_training.slices import Table

BASELINE = "Depth and length only"
NOTE = (
    "Figures are the mean ± the standard deviation over seeds, cut at a probability of 0.5. "
    "A gain's 95% interval covers both the seeds and the choice of test rows."
)
_SHOWN = ("accuracy", "precision", "recall", "f1", "auc")


class Spread(msgspec.Struct):
    mean: float
    deviation: float | None

    def __str__(self) -> str:
        return f"{self.mean:.3f}" + ("" if self.deviation is None else f" ± {self.deviation:.3f}")


class MethodFigures(msgspec.Struct):
    name: str
    figures: dict[str, Spread]
    against: str | None = None
    auc_gain: Estimate | None = None
    picked_share: float | None = None
    untouched_share: float | None = None


class Summary(msgspec.Struct):
    """One table: a task, or its test rows with or without a chain."""

    name: str
    training_rows: int
    test_rows: int
    methods: list[MethodFigures]

    @property
    def title(self) -> str:
        return f"{self.name} ({self.training_rows:,} training rows, {self.test_rows:,} test rows)"


class Comparison(msgspec.Struct):
    """The content of a comparison's `metrics.json`."""

    title: str
    seeds: list[int]
    tables: list[Summary]


def _spreads(labels: Flags, scores: Floats) -> dict[str, Spread]:
    runs = [measure(labels, run) for run in scores]
    columns = {name: np.array([run[name] for run in runs]) for name in _SHOWN}
    return {
        name: Spread(float(values.mean()), float(values.std(ddof=1)) if len(runs) > 1 else None)
        for name, values in columns.items()
    }


def _placements(labels: Flags, scores: Floats) -> Floats:
    """For each run and row, the share of the other class that is ranked on the right side of it."""
    below = stats.rankdata(scores, axis=1)
    for side in (labels, ~labels):
        below[:, side] -= stats.rankdata(scores[:, side], axis=1)
    shares: Floats = np.where(labels, below / (~labels).sum(), 1 - below / labels.sum())
    return shares


def auc_gain(labels: Flags, scores: Floats, other: Floats) -> Estimate:
    """The paired difference of two [seeds, rows] matrices.

    Its margin joins DeLong's for the rows and Student's for the seeds.
    """
    gains = _placements(labels, scores) - _placements(labels, other)
    by_row, by_seed = gains.mean(0), gains[:, labels].mean(1)
    row_variance = sum(by_row[side].var() / max(1, side.sum() - 1) for side in (labels, ~labels))
    margins = [stats.norm.ppf(0.975) * np.sqrt(row_variance)]
    if len(by_seed) > 1:
        margins.append(stats.t.ppf(0.975, len(by_seed) - 1) * stats.sem(by_seed))
    gain, margin = float(by_seed.mean()), float(np.linalg.norm(margins))
    return Estimate(gain, gain - margin, gain + margin)


def _summary(name: str, outcome: Outcome, rows: Flags) -> Summary:
    labels, methods = outcome.labels[rows], []
    for method in outcome.methods:
        scores, trials = outcome.scores(method.name)[:, rows], outcome.trials[method.name]
        figures = MethodFigures(method.name, _spreads(labels, scores))
        if method.against != method.name:
            figures.against = method.against
            figures.auc_gain = auc_gain(labels, scores, outcome.scores(method.against)[:, rows])
        if trials[0].picked_share is not None:
            shares = np.array([(t.picked_share, t.untouched_share) for t in trials])
            figures.picked_share, figures.untouched_share = shares.mean(0).tolist()
        methods.append(figures)
    passages = [outcome.mix.test[row].passage for row in np.flatnonzero(rows)]
    blind = depth_and_length(passages, labels)
    methods.append(MethodFigures(BASELINE, _spreads(labels, blind[None])))
    return Summary(name, len(outcome.mix.train), len(labels), methods)


def summarise(outcome: Outcome) -> list[Summary]:
    """Rows with and without a chain also stand apart, since having one can give the label away."""
    chained = np.array([bool(example.passage.chain) for example in outcome.mix.test])
    parts = {outcome.name: np.ones_like(chained)}
    if chained.any() and not chained.all():
        parts |= {f"{outcome.name}, with a chain": chained, f"{outcome.name}, no chain": ~chained}
    return [
        _summary(name, outcome, rows)
        for name, rows in parts.items()
        if len(set(outcome.labels[rows])) == 2
    ]


def summary_table(summary: Summary) -> Table:
    def gain(method: MethodFigures) -> str:
        found = method.auc_gain
        return f"{found.value:+z.3f} ({found.low:+z.3f} to {found.high:+z.3f})" if found else ""

    def share(part: float | None) -> str:
        return "" if part is None else f"{part:.0%}"

    methods = summary.methods
    rivals = {method.against for method in methods if method.against}
    columns = {
        "Method": [method.name for method in methods],
        **{MEASURES[name]: [str(method.figures[name]) for method in methods] for name in _SHOWN},
        "AUC gain": list(map(gain, methods)),
        "Against": [] if rivals == {methods[0].name} else [m.against or "" for m in methods],
        "Tokens picked": [share(method.picked_share) for method in methods],
        "Posts untouched": [share(method.untouched_share) for method in methods],
    }
    filled = {name: cells for name, cells in columns.items() if any(cells)}
    return Table(list(filled), [list(row) for row in zip(*filled.values(), strict=True)])
