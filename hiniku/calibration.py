"""From a model's logit to a probability and a verdict."""

import msgspec


class Calibration(msgspec.Struct, frozen=True):
    """For one language: score = sigmoid(scale × logit + shift) on a half-sarcastic feed."""

    scale: float = 1.0
    shift: float = 0.0
    high_precision: float = 0.5
    """The score that 5% of sincere dev posts reach."""
    high_recall: float = 0.5
    """The score that 90% of sarcastic dev posts reach."""
