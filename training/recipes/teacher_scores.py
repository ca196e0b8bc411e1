"""Write teachers.csv.gz: the teachers' scores for the rows that they teach, and the test sets.

python -m training.recipes.teacher_scores DATA RUNS
"""

import sys
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.accuracy import CORPORA, TEACHER_SCORES, test_sets
from hiniku import Passage
from hiniku_training.examples import Example, read_examples
from hiniku_training.teaching import teacher_scores, write_scores

_SECOND_TEACHERS_SHARE = 0.6
_PUBLIC = ("sarc", "sarc-solo", "figlang-reddit", "figlang-twitter", "isarcasm")


def _scores(teacher: Path, examples: list[Example]) -> dict[str, float]:
    ids = [example.id for example in examples]
    return dict(zip(ids, teacher_scores(str(teacher), examples), strict=True))


def public_rows(data: Path) -> list[Example]:
    return [e for name in _PUBLIC for e in read_examples(data / f"en/{name}.train.jsonl.gz")]


def without_sarc_parents(examples: list[Example]) -> list[Example]:
    """That halves the second teacher's cost. The first has read them."""
    return [
        msgspec.structs.replace(e, passage=Passage(e.passage.text))
        if e.source.startswith("sarc.")
        else e
        for e in examples
    ]


def written_rows() -> list[Example]:
    """Replies are left out, and keep their own labels, because those often turn on the parent."""
    return [e for e in read_examples(CORPORA / "en-wide.train.jsonl.gz") if not e.passage.chain]


def blend(first: dict[str, float], second: dict[str, float]) -> dict[str, float]:
    """Two English teachers that make different mistakes."""
    shares = [1 - _SECOND_TEACHERS_SHARE, _SECOND_TEACHERS_SHARE]
    return first | {
        name: float(np.dot(shares, [first.get(name, score), score]))
        for name, score in second.items()
    }


def main(data: Path, runs: Path) -> None:
    tests = test_sets(data)
    japanese = tests.pop("Japanese, model-written")
    english = public_rows(data) + [example for examples in tests.values() for example in examples]
    first = _scores(runs / "teacher-en-1", english)
    second = _scores(runs / "teacher-en-2", without_sarc_parents(english) + written_rows())
    write_scores(TEACHER_SCORES, blend(first, second) | _scores(runs / "teacher-ja", japanese))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
