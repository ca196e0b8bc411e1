"""One ONNX file from token ids to calibrated probability, for runtimes without Hiniku."""

import onnx
from onnx import compose, parser

from hiniku.bundle import ENCODER_FILE, HEAD_FILE, MODEL_FILE, Bundle
from hiniku.language import Language

SINGLE_FILE = "single.onnx"
LANGUAGE_CODES: tuple[Language, ...] = ("en", "ja", "other")

# Row 0 of the encoder's output is the post, row 1 its parent, and the rest are earlier texts.
# Two rows of zeros stand in for context that is not there.
_SPLIT = """
split (float[texts, {width}] vectors)
    => (float[1, {width}] first, float[1, {width}] second, float[1, {width}] others)
<int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] two = {{2}}, int64[1] end = {{1000000}},
 int64[4] rows_below = {{0, 0, 2, 0}}>
{{
    padded = Pad(vectors, rows_below)
    first = Slice(padded, zero, one, zero)
    second = Slice(padded, one, two, zero)
    rest = Slice(padded, two, end, zero)
    total = ReduceSum(rest, zero)
    text_count = Shape<end = 1>(vectors)
    rest_count = Sub(text_count, two)
    divisor = Max(rest_count, one)
    float_divisor = Cast<to = 1>(divisor)
    others = Div(total, float_divisor)
}}
"""
_CALIBRATE = """
calibrate (float[batch] raw, int64[batch] language) => (float[batch] score, bool[batch] sarcastic)
<float[3] scales = {{{scales}}}, float[3] shifts = {{{shifts}}}, float[3] cuts = {{{cuts}}}>
{{
    scale = Gather(scales, language)
    shift = Gather(shifts, language)
    cut = Gather(cuts, language)
    scaled = Mul(raw, scale)
    calibrated = Add(scaled, shift)
    score = Sigmoid(calibrated)
    sarcastic = GreaterOrEqual(score, cut)
}}
"""


def _join(before: onnx.GraphProto, after: onnx.GraphProto, **wires: str) -> onnx.GraphProto:
    """Feed each named output of one graph to an input of the next."""
    return compose.merge_graphs(before, after, list(wires.items()))


def _prefixed(graph: onnx.GraphProto, prefix: str) -> onnx.GraphProto:
    return compose.add_prefix_graph(graph, prefix, rename_inputs=False, rename_outputs=False)


def _calibration_graph(bundle: Bundle) -> onnx.GraphProto:
    known = bundle.manifest.calibration
    by_code = [known.get(language, known["en"]) for language in LANGUAGE_CODES]
    return parser.parse_graph(
        _CALIBRATE.format(
            scales=", ".join(f"{c.scale:f}" for c in by_code),
            shifts=", ".join(f"{c.shift:f}" for c in by_code),
            cuts=", ".join(f"{c.high_precision:f}" for c in by_code),
        )
    )


def write_single_graph(bundle: Bundle) -> None:
    """Join the bundle's graphs and its calibration, into the bundle's folder."""
    is_flow = bundle.manifest.reading.layout == "flow"
    model = onnx.load(bundle.folder / (ENCODER_FILE if is_flow else MODEL_FILE))
    graph = model.graph
    if is_flow:
        head = _prefixed(onnx.load(bundle.folder / HEAD_FILE).graph, "head/")
        width = head.input[0].type.tensor_type.shape.dim[1].dim_value
        graph = _join(graph, parser.parse_graph(_SPLIT.format(width=width)), vector="vectors")
        graph = _join(graph, head, first="post", second="parent", others="earlier")
    graph = _join(graph, _calibration_graph(bundle), logit="raw")
    single = onnx.helper.make_model(
        graph, opset_imports=model.opset_import, ir_version=model.ir_version
    )
    onnx.save(single, bundle.folder / SINGLE_FILE)
