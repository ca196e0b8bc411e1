"""Calibrated sarcasm scores for English and Japanese posts, in their thread's context."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hiniku.errors import HinikuError
from hiniku.passages import Passage

if TYPE_CHECKING:
    from hiniku.scorer import Result, Scorer

__all__ = ["HinikuError", "Passage", "Result", "Scorer"]


def __getattr__(name: str) -> Any:
    # The command line sets NumPy up before the scorer loads it.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("hiniku.scorer"), name)
