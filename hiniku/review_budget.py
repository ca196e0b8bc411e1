"""The threshold that flags a chosen share of a feed, found from unlabelled posts."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from hiniku.calibration import Calibration

LEAST_FLAGGED = 10
"""A threshold that rests on fewer posts may flag twice the share, or half of it, on new ones."""
_Z_95 = 1.96
_PAST_A_TIE = 0.01


class Cut(msgspec.Struct):
    """For one language. The last three are None when there are too few posts."""

    posts: int
    posts_needed: int
    logit: float | None = None
    flagged: int | None = None
    """How many of the posts reach it: never more than the share, and fewer where scores tie."""
    expected: tuple[float, float] | None = None
    """The share that it will flag of more such posts: a 95% Wilson interval."""

    def threshold(self, calibration: Calibration) -> float | None:
        return None if self.logit is None else calibration.score(self.logit)


def find_cut(logits: Sequence[float], flag_rate: float) -> Cut:
    count = len(logits)
    cut = Cut(count, math.ceil(round(LEAST_FLAGGED / min(flag_rate, 1 - flag_rate), 6)))
    if count < cut.posts_needed:
        return cut
    falling = np.sort(logits)[::-1]
    highest_unflagged = float(falling[math.floor(round(count * flag_rate, 6))])
    flagged = falling[falling > highest_unflagged]
    # Halfway between two posts, so that rounding moves neither across.
    lowest_flagged = float(flagged[-1]) if len(flagged) else highest_unflagged + _PAST_A_TIE
    cut.logit = (highest_unflagged + lowest_flagged) / 2
    cut.flagged, cut.expected = len(flagged), _wilson(len(flagged), count)
    return cut


def _wilson(hits: int, count: int) -> tuple[float, float]:
    centre = hits + _Z_95**2 / 2
    spread = _Z_95 * math.sqrt(hits * (count - hits) / count + _Z_95**2 / 4)
    return max(0.0, centre - spread) / (count + _Z_95**2), (centre + spread) / (count + _Z_95**2)
