"""Group sequences of like length, so that little time goes on padding."""

from collections.abc import Sequence


def length_batches(
    lengths: Sequence[int], max_tokens: int, max_padding: int = 256
) -> list[list[int]]:
    """Indices, longest first, in batches of at most `max_tokens` (or one longer sequence).

    `max_padding` is what one more batch costs, in tokens: a batch ends before it pads more.
    """
    batches: list[list[int]] = []
    width = padding = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        padding += width - lengths[index]
        if not batches or (len(batches[-1]) + 1) * width > max_tokens or padding > max_padding:
            batches.append([])
            width, padding = lengths[index], 0
        batches[-1].append(index)
    return batches
