"""Scores from a checkpoint or a bundle alike. Only a checkpoint needs torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hiniku.bundle import checksum
from hiniku.bundle_address import ModelAddress
from hiniku.cleaning import clean
from hiniku.errors import needs_extra
from hiniku.language import language_of
from hiniku.passages import Passage
from hiniku.scorer import Scorer
from hiniku_training.origin import Origin

if TYPE_CHECKING:
    from hiniku_training.checkpoint import Checkpoint

DESCRIPTION_FILE = "checkpoint.json"
WEIGHTS_FILE = "model.safetensors"


class Verdicts(NamedTuple):
    """Calibrated scores (NaN where skipped), and which reach the default threshold."""

    scores: NDArray[np.float64]
    flagged: NDArray[np.bool_]


class Judge(Protocol):
    name: str
    origin: Origin

    def __call__(self, passages: Sequence[Passage]) -> Verdicts: ...


class BundleJudge:
    def __init__(self, scorer: Scorer) -> None:
        self.name = scorer.model_id
        self.origin = Origin.load(scorer.bundle.folder)
        self._scorer = scorer

    def __call__(self, passages: Sequence[Passage]) -> Verdicts:
        results = self._scorer.score_many(passages)
        scores = np.array([result.score for result in results], np.float64)
        return Verdicts(scores, np.array([bool(result.sarcastic) for result in results], np.bool_))


class CheckpointJudge:
    def __init__(self, checkpoint: "Checkpoint", name: str, exact: bool = True) -> None:
        self.name = name
        self.origin = checkpoint.origin
        self._checkpoint = checkpoint
        self._exact = exact

    def __call__(self, passages: Sequence[Passage]) -> Verdicts:
        verdicts = Verdicts(np.full(len(passages), np.nan), np.zeros(len(passages), np.bool_))
        logits = self._checkpoint.logits(passages, exact=self._exact).tolist()
        for row, (passage, logit) in enumerate(zip(passages, logits, strict=True)):
            text = clean(passage.text)
            if text and (calibration := self._checkpoint.calibration.get(language_of(text))):
                verdicts.scores[row] = score = calibration.score(logit)
                verdicts.flagged[row] = score >= calibration.high_precision
        return verdicts


def is_checkpoint(address: ModelAddress) -> bool:
    return address not in (None, "default") and Path(str(address), DESCRIPTION_FILE).is_file()


def checkpoint_id(folder: Path) -> str:
    return f"{Origin.load(folder).name}@{checksum(folder / WEIGHTS_FILE)[:8]}"


def load_judge(address: ModelAddress, exact: bool = True) -> Judge:
    """`exact=False` lets a checkpoint compute in bf16."""
    if not is_checkpoint(address):
        return BundleJudge(Scorer.load(address))
    with needs_extra("train", "running a checkpoint"):
        from hiniku_training.checkpoint import Checkpoint
    folder = Path(str(address))
    return CheckpointJudge(Checkpoint.load(folder), checkpoint_id(folder), exact)
