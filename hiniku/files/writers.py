"""Write rows as a sheet in which text stays text, and never leave half a file."""

import csv
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from hiniku.errors import HinikuError
from hiniku.files.cells import guarded

Rows = Iterable[Mapping[str, Any]]
Writer = Callable[[Path, Sequence[str], Rows], None]

EXCEL_ROWS = 1_048_576
_EXCEL_COLUMNS = 16_384
_EXCEL_DIGITS = 15
_TEXT_COLUMN_WIDTH = 80


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return msgspec.json.encode(value).decode()
    return str(value) if isinstance(value, int) and abs(value) >= 10**_EXCEL_DIGITS else value


def _delimited_cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "true" if value else "false"
    cell = _cell(value)
    return guarded(cell) if isinstance(cell, str) else cell


def _write_delimited(separator: str, path: Path, columns: Sequence[str], rows: Rows) -> None:
    # Without the byte-order mark, Excel garbles everything but ASCII.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(map(guarded, columns))
        writer.writerows([_delimited_cell(row.get(name)) for name in columns] for row in rows)


def _write_excel(path: Path, columns: Sequence[str], rows: Rows) -> None:
    from xlsxwriter import Workbook

    with Workbook(path, {"constant_memory": True, "tmpdir": path.parent}) as workbook:
        sheet = workbook.add_worksheet("scores")
        sheet.add_write_handler(str, _write_excel_text)
        sheet.freeze_panes(1, 0)
        if "text" in columns:
            sheet.set_column(columns.index("text"), columns.index("text"), _TEXT_COLUMN_WIDTH)
        sheet.write_row(0, 0, columns, workbook.add_format({"bold": True}))
        for number, row in enumerate(rows, 1):
            if number == EXCEL_ROWS or len(columns) > _EXCEL_COLUMNS:
                raise HinikuError("the scores do not fit in an Excel sheet: write a .csv file")
            for position, name in enumerate(columns):
                sheet.write(number, position, _cell(row.get(name)))


def _write_excel_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> Any:
    """Never a formula or a link. XlsxWriter takes a text between these tags for its own XML."""
    marked_up = text.startswith("<r>")
    return sheet.write_string(row, column, f" {text}" if marked_up else text, *style)


def _write_json_lines(path: Path, columns: Sequence[str], rows: Rows) -> None:
    with path.open("wb") as file:
        file.writelines(msgspec.json.encode(row) + b"\n" for row in rows)


SHEET_WRITERS: dict[str, Writer] = {
    ".csv": partial(_write_delimited, ","),
    ".tsv": partial(_write_delimited, "\t"),
    ".xlsx": _write_excel,
}
WRITERS: dict[str, Writer] = {**SHEET_WRITERS, ".jsonl": _write_json_lines}


def check_output(path: Path, source: os.stat_result | None) -> None:
    """Fail now, and not after the work is done."""
    if path.suffix.lower() not in WRITERS:
        raise HinikuError(f"--output {path} has no known format: end it in {', '.join(WRITERS)}")
    if path.exists() and not path.is_file():
        raise HinikuError(f"--output {path} is not a file: choose another name")
    if source and path.exists() and os.path.samestat(path.stat(), source):
        raise HinikuError(f"--output {path} is the input file: choose another name")
    folder = path.resolve().parent
    if not folder.is_dir():
        raise HinikuError(f"the folder {folder} does not exist: make it, or change --output")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise HinikuError(f"you may not write {path}: change --output")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary file, renamed to `path` if the block ends well."""
    path = path.resolve()
    with tempfile.TemporaryDirectory(prefix=".hiniku-", dir=path.parent) as workspace:
        staged = Path(workspace, path.name)
        yield staged
        if path.exists():
            shutil.copymode(path, staged)
        staged.replace(path)
