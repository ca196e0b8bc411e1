"""CASCADE's content model, which the word architectures share."""

import torch
from torch import Tensor, nn

WORD_WIDTH = 100
CONTENT_WIDTH = 100
_WINDOWS = (3, 4, 5)
_FILTERS = 128


class WordCnn(nn.Module):
    """Filters over runs of word vectors, each at its strongest, then one dense layer."""

    def __init__(self, words: int) -> None:
        super().__init__()
        self.vectors = nn.Embedding(words, WORD_WIDTH)
        self.filters = nn.ModuleList(nn.Conv1d(WORD_WIDTH, _FILTERS, size) for size in _WINDOWS)
        self.dense = nn.Linear(_FILTERS * len(_WINDOWS), CONTENT_WIDTH)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        # One window starts at each real word, so that padding changes nothing.
        real = mask.unsqueeze(1).float()
        words = self.vectors(ids).transpose(1, 2) * real
        strongest = [
            (filters(nn.functional.pad(words, (0, size - 1))).relu() * real).max(2).values
            for size, filters in zip(_WINDOWS, self.filters, strict=True)
        ]
        return torch.relu(self.dense(torch.cat(strongest, 1)))
