"""Start a model from its base: a Hiniku model, or any BERT-like one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer

from hiniku.bundle import MANIFEST_FILE
from hiniku.bundle_address import open_bundle
from hiniku.cleaning import clean
from hiniku.errors import HinikuError
from hiniku.reading import Reader, Reading
from hiniku.tokens import TextTokenizer, Vocabulary
from hiniku_training.architectures import ARCHITECTURES
from hiniku_training.architectures.base import Blueprint
from hiniku_training.architectures.encoder import encoder_of
from hiniku_training.checkpoint import Checkpoint
from hiniku_training.examples import Example
from hiniku_training.judges import checkpoint_id, is_checkpoint
from hiniku_training.pruning import prune
from hiniku_training.recovery import recover
from hiniku_training.settings import Settings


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


class Pretrained(NamedTuple):
    """An encoder to start from."""

    config: dict[str, Any]
    weights: dict[str, Tensor]
    pieces: TextTokenizer


def _from_hub(settings: Settings) -> Pretrained:
    try:
        config = AutoConfig.from_pretrained(settings.base)
        if settings.layers:
            config.num_hidden_layers = min(settings.layers, config.num_hidden_layers)
        weights = AutoModel.from_pretrained(settings.base, config=config).state_dict()
        pieces = base_tokenizer(settings.base)
    except (OSError, ValueError) as error:
        raise HinikuError(
            f"cannot load the base {settings.base!r}: give a Hiniku model, or a BERT-like "
            f"model's name or folder ({str(error).splitlines()[0]})"
        ) from error
    described = {k: v for k, v in config.to_diff_dict().items() if not k.startswith("_")}
    encoder = {name: weight for name, weight in weights.items() if not name.startswith("pooler.")}
    return Pretrained(described, encoder, pieces)


def _from_parent(parent: Checkpoint, settings: Settings) -> Pretrained:
    encoder = encoder_of(parent.model)
    if encoder is None:
        raise HinikuError(f"the base {settings.base} has no encoder to build another model on")
    config = dict(parent.model.blueprint.encoder)
    if settings.layers:
        config["num_hidden_layers"] = min(settings.layers, config["num_hidden_layers"])
    return Pretrained(config, encoder.transformer.state_dict(), parent.reader.pieces)


def _parent(base: str) -> Checkpoint | None:
    """The Hiniku model that `base` names, if it names one."""
    if is_checkpoint(base):
        parent, name = Checkpoint.load(Path(base)), checkpoint_id(Path(base))
    elif base == "default" or "://" in base or Path(base, MANIFEST_FILE).is_file():
        bundle = open_bundle(base)
        parent, name = recover(bundle), bundle.model_id
    else:
        return None
    parent.origin.parent = name
    return parent


def _pruned(base: Pretrained, examples: Sequence[Example], size: int) -> Pretrained:
    texts = [clean(text) for e in examples for text in (e.passage.text, *e.passage.chain[-1:])]
    table = next(name for name in base.weights if name.endswith("word_embeddings.weight"))
    pieces, rows = prune(base.pieces, base.weights[table], texts, size)
    return Pretrained(base.config | {"vocab_size": len(rows)}, base.weights | {table: rows}, pieces)


def _reading(settings: Settings, pieces: Vocabulary | None) -> Reading:
    architecture = ARCHITECTURES[settings.architecture]
    reads_context = architecture.reads_context and settings.context == "full"
    return Reading(
        layout=architecture.layout,
        post_tokens=settings.post_tokens,
        chain_tokens=settings.chain_tokens,
        topic_tokens=settings.topic_tokens,
        max_ancestors=settings.max_ancestors if reads_context else 0,
        reads_topic=reads_context,
        chain_budget=settings.chain_budget,
        pieces=pieces,
    )


def _fresh(settings: Settings, base: Pretrained, examples: Sequence[Example]) -> Checkpoint:
    if settings.vocabulary_size:
        base = _pruned(base, examples, settings.vocabulary_size)
    reading = _reading(settings, base.pieces.vocabulary)
    blueprint = Blueprint(architecture=settings.architecture, reading=reading, encoder=base.config)
    model = ARCHITECTURES[settings.architecture](blueprint)
    if encoder := encoder_of(model):
        encoder.transformer.load_state_dict(
            {name: base.weights[name] for name in encoder.transformer.state_dict()}
        )
    return Checkpoint(model, Reader(reading, [base.pieces]))


def start_model(settings: Settings, examples: Sequence[Example]) -> Checkpoint:
    """Go on from a Hiniku model of the same build; else put a fresh head on the base's encoder."""
    parent = _parent(settings.base)
    if parent is None:
        checkpoint = _fresh(settings, _from_hub(settings), examples)
        checkpoint.origin.base = settings.base
    elif parent.model.blueprint.architecture == settings.architecture and not (
        settings.layers or settings.vocabulary_size
    ):
        checkpoint = parent
        reading = _reading(settings, parent.reader.reading.pieces)
        checkpoint.reader.reading = checkpoint.model.blueprint.reading = reading
    else:
        checkpoint = _fresh(settings, _from_parent(parent, settings), examples)
        checkpoint.origin = msgspec.structs.replace(parent.origin, rehearsal=[])
    for module in checkpoint.model.modules():
        if isinstance(module, nn.Dropout):
            module.p = settings.dropout
    return checkpoint
