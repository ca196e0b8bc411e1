"""Step 2: a noisy mix of the embedding matrix's rows stands in for a token."""

import math

import torch
from torch import Tensor

from hiniku_training.augmentation.language_model import Guesses
from hiniku_training.settings import Noise

DEFAULT_SCALES: dict[Noise, float] = {"probabilities": 0.05, "logits": 1.0}


class Mixer:
    """Equations 1 and 2 of the paper, with a term for each likely piece and one for all the rest.

    The rest are so many that their noise averages out, so they enter as their mean embedding.
    """

    def __init__(self, embeddings: Tensor, noise: Noise, scale: float | None) -> None:
        self._embeddings = embeddings.detach().cpu()
        self._total = self._embeddings.sum(0)
        self._noise = noise
        self._scale = DEFAULT_SCALES[noise] if scale is None else scale

    def __call__(self, guesses: Guesses, generator: torch.Generator) -> Tensor:
        """One embedding for each token."""
        rows = self._embeddings[guesses.ids]
        others = len(self._embeddings) - rows.shape[1]
        probabilities = guesses.log_probabilities.exp()
        left = (1 - probabilities.sum(1, keepdim=True)).clamp(min=0)
        if self._noise == "probabilities":
            scores, rest = probabilities, left / others + math.log(others) + self._scale**2 / 2
        else:
            scores, rest = guesses.log_probabilities, left.log()
        noisy = scores + self._scale * torch.randn(scores.shape, generator=generator)
        weights = torch.cat([noisy, rest], 1).softmax(1).unsqueeze(2)
        mean_of_rest = (self._total - rows.sum(1, keepdim=True)) / others
        return (weights * torch.cat([rows, mean_of_rest], 1)).sum(1)
