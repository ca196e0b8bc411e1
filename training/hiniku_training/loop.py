"""The one training loop, on `transformers.Trainer`."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from safetensors.torch import load_model, save_model
from torch import Tensor, nn
from torch.utils.data import SequentialSampler
from transformers import (
    EarlyStoppingCallback,
    EvalPrediction,
    PrinterCallback,
    Trainer,
    TrainingArguments,
)

from hiniku_training.architectures.base import Batch, SarcasmModel
from hiniku_training.curriculum import Lesson
from hiniku_training.hardware import device, supports_bf16
from hiniku_training.measures import auc
from hiniku_training.optimisers import optimiser_for
from hiniku_training.progress import TrainingProgress
from hiniku_training.settings import Settings

_FINISHED_FILE = "finished.safetensors"


class Objective(nn.Module):
    """A model with its loss: weighted cross-entropy against hard or soft labels."""

    def __init__(self, model: SarcasmModel) -> None:
        super().__init__()
        self.model = model

    @staticmethod
    def targets(lessons: Sequence[Lesson]) -> dict[str, Any]:
        return {
            "labels": torch.tensor([float(lesson.label) for lesson in lessons]),
            "weights": torch.tensor([lesson.weight for lesson in lessons]),
        }

    @staticmethod
    def supervised(logits: Tensor, labels: Tensor, weights: Tensor) -> dict[str, Tensor]:
        loss = nn.functional.binary_cross_entropy_with_logits(logits, labels, weights)
        return {"loss": loss, "logits": logits}

    def collate(self, lessons: Sequence[Lesson]) -> dict[str, Any]:
        return self.targets(lessons) | {"batch": self.model.collate([x.row for x in lessons])}

    def forward(self, batch: Batch, labels: Tensor, weights: Tensor) -> dict[str, Tensor]:
        return self.supervised(self.model(batch), labels, weights)


class _PlannedTrainer(Trainer):
    """Takes the lessons in the order given."""

    def _get_train_sampler(self, train_dataset: Any = None) -> SequentialSampler:
        return SequentialSampler(self.train_dataset)  # type: ignore[arg-type]

    def _rotate_checkpoints(self, use_mtime: bool = False, output_dir: Any = None) -> None:
        # By step number: the Trainer warns of file times that lie within one second.
        super()._rotate_checkpoints(False, output_dir)


def _dev_auc(prediction: EvalPrediction) -> dict[str, float]:
    return {"auc": auc(np.asarray(prediction.label_ids) > 0.5, np.asarray(prediction.predictions))}


def _last_whole_checkpoint(folder: Path) -> str | None:
    # A run killed while saving leaves a folder without the state file, which is written last.
    states = folder.glob("checkpoint-*/trainer_state.json")
    whole = [state.parent for state in states if state.stat().st_size]
    return str(max(whole, key=lambda path: int(path.name.split("-")[1]))) if whole else None


def _arguments(settings: Settings, rows: int, has_dev: bool, folder: Path) -> TrainingArguments:
    processes = PartialState(cpu=device().type == "cpu").num_processes
    steps = math.ceil(rows / settings.batch_size / processes)
    interval = max(1, steps // settings.evaluations)
    keeps_best = has_dev and settings.patience > 0
    return TrainingArguments(
        output_dir=str(folder),
        num_train_epochs=1,
        per_device_train_batch_size=settings.batch_size,
        per_device_eval_batch_size=64,
        warmup_ratio=0.05,
        bf16=supports_bf16(),
        use_cpu=not torch.cuda.is_available(),
        eval_strategy="steps" if has_dev else "no",
        save_strategy="steps" if has_dev else "no",
        eval_steps=interval,
        save_steps=interval,
        logging_steps=interval,
        disable_tqdm=True,
        save_total_limit=2,
        load_best_model_at_end=keeps_best,
        metric_for_best_model="loss" if keeps_best else None,
        restore_callback_states_from_checkpoint=True,
        label_names=["labels"],
        remove_unused_columns=False,
        dataloader_pin_memory=torch.cuda.is_available(),
        seed=settings.seed,
        report_to=settings.report_to,
    )


def fit(
    objective: Objective, lessons: list[Lesson], dev: list[Lesson], settings: Settings, folder: Path
) -> None:
    """Train in place, resuming from `folder` if a run stopped there.

    Without dev rows, nothing is evaluated and nothing is saved.
    """
    finished = folder / _FINISHED_FILE
    if finished.is_file():
        load_model(objective, finished)
        return
    arguments = _arguments(settings, len(lessons), bool(dev), folder)
    patience = (
        [EarlyStoppingCallback(settings.patience)] if arguments.load_best_model_at_end else []
    )
    trainer = _PlannedTrainer(
        objective,
        arguments,
        data_collator=objective.collate,
        train_dataset=lessons,
        eval_dataset=dev,
        compute_metrics=_dev_auc,
        callbacks=[*patience, TrainingProgress()],
        optimizers=(optimiser_for(objective.model, settings), None),
    )
    trainer.remove_callback(PrinterCallback)
    trainer.train(resume_from_checkpoint=_last_whole_checkpoint(folder))
    # The Trainer leaves its bf16 wrapper on the forward method.
    trainer.accelerator.unwrap_model(objective, keep_fp32_wrapper=False)
    trainer.accelerator.wait_for_everyone()
    if dev and trainer.is_world_process_zero():
        # A run that stopped early must not go on from its last step when it is resumed.
        save_model(objective, str(finished.with_suffix(".part")))
        finished.with_suffix(".part").rename(finished)
