"""The limit: Hiniku's graphs alone on ready-made batches, and the core's int8 peak."""

from collections.abc import Callable, Sequence

import numpy as np
import onnx
import onnxruntime

from benchmarks.timing import cpu_seconds
from hiniku import Passage, Scorer
from hiniku.batching import length_batches
from hiniku.bundle import ENCODER_FILE, HEAD_FILE
from hiniku.reading import pad
from hiniku.runners import BATCH_TOKENS, CALL_TOKENS, Graph

_PEAK_SIDE = 1024
_PEAK_GRAPH = f"""
<ir_version: 9, opset_import: ["": 20]>
product (uint8[{_PEAK_SIDE}, {_PEAK_SIDE}] left) => (int32[{_PEAK_SIDE}, {_PEAK_SIDE}] out)
{{ out = MatMulInteger(left, right) }}
"""


def bare_graphs(scorer: Scorer, passages: Sequence[Passage]) -> tuple[Callable[[], None], float]:
    """A function that encodes each distinct text and runs the head, and its int8 operations."""
    folder = scorer.bundle.folder
    encoder, head = Graph(folder / ENCODER_FILE), Graph(folder / HEAD_FILE)
    rows = scorer.reader.rows(scorer.reader.prepare_many(passages))
    texts = list({tuple(ids) for row, _ in rows for ids in row.values()})
    batches = length_batches(list(map(len, texts)), BATCH_TOKENS, CALL_TOKENS)
    padded = [pad([texts[index] for index in batch]) for batch in batches]

    def run() -> None:
        encoded = [encoder({"text_ids": ids, "text_mask": mask}) for ids, mask in padded]
        vectors = np.concatenate(encoded)[: len(passages)]
        head({"post": vectors, "parent": vectors, "earlier": vectors})

    graph = onnx.load(folder / ENCODER_FILE).graph
    multiplied = {node.input[0] for node in graph.node if node.op_type == "DequantizeLinear"}
    tokens = sum(map(len, texts))
    return run, sum(
        2 * float(np.prod(weight.dims)) * (len(texts) if ".summary." in weight.name else tokens)
        for weight in graph.initializer
        if weight.name in multiplied
    )


def int8_peak() -> float:
    """Operations a second in one large product on ONNX Runtime, at best."""
    model = onnx.parser.parse_model(_PEAK_GRAPH)
    square = np.ones((_PEAK_SIDE, _PEAK_SIDE), np.int8)
    model.graph.initializer.append(onnx.numpy_helper.from_array(square, "right"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    feed = {"left": square.astype(np.uint8)}
    return 2 * _PEAK_SIDE**3 / min(cpu_seconds(lambda: session.run(None, feed)) for _ in range(50))
