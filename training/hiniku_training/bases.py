"""Start a model from a pretrained base: a name on the Hugging Face hub, or a folder."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor
from transformers import AutoConfig, AutoModel, AutoTokenizer

from hiniku.errors import HinikuError
from hiniku.reading import Reader, Reading
from hiniku.tokens import TextTokenizer, Vocabulary
from hiniku_training.architectures import ARCHITECTURES
from hiniku_training.architectures.base import Blueprint
from hiniku_training.architectures.encoder import Encoder
from hiniku_training.checkpoint import Checkpoint
from hiniku_training.settings import Settings

_DROPOUT_FIELDS = ("hidden_dropout_prob", "attention_probs_dropout_prob", "dropout")


def base_tokenizer(base: str) -> TextTokenizer:
    """The base's tokenizer, in the form that a bundle runs without transformers."""
    tokenizer = AutoTokenizer.from_pretrained(base)
    model = tokenizer.backend_tokenizer
    model.no_padding()
    pair = model.encode("a", "a")
    text_positions = [at for at, special in enumerate(pair.special_tokens_mask) if not special]
    start, end = text_positions[0], text_positions[-1] + 1
    between = [pair.ids[at] for at in range(start, end) if at not in text_positions]
    vocabulary = Vocabulary(
        "tokenizer.json",
        first=tuple(pair.ids[:start]),
        between=tuple(between),
        last=tuple(pair.ids[end:]),
        comment_end=tokenizer.sep_token_id,
    )
    return TextTokenizer(vocabulary, model)


def _base_encoder(settings: Settings) -> tuple[dict[str, Any], dict[str, Tensor]]:
    config = AutoConfig.from_pretrained(settings.base)
    if settings.layers:
        config.num_hidden_layers = min(settings.layers, config.num_hidden_layers)
    config.update({name: settings.dropout for name in _DROPOUT_FIELDS if hasattr(config, name)})
    weights = AutoModel.from_pretrained(settings.base, config=config).state_dict()
    description = {k: v for k, v in config.to_diff_dict().items() if not k.startswith("_")}
    return description, {k: v for k, v in weights.items() if not k.startswith("pooler.")}


def start_model(settings: Settings, texts: Sequence[str]) -> Checkpoint:
    """A model with pretrained encoder weights and a fresh head. `texts` are cleaned."""
    architecture = ARCHITECTURES[settings.architecture]
    try:
        config, weights = _base_encoder(settings)
        pieces = base_tokenizer(settings.base)
    except (OSError, ValueError) as error:
        raise HinikuError(
            f"cannot load the base {settings.base!r}: give a BERT-like model's name or folder "
            f"({str(error).splitlines()[0]})"
        ) from error
    reads_context = architecture.reads_context and settings.context == "full"
    reading = Reading(
        layout=architecture.layout,
        post_tokens=settings.post_tokens,
        chain_tokens=settings.chain_tokens,
        topic_tokens=settings.topic_tokens,
        max_ancestors=settings.max_ancestors if reads_context else 0,
        reads_topic=reads_context,
        chain_budget=settings.chain_budget,
        pieces=pieces.vocabulary,
    )
    blueprint = Blueprint(
        architecture=settings.architecture,
        reading=reading,
        encoder=config,
        dropout=settings.dropout,
    )
    model = architecture(blueprint)
    for encoder in model.modules():
        if isinstance(encoder, Encoder):
            encoder.transformer.load_state_dict(weights)
    return Checkpoint(model, Reader(reading, [pieces]))
