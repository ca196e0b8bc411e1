"""Turn a checkpoint into a bundle."""

from pathlib import Path

import msgspec

from hiniku.bundle import Bundle, Cleaning, Manifest, Precision
from hiniku.passages import Passage
from hiniku_export import probes
from hiniku_export.assembly import assemble
from hiniku_export.graphs import trace
from hiniku_export.parity import Parity
from hiniku_training.checkpoint import Checkpoint


def convert(checkpoint: Checkpoint, folder: Path, precision: Precision) -> tuple[Bundle, Parity]:
    """Fill `folder` with a bundle that has passed the parity check."""
    samples: list[Passage] = [*probes.WORKED, *probes.OTHERS, *checkpoint.samples]
    graphs = trace(checkpoint.model, checkpoint.rows(samples[:2]))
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
    return assemble(
        folder, manifest, graphs, checkpoint.reader, samples, checkpoint.logits(samples)
    )
