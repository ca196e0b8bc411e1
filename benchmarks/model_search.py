"""Short runs that chose the default model's shape and mix. They score dev rows only.

python -m benchmarks.model_search DATA bases|shapes|sources [TRIAL...]
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from transformers import logging

from benchmarks.accuracy import CORPORA, TEACHER_SCORES
from hiniku import Passage
from hiniku_training.examples import Example
from hiniku_training.learning import Learner
from hiniku_training.measures import auc
from hiniku_training.mix import consult_teachers, read_mix
from hiniku_training.settings import settings_from

Values = dict[str, Any]

_SHARED = {
    "base": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "layers": 5,
    "summary_layers": 2,
    "vocabulary_size": 32000,
    "post_tokens": 40,
    "context_dropout": 1,
    "dropout": 0,
    "epochs": 1,
    "batch_size": 96,
    "learning_rate": 2.5e-4,
    "head_learning_rate": 1e-3,
    "ngram_weight": 0,
    "evaluations": 1,
    "patience": 0,
    "teacher": str(TEACHER_SCORES),
    "teacher_weight": 0.8,
}
_SHAPES: dict[str, Values] = {
    "3+2": {},
    "4+0": {"layers": 4, "summary_layers": 0},
    "3+3": {"layers": 6, "summary_layers": 3, "vocabulary_size": 27000},
    "2+3": {"summary_layers": 3},
    "wide": {"base": "FacebookAI/xlm-roberta-base", "layers": 2, "summary_layers": 1},
    "16k-pieces": {"vocabulary_size": 16000},
    "half-rate": {"learning_rate": 1.2e-4},
}
_GRANITE = {"base": "ibm-granite/granite-embedding-107m-multilingual", "learning_rate": 1e-3}
_BASES: dict[str, Values] = {
    "minilm": {},
    "minilm-muon": {"muon_rate": 1e-3, "batch_size": 192},
    "granite-slow": _GRANITE | {"learning_rate": 2.5e-4},
    "granite": _GRANITE,
    "granite-muon": _GRANITE | {"muon_rate": 3e-3, "batch_size": 192},
}


def _sources(data: Path) -> dict[str, Values]:
    written = {"teacher": "", "context_dropout": 0}
    return {
        "reddit": {"path": f"{data}/en/sarc-solo.train.jsonl.gz", "limit": 30000},
        "isarcasm": {"path": f"{data}/en/isarcasm.train.jsonl.gz", "dev_share": 0.15},
        "japanese": {"path": f"{CORPORA}/ja.train.jsonl", "limit": 5000, **written},
        "twitter": {"path": f"{data}/en/figlang-twitter.train.jsonl.gz", "dev_share": 0.1},
        "written": {"path": f"{CORPORA}/en.train.jsonl", "limit": 5000, **written},
    }


def _on_one_mix(data: Path, trials: dict[str, Values]) -> dict[str, Values]:
    sources = _sources(data)
    mix = {
        "data": [sources[name] for name in ("reddit", "isarcasm", "japanese")],
        "dev": [data / "en/sarc.dev.jsonl.gz", CORPORA / "ja.dev.jsonl"],
    }
    return {name: mix | trial for name, trial in trials.items()}


def bases(data: Path) -> dict[str, Values]:
    return _on_one_mix(data, _BASES)


def shapes(data: Path) -> dict[str, Values]:
    return _on_one_mix(data, _SHAPES)


def sources(data: Path) -> dict[str, Values]:
    """Each English source left out in turn: it still gives its dev rows, but is never shown."""
    parts = _sources(data)
    del parts["japanese"]
    parts["reddit"]["limit"] = 12000
    dev = [data / "en/sarc.dev.jsonl.gz", CORPORA / "en.dev.jsonl"]
    return {
        f"without-{left_out}": {
            "data": [s | {"repeat": 1e-9} if n == left_out else s for n, s in parts.items()],
            "dev": dev,
        }
        for left_out in ("nothing", *parts)
    }


def _as_trained(example: Example) -> Passage:
    """Only the model-written rows were shown with their context."""
    is_written = example.source.startswith(("ja.", "en."))
    return example.passage if is_written else Passage(example.passage.text)


def dev_aucs(values: Values) -> dict[str, float]:
    settings, learner = settings_from(_SHARED | values), Learner()
    mix = read_mix(settings)
    consult_teachers(mix, settings)
    checkpoint = learner.start(settings, mix)
    by_source: dict[str, list[Example]] = defaultdict(list)
    for example in mix.dev:
        by_source[example.source].append(example)
    mix.dev = []
    with tempfile.TemporaryDirectory() as folder:
        learner.learn(checkpoint, settings, mix, Path(folder))
    return {
        source: auc(
            np.array([example.label == 1 for example in examples]),
            checkpoint.logits(list(map(_as_trained, examples)), exact=False),
        )
        for source, examples in by_source.items()
    }


def main() -> None:
    searches = {search.__name__: search for search in (bases, shapes, sources)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("search", choices=searches)
    parser.add_argument("trials", nargs="*", help="by default all")
    arguments = parser.parse_args()
    logging.set_verbosity_error()
    trials = searches[arguments.search](arguments.data)
    for name in arguments.trials or trials:
        figures = (f"{source} {value:.3f}" for source, value in dev_aucs(trials[name]).items())
        print(f"{name}: {', '.join(figures)}", flush=True)


if __name__ == "__main__":
    main()
