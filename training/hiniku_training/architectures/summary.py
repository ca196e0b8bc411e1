"""Encoder layers that work on one vector a text, so that they cost almost nothing a token."""

from typing import Any

from torch import Tensor, nn
from transformers import AutoConfig
from transformers.activations import ACT2FN

from hiniku.errors import HinikuError

_NAMES_IN_BERT = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "gathered": "attention.output.dense",
    "gathered_norm": "attention.output.LayerNorm",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
    "norm": "output.LayerNorm",
}
_HIDDEN = -1e4


class SummaryLayer(nn.Module):
    """A BERT layer whose only query is the text's vector.

    With one query, the key weights can be applied to the query and the value weights to the
    attended mean. That equals applying both to every token.
    """

    def __init__(self, described: dict[str, Any]) -> None:
        super().__init__()
        config = AutoConfig.for_model(**described)
        width, self.heads = config.hidden_size, config.num_attention_heads
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width, bias=False)  # a bias would cancel in the softmax
        self.value = nn.Linear(width, width)
        self.gathered = nn.Linear(width, width)
        self.gathered_norm = nn.LayerNorm(width, config.layer_norm_eps)
        self.widen = nn.Linear(width, config.intermediate_size)
        self.activation = ACT2FN[config.hidden_act]
        self.narrow = nn.Linear(config.intermediate_size, width)
        self.norm = nn.LayerNorm(width, config.layer_norm_eps)

    def forward(self, vectors: Tensor, states: Tensor, mask: Tensor) -> Tensor:
        """`vectors` is [texts, 1, width], and so is the result."""
        width = self.query.in_features
        part = width // self.heads
        keys = self.key.weight.view(self.heads, part, width) * part**-0.5
        values = self.value.weight.view(self.heads, part, width).transpose(1, 2)
        queries = self.query(vectors).view(-1, self.heads, part).transpose(0, 1)
        scores = (states @ (queries @ keys).permute(1, 2, 0)).transpose(1, 2)
        attention = (scores + (1 - mask.unsqueeze(1)) * _HIDDEN).softmax(2)
        attended = (attention @ states).transpose(0, 1) @ values
        joined = attended.transpose(0, 1).reshape(-1, 1, width) + self.value.bias
        vectors = self.gathered_norm(vectors + self.gathered(joined))
        result: Tensor = self.norm(vectors + self.narrow(self.activation(self.widen(vectors))))
        return result


def summary_weights(encoder: dict[str, Tensor], layers: range) -> dict[str, Tensor]:
    """Those layers of a BERT-like encoder, named as a list of summary layers names them."""
    try:
        return {
            f"{place}.{ours}.{kind}": encoder[f"encoder.layer.{layer}.{theirs}.{kind}"]
            for place, layer in enumerate(layers)
            for ours, theirs in _NAMES_IN_BERT.items()
            for kind in ("weight", "bias")
        }
    except KeyError as error:
        raise HinikuError(
            "summary layers need a base that is built like BERT or RoBERTa: "
            "leave summary_layers out"
        ) from error
