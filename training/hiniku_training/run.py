"""Train a model: from settings to a checkpoint folder."""

from pathlib import Path

from transformers import set_seed

from hiniku_training.bases import start_model
from hiniku.reading import row_length
from hiniku_training.curriculum import Portion, lessons_of, plan
from hiniku_training.loop import Objective, fit
from hiniku_training.mix import balance, read_source
from hiniku_training.settings import Settings


def train(settings: Settings, out: Path) -> None:
    set_seed(settings.seed)
    portions = [Portion(read_source(source), source.repeat) for source in settings.data]
    for portion in portions:
        balance(portion.examples)
    dev = [example for source in settings.dev for example in read_source(source)]
    checkpoint = start_model(settings, [])
    lessons = plan(portions, checkpoint, settings)
    print(len(lessons), sum(row_length(x.row) for x in lessons), flush=True)
    dev_lessons = sorted(lessons_of(dev, checkpoint), key=lambda lesson: row_length(lesson.row))
    fit(Objective(checkpoint.model), lessons, dev_lessons, settings, out)
    checkpoint.save(out)
