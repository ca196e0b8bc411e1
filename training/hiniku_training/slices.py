"""An evaluation's figures, and the tables that the terminal, report and model card share."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from hiniku_training.held_rows import RowCounts
from hiniku_training.measures import MEASURES, Estimate

Figures = dict[str, Estimate]


class Slice(msgspec.Struct, kw_only=True):
    """Some of the rows. Figures that need both classes are None where there is one."""

    name: str
    rows: int
    sarcastic: int
    figures: Figures | None = None
    without_context: Figures | None = None
    baseline: Figures | None = None
    """A model that sees only depth and length, cross-validated on these rows."""
    sarcastic_flagged: float | None = None
    sincere_flagged: float | None = None
    """Shares that reach the model's default threshold."""
    pairs: int = 0
    pairs_in_order: float | None = None
    """Of the texts that have both labels, the share that score higher where sarcastic."""


class Evaluation(msgspec.Struct):
    """The content of an evaluation's `metrics.json`. The first slice is all rows."""

    model: str
    parent: str | None
    data_hash: str
    rows: RowCounts
    slices: list[Slice]


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def measures_table(columns: Mapping[str, Figures | None]) -> Table:
    """A row for each measure, with 95% intervals."""
    shown = {name: figures for name, figures in columns.items() if figures}
    rows = [[label, *(str(c[name]) for c in shown.values())] for name, label in MEASURES.items()]
    return Table(["", *shown], rows if shown else [])


def overall_table(evaluation: Evaluation) -> Table:
    whole = evaluation.slices[0]
    return measures_table(
        {
            "Model": whole.figures,
            "Without context": whole.without_context,
            "Depth and length only": whole.baseline,
        }
    )


def slices_table(evaluation: Evaluation) -> Table:
    def value(figures: Figures | None, name: str) -> str:
        return f"{figures[name].value:.3f}" if figures else ""

    def share(part: float | None) -> str:
        return "" if part is None else f"{part:.1%}"

    columns = {
        "": [s.name for s in evaluation.slices],
        "Rows": [f"{s.rows:,}" for s in evaluation.slices],
        "AUC": [str(s.figures["auc"]) if s.figures else "" for s in evaluation.slices],
        "No context": [value(s.without_context, "auc") for s in evaluation.slices],
        "Baseline": [value(s.baseline, "auc") for s in evaluation.slices],
        "Macro F1": [value(s.figures, "macro_f1") for s in evaluation.slices],
        "Calibration error": [value(s.figures, "calibration_error") for s in evaluation.slices],
        "Sarcastic flagged": [share(s.sarcastic_flagged) for s in evaluation.slices],
        "Sincere flagged": [share(s.sincere_flagged) for s in evaluation.slices],
        "Pairs in order": [
            f"{share(s.pairs_in_order)} of {s.pairs}" if s.pairs else "" for s in evaluation.slices
        ],
    }
    filled = {name: cells for name, cells in columns.items() if any(cells)}
    return Table(list(filled), [list(row) for row in zip(*filled.values(), strict=True)])
