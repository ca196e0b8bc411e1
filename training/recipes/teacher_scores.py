"""Add a teacher's scores to teachers.csv.gz: for the rows that it teaches, and the test sets.

python -m training.recipes.teacher_scores DATA en|ja TEACHER
"""

import sys
from pathlib import Path

from benchmarks.accuracy import RECIPES, TEACHER_SCORES, test_sets
from hiniku_training.mix import read_source
from hiniku_training.recipe import read_recipe
from hiniku_training.settings import settings_from
from hiniku_training.teaching import read_scores, teacher_scores, write_scores


def main(data: Path, language: str, teacher: str) -> None:
    settings = settings_from(read_recipe(RECIPES / "hiniku-small-2.toml", data, Path()))
    sources = [
        s for s in settings.data if s.teacher is None and Path(s.path).parent.name == language
    ]
    tests = [
        examples
        for name, examples in test_sets(data).items()
        if name.startswith("Japanese") == (language == "ja")
    ]
    for examples in [read_source(source, settings) for source in sources] + tests:
        scores = teacher_scores(teacher, examples)
        saved = read_scores(TEACHER_SCORES) if TEACHER_SCORES.exists() else {}
        ids = (example.id for example in examples)
        write_scores(TEACHER_SCORES, saved | dict(zip(ids, scores, strict=True)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
