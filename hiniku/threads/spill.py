"""A store that starts in memory and moves to a temporary folder when it grows."""

import tempfile
from contextlib import ExitStack
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rocksdict import Rdict

MEMORY_BYTES = 48 << 20
_ENTRY_OVERHEAD = 150


class SpillingStore:
    def __init__(self, memory_bytes: int = MEMORY_BYTES) -> None:
        self._limit = memory_bytes
        self._used = 0
        self._recent: dict[str, bytes] = {}
        self._disk: Rdict | None = None
        self._cleanup = ExitStack()

    def get(self, key: str) -> bytes | None:
        value = self._recent.get(key)
        if value is None and self._disk is not None:
            return self._disk.get(key.encode())
        return value

    def __setitem__(self, key: str, value: bytes) -> None:
        self._recent[key] = value
        self._used += len(key) + len(value) + _ENTRY_OVERHEAD
        if self._used > self._limit:
            self._spill()

    def __delitem__(self, key: str) -> None:
        if (value := self._recent.pop(key, None)) is not None:
            self._used -= len(key) + len(value) + _ENTRY_OVERHEAD
        if self._disk is not None:
            self._disk.delete(key.encode())

    def close(self) -> None:
        self._cleanup.close()

    def _spill(self) -> None:
        from hiniku.threads.rocks import open_database, write

        if self._disk is None:
            folder = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="hiniku-"))
            self._disk = open_database(folder)
            self._cleanup.callback(self._disk.close)
        write(self._disk, ((key.encode(), value) for key, value in self._recent.items()))
        self._recent, self._used = {}, 0
