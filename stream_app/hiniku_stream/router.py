"""The first half of the pipeline: run records through the thread state that this worker owns.

A message for a partition of our own is handled at once. Only the rest go through the hop topic.
"""

import asyncio
import logging
import math
import time
import zlib
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from aiokafka import ConsumerRecord

from hiniku.shapes import RegistryUnavailable
from hiniku.threads import Deleted, Placed, Unused
from hiniku.threads.machine import Partition, Step, run
from hiniku.threads.messages import Message
from hiniku.threads.outcomes import Erased, Wanted
from hiniku.threads.store import Decoder, encode
from hiniku.threads.waiting import WaitingRoom
from hiniku_stream.changelog import Shelf
from hiniku_stream.delivery import Batch, Delivery
from hiniku_stream.inbox import BATCH_POSTS, Inbox
from hiniku_stream.intake import Parsed
from hiniku_stream.outbox import Outbox
from hiniku_stream.plant import Plant

log = logging.getLogger(__name__)

_HOP_RECORD_BYTES = 64 << 10
_MAX_WANTED = 10_000
_REGISTRY_PAUSE = 5
_decode_hop = Decoder[Message](Message)


class Router:
    def __init__(self, plant: Plant, numbers: list[int], inbox: Inbox, delivery: Delivery) -> None:
        self.wanted = deque[Wanted](maxlen=_MAX_WANTED)
        self._plant, self._inbox, self._delivery = plant, inbox, delivery
        self._count = plant.counts[plant.topics.hops]
        self._injected: list[Message] = []
        self._deadlines: tuple[float, float] | None = None
        self._now = time.time()
        self.partitions = {
            number: Partition(
                Shelf(plant.state, number),
                WaitingRoom(Shelf(plant.waiting, number), plant.waiting.keys(number), self._now),
                plant.metrics.scorer.max_ancestors,
            )
            for number in numbers
        }
        delivery.waiters[0] = self._count_waiters()

    def owner(self, address: str) -> Partition | None:
        return self.partitions.get(partition_number(address, self._count))

    def oldest_wait(self) -> float | None:
        waiters = (partition.room.oldest() for partition in self.partitions.values())
        return min((oldest[1].parked for oldest in waiters if oldest), default=None)

    def woke_older_than(self, cutoff: float) -> bool:
        """Whether a wait that began before then has been answered since the last call."""
        rooms = [partition.room for partition in self.partitions.values()]
        woke = any(room.earliest_woken < cutoff for room in rooms)
        for room in rooms:
            room.earliest_woken = math.inf
        return woke

    def inject(self, messages: Iterable[Message]) -> None:
        self._injected += messages
        self._inbox.stirred.set()

    def expire(self, settled: float, hard: float) -> None:
        self._deadlines = settled, hard
        self._inbox.stirred.set()

    async def flush(self) -> None:
        """Wait until all that has been routed so far is durable."""
        target = self._delivery.submitted + 1
        self._inbox.stirred.set()
        while self._delivery.delivered < target:
            await asyncio.sleep(0.1)

    async def run(self) -> None:
        """Cancelling this loses nothing: a batch that was not submitted is read again."""
        hops = self._plant.topics.hops
        while True:
            await self._inbox.stirred.wait()
            batch = await self._new_batch()
            records, offsets = self._inbox.take()
            batch.parsed = await self._parse([r for r in records if r.topic != hops])
            steps = run(self._steps(records, batch.parsed), self.owner)
            while await self._fill(batch, steps):
                self._delivery.submit(batch)
                batch = await self._new_batch()
            batch.offsets = offsets
            self._delivery.submit(batch)

    def _count_waiters(self) -> int:
        return sum(partition.room.size for partition in self.partitions.values())

    async def _new_batch(self) -> Batch:
        await self._delivery.wait_for_room()
        self._now = max(self._now, time.time())
        self._plant.state.set_time(self._now)
        for partition in self.partitions.values():
            partition.room.now = self._now
        return Batch(Outbox(self._plant.cluster.producer))

    async def _parse(self, records: list[ConsumerRecord]) -> Parsed:
        if not self._plant.settings.schema_registry:
            return self._plant.intake.parse(records)
        while True:
            try:
                return await asyncio.to_thread(self._plant.intake.parse, records)
            except RegistryUnavailable as error:
                log.warning("%s", error)
                await asyncio.sleep(_REGISTRY_PAUSE)

    def _steps(self, records: list[ConsumerRecord], parsed: Parsed) -> Iterator[Step]:
        for record in records:
            if record.topic == self._plant.topics.hops:
                yield from map(_decode_hop, record.value.split(b"\n"))
        yield from parsed.arrivals
        injected, self._injected = self._injected, []
        yield from injected
        if self._deadlines:
            settled, hard = (min(deadline, self._now) for deadline in self._deadlines)
            self._deadlines = None
            for partition in self.partitions.values():
                yield from partition.expire(settled, hard)

    async def _fill(self, batch: Batch, steps: Iterator[Step]) -> bool:
        """Take steps until they end or the batch is full. Gives whether it was full."""
        hops: dict[int, list[bytes]] = defaultdict(list)
        room = 2 * BATCH_POSTS
        for step in steps:
            if isinstance(step, Placed | Erased):
                batch.outputs.append(step)
            elif isinstance(step, Deleted | Unused):
                batch.outcomes["deleted" if isinstance(step, Deleted) else "ignored"] += 1
            elif isinstance(step, Wanted):
                self.wanted.append(step)
            else:
                hops[partition_number(step.address, self._count)].append(encode(step))
            if not (room := room - 1):
                break
        for number, messages in hops.items():
            for value in pack(messages):
                batch.outbox.add(self._plant.topics.hops, number, None, value)
        batch.waiters = self._count_waiters()
        await batch.outbox.send()  # hops need not wait for the model
        return not room


def partition_number(address: str, count: int) -> int:
    return zlib.crc32(address.encode()) % count


def pack(messages: list[bytes]) -> Iterator[bytes]:
    """Many messages to a record, one on each line."""
    start = size = 0
    for end, message in enumerate(messages, 1):
        size += len(message)
        if size >= _HOP_RECORD_BYTES or end == len(messages):
            yield b"\n".join(messages[start:end])
            start, size = end, 0
