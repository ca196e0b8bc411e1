"""The pretrained text encoder that the transformer architectures share."""

from typing import Any, cast

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, PreTrainedModel
from transformers.modeling_utils import no_init_weights

from hiniku.batching import length_batches
from hiniku_training.architectures.packing import pack
from hiniku_training.architectures.summary import SummaryLayer

_TOKENS_AT_ONCE = 2048
_FAMILIES_THAT_PACK = ("bert", "roberta", "xlm-roberta")
"""They take each token's position, and a mask for each token."""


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
        return self._summarise(self(embeddings, mask), mask)

    def means(self, ids: Tensor, mask: Tensor, noise: Tensor | None) -> Tensor:
        """As `mean`, for many texts of unlike lengths."""
        packs = self.transformer.config.model_type in _FAMILIES_THAT_PACK
        return (self._packed_means if packs else self._grouped_means)(ids, mask, noise)

    def _packed_means(self, ids: Tensor, mask: Tensor, noise: Tensor | None) -> Tensor:
        ids, positions, owners, rows = pack(ids, mask)
        positions += (
            getattr(self.transformer.embeddings, "padding_idx", -1) + 1
        )  # as RoBERTa counts
        same_text = (owners.unsqueeze(1) == owners.unsqueeze(2)).long()
        embeddings, segments = self.embed(ids, noise), torch.zeros_like(ids)
        states = self._run(embeddings, same_text, segments, position_ids=positions)[0]
        if torch.is_autocast_enabled(ids.device.type):  # once, and before each row is copied
            states = states.bfloat16()
        numbers = torch.arange(1, len(rows) + 1, device=ids.device).unsqueeze(1)
        return self._summarise(states.index_select(0, rows), (owners[rows] == numbers).long())

    def _grouped_means(self, ids: Tensor, mask: Tensor, noise: Tensor | None) -> Tensor:
        lengths = mask.sum(1).tolist()
        groups = length_batches(lengths, _TOKENS_AT_ONCE)
        masks = [mask[group, : lengths[group[0]]] for group in groups]
        # One lookup for all groups, because each makes a gradient as large as the whole table.
        flat = torch.cat([ids[group, : lengths[group[0]]].flatten() for group in groups])
        embedded = self.embed(flat, noise).split([part.numel() for part in masks])
        means = [
            self.mean(embeddings.view(*part.shape, -1), part)
            for embeddings, part in zip(embedded, masks, strict=True)
        ]
        order = ids.new_tensor([index for group in groups for index in group])
        return torch.cat(means)[order.argsort()]

    def _summarise(self, states: Tensor, mask: Tensor) -> Tensor:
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
