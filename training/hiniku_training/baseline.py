"""A baseline that reads no word. Where it does well, the data gives its labels away."""

from collections.abc import Sequence

import numpy as np

from hiniku.passages import Passage, lineage
from hiniku_training.logistic import fit_balanced, probabilities
from hiniku_training.measures import Flags, Floats

_FOLDS = 5


def cross_validated(features: Floats, labels: Flags) -> Floats:
    """Each row's probability from a logistic regression that was fitted on the other folds."""
    scaled = (features - features.mean(0)) / features.std(0).clip(1e-9)
    design = np.column_stack([scaled, np.ones(len(labels))])
    folds = np.where(labels, labels.cumsum(), (~labels).cumsum()) % _FOLDS
    scores = np.full(len(labels), 0.5)
    for fold in range(_FOLDS):
        rest = folds != fold
        if labels[rest].any() and not labels[rest].all():
            coefficients = fit_balanced(design[rest], labels[rest], np.zeros(design.shape[1]), 1)
            scores[~rest] = probabilities(design[~rest] @ coefficients)
    return scores


def depth_and_length(passages: Sequence[Passage], labels: Flags) -> Floats:
    sizes = np.array([(len(p.text), len(lineage(p)), bool(p.chain)) for p in passages], float)
    return cross_validated(np.log1p(sizes), labels)
