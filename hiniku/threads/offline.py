"""The thread logic for a file or a pipe: one partition, whose waits end with the input."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import count
from typing import Any

from hiniku.posts import Event, Ignored
from hiniku.threads.machine import Partition, Step, run
from hiniku.threads.messages import arrival
from hiniku.threads.outcomes import Outcome, Unused
from hiniku.threads.spill import MEMORY_BYTES, SpillingStore
from hiniku.threads.waiting import WaitingRoom


class Threads:
    """Push events, then finish, then close. Exhaust each iterator before the next call.

    Every event gets exactly one outcome, with its tag: any JSON value.
    """

    def __init__(self, max_ancestors: int, memory_bytes: int = MEMORY_BYTES) -> None:
        self._store = SpillingStore(memory_bytes)
        self._room = WaitingRoom(self._store)
        self._partition = Partition(self._store, self._room, max_ancestors)
        self._count = 0

    def push(self, event: Event, tag: Any = None) -> Iterator[Outcome]:
        """The event's outcome, unless it has to wait, and those of the replies that it wakes."""
        if isinstance(event, Ignored):
            return iter([Unused(event.reason, tag)])
        self._count += 1
        return self._run(self._partition.handle(arrival(event, (0, 0, self._count), tag)))

    def finish(self) -> Iterator[Outcome]:
        """End every wait. Pushing may go on afterwards."""
        # The directory first, then the threads, then what hangs on a cycle too long for a probe.
        room = self._room
        for attempt in count():
            if not room.size:
                return
            room.now += 1
            hard = room.now if attempt > 1 else -1
            patient = attempt == 0 and room.served_directory
            yield from self._run(self._partition.expire(room.now, hard, patient))

    def close(self) -> None:
        self._store.close()

    def _run(self, steps: Iterator[Step]) -> Iterator[Outcome]:
        for step in run(steps, self._owner):
            if isinstance(step, Outcome):
                yield step

    def _owner(self, address: str) -> Partition:
        return self._partition


def place_posts(events: Iterable[tuple[Event, Any]], max_ancestors: int) -> Iterator[Outcome]:
    """One outcome for each event and its tag. A reply that waits comes out later."""
    with closing(Threads(max_ancestors)) as threads:
        for event, tag in events:
            yield from threads.push(event, tag)
        yield from threads.finish()
