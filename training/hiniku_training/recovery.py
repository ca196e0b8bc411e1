"""Turn a bundle back into a torch model, so that no second copy of its weights need ship."""

import msgspec
import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import numpy_helper

from hiniku.bundle import Bundle
from hiniku.errors import HinikuError
from hiniku.reading import Reader
from hiniku_training.architectures import ARCHITECTURES
from hiniku_training.architectures.base import Blueprint
from hiniku_training.checkpoint import Checkpoint
from hiniku_training.origin import Origin

INT8_SUFFIX = ".int8"
SCALE_SUFFIX = ".scale"
_PREFIX = "model."


def _stored_weights(bundle: Bundle) -> dict[str, NDArray[np.float32]]:
    stored: dict[str, NDArray[np.float32]] = {}
    for name in bundle.manifest.required_files():
        if name.endswith(".onnx"):
            graph = onnx.load(bundle.folder / name, load_external_data=False).graph
            stored |= {weight.name: numpy_helper.to_array(weight) for weight in graph.initializer}
            # Tracing keeps one copy of equal weights.
            twins = (n for n in graph.node if n.op_type == "Identity" and n.input[0] in stored)
            stored |= {twin.output[0]: stored[twin.input[0]] for twin in twins}
    for name in [n.removesuffix(INT8_SUFFIX) for n in stored if n.endswith(INT8_SUFFIX)]:
        scale = stored[name + SCALE_SUFFIX]
        weight = stored[name + INT8_SUFFIX] * scale
        stored[name] = weight.T if scale.ndim == 1 else weight  # linear layers are transposed
    return stored


def recover(bundle: Bundle) -> Checkpoint:
    """The bundle's model, with int8 weights at the values that they stand for."""
    manifest = bundle.manifest
    if not manifest.training:
        raise HinikuError(
            f"{bundle.model_id} was imported and cannot be trained further: "
            "give its Hugging Face folder as --base"
        )
    blueprint = msgspec.convert(manifest.training | {"reading": manifest.reading}, Blueprint)
    model = ARCHITECTURES[blueprint.architecture](blueprint)
    stored = _stored_weights(bundle)
    model.load_state_dict(
        {name: torch.tensor(stored[_PREFIX + name]) for name in model.state_dict()}
    )
    reader = Reader.load(manifest.reading, bundle.folder)
    return Checkpoint(model.eval(), reader, dict(manifest.calibration), Origin.load(bundle.folder))
