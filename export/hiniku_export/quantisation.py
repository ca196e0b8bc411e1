"""Static int8: every scale is fixed at export, so no score depends on its batch."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from hiniku.runners import Feed, Graph
from hiniku_training.recovery import INT8_SUFFIX, SCALE_SUFFIX

PRODUCT_WEIGHT_LIMIT = 64
"""Without VNNI, x86 adds two products in 16 bits: 2 × 255 × 64 fits, and 2 × 255 × 127 does not."""
_STORED_WEIGHT_LIMIT = 127
_SMALLEST_QUANTISED = 4096
_NARROWEST_SCALED_ROW = 8
_HUGGING_DISTANCE = 0.22  # unrelated weights lie a quarter of a level away on average


def _linear_layers(graph: onnx.GraphProto) -> dict[str, tuple[str, str]]:
    """Each product of an activation and a large weight: output → (activation, weight)."""
    large = {w.name for w in graph.initializer if np.prod(w.dims) >= _SMALLEST_QUANTISED}
    transposed = {
        node.output[0]: node.input[0]
        for node in graph.node
        if node.op_type == "Transpose" and node.input[0] in large
    }
    return {
        node.output[0]: (node.input[0], transposed[node.input[1]])
        for node in graph.node
        if node.op_type == "MatMul" and node.input[1] in transposed
    }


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
    names = sorted({activation for activation, _ in _linear_layers(model.graph).values()})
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


def _round(exact: NDArray[np.float32]) -> NDArray[np.int8]:
    """To the nearest level, unless the weights already hug the levels.

    Those were recovered from a bundle and fine-tuned by less than half a level, so the nearest
    level would undo all that they learned. Rounding at random keeps it on average.
    """
    nearest = np.rint(exact)
    if np.abs(exact - nearest).mean() < _HUGGING_DISTANCE:
        nearest = np.floor(exact + np.random.default_rng(0).uniform(0.001, 0.999, exact.shape))
    levels: NDArray[np.int8] = nearest.astype(np.int8)
    return levels


class _Rewriter:
    """Builds the quantised graph's nodes and constants."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.weights = {weight.name: numpy_helper.to_array(weight) for weight in graph.initializer}
        self.nodes: list[NodeProto] = []
        self._made: set[str] = set()

    def add(self, operator: str, inputs: Sequence[str], output: str, **attributes: Any) -> str:
        if output not in self._made:
            self._made.add(output)
            self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def store(self, name: str, limit: int, transposed: bool = False) -> tuple[str, str]:
        """Keep a weight as int8, with a scale for each of its rows."""
        weight = self.weights[name]
        by_row = weight[0].size >= _NARROWEST_SCALED_ROW
        axes = tuple(range(1 if by_row else 0, weight.ndim))
        scale = (np.abs(weight).max(axes, keepdims=True) / limit).clip(1e-12).astype(np.float32)
        levels = _round(weight / scale)
        self.weights[name + INT8_SUFFIX] = levels.T if transposed else levels
        self.weights[name + SCALE_SUFFIX] = scale.reshape(-1) if transposed else scale
        return name + INT8_SUFFIX, name + SCALE_SUFFIX

    def product(self, activation: str, span: Span, weight: str, output: str) -> None:
        """The quantise-dequantise form, which runtimes fuse into one integer product."""
        step = max(span.high - span.low, 1e-6) / 255
        scale, zero = f"{activation}.step", f"{activation}.zero"
        self.weights[scale] = np.array(step, np.float32)
        self.weights[zero] = np.array(round(-span.low / step), np.uint8)
        levels = self.add("QuantizeLinear", [activation, scale, zero], f"{activation}.levels")
        left = self.add("DequantizeLinear", [levels, scale, zero], f"{output}.left")
        stored = self.store(weight, PRODUCT_WEIGHT_LIMIT, transposed=True)
        self.weights[f"{weight}.zero"] = np.zeros(len(self.weights[weight]), np.int8)
        right = self.add("DequantizeLinear", [*stored, f"{weight}.zero"], f"{output}.right", axis=1)
        self.add("MatMul", [left, right], output)

    def lookup(self, table: str, indices: str, output: str) -> None:
        """Only the rows that are looked up become floats, so the table stays small in memory."""
        levels, scale = self.store(table, _STORED_WEIGHT_LIMIT)
        rows = self.add("Gather", [levels, indices], f"{output}.levels")
        if self.weights[scale].size > 1:
            scale = self.add("Gather", [scale, indices], f"{output}.scale")
        floats = self.add("Cast", [rows], f"{output}.floats", to=TensorProto.FLOAT)
        self.add("Mul", [floats, scale], output)

    def restore(self, name: str) -> str:
        """A weight that is small on disk and computes in floats."""
        levels, scale = self.store(name, _STORED_WEIGHT_LIMIT)
        floats = self.add("Cast", [levels], f"{name}.floats", to=TensorProto.FLOAT)
        return self.add("Mul", [floats, scale], f"{name}.restored")

    def is_large(self, name: str) -> bool:
        weight = self.weights.get(name)
        return weight is not None and weight.ndim > 1 and weight.size >= _SMALLEST_QUANTISED


def quantise(model: onnx.ModelProto, spans: Mapping[str, Span]) -> onnx.ModelProto:
    """Store large weights as int8. Linear layers whose input has a span also compute in it."""
    layers = {out: layer for out, layer in _linear_layers(model.graph).items() if layer[0] in spans}
    in_layers = {weight for _, weight in layers.values()}
    rewriter = _Rewriter(model.graph)
    for node in model.graph.node:
        output = node.output[0]
        if output in layers:
            activation, weight = layers[output]
            rewriter.product(activation, spans[activation], weight, output)
        elif node.op_type == "Gather" and rewriter.is_large(node.input[0]):
            rewriter.lookup(node.input[0], node.input[1], output)
        elif not (node.op_type == "Transpose" and node.input[0] in in_layers):
            copy = NodeProto()
            copy.CopyFrom(node)
            copy.input[:] = [rewriter.restore(n) if rewriter.is_large(n) else n for n in node.input]
            rewriter.nodes.append(copy)
    used = {name for node in rewriter.nodes for name in node.input}
    constants = [numpy_helper.from_array(w, n) for n, w in rewriter.weights.items() if n in used]
    graph = model.graph
    quantised = helper.make_graph(rewriter.nodes, graph.name, graph.input, graph.output, constants)
    return helper.make_model(
        quantised, opset_imports=model.opset_import, ir_version=model.ir_version
    )
