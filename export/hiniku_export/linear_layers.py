"""Find a graph's linear layers, and measure the values that flow into them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import onnx
from onnx import NodeProto, helper

from hiniku.runners import Feed, Graph

SMALLEST_QUANTISED = 4096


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
    """The values that an activation takes, zero included."""

    low: float
    high: float
    typical: float
    """Their mean size."""

    @property
    def spread(self) -> float:
        """Outliers make this large, and leave few of the 256 levels for typical values."""
        return (self.high - self.low) / max(self.typical, 1e-12)


def measure_spans(model: onnx.ModelProto, feeds: Iterable[Feed]) -> dict[str, Span]:
    """The span of each linear layer's input on the feeds."""
    names = sorted({layer.activation for layer in linear_layers(model.graph).values()})
    if not names:
        return {}
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    wanted = []
    for name in names:
        probe.graph.node.append(helper.make_node("Abs", [name], [f"{name}.size"]))
        for source, kind in ((name, "Min"), (name, "Max"), (f"{name}.size", "Mean")):
            wanted.append(output := f"{name}.{kind}")
            probe.graph.node.append(
                helper.make_node(f"Reduce{kind}", [source], [output], keepdims=0)
            )
            probe.graph.output.append(helper.make_empty_tensor_value_info(output))
    run = Graph(probe.SerializeToString()).outputs
    seen = np.array([run(feed, wanted) for feed in feeds]).reshape(-1, len(names), 3)
    lows, highs = seen[..., 0].min(0, initial=0), seen[..., 1].max(0, initial=0)
    return dict(zip(names, map(Span, lows, highs, seen[..., 2].mean(0)), strict=True))
