"""The model card that ships in each bundle. Its sections are those that review tools ask for."""

import re
from collections.abc import Callable
from importlib.resources import files
from string import Template

from hiniku.bundle import Manifest
from hiniku_training.origin import Origin
from hiniku_training.slices import Evaluation, Figures, Table, measures_table, slices_table

CARD_FILE = "MODEL_CARD.md"
_LANGUAGES = {"en": "English", "ja": "Japanese", "other": "Other scripts"}


def _text(value: str) -> str:
    return re.sub(r"[\\`*<>\[\]|]", r"\\\g<0>", " ".join(value.split()))


def markdown(table: Table, cell: Callable[[str], str] = _text) -> str:
    """`cell` keeps users' text from becoming markup."""
    lines = [table.header, ["---"] * len(table.header), *table.rows]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)


def _figures(evaluation: Evaluation | None, held_out: Figures | None) -> str:
    if evaluation:
        return (
            f"Measured through this bundle on {evaluation.rows}. Ranges are 95% bootstrap "
            'intervals. "No context" is the AUC of the post alone, and "Baseline" that of depth '
            'and length alone. Macro F1 cuts at 0.5; "flagged" means at the default threshold.'
            f"\n\n{markdown(slices_table(evaluation))}"
        )
    if held_out:
        table = markdown(measures_table({"Value (95% interval)": held_out}))
        return f"Measured before export, on the rows that training held out.\n\n{table}"
    return "Not measured. Run `hiniku evaluate` on your own labelled posts."


def model_card(
    manifest: Manifest, origin: Origin, evaluation: Evaluation | None, held_out: Figures | None
) -> str:
    reading = manifest.reading
    sources = [[s.name, f"{s.rows:,}", s.credit or "Not stated"] for s in origin.sources]
    thresholds = [
        [_LANGUAGES[language], f"{c.high_precision:.3f}", f"{c.high_recall:.3f}"]
        for language, c in manifest.calibration.items()
    ]
    template = Template(files(__package__).joinpath("model_card.md").read_text("utf-8"))
    return template.substitute(
        name=_text(manifest.name),
        architecture=manifest.architecture,
        precision=manifest.precision,
        base=_text(origin.base or "no pretrained encoder"),
        parent=f" It was trained further from {_text(origin.parent)}." if origin.parent else "",
        post_tokens=reading.post_tokens,
        ancestors=reading.max_ancestors,
        limits="".join(f"- {_text(limit)}\n" for limit in origin.limits),
        thresholds=markdown(Table(["Language", "High precision", "High recall"], thresholds)),
        figures=_figures(evaluation, held_out),
        sources=markdown(Table(["File", "Rows", "Makers, labels and licence"], sources))
        if sources
        else "Not stated.",
    )
