"""Figures as tables at the terminal."""

from collections.abc import Iterable, Mapping, Sequence

from hiniku.cli.terminal import printable
from hiniku_training.slices import Figures, measures_table


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for position, name in enumerate(header):
        table.add_column(Text(printable(name)), justify="right" if position else "left")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    console.print(Text(printable(title), "bold"), table)


def print_figures(title: str, columns: Mapping[str, Figures | None]) -> None:
    print_table(title, *measures_table(columns))
