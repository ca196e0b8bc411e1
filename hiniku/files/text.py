"""A file or a pipe as lines of text."""

import codecs
import gzip
import io
import select
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from hiniku.errors import HinikuError
from hiniku.posts import MAX_RECORD_BYTES

ENCODING_ADVICE = "name its encoding, as in --encoding shift_jis, utf-16 or cp1252"
_GZIP_MAGIC = b"\x1f\x8b"
_BUFFER_BYTES = 1 << 16
_PATIENCE_SECONDS = 0.05
# Excel's UTF-8 starts with a byte-order mark, and its Shift_JIS has ① and ㈱.
_AS_WINDOWS_WRITES = {"utf-8": "utf-8-sig", "shift_jis": "cp932"}


class Pipe(io.RawIOBase):
    """Calls `on_wait` rather than keep finished work back while the writer is slow."""

    def __init__(self, file: io.FileIO, on_wait: Callable[[], None]) -> None:
        self._file, self._on_wait = file, on_wait
        self._patience = _PATIENCE_SECONDS

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        started = time.monotonic()
        if sys.platform != "win32" and select.select([self._file], [], [], self._patience)[0]:
            self._patience = max(0, self._patience - (time.monotonic() - started))
        else:
            self._on_wait()
            self._patience = _PATIENCE_SECONDS
        return self._file.readinto(buffer)


def read_lines(raw: io.RawIOBase, name: str, encoding: str) -> Iterator[str]:
    """Lines with their ends. One that is over the record limit is cut just past it.

    Bytes that do not decode come as lone surrogates, so that they spoil only their own record.
    """
    buffered = io.BufferedReader(raw, _BUFFER_BYTES)
    binary: Any = gzip.open(buffered) if buffered.peek(2)[:2] == _GZIP_MAGIC else buffered  # noqa: SIM115
    try:
        codec = _AS_WINDOWS_WRITES.get(codecs.lookup(encoding).name, encoding)
        text = io.TextIOWrapper(binary, codec, "surrogateescape")
    except LookupError:
        raise HinikuError(f"there is no encoding {encoding!r}: {ENCODING_ADVICE}") from None
    try:
        with buffered, text:
            while line := text.readline(MAX_RECORD_BYTES + 2):
                yield line
                if line[-1] != "\n":
                    _skip_rest_of_line(text)
    except UnicodeError:
        raise not_in_encoding(name, encoding) from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise HinikuError(f"{name} is cut short or damaged ({error}): copy it again") from None


def _skip_rest_of_line(text: IO[str]) -> None:
    while (rest := text.readline(_BUFFER_BYTES)) and rest[-1] != "\n":
        pass


def not_in_encoding(place: str, encoding: str) -> HinikuError:
    return HinikuError(f"{place} is not {encoding} text: {ENCODING_ADVICE}")
