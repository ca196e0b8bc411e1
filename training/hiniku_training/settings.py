"""Everything that decides a training run. Options and recipes both fill in these fields."""

from typing import Annotated, Literal

import msgspec

from hiniku.chain_budget import ChainBudget

Architecture = Literal["flow", "bert", "cascade", "cnn", "sbert", "mtdnn"]
Positive = Annotated[int, msgspec.Meta(ge=1)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Source(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """One data file and its part in the mix."""

    path: str
    repeat: Annotated[float, msgspec.Meta(gt=0)] = 1
    """Passes over it in each epoch; below 1, a fresh sample each epoch."""
    limit: Positive | None = None
    """Use only this many of its rows."""
    assume_label: Share | None = None
    """The label of rows that have none."""
    teacher: str | None = None
    """Overrides the run's teacher; "" means none."""


class Settings(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """A run. Fields left at None take a value that suits the base and the amount of data."""

    data: list[Source]
    dev: list[Source] = []
    """For early stopping and calibration. Without it, rows of `data` are held out."""
    base: str = "default"
    architecture: Architecture = "flow"

    context: Literal["full", "none"] = "full"
    chain_budget: ChainBudget = "start"
    post_tokens: Positive = 64
    chain_tokens: Positive = 64
    topic_tokens: Positive = 32
    max_ancestors: Positive = 3
    context_dropout: Share = 0.2
    """The share of examples that are shown without context."""

    layers: Positive | None = None
    """Keep only the base's first layers."""
    frozen_layers: Annotated[int, msgspec.Meta(ge=0)] = 0
    frozen_embeddings: bool = False
    vocabulary_size: Positive | None = None
    """Prune the base's vocabulary to about this many pieces."""
    dropout: Share = 0.1

    epochs: Annotated[float, msgspec.Meta(gt=0)] = 3
    batch_size: Positive = 32
    learning_rate: Annotated[float, msgspec.Meta(gt=0)] = 3e-5
    """For pretrained weights."""
    head_learning_rate: Annotated[float, msgspec.Meta(gt=0)] = 5e-4
    """For weights that start at random."""
    evaluations: Positive = 8
    """How many times to score the dev rows and write a checkpoint."""
    patience: Positive | None = None
    """Stop after this many evaluations without a better dev loss."""
    seed: int = 0
    report_to: list[str] = []

    teacher: str | None = None
    """A checkpoint, a bundle, or a file of scores by example id."""
    teacher_weight: Share = 0.7
    """The teacher's part of the target, where a row also has a label."""
