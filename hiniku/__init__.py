"""Calibrated sarcasm scores for English and Japanese posts, in their thread's context."""

from hiniku.errors import HinikuError
from hiniku.passages import Passage
from hiniku.scorer import Result, Scorer

__all__ = ["HinikuError", "Passage", "Result", "Scorer"]
