"""The pretrained text encoder that the transformer architectures share."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, PreTrainedModel


class Encoder(nn.Module):
    """Any BERT-like model, without its pooler."""

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        # Eager attention trains 1.7 times as fast on a CPU, and exports as plain operators.
        self.transformer: PreTrainedModel = AutoModel.from_config(
            AutoConfig.for_model(**config), attn_implementation="eager"
        )
        self.transformer.pooler = None  # type: ignore[assignment]
        self.width: int = self.transformer.config.hidden_size
        self.reads_segments = getattr(self.transformer.config, "type_vocab_size", 0) > 1

    def embed(self, ids: Tensor) -> Tensor:
        """Each token's row of the embedding matrix."""
        embeddings: Tensor = self.transformer.get_input_embeddings()(ids)
        return embeddings

    def forward(self, embeddings: Tensor, mask: Tensor, segments: Tensor | None = None) -> Tensor:
        """One vector for each token."""
        extra = {}
        if self.reads_segments:
            extra["token_type_ids"] = torch.zeros_like(mask) if segments is None else segments
        states: Tensor = self.transformer(inputs_embeds=embeddings, attention_mask=mask, **extra)[0]
        return states

    def mean(self, embeddings: Tensor, mask: Tensor) -> Tensor:
        """One vector for each text: the mean of its tokens."""
        states = self(embeddings, mask)
        weights = (mask / mask.sum(1, keepdim=True)).unsqueeze(1).to(states.dtype)
        return torch.matmul(weights, states).squeeze(1).float()

    def freeze(self, embeddings: bool, layers: int) -> None:
        """Stop training the embeddings, or the lowest layers with all that lies under them."""
        if embeddings or layers:
            self.transformer.embeddings.requires_grad_(False)  # type: ignore[union-attr]
        if layers:
            stack = next(m for m in self.transformer.modules() if isinstance(m, nn.ModuleList))
            stack[:layers].requires_grad_(False)


def encoder_of(model: nn.Module) -> Encoder | None:
    return next((module for module in model.children() if isinstance(module, Encoder)), None)
