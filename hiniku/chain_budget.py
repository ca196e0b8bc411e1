"""Fit a chain of comments into a fixed number of tokens."""

from collections.abc import Sequence
from typing import Literal

ChainBudget = Literal["start", "end", "both", "nearer"]
"""Equal shares from each comment's start (the paper's rule), end or both ends; or shares from
the start that double with each step towards the target."""


def _shares(comments: int, tokens: int, rule: ChainBudget) -> list[int]:
    weights = [2**step if rule == "nearer" else 1 for step in range(comments)]
    total = sum(weights)
    return [max(1, tokens * weight // total) for weight in weights]


def _take(ids: list[int], share: int, rule: ChainBudget) -> list[int]:
    if len(ids) <= share:
        return ids
    from_end = {"end": share, "both": share // 2}.get(rule, 0)
    return ids[: share - from_end] + ids[len(ids) - from_end :]


def fit_chain(
    comments: Sequence[list[int]], budget: int, separator: int, rule: ChainBudget
) -> tuple[list[int], bool]:
    """Join comments (oldest first) in at most `budget` ids, separators included.

    Also says whether any comment was cut.
    """
    fitting = comments[max(0, len(comments) - (budget + 1) // 2) :]
    shares = _shares(len(fitting), budget - len(fitting) + 1, rule)
    joined: list[int] = []
    for ids, share in zip(fitting, shares, strict=True):
        joined += [*_take(ids, share, rule), separator]
    joined = joined[:-1][-budget:]
    return joined, len(joined) < sum(map(len, comments)) + len(comments) - 1
