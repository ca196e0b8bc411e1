"""One method with one seed on one task, run once and kept as a small file."""

import hashlib
import shutil
import time
from pathlib import Path

import msgspec

from hiniku_training.augmentation.picking import post_tokens
from hiniku_training.comparison.design import Method
from hiniku_training.learning import Learned, Learner
from hiniku_training.logistic import probabilities
from hiniku_training.mix import Mix
from hiniku_training.origin import data_hash

TRIAL_VERSION = 1
TRIALS_FOLDER = "trials"
_POSTS_SHOWN = 6


class PickedPost(msgspec.Struct):
    """A training post's pieces, and which of them got noise."""

    text: str
    pieces: list[str]
    picked: list[bool]


class Trial(msgspec.Struct, kw_only=True):
    scores: list[float]
    """The uncalibrated probability for each test row."""
    cpu_seconds: float
    picked_share: float | None = None
    untouched_share: float | None = None
    """The share of training posts in which no token was picked."""
    posts: list[PickedPost] = []


def trial_path(out: Path, method: Method, seed: int, mix: Mix, learner: Learner) -> Path:
    """Named by the settings and rows, so that a changed recipe runs only what has changed."""
    settings = method.settings(seed)
    added = learner.pools(settings) if settings.augment == "generated" else ()
    rows = [data_hash(part) for part in (mix.train, mix.dev, mix.test, *added)]
    files = ("data", "generated", "extra_negatives")
    values = {name: value for name, value in method.values.items() if name not in files}
    parent = learner.base(settings).origin.parent
    identity = msgspec.json.encode([TRIAL_VERSION, values, seed, rows, parent], order="sorted")
    return out / TRIALS_FOLDER / f"{hashlib.sha256(identity).hexdigest()[:16]}.json"


def _note_picks(trial: Trial, learned: Learned, mix: Mix) -> None:
    flags = learned.picks.values()
    trial.picked_share = learned.picked_share
    trial.untouched_share = sum(not f.any() for f in flags) / len(flags)
    shown = [e.passage for e in mix.train if (e.label or 0) > 0.5][:_POSTS_SHOWN]
    names = learned.checkpoint.reader.pieces.model
    for passage, ids in zip(shown, post_tokens(learned.checkpoint, shown), strict=True):
        pieces = [names.decode([piece]) for piece in ids]
        trial.posts.append(PickedPost(passage.text, pieces, learned.picks[passage.text].tolist()))


def run_trial(path: Path, method: Method, seed: int, mix: Mix, learner: Learner) -> None:
    started, settings, steps = time.process_time(), method.settings(seed), path.with_suffix("")
    learned = learner.learn(learner.start(settings, mix), settings, mix, steps)
    logits = learned.checkpoint.logits([example.passage for example in mix.test], exact=False)
    scores = probabilities(logits.astype(float)).round(6).tolist()
    trial = Trial(scores=scores, cpu_seconds=round(time.process_time() - started, 1))
    if learned.picks:
        _note_picks(trial, learned, mix)
    (steps / path.name).write_bytes(msgspec.json.encode(trial))
    (steps / path.name).rename(path)
    shutil.rmtree(steps)


def load_trial(path: Path) -> Trial:
    return msgspec.json.decode(path.read_bytes(), type=Trial)
