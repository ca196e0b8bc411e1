"""Logistic regression on a few features, for calibration and for the baseline."""

import numpy as np

from hiniku_training.measures import Flags, Floats

_NEWTON_STEPS = 100
_LONGEST_STEP = 0.5


def probabilities(logits: Floats) -> Floats:
    shares: Floats = 0.5 + 0.5 * np.tanh(logits / 2)
    return shares


def fit_balanced(features: Floats, labels: Flags, prior: Floats, pull: float) -> Floats:
    """Coefficients with both classes weighted alike, drawn towards `prior` with strength `pull`."""
    weights = 0.5 / np.where(labels, labels.mean(), 1 - labels.mean())
    coefficients = prior.astype(np.float64)
    for _ in range(_NEWTON_STEPS):
        predicted = probabilities(features @ coefficients)
        gradient = features.T @ (weights * (predicted - labels)) + pull * (coefficients - prior)
        curvature = (features.T * weights * predicted * (1 - predicted)) @ features
        step = np.linalg.solve(curvature + pull * np.eye(len(prior)), gradient)
        longest = np.abs(step).max()
        if longest < 1e-8:
            break
        coefficients -= step * min(1, _LONGEST_STEP / longest)
    return coefficients
