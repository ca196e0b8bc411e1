"""`hiniku compare`."""

from pathlib import Path
from typing import Annotated

import typer

from hiniku.cli.terminal import printable
from hiniku.errors import needs_extra
from hiniku_training.cli.tables import print_table
from hiniku_training.cli.train import DataDirOption, SetOption, assignments
from hiniku_training.metrics_file import METRICS_FILE, write_metrics


def compare(
    recipe: Annotated[Path, typer.Argument(help="A TOML file of tasks, methods and seeds.")],
    out: Annotated[
        Path | None,
        typer.Option(
            help="Finished runs stay here, and are not run again.", show_default="runs/RECIPE"
        ),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(help="The HTML page.", show_default="OUT/report.html")
    ] = None,
    data_dir: DataDirOption = None,
    set_: SetOption = None,
) -> None:
    """Train every method with every seed, and print the mean and spread of their figures."""
    overrides = assignments(set_)
    with needs_extra("train", "comparing methods"):
        from hiniku_training.comparison.design import read_design
        from hiniku_training.comparison.report import write_report
        from hiniku_training.comparison.running import run_design
        from hiniku_training.comparison.summary import NOTE, Comparison, summarise, summary_table

    out = out or Path("runs", recipe.stem)
    report = report or out / "report.html"
    design = read_design(recipe, data_dir, out)
    outcomes = run_design(design, overrides, out)
    summaries = [summary for outcome in outcomes for summary in summarise(outcome)]
    for summary in summaries:
        print_table(summary.title, *summary_table(summary))
    write_metrics(Comparison(design.title, design.seeds, summaries), out / METRICS_FILE)
    write_report(report, design.title, outcomes)
    typer.echo(NOTE)
    typer.echo(printable(f"Wrote {report}"))
