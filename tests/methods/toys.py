"""Settings and helpers for runs on the toy tasks."""

from hiniku import Passage
from hiniku_training.bases import open_base, start_model
from hiniku_training.settings import settings_from
from tests.tiny import toy_rows

QUICK = {
    "epochs": 4,
    "learning_rate": 3e-3,
    "head_learning_rate": 3e-3,
    "evaluations": 1,
    "dropout": 0,
    "context_dropout": 0.1,
}


def settings_of(**values):
    return settings_from({"data": ["unread"], **values})


def passages_of(rows):
    return [Passage(**{k: v for k, v in row.items() if k not in ("id", "label")}) for row in rows]


def untrained(passages=None, **values):
    settings = settings_of(**values)
    return start_model(open_base(settings), settings, passages or passages_of(toy_rows("text", 20)))
