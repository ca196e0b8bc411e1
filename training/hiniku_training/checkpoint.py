"""A trained model in torch, and the folder that holds it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_model, save_model

from hiniku.batching import length_batches
from hiniku.calibration import Calibration
from hiniku.errors import HinikuError
from hiniku.language import Language
from hiniku.passages import Passage
from hiniku.reading import Reader, Row, row_length
from hiniku_training.architectures import ARCHITECTURES
from hiniku_training.architectures.base import Blueprint, SarcasmModel
from hiniku_training.hardware import device, supports_bf16
from hiniku_training.judges import DESCRIPTION_FILE, WEIGHTS_FILE
from hiniku_training.origin import Origin

_TOKENS_AT_ONCE = 2048


class _Description(msgspec.Struct):
    blueprint: Blueprint
    calibration: dict[Language, Calibration]
    samples: list[Passage] = []


@dataclass
class Checkpoint:
    """A model with all that turns text into its scores."""

    model: SarcasmModel
    reader: Reader
    calibration: dict[Language, Calibration] = field(default_factory=dict)
    origin: Origin = field(default_factory=Origin)
    samples: list[Passage] = field(default_factory=list)
    """Training passages on which export measures and checks. They stay out of the bundle."""

    @classmethod
    def load(cls, folder: Path) -> "Checkpoint":
        if not (folder / DESCRIPTION_FILE).is_file():
            raise HinikuError(
                f"{folder} has no {DESCRIPTION_FILE}: give the --out folder of a finished run"
            )
        saved = msgspec.json.decode((folder / DESCRIPTION_FILE).read_bytes(), type=_Description)
        model = ARCHITECTURES[saved.blueprint.architecture](saved.blueprint)
        load_model(model, folder / WEIGHTS_FILE)
        reader = Reader.load(saved.blueprint.reading, folder)
        return cls(model.eval(), reader, saved.calibration, Origin.load(folder), saved.samples)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        save_model(self.model, str(folder / WEIGHTS_FILE))
        self.reader.save(folder)
        self.origin.save(folder)
        # Written last, because it marks the folder as finished.
        description = _Description(self.model.blueprint, self.calibration, self.samples)
        (folder / DESCRIPTION_FILE).write_bytes(msgspec.json.encode(description))

    def rows(self, passages: Sequence[Passage]) -> list[Row]:
        return [row for row, _ in self.reader.rows(self.reader.prepare_many(passages))]

    def logits(self, passages: Sequence[Passage], *, exact: bool = True) -> NDArray[np.float32]:
        """Uncalibrated logits. `exact=False` allows bf16, which is about three times as fast."""
        rows = self.rows(passages)
        model = self.model.to(device()).eval()
        logits = np.zeros(len(rows), np.float32)
        bf16 = not exact and supports_bf16()
        with torch.no_grad(), torch.autocast(device().type, torch.bfloat16, enabled=bf16):
            for group in length_batches([row_length(row) for row in rows], _TOKENS_AT_ONCE):
                batch = model.collate([rows[index] for index in group])
                logits[group] = model({k: v.to(device()) for k, v in batch.items()}).cpu().numpy()
        return logits
