"""Turn an ordinary Hugging Face sequence classifier into a bundle, through optimum."""

import re
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import compose, parser
from optimum.exporters.onnx import onnx_export_from_model
from optimum.utils import logging as optimum_logging
from transformers import AutoModelForSequenceClassification, PretrainedConfig

from hiniku.bundle import DEFAULT_BUNDLE, MODEL_FILE, Bundle, Cleaning, Manifest, Precision
from hiniku.calibration import Calibration
from hiniku.errors import HinikuError
from hiniku.reading import Reader, Reading, Row
from hiniku_export import probes
from hiniku_export.assembly import assemble
from hiniku_export.graphs import OPSET
from hiniku_export.parity import Parity
from hiniku_training.limits import within_positions
from hiniku_training.origin import Origin
from hiniku_training.pretrained import (
    encoder_config,
    load_tokenizer,
    load_whole,
    loading,
    positions,
)

_SARCASM = re.compile(r"sarcasm|sarcastic|irony|ironic|皮肉", re.IGNORECASE)
_MOST_TOKENS = 512
_MOST_WEIGHTS = 500_000_000  # an ONNX file holds 2 GB
_SAMPLES = 200
_WANTED = "a run's folder, a bundle, or a BERT-like classifier's name or folder"
_UNCALIBRATED = (
    "Imported as it is: Hiniku knows neither its languages nor its training data. Its scores "
    "are its own probabilities, and both thresholds are 0.5."
)

_INPUTS = """
inputs (int64[batch, post_tokens] post_ids, int64[batch, post_tokens] post_mask)
    => (int64[batch, post_tokens] own_input_ids, int64[batch, post_tokens] own_attention_mask,
        int64[batch, post_tokens] own_token_type_ids)
{
    own_input_ids = Identity(post_ids)
    own_attention_mask = Identity(post_mask)
    own_token_type_ids = Sub(post_mask, post_mask)
}
"""
_SOFTMAX = """
softmax (float[batch, classes] class_logits) => (float[batch] logit)
<int64 positive = {{{positive}}}, int64[{count}] rivals = {{{rivals}}}, int64[1] across = {{1}}>
{{
    positive_logit = Gather<axis = 1>(class_logits, positive)
    rival_logits = Gather<axis = 1>(class_logits, rivals)
    rival_logit = ReduceLogSumExp<keepdims = 0>(rival_logits, across)
    logit = Sub(positive_logit, rival_logit)
}}
"""
_SIGMOID = """
sigmoid (float[batch, classes] class_logits) => (float[batch] logit)
<int64 positive = {{{positive}}}>
{{
    logit = Gather<axis = 1>(class_logits, positive)
}}
"""


class _Classes(NamedTuple):
    """Sarcasm's output, and those that share a softmax with it: none under a sigmoid."""

    positive: int
    rivals: list[int]


def _classes(source: str, config: PretrainedConfig, positive_label: str | None) -> _Classes:
    if config.problem_type == "regression":
        raise HinikuError(
            f"{source} is a regression model and gives no probability: give {_WANTED}"
        )
    labels: dict[int, str] = config.id2label or {}
    found = [
        index
        for index, label in labels.items()
        if (_SARCASM.fullmatch(label) if positive_label is None else label == positive_label)
    ]
    if len(found) != 1:
        problem = (
            "does not name one" if positive_label is None else f"has no {positive_label!r} as a"
        )
        raise HinikuError(
            f"{source} {problem} sarcastic class: give --positive-label with one of its labels "
            f"({', '.join(labels.values())})"
        )
    independent = config.problem_type == "multi_label_classification"
    return _Classes(found[0], [] if independent else sorted(labels.keys() - found))


def _graph(source: str, model: Any, classes: _Classes) -> onnx.ModelProto:
    """Optimum's graph, between a bundle's inputs and its one logit."""
    optimum_logging.set_verbosity_error()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the parity check finds what a trace gets wrong
        with loading("classifier", source, _WANTED):
            onnx_export_from_model(
                model,
                folder,
                opset=OPSET,
                task="text-classification",
                do_validation=False,
                do_constant_folding=False,  # quantisation finds linear layers by their transposes
            )
        exported = onnx.load(Path(folder, "model.onnx"))
    wires = [(f"own_{given.name}", given.name) for given in exported.graph.input]
    graph = compose.merge_graphs(
        parser.parse_graph(_INPUTS), exported.graph, wires, outputs=["logits"]
    )
    ending = (_SOFTMAX if classes.rivals else _SIGMOID).format(
        positive=classes.positive,
        count=len(classes.rivals),
        rivals=", ".join(map(str, classes.rivals)),
    )
    graph = compose.merge_graphs(graph, parser.parse_graph(ending), [("logits", "class_logits")])
    return onnx.helper.make_model(
        graph, opset_imports=exported.opset_import, ir_version=exported.ir_version
    )


def _torch_logits(model: Any, rows: Sequence[Row], classes: _Classes) -> NDArray[np.float32]:
    with torch.no_grad():
        logits = torch.cat([model(torch.tensor([row["post_ids"]])).logits for row in rows])
    rivals = logits[:, classes.rivals].logsumexp(1) if classes.rivals else 0
    return (logits[:, classes.positive] - rivals).numpy()


def import_classifier(
    source: str, folder: Path, precision: Precision, positive_label: str | None
) -> tuple[Bundle, Parity]:
    """Fill `folder` with a bundle that reads the post alone and has passed the parity check."""
    with loading("classifier", source, _WANTED):
        config, pieces = encoder_config(source), load_tokenizer(source)
        lacking = f"{source} has no trained classifier: train one with hiniku train --base"
        model = load_whole(AutoModelForSequenceClassification, source, lacking)
    classes = _classes(source, model.config, positive_label)
    if model.num_parameters() > _MOST_WEIGHTS:
        raise HinikuError(f"{source} has over {_MOST_WEIGHTS:,} weights: give a smaller model")
    post_alone = Reading(
        layout="target",
        post_tokens=_MOST_TOKENS,
        max_ancestors=0,
        reads_topic=False,
        pieces=pieces.vocabulary,
    )
    reader = Reader(within_positions(post_alone, positions(config)), [pieces])
    # Its training texts are unknown, so int8's ranges are measured on those that ship with ours.
    samples = [*probes.WORKED, *probes.OTHERS, *Origin.load(DEFAULT_BUNDLE).rehearsal[:_SAMPLES]]
    rows = [row for row, _ in reader.rows(list(map(reader.prepare, samples)))]
    expected = _torch_logits(model, rows, classes)
    graphs = {MODEL_FILE: _graph(source, model, classes)}
    name = Path(source).resolve().name
    shown = name if Path(source).exists() else source
    Origin(name=name, base=shown, limits=[_UNCALIBRATED]).save(folder)
    manifest = Manifest(
        name=name,
        architecture="imported",
        precision=precision,
        positive_class="sarcastic",
        cleaning=Cleaning(),
        reading=reader.reading,
        calibration={"en": Calibration(), "ja": Calibration()},
        examples=[],
        checksums={},
    )
    return assemble(folder, manifest, graphs, reader, samples, expected)
