"""Trace a torch model into ONNX graphs whose inputs have the names that runners use."""

import io
import warnings
from collections.abc import Callable, Sequence

import onnx
import torch
from torch import Tensor, nn

from hiniku.bundle import ENCODER_FILE, HEAD_FILE, MODEL_FILE
from hiniku.reading import Row
from hiniku_training.architectures.base import Batch, SarcasmModel
from hiniku_training.architectures.flow import Flow

OPSET = 20  # the first with a standard Gelu


class _ByName(nn.Module):
    """Passes positional inputs on by name. Weights keep their names under `model.`."""

    def __init__(self, model: nn.Module, names: list[str], call: Callable[[Batch], Tensor]) -> None:
        super().__init__()
        self.model, self._names, self._call = model, names, call

    def forward(self, *inputs: Tensor) -> Tensor:
        return self._call(dict(zip(self._names, inputs, strict=True)))


def _trace(
    model: nn.Module, call: Callable[[Batch], Tensor], batch: Batch, output: str
) -> onnx.ModelProto:
    rows = "texts" if output == "vector" else "batch"
    axes = {output: {0: rows}}
    for name, tensor in batch.items():
        is_sequence = not tensor.is_floating_point() and not name.endswith("_row")
        tokens = {1: f"{name.partition('_')[0]}_tokens"} if is_sequence else {}
        axes[name] = {0: rows} | tokens
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the parity check finds what a trace gets wrong
        torch.onnx.export(
            _ByName(model, list(batch), call).eval(),
            tuple(batch.values()),
            file,  # type: ignore[arg-type]
            input_names=list(batch),
            output_names=[output],
            dynamic_axes=axes,
            opset_version=OPSET,
            do_constant_folding=False,  # folding renames weights; runtimes fold at load
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def trace(model: SarcasmModel, rows: Sequence[Row]) -> dict[str, onnx.ModelProto]:
    """The model's fp32 graphs, by file name."""
    batch = model.cpu().eval().collate(rows)
    if not isinstance(model, Flow):
        return {MODEL_FILE: _trace(model, model, batch, "logit")}

    def encode(texts: Batch) -> Tensor:
        return model.encode(texts["text_ids"], texts["text_mask"])

    texts = {name: batch.pop(name) for name in ("text_ids", "text_mask")}
    del batch["paths"]
    width = model.encoder.width + 1
    vectors = {name: torch.ones(len(rows), width) for name in ("post", "parent", "earlier")}
    return {
        ENCODER_FILE: _trace(model, encode, texts, "vector"),
        HEAD_FILE: _trace(model, model.compare, vectors | batch, "logit"),
    }
