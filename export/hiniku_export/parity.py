"""Fail an export whose bundle does not answer as its torch model does."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from hiniku.errors import HinikuError
from hiniku.passages import Passage
from hiniku.scorer import Scorer

FP32_LARGEST_GAP = 0.001
INT8_MEAN_GAP = 0.025
INT8_LARGEST_GAP = 0.25


class Parity(msgspec.Struct):
    """Gaps between the two runtimes' uncalibrated probabilities."""

    passages: int
    mean_gap: float
    largest_gap: float


def check_parity(
    scorer: Scorer, passages: Sequence[Passage], torch_logits: NDArray[np.float32]
) -> Parity:
    """Compare on real text, padded and at other shapes than the traced one."""
    logits, _ = scorer.runner.run([scorer.reader.prepare(passage) for passage in passages])
    gaps = np.abs(np.tanh(np.array(logits) / 2) - np.tanh(torch_logits / 2)) / 2
    parity = Parity(len(passages), float(gaps.mean()), float(gaps.max()))
    if scorer.bundle.manifest.precision == "fp32":
        agrees, way_out = parity.largest_gap <= FP32_LARGEST_GAP, "this base cannot be traced"
    else:
        agrees = parity.mean_gap <= INT8_MEAN_GAP and parity.largest_gap <= INT8_LARGEST_GAP
        way_out = "export with --precision fp32"
    if not agrees:
        raise HinikuError(
            f"the exported model differs from torch by {parity.mean_gap:.4f} on average and "
            f"{parity.largest_gap:.4f} at most, so nothing was written: {way_out}"
        )
    return parity
