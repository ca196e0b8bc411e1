"""The HTML reports of `hiniku evaluate`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hiniku.passages import lineage
from hiniku_training.curves import curves
from hiniku_training.held_rows import HeldRows
from hiniku_training.measures import Floats
from hiniku_training.pages import Html, table, tag, write_page
from hiniku_training.slices import Evaluation, Table, overall_table, slices_table

_MISTAKES_SHOWN = 20
_CHARACTERS_SHOWN = 400
_NOTE = (
    "Ranges are 95% bootstrap intervals. Accuracy, precision, recall and F1 cut at a score of "
    "0.5; the flagged shares use the model's default threshold."
)


def _clip(text: str) -> str:
    return text if len(text) <= _CHARACTERS_SHOWN else text[:_CHARACTERS_SHOWN] + "…"


def _mistakes(held: HeldRows, other_name: str, other: Floats) -> list[Html]:
    scores, sections = held.verdicts[0].scores, []
    errors = np.abs(scores - held.labels)
    for sarcastic, title in ((False, "Worst false alarms"), (True, "Worst misses")):
        wrong = np.flatnonzero((held.labels == sarcastic) & (errors > 0.5))
        rows = []
        for row in wrong[np.argsort(-errors[wrong])][:_MISTAKES_SHOWN]:
            example = held.examples[row]
            parent = _clip("".join(lineage(example.passage)[-1:]))
            shown = (f"{scores[row]:.3f}", f"{other[row]:.3f}", _clip(example.passage.text))
            rows.append([*shown, parent, example.id])
        header = ["Score", other_name, "Post", "Parent", "Id"]
        sections += [tag("h2", title), table(header, rows) if rows else tag("p", "None.")]
    return sections


def write_report(path: Path, evaluation: Evaluation, held: HeldRows, alone: Floats) -> None:
    """One model's figures, curves and worst mistakes."""
    body = [tag("p", f"{evaluation.rows}. {_NOTE}")]
    whole = evaluation.slices[0]
    if whole.figures:
        lines: dict[str, Floats] = {"Model": held.verdicts[0].scores}
        lines |= {"Without context": alone} if whole.without_context else {}
        body += [table(*overall_table(evaluation)), curves(held.labels, lines)]
    body += [tag("h2", "By file, language and chain"), table(*slices_table(evaluation))]
    write_page(path, evaluation.model, *body, *_mistakes(held, "No context", alone))


def write_comparison(
    path: Path, title: str, summary: Sequence[str], figures: Table, held: HeldRows
) -> None:
    """A gate's figures, both models' curves and the new model's worst mistakes."""
    new, old = (verdicts.scores for verdicts in held.verdicts)
    write_page(
        path,
        title,
        *(tag("p", line) for line in (*summary, f"{held.counts}. {_NOTE}")),
        table(*figures),
        curves(held.labels, {"New": new, "Old": old}),
        *_mistakes(held, "Old", old),
    )
