"""CSV and TSV.

The separator is whichever makes a header of one of the first rows. Sniffers that go by the
rows' widths drop the rows above a text with an unquoted comma, and say nothing.
"""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import median_low

from hiniku.errors import RecordError
from hiniku.files.cells import Row
from hiniku.files.columns import Columns
from hiniku.files.text import not_in_encoding
from hiniku.posts import MAX_RECORD_BYTES
from hiniku.shapes.decoding import too_large

SEPARATORS = "\t,;|"
"""A tab is first, and so wins for a lone column, whose commas are then text."""


def is_header(line: str, columns: Columns) -> bool:
    return any(columns.likeness(_cells(_alone(line, separator))) for separator in SEPARATORS)


def read_delimited(
    head: Sequence[str], rest: Iterable[str], columns: Columns, name: str, encoding: str
) -> tuple[list[str], Iterator[Row]]:
    """The header, which is among the lines of `head`, and the rows below it."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    head = list(_decodable(head, name, encoding, 1))
    splits = {
        separator: [_cells(row) for row in _split(iter(head), separator)]
        for separator in SEPARATORS
    }
    found = {separator: columns.find_header(rows) for separator, rows in splits.items()}
    separator = max(found, key=lambda s: found[s][0])
    likeness, position = found[separator]
    if not likeness:
        if "\0" in "".join(head):  # UTF-16 without a byte-order mark passes for UTF-8
            raise not_in_encoding(name, encoding)
        raise columns.no_header(name, max(splits.values(), key=_usual_width))
    lines = chain(head, _decodable(rest, name, encoding, len(head) + 1))
    rows = enumerate(_split(lines, separator), 1)
    return splits[separator][position], islice(rows, position + 1, None)


def _usual_width(rows: list[list[str]]) -> int:
    return median_low([len(row) for row in rows if row] or [0])


def _decodable(lines: Iterable[str], name: str, encoding: str, first: int) -> Iterator[str]:
    for number, line in enumerate(lines, first):
        try:
            line.encode()
        except UnicodeEncodeError:
            raise not_in_encoding(f"line {number} of {name}", encoding) from None
        yield line


def _split(lines: Iterator[str], separator: str) -> Iterator[list[str] | RecordError]:
    """A stray quote spoils its own line only: the lines that it swallowed are read again."""
    taken: list[str] = []

    def taking(again: list[str]) -> Iterator[str]:
        size = 0
        for line in chain(again, lines):
            size = size + len(line) if taken else len(line)
            taken.append(line)
            if size > MAX_RECORD_BYTES:
                raise csv.Error
            yield line

    reader = _reader(taking([]), separator)
    while True:
        taken.clear()
        try:
            cells = next(reader, None)
        except csv.Error:
            # The last line may open a sound record. The others stand alone, to keep time linear.
            alone, again = (taken[:-1], taken[-1:]) if len(taken) > 1 else (taken[:], [])
            yield from (_alone(line, separator) for line in alone)
            reader = _reader(taking(again), separator)
        else:
            if cells is None:
                return
            yield cells


def _reader(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _alone(line: str, separator: str) -> list[str] | RecordError:
    if len(line) > MAX_RECORD_BYTES:
        return too_large()
    try:
        return next(_reader([line], separator))
    except csv.Error:
        if separator == "\t":  # databases and shell tools write TSV with no quoting at all
            return line.split("\t")
        return RecordError(
            "wrong_shape",
            'a cell starts with " and does not end with it: quote the whole text, and write "" '
            "for each quote inside",
        )


def _cells(row: list[str] | RecordError) -> list[str]:
    return row if isinstance(row, list) else []
