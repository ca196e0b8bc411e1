"""Write a checkpoint's graphs, tokenizers and manifest into a folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import onnx

from hiniku.bundle import HEAD_FILE, Bundle, Cleaning, Manifest, Precision, WorkedExample
from hiniku.bundle_writing import seal
from hiniku.passages import Passage
from hiniku.reading import Reader, Row, pad, stack
from hiniku.runners import Feed
from hiniku.scorer import Scorer
from hiniku_export import probes
from hiniku_export.graphs import trace
from hiniku_export.parity import Parity, check_parity
from hiniku_export.quantisation import quantise
from hiniku_training.checkpoint import Checkpoint


def range_feeds(reader: Reader, rows: Sequence[Row]) -> Iterator[Feed]:
    """One text at a time, so that padding does not widen the measured ranges."""
    for row in rows:
        if reader.reading.layout == "flow":
            ids, mask = pad([row["text0"]])
            yield {"text_ids": ids, "text_mask": mask}
        else:
            yield {**stack([row])}


def add_worked_examples(manifest: Manifest, folder: Path) -> Bundle:
    """Store what the finished graphs answer, for every later load to check."""
    scorer = Scorer(seal(manifest, folder))
    rows = scorer.reader.rows([scorer.reader.prepare(passage) for passage in probes.WORKED])
    results = scorer.score_many(probes.WORKED)
    manifest.examples = [
        WorkedExample(passage, row, result.logit, result.score)
        for passage, (row, _), result in zip(probes.WORKED, rows, results, strict=True)
        if result.logit is not None and result.score is not None
    ]
    return seal(manifest, folder)


def convert(checkpoint: Checkpoint, folder: Path, precision: Precision) -> tuple[Bundle, Parity]:
    """Fill `folder` with a bundle that has passed the parity check."""
    samples: list[Passage] = [*probes.WORKED, *probes.OTHERS, *checkpoint.samples]
    rows = checkpoint.rows(samples)
    for name, graph in trace(checkpoint.model, rows[:2]).items():
        if precision == "int8":
            # The head costs under 1% of the time, so it computes in floats.
            feeds = None if name == HEAD_FILE else range_feeds(checkpoint.reader, rows)
            graph = quantise(graph, feeds)
        onnx.save(graph, folder / name)
    checkpoint.reader.save(folder)
    checkpoint.origin.save(folder)
    blueprint = msgspec.to_builtins(checkpoint.model.blueprint)
    del blueprint["reading"]
    manifest = Manifest(
        name=checkpoint.origin.name,
        architecture=checkpoint.model.blueprint.architecture,
        precision=precision,
        positive_class="sarcastic",
        cleaning=Cleaning(),
        reading=checkpoint.reader.reading,
        calibration=checkpoint.calibration,
        examples=[],
        checksums={},
        training=blueprint,
    )
    bundle = add_worked_examples(manifest, folder)
    return bundle, check_parity(Scorer(bundle), samples, checkpoint.logits(samples))
