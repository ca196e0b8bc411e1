"""Group sequences of like length, so that little time goes on padding."""

from collections.abc import Sequence


def length_batches(lengths: Sequence[int], max_tokens: int) -> list[list[int]]:
    """Indices in batches of at most `max_tokens` padded tokens (or one longer sequence).

    A batch also ends where it would pad its shortest sequence by over a quarter.
    """
    batches: list[list[int]] = []
    width = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        filled = len(batches[-1]) * width if batches else 0
        full = not batches or filled + width > max_tokens
        if full or (lengths[index] * 5 < width * 4 and filled * 8 >= max_tokens):
            batches.append([])
            width = lengths[index]
        batches[-1].append(index)
    return batches
