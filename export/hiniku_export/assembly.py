"""From fp32 graphs to a sealed bundle that answers as its torch model does."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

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
from hiniku_export.linear_layers import Span, measure_spans
from hiniku_export.parity import Parity, measure_parity
from hiniku_export.quantisation import quantise

Graphs = Mapping[str, onnx.ModelProto]


class _Attempt(NamedTuple):
    """Encoders have outliers that int8 cannot span."""

    wide: float
    channels: int
    """In layers with a spread over `wide`, this many channels have their excess in floats."""
    widest: float = math.inf
    """Layers that are still as wide as this compute wholly in floats."""
    drops_excess: bool = False
    """Outliers often sit on marker tokens, where cutting them off does no harm."""

    def narrow(self, spans: Mapping[str, Span]) -> dict[str, Span]:
        split = {
            name: span.with_outliers(self.channels) if span.spread > self.wide else span
            for name, span in spans.items()
        }
        return {
            name: span.cut_off() if self.drops_excess else span
            for name, span in split.items()
            if span.spread < self.widest
        }


_ATTEMPTS = (
    _Attempt(100, 4, drops_excess=True),
    _Attempt(150, 4),
    *(_Attempt(50, 8, widest) for widest in (math.inf, 150, 50, 0)),
)
"""From the fastest to the most exact. The first that agrees with torch is kept."""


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
    for attempt in _ATTEMPTS:
        yield {name: quantise(graph, attempt.narrow(spans[name])) for name, graph in graphs.items()}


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
