"""Keep a model general while it adapts: it rehearses its own old answers on other texts."""

from hiniku.calibration import sigmoid
from hiniku_training.checkpoint import Checkpoint
from hiniku_training.curriculum import Portion
from hiniku_training.examples import Example

_REHEARSED_PER_NEW_ROW = 1


def rehearsal_portion(parent: Checkpoint, new_rows: int) -> Portion:
    """The parent's rehearsal texts, labelled with what it says of them now."""
    passages = parent.origin.rehearsal
    logits = parent.logits(passages, exact=False).tolist()
    examples = [
        Example(id=f"rehearsal-{row}", passage=passage, label=sigmoid(logit), source="rehearsal")
        for row, (passage, logit) in enumerate(zip(passages, logits, strict=True))
    ]
    return Portion(examples, min(1, new_rows * _REHEARSED_PER_NEW_ROW / len(examples)))
