"""Everything that decides a training run. Options and recipes both fill in these fields."""

from collections.abc import Mapping
from os import PathLike, fspath
from typing import Annotated, Any, Literal

import msgspec

from hiniku.chain_budget import ChainBudget
from hiniku.errors import HinikuError

Architecture = Literal["flow", "bert", "cascade", "cnn", "sbert", "mtdnn"]
Context = Literal["full", "none"]
Augment = Literal["none", "attention", "vda", "random", "generated"]
Noise = Literal["logits", "probabilities"]
Pick = Literal["share", "deviation"]
NOISY = ("attention", "vda", "random")
Positive = Annotated[int, msgspec.Meta(ge=1)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Source(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """One data file and its part in the mix."""

    path: str
    repeat: Annotated[float, msgspec.Meta(gt=0)] = 1
    """Passes over it in each epoch; below 1, a fresh sample each epoch."""
    limit: Positive | None = None
    """Use only this many of its rows."""
    ancestors: bool = False
    """Take the posts above its rows instead, unlabelled, as `ID^1` for a parent and so on."""
    assume_label: Share | None = None
    """The label of rows that have none."""
    teacher: str | None = None
    """Overrides the run's teacher; "" means none."""
    teacher_weight: Share | None = None
    context_dropout: Share | None = None
    """These override the run's."""
    dev_share: Share = 0
    """The part of it to add to the run's `dev` rows instead of training on."""
    credit: str = ""
    """Its makers and licence, for the model card."""


class Augmentation(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """The settings that only augmentation reads."""

    augment: Augment = "none"
    attention_layers: str = "top"
    """Whose attention picks the tokens: "top", "9", "4-8" or "7,9,12"."""
    pick: Pick = "share"
    """The least attended `noise_share`, or the paper's rule: mean − deviation and below."""
    noise_share: Share = 0.3
    noise: Noise = "logits"
    """What the noise is added to. The paper's letter is "probabilities"."""
    noise_scale: Annotated[float, msgspec.Meta(ge=0, le=100)] | None = None
    """Its standard deviation: by default 1 on logits, and 0.05 on probabilities."""
    language_model: str | None = None
    """A masked language model with the base's vocabulary; by default the base itself."""
    generated: str | None = None
    """A file of model-written sarcastic posts."""
    generated_rows: Positive | None = None
    """How many of them to add; by default as many as the data has sarcastic rows."""
    extra_negatives: str | None = None
    """A file to draw as many sincere posts from; by default the `generated` file."""


class Settings(Augmentation, kw_only=True, forbid_unknown_fields=True):
    """A run. The defaults suit fine-tuning on a few hundred to a few thousand rows."""

    data: Annotated[list[Source], msgspec.Meta(min_length=1)]
    dev: list[Source] = []
    """For early stopping and calibration. Without it, rows of `data` are held out."""
    base: str = "default"
    """A Hiniku bundle or checkpoint to go on from, or a BERT-like model's name or folder."""
    average_with: list[str] = []
    """Runs that went on from the same model as the base. Training starts from the mean of all."""
    architecture: Architecture | None = None
    """By default a Hiniku base's own, else "flow"."""
    shape: str = "native"
    fields: dict[str, str] = {}
    encoding: str = "utf-8"
    """How to read the files, as for `hiniku score`."""

    name: str = "custom"
    """Each score names its model by this and a hash."""
    limits: list[str] = []
    """Warnings for the model card."""
    rehearsal: list[Source] = []
    """Texts to ship in the bundle, on which later fine-tuning keeps this model's answers."""
    remember_rows: bool = True
    """Keep a hash of each training text, so that a gate can leave those rows out."""

    context: Context | None = None
    chain_budget: ChainBudget | None = None
    post_tokens: Positive | None = None
    chain_tokens: Positive | None = None
    topic_tokens: Positive | None = None
    max_ancestors: Positive | None = None
    author_vectors: bool | None = None
    """Each of these is by default as in a Hiniku base, else as the architecture has it."""
    context_dropout: Share = 0.2
    """The share of examples that are shown without context."""

    layers: Positive | None = None
    """Keep only the base's first layers."""
    summary_layers: Annotated[int, msgspec.Meta(ge=0)] = 0
    """For flow: how many of the top layers work on the text's vector, not on each token."""
    frozen_layers: Annotated[int, msgspec.Meta(ge=0)] = 0
    frozen_embeddings: bool = False
    vocabulary_size: Positive | None = None
    """Prune the base's vocabulary to about this many pieces."""
    dropout: Share = 0.1

    epochs: Annotated[float, msgspec.Meta(gt=0)] | None = None
    """By default 6, falling to 1 as the data grows."""
    batch_size: Positive = 16
    learning_rate: Annotated[float, msgspec.Meta(gt=0)] = 3e-5
    """For pretrained weights."""
    head_learning_rate: Annotated[float, msgspec.Meta(gt=0)] = 5e-4
    """For weights that start at random."""
    muon_rate: Annotated[float, msgspec.Meta(ge=0)] = 0
    """Train the encoder's linear layers with Muon at this rate, instead of AdamW."""
    ngram_decay: Annotated[float, msgspec.Meta(ge=0)] = 0
    """The weight decay of flow's n-gram weights."""
    ngram_weight: Annotated[float, msgspec.Meta(ge=0)] | None = None
    """Fit them apart from the encoder instead, and add their logit at this weight."""
    base_share: Share = 0
    """At the end, move each weight back towards where it started by this share."""
    evaluations: Positive = 8
    """How many times to score the dev rows and write a checkpoint."""
    patience: Annotated[int, msgspec.Meta(ge=0)] = 3
    """Stop after this many evaluations without a lower dev loss, and keep the best; 0 never."""
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 0
    report_to: list[str] = []

    teacher: str | None = None
    """A checkpoint, a bundle, or a file of scores by example id."""
    teacher_weight: Share = 0.7
    """The teacher's part of the target, where a row also has a label."""


def without_augmentation(settings: Settings) -> Settings:
    return msgspec.structs.replace(settings, **msgspec.structs.asdict(Augmentation()))


def settings_from(values: Mapping[str, Any]) -> Settings:
    """Check plain values. A path may stand for a `Source`."""
    plain = {key: fspath(v) if isinstance(v, PathLike) else v for key, v in values.items()}
    for key in plain.keys() & {"data", "dev", "rehearsal"}:
        plain[key] = [
            {"path": fspath(source)} if isinstance(source, str | PathLike) else source
            for source in plain[key]
        ]
    layers = plain.get("attention_layers")
    if isinstance(layers, int | list | tuple):
        plain["attention_layers"] = str(layers).strip("[](,)")
    try:
        return msgspec.convert(plain, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise HinikuError(f"a training setting is wrong: {error}") from error
