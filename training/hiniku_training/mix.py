"""Read a run's sources into what it trains on and what it holds out."""

from dataclasses import dataclass
from pathlib import Path

from hiniku.cleaning import clean
from hiniku.errors import HinikuError
from hiniku.passages import Passage
from hiniku_training.balancing import balance
from hiniku_training.curriculum import Portion
from hiniku_training.examples import Example, ancestors_of, read_examples
from hiniku_training.settings import Settings, Source
from hiniku_training.splits import cut, has_both_classes, hold_out
from hiniku_training.teaching import teach, teacher_scores


@dataclass
class Mix:
    """A run's rows. `portions` has one entry for each of the settings' `data`."""

    portions: list[Portion]
    dev: list[Example]
    test: list[Example]
    passages: list[Passage]
    """What vocabularies and vectors are built from: the training files, less held-out labels."""

    @property
    def train(self) -> list[Example]:
        return [example for portion in self.portions for example in portion.examples]


def read_source(source: Source, settings: Settings, *, mapped: bool = False) -> list[Example]:
    """The rows that have text to judge. Only `mapped` files take the run's shape and fields."""
    shape, fields = (settings.shape, settings.fields) if mapped else ("native", None)
    encoding = settings.encoding if mapped else "utf-8"
    rows = read_examples(Path(source.path), shape=shape, fields=fields, encoding=encoding)
    rows = ancestors_of(rows[: source.limit]) if source.ancestors else rows[: source.limit]
    examples = [example for example in rows if clean(example.passage.text)]
    if not examples:
        raise HinikuError(f"{source.path} has no row with text")
    for example in examples:
        if example.label is None:
            example.label = source.assume_label
    return examples


def _teacher_of(source: Source, settings: Settings) -> str | None:
    return settings.teacher if source.teacher is None else source.teacher


def _check_labels(parts: list[list[Example]], settings: Settings) -> None:
    for source, examples in zip(settings.data, parts, strict=True):
        if not _teacher_of(source, settings) and all(e.label is None for e in examples):
            raise HinikuError(
                f"{source.path} has no labels: add a label column, name it with "
                "--field label=NAME, or give a --teacher to label it"
            )
    taught = any(_teacher_of(source, settings) for source in settings.data)
    labelled = [e for examples in parts for e in examples if e.label is not None]
    if not taught and not has_both_classes(labelled):
        kind = "sarcastic" if labelled[0].label else "sincere"
        raise HinikuError(f"every labelled row is {kind}: training needs rows of both classes")


def read_mix(settings: Settings) -> Mix:
    """The rows as the files label them."""
    parts = [read_source(source, settings, mapped=True) for source in settings.data]
    _check_labels(parts, settings)
    dev = [e for s in settings.dev for e in read_source(s, settings, mapped=True)]
    dev = [example for example in dev if example.label is not None]
    test: list[Example] = []
    labelled = [example for examples in parts for example in examples if example.label is not None]
    if settings.dev:
        for source, examples in zip(settings.data, parts, strict=True):
            dev += cut(examples, source.dev_share, 0).dev if source.dev_share else []
    elif labelled:
        _, dev, test = hold_out(labelled)
    held_out = {clean(example.passage.text) for example in dev + test}
    parts = [[e for e in examples if clean(e.passage.text) not in held_out] for examples in parts]
    if not any(parts):
        raise HinikuError("every training text is also a dev or test text: give other --dev rows")
    if settings.dev and not has_both_classes(dev):
        raise HinikuError("the dev rows need both sarcastic and sincere labels")
    for examples in (*parts, dev):
        balance(examples)
    portions = [
        Portion(part, source.repeat, source.context_dropout)
        for part, source in zip(parts, settings.data, strict=True)
    ]
    return Mix(portions, dev, test, [example.passage for part in parts for example in part])


def consult_teachers(mix: Mix, settings: Settings) -> None:
    """Blend in the teachers' scores. Rows that still have no label are left out."""
    for source, (examples, *_) in zip(settings.data, mix.portions, strict=True):
        if teacher := _teacher_of(source, settings):
            own = source.teacher_weight
            weight = settings.teacher_weight if own is None else own
            teach(examples, teacher_scores(teacher, examples), weight)
        examples[:] = [example for example in examples if example.label is not None]
    if not mix.dev:  # the teacher's verdicts are all there is to go by
        _, mix.dev, mix.test = hold_out(mix.train)
        taken = set(map(id, mix.dev + mix.test))
        for examples, *_ in mix.portions:
            examples[:] = [example for example in examples if id(example) not in taken]
