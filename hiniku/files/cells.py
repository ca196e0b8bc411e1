"""From a table's rows of text to records, undoing what spreadsheets do to values."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from hiniku.errors import RecordError
from hiniku.posts import MAX_RECORD_BYTES
from hiniku.shapes import Parser
from hiniku.shapes.decoding import too_large
from hiniku.shapes.values import Record

Row = tuple[int, list[str] | RecordError]
"""A row's number as a spreadsheet shows it, and its cells."""

_FORMULA = r"\s*[=+\-@＝＋－＠]"
_starts_formula = re.compile(rf"[\t\r]|{_FORMULA}").match
_is_guarded = re.compile(f"'{_FORMULA}").match
_is_negative_number = re.compile(r"-[0-9]+(?:\.[0-9]+)?").fullmatch
_WITH_POINT = re.compile(r"([0-9]+)[.,]0").fullmatch
_WITH_EXPONENT = re.compile(r"[0-9](?:[.,][0-9]+)?[Ee]\+[0-9]{1,3}").fullmatch
_LARGEST_UNROUNDED = 1e11  # past this, Excel saves a number with an exponent and six digits
_CODE_FENCE = ["```"]
_NULL_WORDS = frozenset({"null", "none", "nan", "na", "n/a", "#n/a", "\\n", "-"})


def guarded(text: str) -> str:
    """Text that a spreadsheet would run as a formula, with the apostrophe that stops it."""
    return f"'{text}" if _starts_formula(text) and not _is_negative_number(text) else text


def table_records(
    header: Sequence[str], names: Sequence[str], rows: Iterable[Row]
) -> Iterator[tuple[int, Record | RecordError]]:
    """Empty rows, and the header again where files were joined, are no records."""
    titles = [cell.strip() for cell in header]
    for number, cells in rows:
        if isinstance(cells, RecordError):
            yield number, cells
            continue
        values = [cell.strip().lstrip("\ufeff") for cell in cells]
        if not any(values) or values in (titles, _CODE_FENCE):
            continue
        if any(values[len(names) :]):
            yield number, uneven_row(len(values), len(names), "put its text in double quotes")
        elif len("".join(values).encode()) > MAX_RECORD_BYTES:
            yield number, too_large()
        else:
            yield number, dict(zip(names, map(_value, values), strict=False))


def uneven_row(cells: int, columns: int, note: str) -> RecordError:
    return RecordError("wrong_shape", f"the header has {columns} cells and the row {cells}: {note}")


def _value(cell: str) -> str | None:
    return cell[1:] if _is_guarded(cell) else cell or None


class CellReader:
    """Gives the columns that hold ids and chains their meaning."""

    def __init__(self, parser: Parser) -> None:
        self.id, self.parent_id, self.thread_id, self._chain = (
            parser.fields.get(field, field) for field in ("id", "parent_id", "thread_id", "chain")
        )

    def __call__(self, row: Record) -> Record:
        record = dict(row)
        for column in (self.id, self.parent_id, self.thread_id):
            if isinstance(cell := row.get(column), str):
                unset = column != self.id and cell.lower() in _NULL_WORDS
                record[column] = None if unset else _id(cell, column)
        if isinstance(cell := row.get(self._chain), str):
            record[self._chain] = _chain(cell)
        return record


def _id(cell: str, column: str) -> str:
    if whole := _WITH_POINT(cell):
        return whole[1]
    if not _WITH_EXPONENT(cell):
        return cell
    number = float(cell.replace(",", "."))
    if number < _LARGEST_UNROUNDED and number.is_integer():
        return str(int(number))
    raise RecordError(
        "bad_id",
        f"a spreadsheet has rounded `{column}` to {cell}: import that column as text and save "
        "it again",
    )


def _chain(cell: str) -> Any:
    """A list as JSON or pandas writes it. Any other text is the one post above."""
    if cell.startswith("[") and cell.endswith("]"):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(cell, type=list[str | None])
        failures = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
        with suppress(*failures), warnings.catch_warnings(action="ignore"):
            texts = msgspec.convert(ast.literal_eval(cell), list[str])
            return [text.encode(errors="replace").decode() for text in texts]
    return [cell]
