"""How far a bundle's answers lie from its torch model's."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from hiniku.bundle import Precision
from hiniku.passages import Passage
from hiniku.scorer import Scorer

FP32_LARGEST_GAP = 0.001
INT8_MEAN_GAP = 0.015
INT8_LARGEST_GAP = 0.15


class Parity(msgspec.Struct):
    """Gaps between the two runtimes' uncalibrated probabilities."""

    passages: int
    mean_gap: float
    largest_gap: float

    def holds_for(self, precision: Precision) -> bool:
        if precision == "fp32":
            return self.largest_gap <= FP32_LARGEST_GAP
        return self.mean_gap <= INT8_MEAN_GAP and self.largest_gap <= INT8_LARGEST_GAP


def measure_parity(
    scorer: Scorer, passages: Sequence[Passage], torch_logits: NDArray[np.float32]
) -> Parity:
    """Compare on real text, padded and at other shapes than the traced one."""
    logits, _ = scorer.runner.run(scorer.reader.prepare_many(passages))
    gaps = np.abs(np.tanh(np.array(logits) / 2) - np.tanh(torch_logits / 2)) / 2
    return Parity(len(passages), float(gaps.mean()), float(gaps.max()))
