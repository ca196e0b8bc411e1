"""What all architectures share: a description to rebuild them from, and one logit out."""

from collections.abc import Sequence
from typing import Any, ClassVar

import msgspec
import torch
from torch import Tensor, nn

from hiniku.reading import Layout, Reading, Row, stack
from hiniku_training.architectures.authors import AuthorVectors
from hiniku_training.settings import Architecture

Batch = dict[str, Tensor]


class Blueprint(msgspec.Struct, kw_only=True):
    """All that is needed to build a model before its weights are loaded."""

    architecture: Architecture
    reading: Reading
    encoder: dict[str, Any] = {}
    """The transformers configuration, for architectures that have an encoder."""
    summary_layers: int = 0
    words: int = 0
    authors: int = 0
    communities: int = 0
    """How many of each the model knows."""


class SarcasmModel(nn.Module):
    """A subclass names its layout, calls `add_output` and implements `features`.

    Each run sets the rate of every `nn.Dropout`.
    """

    layout: ClassVar[Layout]
    reads_context: ClassVar[bool] = True
    reads_words: ClassVar[bool] = False
    target_input: ClassVar[str | None] = None
    """The encoder's input that ends with the post; None without an encoder."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint = blueprint
        sizes = (blueprint.authors, blueprint.communities)
        self.identities = AuthorVectors(*sizes) if blueprint.reading.identities else None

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
        if self.identities is not None:
            share = self.identities(batch["author_row"], batch["community_row"])
            logits = logits + (share.squeeze(1) if logits.dim() == 1 else share)
        if logits.dim() == 1:
            return logits
        log_sigmoid = nn.functional.logsigmoid
        return log_sigmoid(logits).logsumexp(1) - log_sigmoid(-logits).logsumexp(1)

    def forward(self, batch: Batch) -> Tensor:
        return self.decide(self.features(batch), batch)
