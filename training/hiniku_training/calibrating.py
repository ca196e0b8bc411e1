"""Fit each language's calibration and thresholds on dev rows."""

from collections.abc import Mapping, Sequence

import numpy as np

from hiniku.calibration import FALSE_ALARMS, RECALL, Calibration, log_odds, sigmoid
from hiniku.language import Language
from hiniku_training.logistic import fit_balanced
from hiniku_training.measures import Flags, Floats

_FEWEST_OF_EACH_CLASS = 5
_PULL = 2.0
_SMALLEST_SCALE = 0.05  # a negative one would turn the model's ranking round
_ROWS_THAT_A_PARENT_IS_WORTH = 40


def _cut(logits: Floats, quantile: float, inherited: float | None) -> float:
    """A quantile of few rows is mostly noise, so the parent model's threshold steadies it."""
    cut = float(np.quantile(logits, quantile))
    if inherited is not None and 0 < inherited < 1:
        own_share = len(logits) / (len(logits) + _ROWS_THAT_A_PARENT_IS_WORTH)
        cut = own_share * cut + (1 - own_share) * log_odds(inherited)
    return round(sigmoid(cut), 6)


def _fit(logits: Floats, labels: Flags, parent: Calibration | None) -> Calibration:
    start = parent or Calibration()
    features = np.column_stack([logits, np.ones(len(logits))])
    scale, shift = fit_balanced(features, labels, np.array([start.scale, start.shift]), _PULL)
    scale = max(scale, _SMALLEST_SCALE)
    calibrated = logits * scale + shift
    return Calibration(
        round(float(scale), 6),
        round(float(shift), 6),
        _cut(calibrated[~labels], 1 - FALSE_ALARMS, parent.high_precision if parent else None),
        _cut(calibrated[labels], 1 - RECALL, parent.high_recall if parent else None),
    )


def calibrate(
    logits: Floats,
    labels: Flags,
    languages: Sequence[Language],
    parents: Mapping[Language, Calibration],
) -> dict[Language, Calibration]:
    """A language with too few dev rows keeps its parent's calibration, or gets that of all rows.

    Other scripts are covered only where there are dev rows to show for them.
    """
    calibration = dict(parents)
    known: tuple[Language, ...] = ("en", "ja", "other")
    for language in known:
        rows = np.array(languages) == language
        if min(labels[rows].sum(), (~labels[rows]).sum()) >= _FEWEST_OF_EACH_CLASS or rows.all():
            calibration[language] = _fit(logits[rows], labels[rows], parents.get(language))
        elif language != "other" and language not in parents:
            calibration[language] = _fit(logits, labels, None)
    return calibration
