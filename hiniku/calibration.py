"""From a model's logit to a probability and a verdict."""

import math
from typing import Literal

import msgspec

from hiniku.errors import HinikuError

Threshold = float | Literal["high-precision", "high-recall"]
FALSE_ALARMS = 0.05
RECALL = 0.9


def sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)


def log_odds(probability: float) -> float:
    if probability in (0, 1):
        return math.inf if probability else -math.inf
    return math.log(probability / (1 - probability))


class Calibration(msgspec.Struct, frozen=True):
    """For one language: score = sigmoid(scale × logit + shift) on a half-sarcastic feed."""

    scale: float = 1.0
    shift: float = 0.0
    high_precision: float = 0.5
    """The score that 5% of sincere dev posts reach."""
    high_recall: float = 0.5
    """The score that 90% of sarcastic dev posts reach."""

    def at_base_rate(self, base_rate: float) -> "Calibration":
        """For a feed with that share of sarcasm. The thresholds move too, so verdicts stay."""
        if not 0 < base_rate < 1:
            raise HinikuError(
                f"the base rate is {base_rate}: give a share between 0 and 1, such as 0.02"
            )
        prior = log_odds(base_rate)
        precise, wide = (
            sigmoid(log_odds(cut) + prior) for cut in (self.high_precision, self.high_recall)
        )
        return Calibration(self.scale, self.shift + prior, precise, wide)

    def score(self, logit: float) -> float:
        return sigmoid(self.scale * logit + self.shift)

    def cut(self, threshold: Threshold) -> float:
        named = {"high-precision": self.high_precision, "high-recall": self.high_recall}
        cut = named.get(threshold) if isinstance(threshold, str) else threshold
        if cut is None or not 0 <= cut <= 1:
            raise HinikuError(
                f"the threshold is {threshold!r}: give high-precision, high-recall, "
                "or a score from 0 to 1"
            )
        return cut
