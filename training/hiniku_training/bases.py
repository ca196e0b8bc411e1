"""Start a model from its base: a Hiniku model, any BERT-like one, or the training texts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import torch
from torch import Tensor, nn

from hiniku.bundle_address import is_bundle, open_bundle
from hiniku.cleaning import clean
from hiniku.errors import HinikuError
from hiniku.identities import Identities
from hiniku.passages import Passage, lineage
from hiniku.reading import Reader
from hiniku.tokens import TextTokenizer
from hiniku_training.architectures import ARCHITECTURES
from hiniku_training.architectures.base import Blueprint
from hiniku_training.architectures.encoder import encoder_of
from hiniku_training.architectures.summary import summary_weights
from hiniku_training.author_vectors import build_author_tables
from hiniku_training.averaging import average_into
from hiniku_training.checkpoint import Checkpoint
from hiniku_training.judges import checkpoint_id, is_checkpoint
from hiniku_training.limits import choose_limits, within_positions
from hiniku_training.origin import Origin
from hiniku_training.pretrained import Pretrained, load_pretrained, positions
from hiniku_training.pruning import prune
from hiniku_training.recovery import recover
from hiniku_training.settings import Architecture, Settings
from hiniku_training.word_vectors import word_tokenizer, word_vectors

Weights = dict[str, Tensor]


@dataclass(frozen=True)
class Base:
    """What runs start from. Starting one leaves it unchanged."""

    architecture: Architecture
    origin: Origin
    encoder: Pretrained | None = None
    parent: Checkpoint | None = None
    """A Hiniku model of the same build, to go on from as a whole."""
    summary: Weights = field(default_factory=dict)
    """The first weights of new summary layers."""


def reshaping(settings: Settings) -> tuple[int | None, ...]:
    """The settings that change a base's encoder."""
    return settings.layers, settings.summary_layers, settings.vocabulary_size


def _hiniku_model(base: str) -> Checkpoint | None:
    if is_checkpoint(base):
        parent, name = Checkpoint.load(Path(base)), checkpoint_id(Path(base))
    elif is_bundle(base):
        bundle = open_bundle(base)
        parent, name = recover(bundle), bundle.model_id
    else:
        return None
    parent.origin.parent = name
    return parent


def _mean_of(settings: Settings) -> Checkpoint:
    models = []
    for name in (settings.base, *settings.average_with):
        if (model := _hiniku_model(name)) is None:
            raise HinikuError(f"{name} is no Hiniku run or bundle: average_with takes only those")
        models.append(model)
    average_into(models[0], models[1:])
    return models[0]


def _encoder_in(parent: Checkpoint) -> Pretrained | None:
    encoder = encoder_of(parent.model)
    if encoder is None:
        return None
    config = parent.model.blueprint.encoder
    return Pretrained(config, encoder.transformer.state_dict(), parent.reader.pieces)


def open_base(settings: Settings) -> Base:
    """Load the base, or refuse it. This needs no data, so it comes first."""
    parent = _mean_of(settings) if settings.average_with else _hiniku_model(settings.base)
    parents_build = parent.model.blueprint.architecture if parent else None
    architecture = settings.architecture or parents_build or "flow"
    if architecture != "flow" and (settings.summary_layers or settings.ngram_weight is not None):
        raise HinikuError(
            f"summary_layers and ngram_weight are for flow, not {architecture}: leave them out"
        )
    encoder = _encoder_in(parent) if parent else None
    reshaped = encoder is not None and any(reshaping(settings))
    if parent and architecture == parents_build and not reshaped:
        return Base(architecture, parent.origin, encoder, parent)
    if ARCHITECTURES[architecture].target_input is None:
        return Base(architecture, Origin())
    if parent is None:
        origin, encoder = Origin(base=settings.base), load_pretrained(settings.base)
    elif encoder:
        origin = msgspec.structs.replace(parent.origin, rehearsal=[])
    else:
        raise HinikuError(
            f"the base {settings.base} is a {parents_build} model and has no encoder to build "
            f"{architecture} on: choose another --base"
        )
    encoder = encoder.first_layers(settings.layers)
    full_layers = encoder.layers - settings.summary_layers
    if full_layers < 1:
        raise HinikuError(
            f"{settings.summary_layers} summary layers leave none of the base's {encoder.layers} "
            "to read the tokens: ask for fewer"
        )
    summary = summary_weights(encoder.weights, range(full_layers, encoder.layers))
    return Base(architecture, origin, encoder.first_layers(full_layers), summary=summary)


