"""What all architectures share: a description to rebuild them from, and one logit out."""

from collections.abc import Sequence
from typing import Any, ClassVar

import msgspec
import torch
from torch import Tensor, nn

from hiniku.reading import Layout, Reading, Row, stack
from hiniku_training.settings import Architecture

Batch = dict[str, Tensor]


class Blueprint(msgspec.Struct, kw_only=True):
    """All that is needed to build a model before its weights are loaded."""

    architecture: Architecture
    reading: Reading
    encoder: dict[str, Any] = {}
    """The transformers configuration, for architectures that have an encoder."""


class SarcasmModel(nn.Module):
    """A subclass names its layout, calls `add_output` and implements `features`.

    Each run sets the rate of every `nn.Dropout`.
    """

    layout: ClassVar[Layout]
    reads_context: ClassVar[bool] = True

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint = blueprint

    def add_output(self, features: int) -> None:
        self.output = nn.Sequential(nn.Dropout(), nn.Linear(features, 1))

    def collate(self, rows: Sequence[Row]) -> Batch:
        return {name: torch.from_numpy(matrix) for name, matrix in stack(rows).items()}

    def features(self, batch: Batch) -> Tensor:
        """The last layer's input: [passages, features], or [passages, steps, features]."""
        raise NotImplementedError

    def decide(self, features: Tensor, batch: Batch) -> Tensor:
        """One logit for each passage. Steps are averaged as probabilities."""
        logits: Tensor = self.output(features).squeeze(-1).float()
        if logits.dim() == 1:
            return logits
        log_sigmoid = nn.functional.logsigmoid
        return log_sigmoid(logits).logsumexp(1) - log_sigmoid(-logits).logsumexp(1)

    def forward(self, batch: Batch) -> Tensor:
        return self.decide(self.features(batch), batch)
