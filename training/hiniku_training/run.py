"""Train a model: from settings to a checkpoint folder."""

import random
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from accelerate import PartialState
from transformers import logging

from hiniku.cleaning import clean
from hiniku.errors import HinikuError
from hiniku.language import language_of
from hiniku_training.calibrating import calibrate
from hiniku_training.checkpoint import Checkpoint
from hiniku_training.examples import Example
from hiniku_training.hardware import device
from hiniku_training.judges import CheckpointJudge, checkpoint_id, is_checkpoint
from hiniku_training.learning import Learned, Learner
from hiniku_training.measures import Estimate, estimate
from hiniku_training.metrics_file import METRICS_FILE, write_metrics
from hiniku_training.mix import Mix, consult_teachers, read_mix, read_source
from hiniku_training.origin import Origin, SourceNote, data_hash, fingerprint
from hiniku_training.settings import Settings, settings_from, without_augmentation
from hiniku_training.splits import has_both_classes

RUN_FILE = "run.json"
TEST_FILE = "test.jsonl"
STEPS_FOLDER = "steps"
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
    picked_share: float | None = None
    """The share of the training posts' tokens that augmentation put noise on."""
    seconds: float


def _check_folder(out: Path, **identity: Any) -> None:
    """Refuse a folder that holds anything but a run with this part of its identity."""
    marker = out / RUN_FILE
    with suppress(FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
        saved = msgspec.json.decode(marker.read_bytes(), type=dict)
        if saved | msgspec.json.decode(msgspec.json.encode(identity)) == saved:
            return
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        holds = "a run with other data or settings" if marker.is_file() else "other files"
        raise HinikuError(f"{out} already holds {holds}: choose another --out, or delete it")


def _claim(out: Path, **identity: Any) -> None:
    _check_folder(out, **identity)
    if not (out / RUN_FILE).is_file():
        out.mkdir(parents=True, exist_ok=True)
        (out / RUN_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(identity)))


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


def _origin(learned: Learned, settings: Settings, mix: Mix, hash_of_data: str) -> Origin:
    inherited = learned.checkpoint.origin
    notes = {note.name: note for note in inherited.sources}
    for source, portion in zip(settings.data, mix.portions, strict=True):
        name = Path(source.path).name + (", ancestors" if source.ancestors else "")
        notes[name] = SourceNote(name, len(portion.examples), source.credit)
    if learned.added:
        name = f"{Path(settings.generated or '').name}, with as many sincere rows"
        notes[name] = SourceNote(name, len(learned.added), "Its sarcastic rows are model-written")
    rows = mix.train + mix.dev + learned.added
    seen = [fingerprint(example.passage) for example in rows] if settings.remember_rows else []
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


def _write_rows(examples: Sequence[Example], path: Path) -> None:
    rows = [{"id": e.id, **msgspec.structs.asdict(e.passage), "label": e.label} for e in examples]
    path.write_bytes(msgspec.json.Encoder().encode_lines(rows))


def run_training(settings: Settings, out: Path) -> Training:
    """Train, or resume the run that stopped in `out`, or return its result if it finished."""
    started = time.monotonic()
    logging.set_verbosity_error()
    _check_folder(out, settings=settings)
    if settings.generated and settings.augment != "generated":
        raise HinikuError("--generated would go unused: add --augment generated, or leave it out")
    if settings.augment == "none" and settings != without_augmentation(settings):
        raise HinikuError(
            "the augmentation options would go unused: choose a method with --augment"
        )
    learner = Learner()
    learner.check(settings)
    mix = read_mix(settings)
    checkpoint = learner.start(settings, mix)
    consult_teachers(mix, settings)  # slow, so it comes after all that can be refused
    hash_of_data = data_hash(mix.train + mix.dev + mix.test)
    processes = PartialState(cpu=device().type == "cpu")
    processes.wait_for_everyone()
    with processes.main_process_first():
        _claim(out, data=hash_of_data, base=checkpoint.origin.parent, settings=settings)
    if is_checkpoint(out) and (out / METRICS_FILE).is_file():
        return msgspec.json.decode((out / METRICS_FILE).read_bytes(), type=Training)

    measured = mix.test or mix.dev
    before = _figures(checkpoint, measured) if checkpoint.calibration else None
    learned = learner.learn(checkpoint, settings, mix, out / STEPS_FOLDER)
    _recalibrate(checkpoint, mix.dev)
    checkpoint.origin = _origin(learned, settings, mix, hash_of_data)
    pool = [example.passage for example in mix.train] + checkpoint.origin.rehearsal
    checkpoint.samples = random.Random(0).sample(pool, min(len(pool), _EXPORT_SAMPLES))
    if processes.is_main_process:
        if mix.test:
            _write_rows(mix.test, out / TEST_FILE)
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
        picked_share=learned.picked_share,
        seconds=round(time.monotonic() - started, 1),
    )
    if processes.is_main_process:
        write_metrics(training, out / METRICS_FILE)
        shutil.rmtree(out / STEPS_FOLDER)
    return training


def train(
    data: Sequence[str | PathLike[str]] | str | PathLike[str],
    out: str | PathLike[str],
    **options: Any,
) -> Training:
    """Train on files and write a checkpoint to `out`. Options are the fields of `Settings`."""
    paths = [data] if isinstance(data, str | PathLike) else data
    return run_training(settings_from({"data": paths, **options}), Path(out))
