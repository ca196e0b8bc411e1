"""One partition of the thread state, and the loop that passes messages between partitions."""

from collections.abc import Callable, Iterable, Iterator

from hiniku.threads.directory import Directory
from hiniku.threads.messages import Alias, Answer, Arrival, Ask, Message, Probe
from hiniku.threads.outcomes import Notice, Outcome
from hiniku.threads.store import Store
from hiniku.threads.tree import Tree
from hiniku.threads.waiting import WaitingRoom

Step = Message | Outcome | Notice


class Partition:
    """The directory entries, threads and waiters whose ids hash to one place."""

    def __init__(self, store: Store, room: WaitingRoom, max_ancestors: int) -> None:
        self.room = room
        self._directory = Directory(store, room)
        self._tree = Tree(store, room, max_ancestors)

    def handle(self, message: Message) -> Iterator[Step]:
        match message:
            case Arrival():
                return (self._tree if message.thread else self._directory).arrive(message)
            case Ask():
                return self._directory.ask(message)
            case Answer():
                return self._directory.answer(message)
            case Alias():
                return self._directory.alias(message)
            case Probe():
                return self._directory.probe(message)

    def expire(self, settled: float, hard: float, patient: bool = False) -> Iterator[Step]:
        """End the waits that nothing can answer any more.

        Every record sent before the time `settled` has been handled. Waits that began before
        `hard` end whatever they wait for. Neither time may be later than the room's `now`.
        `patient` puts off the waits in threads, which the directory's orphans may yet answer.
        """
        room, directory = self.room, self._directory
        for serial, waiter in room.overdue(max(settled, hard)):
            if waiter.thread is not None and patient:
                room.requeue(serial, waiter)
            elif waiter.thread is not None:
                yield from self._tree.give_up(waiter.thread, waiter.missing)
            elif waiter.since >= hard and directory.still_hopes(waiter):
                # The post above it will time out in its turn, and answer it.
                room.requeue(serial, waiter)
                yield from directory.look_for_cycle(waiter)
            else:
                yield from directory.give_up(waiter.missing)
            if room.holds(serial):
                yield waiter.message
                room.leave(serial, waiter)


def run(steps: Iterable[Step], owner: Callable[[str], Partition | None]) -> Iterator[Step]:
    """Handle messages and all that they cause; give the rest, with other owners' messages.

    It is lazy, so a post that wakes a million replies needs no list of them. It is depth
    first, so a handler resumes only after what it sent has been handled.
    """
    stack = [iter(steps)]
    while stack:
        for step in stack[-1]:
            if isinstance(step, Message) and (partition := owner(step.address)):
                stack.append(partition.handle(step))
                break
            yield step
        else:
            stack.pop()
