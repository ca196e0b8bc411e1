"""Train and evaluate sarcasm models. `train` needs the `train` extra; the others do not."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hiniku.errors import needs_extra

if TYPE_CHECKING:
    from hiniku_training.evaluation import evaluate
    from hiniku_training.gating import gate
    from hiniku_training.run import train

__all__ = ["evaluate", "gate", "train"]

_MODULES = {"evaluate": "evaluation", "gate": "gating", "train": "run"}


def __getattr__(name: str) -> Any:
    # Importing torch takes seconds, so nothing is imported before it is used.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needs_extra("train", "training"):
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
