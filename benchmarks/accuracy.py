"""The shipped model's accuracy, beside its teacher and TF-IDF.

python -m benchmarks.accuracy DATA [--model DIR] [--checkpoint DIR]
"""

import argparse
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import joblib
import msgspec
import numpy as np
from sklearn.pipeline import Pipeline

from benchmarks.pages import publish
from benchmarks.peers import CACHE, tfidf_model
from hiniku import Passage
from hiniku.cleaning import clean
from hiniku.passages import lineage
from hiniku_training.evaluation import evaluate_rows
from hiniku_training.examples import Example, read_examples
from hiniku_training.judges import Judge, load_judge
from hiniku_training.measures import Floats, measure
from hiniku_training.recipe import read_recipe
from hiniku_training.slices import Slice, Table
from hiniku_training.teaching import read_scores, teacher_scores

TRAINING = Path(__file__).parent.parent / "training"
CORPORA, RECIPES = TRAINING / "corpora", TRAINING / "recipes"
TEACHER_SCORES = RECIPES / "teachers.csv.gz"
_PAGE = "model.md"


def unseen_source(data: Path) -> list[Example]:
    """Sarcasm V2, without the forum's emoticon tokens, which give its labels away."""
    examples = read_examples(data / "en/sarcasm-v2.train.jsonl.gz")
    for example in examples:
        example.passage.text = re.sub(r"emoticonX\w+", "", example.passage.text)
    return examples


def real_japanese(data: Path) -> list[Example]:
    labels = read_scores(CORPORA / "open2ch-labels.test.csv.gz")
    examples = read_examples(data / "ja/open2ch.unlabelled.jsonl.gz")
    return [msgspec.structs.replace(e, label=labels[e.id]) for e in examples if e.id in labels]


def test_sets(data: Path) -> dict[str, list[Example]]:
    files = {
        "SARC": data / "en/sarc.test.jsonl.gz",
        "FigLang Reddit": data / "en/figlang-reddit.test.jsonl.gz",
        "FigLang Twitter": data / "en/figlang-twitter.test.jsonl.gz",
        "iSarcasm": data / "en/isarcasm.test.jsonl.gz",
        "English, model-written": CORPORA / "en.test.jsonl",
        "Japanese, model-written": CORPORA / "ja.test.jsonl",
    }
    sets = {name: read_examples(path) for name, path in files.items()}
    return sets | {"Sarcasm V2, never trained on": unseen_source(data)}


@cache
def trained_tfidf(data: Path) -> Pipeline:
    """Fitted once on the labelled files of the default model's second stage."""
    recipe = read_recipe(RECIPES / "hiniku-small-2.toml", data, Path("runs"))
    files = dict.fromkeys(Path(source["path"]) for source in recipe["data"])
    path = CACHE / f"tfidf-of-{sum(file.stat().st_size for file in files)}-bytes.joblib"
    if not path.exists():
        rows = [e for file in files for e in read_examples(file) if e.label is not None]
        model = tfidf_model().fit([clean(e.passage.text) for e in rows], [e.label for e in rows])
        path.parent.mkdir(parents=True, exist_ok=True)
        joblib.dump(model, path)
    return joblib.load(path)


def tfidf_scores(data: Path, examples: list[Example]) -> Floats:
    scores: Floats = trained_tfidf(data).predict_proba([clean(e.passage.text) for e in examples])
    return scores[:, 1]


def saved_teacher_scores(examples: list[Example]) -> Floats:
    return np.array(teacher_scores(str(TEACHER_SCORES), examples))


def measured(examples: list[Example], scores: Floats) -> dict[str, float]:
    scored = ~np.isnan(scores)
    return measure(np.array([example.label == 1 for example in examples])[scored], scores[scored])


def _with_parent_as(field: str, passage: Passage) -> Passage:
    parent = lineage(passage)[-1:]
    context = {"chain": parent} if field == "chain" else {"topic": "".join(parent)}
    return Passage(passage.text, **context)


def accuracy_table(data: Path, judge: Judge, checkpoint: Judge | None) -> Table:
    def through(model: Judge, view: Callable[[Passage], Passage]) -> Callable[..., Floats]:
        return lambda examples: model([view(example.passage) for example in examples]).scores

    columns: dict[str, Callable[..., Floats]] = {
        "Parent as chain": through(judge, lambda p: _with_parent_as("chain", p)),
        "Parent as topic": through(judge, lambda p: _with_parent_as("topic", p)),
        "Teacher": saved_teacher_scores,
        "TF-IDF": lambda examples: tfidf_scores(data, examples),
    }
    if checkpoint:
        columns["Before int8"] = through(checkpoint, lambda p: _with_parent_as("chain", p))
    rows = []
    for name, examples in test_sets(data).items():
        figures = [measured(examples, scores(examples)) for scores in columns.values()]
        rows.append([name, *(f"{f['auc']:.3f} / {f['macro_f1']:.3f}" for f in figures)])
    return Table(["AUC / macro F1", *columns], rows)


def behaviour_table(data: Path, judge: Judge) -> Table:
    def whole(examples: list[Example]) -> Slice:
        return evaluate_rows(judge, examples, None).slices[0]

    def flagged(path: Path, part: slice = slice(None)) -> str:
        examples = [msgspec.structs.replace(e, label=0) for e in read_examples(path)[part]]
        return f"{whole(examples).sincere_flagged:.1%} of {len(examples):,}"

    rows = []
    for language, name in (("en", "English"), ("ja", "Japanese")):
        pairs = whole(read_examples(CORPORA / f"{language}.test.jsonl"))
        share = f"{pairs.pairs_in_order:.1%} of {pairs.pairs}"
        rows.append([f"{name} context pairs in the right order (model-written)", share])
    chat = flagged(data / "ja/chat.unlabelled.jsonl.gz", slice(20_000, None))
    forum = real_japanese(data)
    figures, sarcastic = whole(forum), sum(example.label == 1 for example in forum)
    assert figures.figures
    rows += [
        ["Real Japanese chat flagged", chat],
        [
            f"Real Japanese forum posts, model-labelled ({sarcastic} of {len(forum):,}), AUC",
            str(figures.figures["auc"]),
        ],
        ["Its sincere posts flagged", f"{figures.sincere_flagged:.1%}"],
    ]
    return Table(["Measure", "Value"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--checkpoint", help="the run that the model was exported from")
    arguments = parser.parse_args()
    judge = load_judge(arguments.model)
    checkpoint = load_judge(arguments.checkpoint) if arguments.checkpoint else None
    publish(_PAGE, "accuracy", accuracy_table(arguments.data, judge, checkpoint))
    publish(_PAGE, "behaviour", behaviour_table(arguments.data, judge))


if __name__ == "__main__":
    main()
