"""The pretrained text encoder that the transformer architectures share."""

from typing import Any, cast

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, PreTrainedModel
from transformers.modeling_utils import no_init_weights

from hiniku_training.architectures.summary import SummaryLayer


class Encoder(nn.Module):
    """Any BERT-like model, without its pooler. Its weights mean nothing until they are loaded."""

    def __init__(self, config: dict[str, Any], summary_layers: int = 0) -> None:
        super().__init__()
        # Eager attention trains 1.7 times as fast on a CPU, and exports as plain operators.
        with no_init_weights():
            self.transformer: PreTrainedModel = AutoModel.from_config(
                AutoConfig.for_model(**config), attn_implementation="eager", dtype=torch.float32
            )
        self.transformer.pooler = None
        self.summary = nn.ModuleList(SummaryLayer(config) for _ in range(summary_layers))
        self.width: int = self.transformer.config.hidden_size
        self.reads_segments = getattr(self.transformer.config, "type_vocab_size", 0) > 1

    @property
    def table(self) -> nn.Embedding:
        return cast(nn.Embedding, self.transformer.get_input_embeddings())

    def stand_in(self, token: int, noise_row: int) -> int:
        """An id for the token with that row of the noise, from 1, as its embedding."""
        return token + noise_row * self.table.num_embeddings

    def tokens(self, ids: Tensor) -> Tensor:
        """The ids, with each stand-in back at its own token."""
        return ids % self.table.num_embeddings

    def embed(self, ids: Tensor, noise: Tensor | None = None) -> Tensor:
        """Each token's row of the embedding matrix; for a stand-in, its row of `noise`."""
        embeddings: Tensor = self.table(ids if noise is None else self.tokens(ids))
        if noise is None:
            return embeddings
        rows = ids // self.table.num_embeddings
        return torch.where(rows.unsqueeze(-1) > 0, noise[rows], embeddings)

    def _run(self, embeddings: Tensor, mask: Tensor, segments: Tensor | None, **extra: Any) -> Any:
        if self.reads_segments:
            extra["token_type_ids"] = torch.zeros_like(mask) if segments is None else segments
        return self.transformer(inputs_embeds=embeddings, attention_mask=mask, **extra)

    def forward(self, embeddings: Tensor, mask: Tensor, segments: Tensor | None = None) -> Tensor:
        """One vector for each token."""
        states: Tensor = self._run(embeddings, mask, segments)[0]
        return states

    def attention(self, ids: Tensor, mask: Tensor, segments: Tensor) -> Tensor:
        """What the first token pays each token, averaged over heads: [texts, layers, tokens]."""
        layers = self._run(self.embed(ids), mask, segments, output_attentions=True).attentions
        return torch.stack([layer[:, :, 0].mean(1) for layer in layers], 1)

    def mean(self, embeddings: Tensor, mask: Tensor) -> Tensor:
        """One vector for each text: the mean of its tokens, through any summary layers."""
        states = self(embeddings, mask)
        weights = (mask / mask.sum(1, keepdim=True)).unsqueeze(1).to(states.dtype)
        vectors = torch.matmul(weights, states)
        for layer in self.summary:
            vectors = layer(vectors, states, mask)
        return vectors.squeeze(1).float()

    def freeze(self, embeddings: bool, layers: int) -> None:
        """Stop training the embeddings, or the lowest layers with all that lies under them."""
        if embeddings or layers:
            self.transformer.embeddings.requires_grad_(False)
        if layers:
            stack = next(m for m in self.transformer.modules() if isinstance(m, nn.ModuleList))
            stack[:layers].requires_grad_(False)


def encoder_of(model: nn.Module) -> Encoder | None:
    return next((module for module in model.children() if isinstance(module, Encoder)), None)
