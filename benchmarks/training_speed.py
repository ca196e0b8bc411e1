"""Examples a second in Hiniku's training loop, against a plain `Trainer` run on the same base."""

import time
from pathlib import Path

from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Trainer,
    TrainingArguments,
)

from hiniku_training.bases import open_base, start_model
from hiniku_training.curriculum import Portion, lessons_of, plan
from hiniku_training.examples import Example, read_examples
from hiniku_training.loop import Objective, fit
from hiniku_training.settings import settings_from

BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_LAYERS, _BATCH, _ROWS, _PLAIN_ROWS = 4, 64, 2560, 640


def _plain(examples: list[Example], folder: Path) -> float:
    tokenizer = AutoTokenizer.from_pretrained(BASE)
    model = AutoModelForSequenceClassification.from_pretrained(BASE, num_hidden_layers=_LAYERS)
    rows = [
        tokenizer(e.passage.chain[-1], e.passage.text, truncation=True, max_length=128)
        | {"label": int(e.label or 0)}
        for e in examples
    ]
    arguments = TrainingArguments(
        str(folder),
        per_device_train_batch_size=_BATCH,
        num_train_epochs=1,
        save_strategy="no",
        report_to=[],
    )
    trainer = Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer)
    return float(trainer.train().metrics["train_samples_per_second"])


def _hiniku(examples: list[Example], folder: Path) -> float:
    sizes = {"layers": _LAYERS, "batch_size": _BATCH, "vocabulary_size": 36_000, "epochs": 1}
    run = {"data": ["unused"], "base": BASE, "context_dropout": 0, "evaluations": 1, "patience": 0}
    settings = settings_from(sizes | run)
    checkpoint = start_model(open_base(settings), settings, [e.passage for e in examples])
    lessons = plan([Portion(examples[:_ROWS])], checkpoint, settings)
    dev = lessons_of(examples[-_BATCH:], checkpoint)
    started = time.perf_counter()
    fit(Objective(checkpoint.model), lessons, dev, settings, folder)
    return len(lessons) / (time.perf_counter() - started)


def training_rows(data: Path, folder: Path) -> list[list[str]]:
    examples = read_examples(data / "en/sarc.train.jsonl.gz")[:30_000]
    ours, plain = _hiniku(examples, folder), _plain(examples[:_PLAIN_ROWS], folder)
    figure = f"{ours:.0f} against {plain:.0f} ({ours / plain:.1f}x)"
    return [["Training, examples a second, against a plain `Trainer`", figure]]
