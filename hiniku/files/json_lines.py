"""One JSON record a line."""

from collections.abc import Iterable, Iterator

from hiniku.errors import RecordError
from hiniku.files.text import ENCODING_ADVICE
from hiniku.posts import MAX_RECORD_BYTES
from hiniku.shapes.decoding import decode_json, too_large


def read_json_lines(lines: Iterable[str], encoding: str) -> Iterator[tuple[int, object]]:
    """Each line's number, and its value or RecordError. Blank lines are no records."""
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        try:
            content = line.removesuffix("\n").encode()
            record = too_large() if len(content) > MAX_RECORD_BYTES else decode_json(content)
        except UnicodeEncodeError:
            record = RecordError("bad_json", f"the line is not {encoding} text: {ENCODING_ADVICE}")
        except RecordError as error:
            record = error
        yield number, record
