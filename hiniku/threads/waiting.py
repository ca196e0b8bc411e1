"""Where messages wait for a post, in the store rather than in memory.

Waiters have serial numbers, which give the order in which they time out. The waiters for one
name are also linked to each other, so that they wake early. A crash may break a link; its
waiter then leaves when its time is up.
"""

import math
from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby

import msgspec

from hiniku.threads.messages import Arrival, Ask
from hiniku.threads.store import Decoder, Store, encode

_WAITER, _NEWEST = "w", "n"
_RUN_BITS = 32


class Waiter(msgspec.Struct, array_like=True, gc=False):
    message: Arrival | Ask
    thread: str | None
    """None in the directory."""
    missing: str
    since: float
    """When its wait began."""
    parked: float
    """When it last joined the queue."""
    previous: int | None


_decode_waiter = Decoder[Waiter](Waiter)
_decode_serial = Decoder[int](int)


def _key(serial: int) -> str:
    return f"{_WAITER}{serial:016x}"


def _list_key(thread: str | None, missing: str) -> str:
    return f"{_NEWEST}{len(thread or '')}:{thread or ''}{missing}"


class WaitingRoom:
    def __init__(self, store: Store, keys: Iterable[str] = (), now: float = 0) -> None:
        """`keys` lists what the store already holds, in sorted order."""
        self.now = now
        self.size = 0
        self.served_directory = False
        """Whether a message has waited in the directory since this room was opened."""
        self.earliest_woken = math.inf
        """When the oldest waiter that has been woken was parked. Its reader resets it."""
        self._store = store
        self._waking: dict[str, int] = {}  # each list being woken, with its newest waiter
        self._runs: deque[list[int]] = deque()  # [first, end) of each owner's serials
        serials = (int(key[1:], 16) for key in keys if key[0] == _WAITER)
        for _, run in groupby(serials, lambda serial: serial >> _RUN_BITS):
            span: list[int] = []
            for serial in run:
                span = [span[0] if span else serial, serial + 1]
                self.size += 1
            self._runs.append(span)
        # Each owner numbers its own run, so an earlier owner's late write replaces no waiter.
        last = self._runs[-1][0] >> _RUN_BITS if self._runs else 0
        start = max(int(now), last + 1) << _RUN_BITS
        self._runs.append([start, start])

    def awaits(self, thread: str | None, missing: str) -> bool:
        list_key = _list_key(thread, missing)
        return self.size > 0 and self._newest(list_key) not in (None, self._waking.get(list_key))

    def park(
        self, message: Arrival | Ask, thread: str | None, missing: str, since: float | None = None
    ) -> None:
        serial = self._runs[-1][1]
        self._runs[-1][1] += 1
        list_key = _list_key(thread, missing)
        began = self.now if since is None else since
        self._store[_key(serial)] = encode(
            Waiter(message, thread, missing, began, self.now, self._newest(list_key))
        )
        self._store[list_key] = encode(serial)
        self.served_directory |= thread is None
        self.size += 1

    def wake(self, thread: str | None, missing: str) -> Iterator[Arrival | Ask]:
        """The name's waiters, oldest first. Each leaves the store once it has been handled.

        Their list goes last, so that a worker that stops halfway can wake the rest.
        """
        list_key = _list_key(thread, missing)
        serial = newest = self._newest(list_key)
        if newest is None or newest == (taken := self._waking.get(list_key)):
            return
        self._waking[list_key] = newest
        serials = array("Q")
        while serial is not None and serial != taken and (waiter := self._read(serial)):
            serials.append(serial)
            serial = waiter.previous
        for serial in reversed(serials):
            if waiter := self._read(serial):
                self.earliest_woken = min(self.earliest_woken, waiter.parked)
                yield waiter.message
                self._remove(serial)
        if self._newest(list_key) == newest:
            del self._store[list_key]
        if taken is None:
            del self._waking[list_key]
        else:
            self._waking[list_key] = taken

    def oldest(self) -> tuple[int, Waiter] | None:
        while self.size:
            run = self._runs[0]
            if run[0] < run[1] and (waiter := self._read(run[0])):
                return run[0], waiter
            run[0] += 1
            if run[0] >= run[1]:
                self._runs.popleft()
        return None

    def overdue(self, before: float) -> Iterator[tuple[int, Waiter]]:
        """Waiters parked before then, oldest first. The caller must make each one leave."""
        while (oldest := self.oldest()) and oldest[1].parked < before:
            yield oldest

    def holds(self, serial: int) -> bool:
        return self._store.get(_key(serial)) is not None

    def leave(self, serial: int, waiter: Waiter) -> None:
        list_key = _list_key(waiter.thread, waiter.missing)
        if self._newest(list_key) == serial:
            del self._store[list_key]
        self._remove(serial)

    def requeue(self, serial: int, waiter: Waiter) -> None:
        self.leave(serial, waiter)
        self.park(waiter.message, waiter.thread, waiter.missing, waiter.since)

    def _newest(self, list_key: str) -> int | None:
        data = self._store.get(list_key)
        return _decode_serial(data) if data else None

    def _read(self, serial: int) -> Waiter | None:
        data = self._store.get(_key(serial))
        return _decode_waiter(data) if data else None

    def _remove(self, serial: int) -> None:
        del self._store[_key(serial)]
        self.size -= 1
        if not self.size:  # or `oldest` would one day step over every serial since
            self._runs = deque([[self._runs[-1][1]] * 2])
