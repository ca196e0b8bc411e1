"""What a comparison's recipe says: its tasks, its methods and the rows that they share."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from hiniku.cleaning import clean
from hiniku.errors import HinikuError
from hiniku.passages import lineage
from hiniku_training.curriculum import Portion
from hiniku_training.examples import Example
from hiniku_training.mix import Mix, read_source
from hiniku_training.recipe import read_recipe
from hiniku_training.settings import Positive, Settings, Source, settings_from
from hiniku_training.splits import has_both_classes, hold_out

Values = dict[str, Any]
_NOT_FOR_METHODS = {"data", "dev", "seed", "teacher"}


class Sample(msgspec.Struct, forbid_unknown_fields=True):
    """Labelled rows of one file. Every method and seed gets the same ones."""

    path: str
    limit: Positive | None = None
    """Draw only from this many of its first rows."""
    sarcastic: Positive | None = None
    sincere: Positive | None = None
    """How many of each to draw; by default all."""
    only: Literal["with_author", "without_context"] | None = None


class Task(msgspec.Struct, forbid_unknown_fields=True):
    """One table. Without `test`, dev and test rows are held out of `train`."""

    name: str
    train: Sample | str
    test: Sample | str | None = None
    dev: Sample | str | None = None
    """For early stopping. Without it, each run keeps its last step."""
    settings: Values = {}
    methods: dict[str, Values] = {}
    """Methods for this task alone."""


class Method(msgspec.Struct):
    name: str
    against: str
    """The method that it is measured against."""
    values: Values

    def settings(self, seed: int) -> Settings:
        return settings_from(self.values | {"seed": seed})


class Design(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """A task's settings win over the recipe's, and a method's over both."""

    title: str = "Comparison"
    seeds: Annotated[list[int], msgspec.Meta(min_length=1)] = msgspec.field(
        default_factory=lambda: [0, 1, 2]
    )
    settings: Values = {}
    methods: dict[str, Values] = {}
    tasks: Annotated[list[Task], msgspec.Meta(min_length=1)]

    def methods_of(self, task: Task, overrides: Values) -> list[Method]:
        listed = self.methods | task.methods
        if not listed:
            raise HinikuError(f"the task {task.name!r} has no method: add a [methods] table")
        methods = []
        for name, own in listed.items():
            values = self.settings | task.settings | overrides | own
            against = values.pop("against", next(iter(listed)))
            if not isinstance(against, str) or against not in listed:
                raise HinikuError(f"{name!r} is against {against!r}: name another of its methods")
            if misplaced := sorted(values.keys() & _NOT_FOR_METHODS):
                raise HinikuError(
                    f"a comparison cannot set {misplaced[0]}: its rows and labels come from "
                    "each task's train, dev and test, and its seeds from seeds"
                )
            methods.append(Method(name, against, values | {"data": [_sample(task.train).path]}))
        return methods


def read_design(recipe: Path, data_dir: Path | None, out: Path) -> Design:
    try:
        design = msgspec.convert(read_recipe(recipe, data_dir, out), Design)
    except msgspec.ValidationError as error:
        raise HinikuError(f"{recipe} is no comparison's recipe: {error}") from error
    design.seeds = list(dict.fromkeys(design.seeds))
    return design


def _sample(given: Sample | str) -> Sample:
    return Sample(given) if isinstance(given, str) else given


def _draw(given: Sample | str, settings: Settings, taken: Sequence[Example]) -> list[Example]:
    """Rows with both labels, none of which has the text of one that is `taken`."""
    sample, texts = _sample(given), {clean(example.passage.text) for example in taken}
    rows = [
        example
        for example in read_source(
            Source(path=sample.path, limit=sample.limit), settings, mapped=True
        )
        if (sample.only != "with_author" or example.passage.author)
        and (sample.only != "without_context" or not lineage(example.passage))
        and clean(example.passage.text) not in texts
    ]
    drawn: list[Example] = []
    for label, kind, wanted in ((1, "sarcastic", sample.sarcastic), (0, "sincere", sample.sincere)):
        side = [e for e in rows if e.label is not None and (e.label > 0.5) == label]
        if len(side) < (wanted or 1):
            raise HinikuError(
                f"{sample.path} has {len(side):,} {kind} rows to draw from, and the comparison "
                f"needs {wanted or 1:,}: give other rows, or ask for fewer"
            )
        drawn += random.Random(0).sample(side, len(side))[:wanted]
    return drawn


def read_task(task: Task, settings: Settings) -> Mix:
    """Classes keep their shares, as in the papers: no row is weighted."""
    test = _draw(task.test, settings, []) if task.test else []
    dev = _draw(task.dev, settings, test) if task.dev else []
    train = _draw(task.train, settings, dev + test)
    if not test:
        train, own_dev, test = hold_out(train)
        dev = dev or own_dev
        held_out = {clean(example.passage.text) for example in dev + test}
        train = [example for example in train if clean(example.passage.text) not in held_out]
    if not has_both_classes(train):
        raise HinikuError(f"the task {task.name!r} has too few distinct texts to train on")
    return Mix([Portion(train)], dev, test, [example.passage for example in train])
