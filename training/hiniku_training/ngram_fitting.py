"""Fit flow's n-gram weights by themselves, as a logistic regression.

Trained together, the bag learns first and leaves the encoder little to learn. Trained apart, the
two make different mistakes, and their sum is better than either.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from hiniku.reading import pad
from hiniku_training.architectures.flow import NGRAM_BUCKETS, Flow, ngram_hashes
from hiniku_training.checkpoint import Checkpoint
from hiniku_training.examples import Example

_ROWS_AT_ONCE = 10_000


def _counts(checkpoint: Checkpoint, examples: Sequence[Example]) -> sparse.csr_array:
    """What `NgramBag` multiplies its weights by."""
    rows = checkpoint.rows([example.passage for example in examples])
    ids, mask = map(torch.from_numpy, pad([row["text0"] for row in rows]))
    hashes, present = (part.numpy() for part in ngram_hashes(ids, mask))
    row, place = present.nonzero()
    share = mask.sum(1).float().rsqrt().numpy()[row]
    places = row.astype(np.int32), hashes[row, place].astype(np.int32)
    return sparse.csr_array((share, places), (len(rows), NGRAM_BUCKETS))


def _table(checkpoint: Checkpoint) -> torch.Tensor:
    assert isinstance(checkpoint.model, Flow)
    return checkpoint.model.ngrams.table.weight


def silence_ngrams(checkpoint: Checkpoint) -> None:
    """So that the encoder learns as if there were no bag."""
    _table(checkpoint).requires_grad_(False).zero_()


def fit_ngrams(checkpoint: Checkpoint, examples: Sequence[Example], weight: float) -> None:
    """Replace the bag's weights by `weight` times those that suit these rows best."""
    starts = range(0, len(examples), _ROWS_AT_ONCE)
    counts = sparse.vstack([_counts(checkpoint, examples[s : s + _ROWS_AT_ONCE]) for s in starts])
    labels = np.array([example.label for example in examples], float)
    weights = np.array([example.weight for example in examples])
    # A soft label is its row twice: once as each class, weighted by its share.
    regression = LogisticRegression(solver="liblinear", fit_intercept=False, tol=1e-3).fit(
        sparse.vstack([counts, counts]),
        np.repeat([1, 0], len(examples)),
        np.concatenate([weights * labels, weights * (1 - labels)]),
    )
    _table(checkpoint).detach().copy_(torch.tensor(regression.coef_.T * weight))