def _pruned(base: Pretrained, passages: Sequence[Passage], size: int) -> Pretrained:
    texts = [clean(text) for p in passages for text in (p.text, *p.chain[-1:])]
    table = next(name for name in base.weights if name.endswith("word_embeddings.weight"))
    pieces, rows = prune(base.pieces, base.weights[table], texts, size)
    return Pretrained(base.config | {"vocab_size": len(rows)}, base.weights | {table: rows}, pieces)


def _words(
    base: Base, passages: Sequence[Passage], seed: int
) -> tuple[TextTokenizer | None, Weights]:
    if not ARCHITECTURES[base.architecture].reads_words:
        return None, {}
    if base.parent:
        return base.parent.reader.words, {}
    texts = list(dict.fromkeys(clean(text) for p in passages for text in (p.text, *lineage(p))))
    words = word_tokenizer(texts)
    return words, {"cnn.vectors.weight": torch.from_numpy(word_vectors(words, texts, seed))}


def _authors(
    base: Base, passages: Sequence[Passage], settings: Settings
) -> tuple[Identities | None, Weights]:
    if settings.author_vectors is None and base.parent:
        return base.parent.reader.identities, {}
    if not settings.author_vectors:
        return None, {}
    tables = build_author_tables(passages, settings.seed)
    return tables.identities, {
        f"identities.{name}.table.weight": nn.functional.pad(torch.tensor(vectors), (0, 0, 1, 0))
        for name, vectors in (("authors", tables.authors), ("communities", tables.communities))
    }


def _inherited(base: Base, encoder: Pretrained | None, settings: Settings) -> Weights:
    if base.parent:
        # Weights that were learned for the parent's author vectors mean nothing for new ones.
        kept = settings.author_vectors is None
        weights = base.parent.model.state_dict().items()
        return {name: w for name, w in weights if kept or not name.startswith("identities.")}
    parts = {"transformer": encoder.weights if encoder else {}, "summary": base.summary}
    return {f"encoder.{part}.{k}": w for part, named in parts.items() for k, w in named.items()}


def start_model(base: Base, settings: Settings, passages: Sequence[Passage]) -> Checkpoint:
    """A copy of the base's Hiniku model, or a fresh head on its encoder."""
    kind, parent, encoder = ARCHITECTURES[base.architecture], base.parent, base.encoder
    if encoder and settings.vocabulary_size:
        encoder = _pruned(encoder, passages, settings.vocabulary_size)
    words, word_weights = _words(base, passages, settings.seed)
    identities, author_weights = _authors(base, passages, settings)
    pieces = encoder.pieces if encoder else None
    reading = msgspec.structs.replace(
        choose_limits(kind, settings, parent.reader.reading if parent else None),
        pieces=pieces.vocabulary if pieces else None,
        words=words.vocabulary if words else None,
        identities=identities is not None,
    )
    blueprint = Blueprint(
        architecture=base.architecture,
        reading=within_positions(reading, positions(encoder.config)) if encoder else reading,
        encoder=encoder.config if encoder else {},
        summary_layers=(parent.model.blueprint if parent else settings).summary_layers,
        words=words.model.get_vocab_size() if words else 0,
        authors=len(identities.authors) if identities else 0,
        communities=len(identities.communities) if identities else 0,
    )
    torch.manual_seed(settings.seed)
    model = kind(blueprint)
    weights = _inherited(base, encoder, settings) | word_weights | author_weights
    model.load_state_dict(weights, strict=False)  # the rest starts at random
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = settings.dropout
    reader = Reader(blueprint.reading, list(filter(None, (pieces, words))), identities)
    return Checkpoint(model, reader, dict(parent.calibration) if parent else {}, base.origin)
