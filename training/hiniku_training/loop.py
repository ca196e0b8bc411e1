"""The one training loop, on `transformers.Trainer`."""

import math
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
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
from hiniku_training.architectures.encoder import encoder_of
from hiniku_training.curriculum import Lesson
from hiniku_training.hardware import supports_bf16
from hiniku_training.measures import auc
from hiniku_training.progress import TrainingProgress
from hiniku_training.settings import Settings

STEPS_FOLDER = "steps"
_NGRAM_RATE_FACTOR = 20  # each n-gram is seen rarely, so it must move far when it is


class Objective(nn.Module):
    """A model with its loss: weighted cross-entropy against hard or soft labels."""

    def __init__(self, model: SarcasmModel) -> None:
        super().__init__()
        self.model = model

    def collate(self, lessons: Sequence[Lesson]) -> dict[str, Any]:
        return {
            "batch": self.model.collate([lesson.row for lesson in lessons]),
            "labels": torch.tensor([float(lesson.label) for lesson in lessons]),
            "weights": torch.tensor([lesson.weight for lesson in lessons]),
        }

    def forward(self, batch: Batch, labels: Tensor, weights: Tensor) -> dict[str, Tensor]:
        logits = self.model(batch)
        loss = nn.functional.binary_cross_entropy_with_logits(logits, labels, weights)
        return {"loss": loss, "logits": logits}


class _PlannedTrainer(Trainer):
    """Takes the lessons in the order given."""

    def _get_train_sampler(self, train_dataset: Any = None) -> SequentialSampler:
        return SequentialSampler(self.train_dataset)  # type: ignore[arg-type]


def _optimizer(model: SarcasmModel, settings: Settings) -> torch.optim.Optimizer:
    if encoder := encoder_of(model):
        encoder.freeze(settings.frozen_embeddings, settings.frozen_layers)
    rates = {
        "encoder": settings.learning_rate,
        "ngrams": settings.head_learning_rate * _NGRAM_RATE_FACTOR,
    }
    groups: dict[float, list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            rate = rates.get(name.partition(".")[0], settings.head_learning_rate)
            groups.setdefault(rate, []).append(parameter)
    return torch.optim.AdamW([{"params": p, "lr": rate} for rate, p in groups.items()], fused=True)


def _dev_auc(prediction: EvalPrediction) -> dict[str, float]:
    return {"auc": auc(np.asarray(prediction.label_ids) > 0.5, np.asarray(prediction.predictions))}


def _last_whole_checkpoint(folder: Path) -> str | None:
    # A run killed while saving leaves a folder without the state file, which is written last.
    whole = [state.parent for state in folder.glob("checkpoint-*/trainer_state.json")]
    return str(max(whole, key=lambda path: int(path.name.split("-")[1]))) if whole else None


def fit(
    objective: Objective, lessons: list[Lesson], dev: list[Lesson], settings: Settings, out: Path
) -> None:
    """Train in place, resuming from `out` if a run stopped there."""
    folder = out / STEPS_FOLDER
    interval = max(1, math.ceil(len(lessons) / settings.batch_size) // settings.evaluations)
    arguments = TrainingArguments(
        output_dir=str(folder),
        num_train_epochs=1,
        per_device_train_batch_size=settings.batch_size,
        per_device_eval_batch_size=64,
        warmup_ratio=0.05,
        bf16=supports_bf16(),
        use_cpu=not torch.cuda.is_available(),
        eval_strategy="steps",
        eval_steps=interval,
        save_steps=interval,
        logging_steps=interval,
        disable_tqdm=True,
        save_total_limit=2,
        load_best_model_at_end=settings.patience > 0,
        metric_for_best_model="auc" if settings.patience else None,
        label_names=["labels"],
        remove_unused_columns=False,
        dataloader_pin_memory=torch.cuda.is_available(),
        seed=settings.seed,
        report_to=settings.report_to,
    )
    trainer = _PlannedTrainer(
        objective,
        arguments,
        data_collator=objective.collate,
        train_dataset=lessons,  # type: ignore[arg-type]
        eval_dataset=dev,  # type: ignore[arg-type]
        compute_metrics=_dev_auc,
        callbacks=[EarlyStoppingCallback(settings.patience)] if settings.patience else None,
        optimizers=(_optimizer(objective.model, settings), None),
    )
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(TrainingProgress())
    trainer.train(resume_from_checkpoint=_last_whole_checkpoint(folder))
    # The Trainer leaves its bf16 wrapper on the forward method.
    trainer.accelerator.unwrap_model(objective, keep_fp32_wrapper=False)
    if trainer.is_world_process_zero():
        shutil.rmtree(folder)
