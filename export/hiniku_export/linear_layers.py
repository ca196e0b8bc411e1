"""Find a graph's linear layers, and measure the values that flow into them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import onnx
from onnx import NodeProto, helper

from hiniku.runners import Feed, Floats, Graph

SMALLEST_QUANTISED = 4096
_HEADROOM = 2


class LinearLayer(NamedTuple):
    """The product of an activation and a large weight, by the names of its values."""

    activation: str
    weight: str
    bias: str | None


def linear_layers(graph: onnx.GraphProto) -> dict[str, LinearLayer]:
    """Each layer, by the name of its output."""
    sizes = {weight.name: weight.dims for weight in graph.initializer}
    transposed = {
        node.output[0]: node.input[0]
        for node in graph.node
        if node.op_type == "Transpose"
        and np.prod(sizes.get(node.input[0], [])) >= SMALLEST_QUANTISED
    }
    readers: dict[str, list[NodeProto]] = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)

    layers = {}
    for node in graph.node:
        if node.op_type == "MatMul" and (weight := transposed.get(node.input[1])):
            after, bias = readers[node.output[0]], None
            if [reader.op_type for reader in after] == ["Add"]:
                bias = next((n for n in after[0].input if sizes.get(n) == sizes[weight][:1]), None)
            layers[(after[0] if bias else node).output[0]] = LinearLayer(
                node.input[0], weight, bias
            )
    return layers


class Span(NamedTuple):
    """The values that each channel of an activation takes, zero included."""

    lows: Floats
    highs: Floats
    typical: float
    """Their mean size."""
    outliers: tuple[int, ...] = ()
    """Channels that may go beyond `low` and `high`. The excess is multiplied in floats."""

    @property
    def low(self) -> float:
        return float(np.delete(self.lows, list(self.outliers)).min(initial=0))

    @property
    def high(self) -> float:
        return float(np.delete(self.highs, list(self.outliers)).max(initial=0))

    @property
    def spread(self) -> float:
        """Outliers make this large, and leave few of the 256 levels for typical values."""
        return (self.high - self.low) / max(self.typical, 1e-12)

    def with_outliers(self, count: int) -> "Span":
        widest = np.maximum(self.highs, -self.lows).argsort()[-count:]
        return self._replace(outliers=tuple(widest.tolist()))

    def cut_off(self) -> "Span":
        """Without outliers: they saturate a little beyond the other channels."""
        ends = _HEADROOM * self.low, _HEADROOM * self.high
        return Span(self.lows.clip(*ends), self.highs.clip(*ends), self.typical)


def measure_spans(model: onnx.ModelProto, feeds: Iterable[Feed]) -> dict[str, Span]:
    """The span of each linear layer's input on the feeds."""
    names = sorted({layer.activation for layer in linear_layers(model.graph).values()})
    if not names:
        return {}
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    run = Graph(probe.SerializeToString()).outputs
    seen: dict[str, list[tuple[Floats, Floats, float]]] = {name: [] for name in names}
    for feed in feeds:
        for name, values in zip(names, run(feed, names), strict=True):
            rows = values.reshape(-1, values.shape[-1])
            seen[name].append((rows.min(0), rows.max(0), float(np.abs(rows).mean())))
    spans = {}
    for name, measured in seen.items():
        lows, highs, sizes = zip(*measured, strict=True)
        spans[name] = Span(np.min(lows, 0), np.max(highs, 0), float(np.mean(sizes)))
    return spans
