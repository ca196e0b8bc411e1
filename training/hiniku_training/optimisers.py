"""Which rule and rate each weight learns by."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from hiniku_training.architectures.base import SarcasmModel
from hiniku_training.architectures.encoder import encoder_of
from hiniku_training.settings import Settings

_NGRAM_RATE_FACTOR = 20  # each n-gram is seen rarely, so it must move far when it is
_MUON_MOMENTUM = 0.9


class _SideBySide(torch.optim.Optimizer):
    """Optimisers of different weights, as the one that a Trainer schedules and saves."""

    def __init__(self, *parts: torch.optim.Optimizer) -> None:
        super().__init__([group for part in parts for group in part.param_groups], {})
        self._parts = parts

    def step(self, closure: Callable[[], float] | None = None) -> Any:
        groups = iter(self.param_groups)  # resuming replaces these and the state
        for part in self._parts:
            part.state, part.param_groups = self.state, [next(groups) for _ in part.param_groups]
            part.step()


def optimiser_for(model: SarcasmModel, settings: Settings) -> torch.optim.Optimizer:
    matrices: set[torch.Tensor] = set()
    if encoder := encoder_of(model):
        encoder.freeze(settings.frozen_embeddings, settings.frozen_layers)
        if settings.muon_rate:
            matrices = {part.weight for part in encoder.modules() if isinstance(part, nn.Linear)}
    options = {
        "encoder": {"lr": settings.learning_rate},
        "ngrams": {
            "lr": settings.head_learning_rate * _NGRAM_RATE_FACTOR,
            "weight_decay": settings.ngram_decay,
        },
    }
    groups = [
        {"params": trained, **options.get(name, {})}
        for name, part in model.named_children()
        if (trained := [p for p in part.parameters() if p.requires_grad and p not in matrices])
    ]
    adam = torch.optim.AdamW(groups, settings.head_learning_rate, fused=True)
    if not (by_muon := [p for p in model.parameters() if p.requires_grad and p in matrices]):
        return adam
    muon = torch.optim.Muon(
        by_muon, settings.muon_rate, momentum=_MUON_MOMENTUM, adjust_lr_fn="match_rms_adamw"
    )
    return _SideBySide(adam, muon)
