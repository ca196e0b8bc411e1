"""Static int8: every scale is fixed at export, so no score depends on its batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from hiniku_export.linear_layers import SMALLEST_QUANTISED, LinearLayer, Span, linear_layers
from hiniku_training.recovery import INT8_SUFFIX, SCALE_SUFFIX

PRODUCT_WEIGHT_LIMIT = 64
"""Without VNNI, x86 adds two products in 16 bits: 2 × 255 × 64 fits, and 2 × 255 × 127 does not."""
_STORED_WEIGHT_LIMIT = 127
_BIAS_LIMIT = 2**30
_NARROWEST_SCALED_ROW = 8
_HUGGING_DISTANCE = 0.22  # unrelated weights lie a quarter of a level away on average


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

    def store(
        self, name: str, limit: int, transposed: bool = False, finest: ArrayLike = 0
    ) -> tuple[str, str]:
        """Keep a weight as int8, with a scale for each of its rows: `finest` at the least."""
        weight = self.weights[name]
        by_row = weight[0].size >= _NARROWEST_SCALED_ROW
        axes = tuple(range(1 if by_row else 0, weight.ndim))
        scale = (np.abs(weight).max(axes, keepdims=True) / limit).clip(1e-12)
        scale = np.maximum(scale.T, finest).T.astype(np.float32)
        levels = _round(weight / scale)
        self.weights[name + INT8_SUFFIX] = levels.T if transposed else levels
        self.weights[name + SCALE_SUFFIX] = scale.reshape(-1) if transposed else scale
        return name + INT8_SUFFIX, name + SCALE_SUFFIX

    def _grid(self, activation: str, span: Span) -> tuple[str, str]:
        """The step between an activation's 256 levels, and the level of zero."""
        step = max(span.high - span.low, 1e-6) / 255
        self.weights[f"{activation}.step"] = np.array(step, np.float32)
        self.weights[f"{activation}.zero"] = np.array(round(-span.low / step), np.uint8)
        return f"{activation}.step", f"{activation}.zero"

    def _bias(self, bias: str, step: str, scale: str, output: str) -> str:
        """In the units of the integer sum, so that the product can start from it."""
        units = f"{output}.units"
        self.weights[units] = self.weights[step] * self.weights[scale]
        # Runtimes fold these three at load. The float bias stays, for fine-tuning from a bundle.
        exact = self.add("Div", [bias, units], f"{output}.exact")
        rounded = self.add("Round", [exact], f"{output}.whole")
        sums = self.add("Cast", [rounded], f"{output}.sums", to=TensorProto.INT32)
        return self.add("DequantizeLinear", [sums, units], f"{output}.bias", axis=0)

    def product(self, layer: LinearLayer, span: Span, output: str) -> None:
        """A Gemm in quantise-dequantise form. Runtimes fuse it, bias and all, into one step."""
        activation, weight, bias = layer
        outputs, inputs = self.weights[weight].shape
        self.weights[f"{activation}.flat"] = np.array([-1, inputs])
        self.weights[f"{output}.width"] = np.array([outputs])
        self.weights[f"{weight}.zero"] = np.zeros(outputs, np.int8)
        step, zero = self._grid(activation, span)
        levels = self.add("QuantizeLinear", [activation, step, zero], f"{activation}.levels")
        rows = self.add("Reshape", [levels, f"{activation}.flat"], f"{activation}.rows")
        finest = np.abs(self.weights[bias]) / self.weights[step] / _BIAS_LIMIT if bias else 0
        stored = self.store(weight, PRODUCT_WEIGHT_LIMIT, transposed=True, finest=finest)
        parts = [
            self.add("DequantizeLinear", [rows, step, zero], f"{output}.left"),
            self.add("DequantizeLinear", [*stored, f"{weight}.zero"], f"{output}.right", axis=1),
            *([self._bias(bias, step, stored[1], output)] if bias else []),
        ]
        result = self.add("Gemm", parts, f"{output}.product")
        leading = self.add("Shape", [levels], f"{activation}.leading", end=-1)
        shape = self.add("Concat", [leading, f"{output}.width"], f"{output}.shape", axis=0)
        if not span.outliers:
            self.add("Reshape", [result, shape], output)
            return
        within = self.add("Reshape", [result, shape], f"{output}.within")
        self.add("Add", [within, self._excess(layer, span, output)], output)

    def _excess(self, layer: LinearLayer, span: Span, output: str) -> str:
        """What the outliers add beyond the ends of the grid, where quantising cuts them off."""
        name, channels = layer.activation, list(span.outliers)
        step, zero = self.weights[f"{name}.step"], self.weights[f"{name}.zero"].item()
        self.weights[f"{name}.channels"] = np.array(channels)
        self.weights[f"{name}.low"] = np.array(-zero * step, np.float32)
        self.weights[f"{name}.high"] = np.array((255 - zero) * step, np.float32)
        self.weights[f"{output}.columns"] = self.weights[layer.weight][:, channels].T
        wild = self.add("Gather", [name, f"{name}.channels"], f"{name}.wild", axis=-1)
        cut = self.add("Clip", [wild, f"{name}.low", f"{name}.high"], f"{name}.cut")
        excess = self.add("Sub", [wild, cut], f"{name}.excess")
        return self.add("MatMul", [excess, f"{output}.columns"], f"{output}.beyond")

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
        return weight is not None and weight.ndim > 1 and weight.size >= SMALLEST_QUANTISED


def _needed(nodes: Sequence[NodeProto], outputs: set[str]) -> tuple[list[NodeProto], set[str]]:
    """The nodes that the outputs depend on, and the names of all that those read."""
    needed, names = [], set(outputs)
    for node in reversed(nodes):
        if names.intersection(node.output):
            needed.append(node)
            names.update(node.input)
    return needed[::-1], names


def quantise(model: onnx.ModelProto, spans: Mapping[str, Span]) -> onnx.ModelProto:
    """Store large weights as int8. Linear layers whose input has a span also compute in it."""
    graph = model.graph
    layers = {out: x for out, x in linear_layers(graph).items() if x.activation in spans}
    in_layers = {layer.weight for layer in layers.values()}
    rewriter = _Rewriter(graph)
    for node in graph.node:
        output = node.output[0]
        if layer := layers.get(output):
            rewriter.product(layer, spans[layer.activation], output)
        elif node.op_type == "Gather" and rewriter.is_large(node.input[0]):
            rewriter.lookup(node.input[0], node.input[1], output)
        elif not (node.op_type == "Transpose" and node.input[0] in in_layers):
            copy = NodeProto()
            copy.CopyFrom(node)
            copy.input[:] = [rewriter.restore(n) if rewriter.is_large(n) else n for n in node.input]
            rewriter.nodes.append(copy)
    nodes, used = _needed(rewriter.nodes, {output.name for output in graph.output})
    constants = [numpy_helper.from_array(w, n) for n, w in rewriter.weights.items() if n in used]
    quantised = helper.make_graph(nodes, graph.name, graph.input, graph.output, constants)
    return helper.make_model(
        quantised, opset_imports=model.opset_import, ir_version=model.ir_version
    )
