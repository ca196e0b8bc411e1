"""`hiniku evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from hiniku.cli.input_options import EncodingOption, FieldOption, ShapeOption, field_mapping
from hiniku.cli.terminal import printable
from hiniku.errors import HinikuError
from hiniku_training import evaluation, gating
from hiniku_training.cli.tables import print_table
from hiniku_training.measures import MEASURES
from hiniku_training.slices import Evaluation, overall_table, slices_table

WORSE_EXIT = 1


def _print_evaluation(result: Evaluation) -> None:
    title = f"{result.model} on {result.rows}"
    if result.slices[0].figures:
        print_table(title, *overall_table(result))
        title = "By file, language and chain"
    print_table(title, *slices_table(result))


def _print_gate(result: gating.Gate) -> None:
    print_table(f"{result.model} against {result.against} on {result.rows}", *result.table())
    for line in result.summary():
        typer.echo(printable(line))


def evaluate(
    data: Annotated[
        list[Path], typer.Argument(help="Labelled files: CSV, Excel, Parquet, JSON Lines.")
    ],
    model: Annotated[str, typer.Option(help="A bundle or a checkpoint.")] = "default",
    against: Annotated[
        str | None, typer.Option(help="The model to beat. Exits 1 if --model is worse.")
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(help=f"The gate's test: {', '.join(MEASURES)}.", show_default="auc"),
    ] = None,
    margin: Annotated[
        float | None,
        typer.Option(help="How much worse still passes.", show_default=str(gating.MARGIN)),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Hold the whole 95% interval to the margin.")
    ] = False,
    report: Annotated[
        Path | None, typer.Option(help="Write an HTML page with curves and the worst mistakes.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A folder to write metrics.json in.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
    shape: ShapeOption = "native",
    field: FieldOption = None,
    encoding: EncodingOption = "utf-8",
) -> None:
    """Measure a model on labelled posts, or gate it against another."""
    if report and report.resolve() in [path.resolve() for path in data]:
        raise HinikuError(f"--report would overwrite the input {report}: give another name")
    common: dict[str, Any] = {"report": report, "out": out, "shape": shape, "encoding": encoding}
    common["fields"] = field_mapping(field)
    given = {"metric": metric, "margin": margin, "strict": strict or None}
    test: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    result: Evaluation | gating.Gate
    if against:
        result = gating.gate(data, model, against, **test, **common)
    elif test:
        raise HinikuError(f"--{next(iter(test))} sets a gate: add --against with the old model")
    else:
        result = evaluation.evaluate(data, model, **common)
    if json:
        typer.echo(msgspec.json.encode(result))
    elif isinstance(result, gating.Gate):
        _print_gate(result)
    else:
        _print_evaluation(result)
    if isinstance(result, gating.Gate) and not result.passed:
        raise typer.Exit(WORSE_EXIT)
