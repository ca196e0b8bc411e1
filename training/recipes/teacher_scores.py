"""Write teachers.csv.gz: the teachers' scores for the rows that they teach, and the test sets.

python -m training.recipes.teacher_scores DATA RUNS
"""

import math
import sys
from pathlib import Path

import msgspec

from benchmarks.accuracy import CORPORA, TEACHER_SCORES, test_sets
from hiniku import Passage
from hiniku.calibration import log_odds, sigmoid
from hiniku.cleaning import clean
from hiniku_training.examples import Example, ancestors_of, read_examples
from hiniku_training.teaching import read_scores, teacher_scores, write_scores

_SECOND_TEACHERS_SHARE = 0.6
_THIRD_TEACHERS_SHARE = 0.5
_REDDIT_WITH_PARENTS = ("sarc", "figlang-reddit")
_PUBLIC = (*_REDDIT_WITH_PARENTS, "sarc-solo", "figlang-twitter", "isarcasm")
# A logistic regression on 1,500 graded rows of SARC's dev split gave these.
_GRADED_SCALE = 0.77
_GRADE_SHIFTS = (-0.68, 0.36, 1.25, 1.31)

Scores = dict[str, float]


def _scores(teacher: Path, examples: list[Example]) -> Scores:
    scores = zip(examples, teacher_scores(str(teacher), examples), strict=True)
    return {example.id: score for example, score in scores if not math.isnan(score)}


def public_rows(data: Path, names: tuple[str, ...] = _PUBLIC) -> list[Example]:
    return [e for name in names for e in read_examples(data / f"en/{name}.train.jsonl.gz")]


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


def reddit_ancestors(data: Path, tests: list[Example]) -> list[Example]:
    """Those that are also test posts get no score, so that no student trains on them."""
    held_out = {clean(example.passage.text) for example in tests}
    rows = [e for name in _REDDIT_WITH_PARENTS for e in ancestors_of(public_rows(data, (name,)))]
    return [example for example in rows if clean(example.passage.text) not in held_out]


def blend(earlier: Scores, later: Scores, share: float) -> Scores:
    """Teachers make different mistakes. A row that only one of them scored keeps that score."""
    return earlier | {
        name: share * score + (1 - share) * earlier.get(name, score)
        for name, score in later.items()
    }


def graded(scores: Scores) -> Scores:
    """Move the score of each post that a language model has graded."""
    grades = read_scores(CORPORA / "reddit-grades.train.csv.gz")
    return scores | {
        name: sigmoid(_GRADED_SCALE * log_odds(scores[name]) + _GRADE_SHIFTS[int(grades[name])])
        for name in grades.keys() & scores.keys()
    }


def main(data: Path, runs: Path) -> None:
    sets = test_sets(data)
    japanese = sets.pop("Japanese, model-written")
    tests = [example for examples in sets.values() for example in examples]
    english = public_rows(data) + tests
    first = _scores(runs / "teacher-en-1", english)
    second = _scores(runs / "teacher-en-2", without_sarc_parents(english) + written_rows())
    third = _scores(runs / "teacher-en-3-int8", english + reddit_ancestors(data, tests))
    scores = blend(blend(first, second, _SECOND_TEACHERS_SHARE), third, _THIRD_TEACHERS_SHARE)
    write_scores(TEACHER_SCORES, graded(scores) | _scores(runs / "teacher-ja", japanese))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
