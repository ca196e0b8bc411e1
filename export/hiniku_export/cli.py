"""`hiniku export`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from hiniku.bundle import Precision
from hiniku.cli.terminal import printable
from hiniku_export import exporting


def export(
    source: Annotated[
        str,
        typer.Argument(help="A run's folder, default, a bundle, or a Hugging Face classifier."),
    ],
    out: Annotated[Path, typer.Option(help="The bundle's folder.")],
    precision: Annotated[
        Precision | None, typer.Option(help="Of the weights.", show_default="int8")
    ] = None,
    single_graph: Annotated[
        bool, typer.Option("--single-graph", help="Add single.onnx: token ids in, score out.")
    ] = False,
    evaluate: Annotated[
        list[Path] | None, typer.Option(help="A labelled file for the model card's figures.")
    ] = None,
    positive_label: Annotated[
        str | None, typer.Option(help="Which of a Hugging Face classifier's labels is sarcasm.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a bundle that is already there.")
    ] = False,
) -> None:
    """Write a bundle that scores without torch."""
    result = exporting.export(
        source,
        out,
        precision=precision,
        single_graph=single_graph,
        evaluate_on=evaluate or (),
        positive_label=positive_label,
        overwrite=overwrite,
    )
    size = f"{result.precision}, {result.bytes / 1e6:.1f} MB"
    typer.echo(printable(f"Wrote {result.model} to {out} ({size})."))
    if parity := result.parity:
        typer.echo(
            f"On {parity.passages} passages it differs from torch by {parity.mean_gap:.4f} "
            f"on average and {parity.largest_gap:.4f} at most."
        )
        folder = shlex.quote(str(out))
        typer.echo(f"Next: hiniku evaluate LABELLED_FILE --model {folder} --against default")
