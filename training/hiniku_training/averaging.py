"""Average a model's weights from before and after training."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import nn


@contextmanager
def averaging(model: nn.Module, share_of_start: float) -> Iterator[None]:
    """When the block ends, each weight goes back towards its start by that share."""
    named = model.named_parameters() if share_of_start else ()
    start = {name: weight.detach().clone() for name, weight in named}
    yield
    for name, before in start.items():
        weight = model.get_parameter(name).detach()
        weight.lerp_(before.to(weight.device), share_of_start)
