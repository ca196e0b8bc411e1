"""From fp32 graphs to a sealed bundle that answers as its torch model does."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

from hiniku.bundle import HEAD_FILE, Bundle, Manifest, WorkedExample
from hiniku.bundle_writing import seal
from hiniku.errors import HinikuError
from hiniku.passages import Passage
from hiniku.reading import Reader, pad, stack
from hiniku.runners import Feed
from hiniku.scorer import Scorer
from hiniku_export import probes
from hiniku_export.linear_layers import measure_spans
from hiniku_export.parity import Parity, measure_parity
from hiniku_export.quantisation import quantise

Graphs = Mapping[str, onnx.ModelProto]

_WIDEST_SPREADS = (math.inf, 400, 150, 0)
"""Encoders have outliers that int8 cannot span. Until the bundle agrees with torch, the
layers with the widest spread go back to computing in floats."""
_SPREAD_WITH_OUTLIERS = 150
_OUTLIER_CHANNELS = 4


def _feeds(reader: Reader, samples: Sequence[Passage]) -> Iterator[Feed]:
    """One text at a time, so that padding does not widen the measured spans."""
    for row, _ in reader.rows(reader.prepare_many(samples)):
        if reader.reading.layout == "flow":
            ids, mask = pad([row["text0"]])
            yield {"text_ids": ids, "text_mask": mask}
        else:
            yield {**stack([row])}


def _int8_attempts(graphs: Graphs, reader: Reader, samples: Sequence[Passage]) -> Iterator[Graphs]:
    # A flow head costs under 1% of the time, so it computes in floats.
    spans = {
        name: {} if name == HEAD_FILE else measure_spans(graph, _feeds(reader, samples))
        for name, graph in graphs.items()
    }
    for measured in spans.values():
        for activation, span in measured.items():
            if span.spread > _SPREAD_WITH_OUTLIERS:
                measured[activation] = span.with_outliers(_OUTLIER_CHANNELS)
    for widest in _WIDEST_SPREADS:
        yield {
            name: quantise(graph, {k: s for k, s in spans[name].items() if s.spread < widest})
            for name, graph in graphs.items()
        }


def _worked_examples(scorer: Scorer) -> list[WorkedExample]:
    """What the finished graphs answer, for every later load to check."""
    rows = scorer.reader.rows(scorer.reader.prepare_many(probes.WORKED))
    results = scorer.score_many(probes.WORKED)
    return [
        WorkedExample(passage, row, result.logit, result.score)
        for passage, (row, _), result in zip(probes.WORKED, rows, results, strict=True)
        if result.logit is not None and result.score is not None
    ]


def assemble(
    folder: Path,
    manifest: Manifest,
    graphs: Graphs,
    reader: Reader,
    samples: Sequence[Passage],
    torch_logits: NDArray[np.float32],
) -> tuple[Bundle, Parity]:
    """Write the graphs and tokenizers beside what is in `folder`, or fail the parity check."""
    reader.save(folder)
    is_int8 = manifest.precision == "int8"
    for attempt in _int8_attempts(graphs, reader, samples) if is_int8 else [graphs]:
        for name, graph in attempt.items():
            onnx.save(graph, folder / name)
        scorer = Scorer(seal(manifest, folder))
        parity = measure_parity(scorer, samples, torch_logits)
        if parity.holds_for(manifest.precision):
            manifest.examples = _worked_examples(scorer)
            return seal(manifest, folder), parity
    way_out = "export with --precision fp32" if is_int8 else "this base cannot be traced"
    raise HinikuError(
        f"the exported model differs from torch by {parity.mean_gap:.4f} on average and "
        f"{parity.largest_gap:.4f} at most, so nothing was written: {way_out}"
    )
