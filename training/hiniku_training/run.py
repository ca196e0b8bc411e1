"""Train a model: from settings to a checkpoint folder."""

import random
import time
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from accelerate import PartialState
from transformers import logging, set_seed

from hiniku.cleaning import clean
from hiniku.errors import HinikuError
from hiniku.language import language_of
from hiniku.reading import row_length
from hiniku_training.bases import start_model
from hiniku_training.calibrating import calibrate
from hiniku_training.checkpoint import Checkpoint
from hiniku_training.curriculum import lessons_of, plan
from hiniku_training.examples import Example
from hiniku_training.hardware import device
from hiniku_training.judges import CheckpointJudge, checkpoint_id, is_checkpoint
from hiniku_training.loop import Objective, fit
from hiniku_training.measures import Estimate, estimate
from hiniku_training.metrics_file import METRICS_FILE, write_metrics
from hiniku_training.mix import Mix, data_hash, read_mix, read_source
from hiniku_training.origin import Origin, SourceNote, fingerprint
from hiniku_training.rehearsal import rehearsal_portion
from hiniku_training.settings import Settings, settings_from
from hiniku_training.splits import has_both_classes

RUN_FILE = "run.json"
_EXPORT_SAMPLES = 400
_REHEARSAL_TEXTS = 1500


class Training(msgspec.Struct, kw_only=True):
    """The content of a run's `metrics.json`."""

    model: str
    parent: str | None
    data_hash: str
    rows: dict[str, int]
    measured_on: str
    """"test", or "dev" where the run was given its dev rows and held none out."""
    before: dict[str, Estimate] | None
    """The parent model's figures."""
    after: dict[str, Estimate] | None
    seconds: float


def _claim(out: Path, settings: Settings, hash_of_data: str) -> None:
    """Make `out` this run's folder, unless it holds anything else."""
    identity = msgspec.json.format(
        msgspec.json.encode({"data": hash_of_data, "settings": settings})
    )
    marker = out / RUN_FILE
    if marker.is_file() and marker.read_bytes() == identity:
        return
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        holds = "a run with other data or settings" if marker.is_file() else "other files"
        raise HinikuError(f"{out} already holds {holds}: choose another --out, or delete it")
    out.mkdir(parents=True, exist_ok=True)
    marker.write_bytes(identity)


def _figures(checkpoint: Checkpoint, examples: Sequence[Example]) -> dict[str, Estimate] | None:
    scores = CheckpointJudge(checkpoint, "", exact=False)([e.passage for e in examples]).scores
    judged = [e for e, score in zip(examples, scores, strict=True) if not np.isnan(score)]
    if not has_both_classes(judged):
        return None
    return estimate(np.array([(e.label or 0) > 0.5 for e in judged]), scores[~np.isnan(scores)])


def _recalibrate(checkpoint: Checkpoint, dev: Sequence[Example]) -> None:
    checkpoint.calibration = calibrate(
        checkpoint.logits([example.passage for example in dev], exact=False),
        np.array([(example.label or 0) > 0.5 for example in dev]),
        [language_of(clean(example.passage.text)) for example in dev],
        checkpoint.calibration,
    )


def _origin(inherited: Origin, settings: Settings, mix: Mix, hash_of_data: str) -> Origin:
    notes = {note.name: note for note in inherited.sources}
    for source, portion in zip(settings.data, mix.portions, strict=True):
        name = Path(source.path).name
        notes[name] = SourceNote(name, len(portion.examples), source.credit)
    seen = [fingerprint(e.passage) for e in mix.train + mix.dev] if settings.remember_rows else []
    texts = [e.passage for source in settings.rehearsal for e in read_source(source, settings)]
    rehearsal = random.Random(0).sample(texts, min(len(texts), _REHEARSAL_TEXTS))
    return msgspec.structs.replace(
        inherited,
        name=settings.name,
        data_hash=hash_of_data,
        sources=list(notes.values()),
        limits=settings.limits or inherited.limits,
        trained_on=sorted({*inherited.trained_on, *seen}),
        rehearsal=rehearsal or inherited.rehearsal,
    )


def _learn(checkpoint: Checkpoint, settings: Settings, mix: Mix, out: Path) -> None:
    portions = list(mix.portions)
    if checkpoint.origin.rehearsal and not settings.rehearsal:
        portions.append(rehearsal_portion(checkpoint, len(mix.train)))
    lessons = plan(portions, checkpoint, settings)
    dev = sorted(lessons_of(mix.dev, checkpoint), key=lambda lesson: row_length(lesson.row))
    fit(Objective(checkpoint.model), lessons, dev, settings, out)


def run_training(settings: Settings, out: Path) -> Training:
    """Train, or resume the run that stopped in `out`, or return its result if it finished."""
    started = time.monotonic()
    logging.set_verbosity_error()
    mix = read_mix(settings)
    hash_of_data = data_hash(mix.train + mix.dev + mix.test)
    set_seed(settings.seed)
    checkpoint = start_model(settings, mix.train)
    processes = PartialState(cpu=device().type == "cpu")
    with processes.main_process_first():
        _claim(out, settings, hash_of_data)
    if is_checkpoint(out) and (out / METRICS_FILE).is_file():
        return msgspec.json.decode((out / METRICS_FILE).read_bytes(), type=Training)

    measured = mix.test or mix.dev
    before = _figures(checkpoint, measured) if checkpoint.calibration else None
    _learn(checkpoint, settings, mix, out)
    _recalibrate(checkpoint, mix.dev)
    checkpoint.origin = _origin(checkpoint.origin, settings, mix, hash_of_data)
    pool = [example.passage for example in mix.train] + checkpoint.origin.rehearsal
    checkpoint.samples = random.Random(0).sample(pool, min(len(pool), _EXPORT_SAMPLES))
    if processes.is_main_process:
        checkpoint.save(out)
    processes.wait_for_everyone()
    training = Training(
        model=checkpoint_id(out),
        parent=checkpoint.origin.parent,
        data_hash=hash_of_data,
        rows={"train": len(mix.train), "dev": len(mix.dev), "test": len(mix.test)},
        measured_on="test" if mix.test else "dev",
        before=before,
        after=_figures(checkpoint, measured),
        seconds=round(time.monotonic() - started, 1),
    )
    if processes.is_main_process:
        write_metrics(training, out / METRICS_FILE)
    return training


def train(
    data: Sequence[str | PathLike[str]] | str | PathLike[str],
    out: str | PathLike[str],
    **options: Any,
) -> Training:
    """Train on files and write a checkpoint to `out`. Options are the fields of `Settings`."""
    paths = [data] if isinstance(data, str | PathLike) else data
    return run_training(settings_from({"data": paths, **options}), Path(out))
