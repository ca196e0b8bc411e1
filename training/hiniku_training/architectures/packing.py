"""Lay several texts end to end in each row, so that training spends nothing on padding.

Every batch then has one of a few shapes, and a CPU need not compile kernels for each.
"""

from bisect import bisect_right
from typing import NamedTuple

import torch
from torch import Tensor

_WIDTH_STEP = 8


class Packed(NamedTuple):
    ids: Tensor
    positions: Tensor
    """Each token's place in its own text."""
    owners: Tensor
    """Each token's text, from 1; 0 for padding."""
    rows: Tensor
    """Each text's row."""


def _starts(lengths: list[int], width: int) -> list[int]:
    """Where each text begins, counted across rows. A row takes the longest texts that fit."""
    left = sorted(range(len(lengths)), key=lengths.__getitem__)
    starts, at = [0] * len(lengths), 0
    while left:
        room = width - at % width
        if fitting := bisect_right(left, room, key=lengths.__getitem__):
            text = left.pop(fitting - 1)
            starts[text], room = at, lengths[text]
        at += room
    return starts


def pack(ids: Tensor, mask: Tensor) -> Packed:
    width = -(-ids.shape[1] // _WIDTH_STEP) * _WIDTH_STEP
    starts = ids.new_tensor(_starts(mask.sum(1).tolist(), width))
    rows = starts // width
    text, position = mask.nonzero(as_tuple=True)
    packed = ids.new_zeros(3, (int(rows.max()) + 1) * width)
    packed[:, starts[text] + position] = torch.stack([ids[text, position], position, text + 1])
    packed_ids, positions, owners = packed.view(3, -1, width)
    return Packed(packed_ids, positions, owners, rows)
