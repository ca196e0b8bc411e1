"""Measure one model on labelled files."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path

import msgspec
import numpy as np

from hiniku.bundle_address import ModelAddress
from hiniku.cleaning import clean
from hiniku.language import language_of
from hiniku.passages import Passage, lineage
from hiniku_training.baseline import depth_and_length
from hiniku_training.examples import Example
from hiniku_training.held_rows import Files, HeldRows, judge_rows, read_files
from hiniku_training.judges import Judge, load_judge
from hiniku_training.measures import Flags, Floats, estimate
from hiniku_training.metrics_file import METRICS_FILE, write_metrics
from hiniku_training.report import write_report
from hiniku_training.slices import Evaluation, Slice


def _groups(examples: Sequence[Example]) -> Iterator[tuple[str, Flags]]:
    """All rows, then each file, language and kind of context, where there is more than one."""
    yield "all", np.ones(len(examples), np.bool_)
    for names in (
        [example.source for example in examples],
        [f"language {language_of(clean(example.passage.text))}" for example in examples],
        ["with a chain" if example.passage.chain else "no chain" for example in examples],
    ):
        distinct = sorted(set(names))
        if len(distinct) > 1:
            column = np.array(names)
            yield from ((name, column == name) for name in distinct)


def _pairs_in_order(passages: Sequence[Passage], labels: Flags, scores: Floats) -> list[bool]:
    """For each text that has both labels, whether its sarcastic thread scores higher."""
    by_text: dict[str, dict[bool, float]] = defaultdict(dict)
    for passage, label, score in zip(passages, labels.tolist(), scores.tolist(), strict=True):
        if lineage(passage):
            by_text[passage.text].setdefault(label, score)
    return [sides[True] > sides[False] for sides in by_text.values() if len(sides) == 2]


def _slice(name: str, rows: Flags, held: HeldRows, alone: Floats) -> Slice:
    labels, verdicts = held.labels[rows], held.verdicts[0]
    scores, flagged = verdicts.scores[rows], verdicts.flagged[rows]
    result = Slice(name=name, rows=len(labels), sarcastic=int(labels.sum()))
    if labels.any():
        result.sarcastic_flagged = round(float(flagged[labels].mean()), 5)
    if not labels.all():
        result.sincere_flagged = round(float(flagged[~labels].mean()), 5)
    if labels.any() and not labels.all():
        passages = [held.examples[row].passage for row in np.flatnonzero(rows)]
        result.figures = estimate(labels, scores)
        result.baseline = estimate(labels, depth_and_length(passages, labels))
        if any(map(lineage, passages)):
            result.without_context = estimate(labels, alone[rows])
        if pairs := _pairs_in_order(passages, labels, scores):
            result.pairs, result.pairs_in_order = len(pairs), round(sum(pairs) / len(pairs), 5)
    return result


def _scores_alone(judge: Judge, held: HeldRows) -> Floats:
    scores = held.verdicts[0].scores.copy()
    rows = [row for row, example in enumerate(held.examples) if lineage(example.passage)]
    if rows:
        passages = (held.examples[row].passage for row in rows)
        bare = [msgspec.structs.replace(p, chain=(), topic=None) for p in passages]
        scores[rows] = judge(bare).scores
    return scores


def evaluate_rows(judge: Judge, examples: Sequence[Example], report: Path | None) -> Evaluation:
    held = judge_rows(examples, [judge])
    alone = _scores_alone(judge, held)
    slices = [_slice(name, rows, held, alone) for name, rows in _groups(held.examples)]
    evaluation = Evaluation(judge.name, judge.origin.parent, held.data_hash, held.counts, slices)
    if report:
        write_report(report, evaluation, held, alone)
    return evaluation


def evaluate(
    data: Files,
    model: ModelAddress = None,
    *,
    report: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    shape: str = "native",
    fields: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
) -> Evaluation:
    """Measure a checkpoint or bundle. `report` is an HTML file; `out` gets `metrics.json`."""
    examples = read_files(data, shape, fields, encoding)
    evaluation = evaluate_rows(load_judge(model), examples, Path(report) if report else None)
    if out:
        write_metrics(evaluation, Path(out, METRICS_FILE))
    return evaluation
