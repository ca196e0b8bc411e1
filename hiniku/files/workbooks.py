"""Excel and OpenDocument workbooks."""

import logging
from collections.abc import Iterator
from datetime import date
from itertools import islice
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from hiniku.errors import HinikuError
from hiniku.files.cells import Row
from hiniku.files.columns import HEADER_SEARCH_ROWS, Columns

log = logging.getLogger(__name__)


def read_workbook(path: Path, columns: Columns) -> tuple[list[str], Iterator[Row], int]:
    """The header, the rows below it and the last row's number, of the first sheet with posts."""
    sheets = _visible_sheets(path)
    heads = [list(islice(_rows(sheet), HEADER_SEARCH_ROWS)) for sheet in sheets]
    with_posts = [
        (sheet, head[position], position)
        for sheet, head in zip(sheets, heads, strict=True)
        for likeness, position in [columns.find_header(head)]
        if likeness
    ]
    if not with_posts:
        raise columns.no_header(str(path), (row for head in heads for row in head))
    (sheet, header, position), *others = with_posts
    if others:
        unread = ", ".join(repr(other.name) for other, _, _ in others)
        log.warning("reading the sheet %r of %s, and not %s", sheet.name, path, unread)
    return header, islice(enumerate(_rows(sheet), 1), position + 1, None), sheet.total_height + 1


def _visible_sheets(path: Path) -> list[CalamineSheet]:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            return [
                workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
                for sheet in workbook.sheets_metadata
                if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            ]
    except CalamineError as error:
        raise HinikuError(
            f"{path} cannot be read as a workbook ({error}): save it again, without a password"
        ) from None


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    if sheet.height:
        for row in sheet.iter_rows(preserve_errors=True):
            yield list(map(_text, row))


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15G}"  # Excel keeps 15 digits; a longer number shows that it is rounded
    if isinstance(cell, CellError):
        return cell.value
    return cell.isoformat() if isinstance(cell, date) else str(cell)
