"""Average a model's weights: with those from before training, or with other runs'."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from torch import nn

from hiniku.errors import HinikuError
from hiniku_training.checkpoint import Checkpoint


def average_into(first: Checkpoint, others: Sequence[Checkpoint]) -> None:
    """Give `first` the mean weights of them all."""
    for count, other in enumerate(others, 2):
        if _build(other) != _build(first):
            raise HinikuError(
                "average_with names a model with other layers or another vocabulary than the "
                "base: name runs that went on from the same model"
            )
        for ours, theirs in zip(first.model.parameters(), other.model.parameters(), strict=True):
            ours.detach().lerp_(theirs.detach(), 1 / count)


def _build(checkpoint: Checkpoint) -> object:
    shapes = {name: weight.shape for name, weight in checkpoint.model.named_parameters()}
    return shapes, [each.model.get_vocab() for each in checkpoint.reader.tokenizers.values()]


@contextmanager
def averaging(model: nn.Module, share_of_start: float) -> Iterator[None]:
    """When the block ends, each weight goes back towards its start by that share."""
    named = model.named_parameters() if share_of_start else ()
    start = {name: weight.detach().clone() for name, weight in named}
    yield
    for name, before in start.items():
        weight = model.get_parameter(name).detach()
        weight.lerp_(before.to(weight.device), share_of_start)
