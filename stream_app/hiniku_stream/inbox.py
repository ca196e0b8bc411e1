"""Fetched records that are yet to be handled, bounded for each partition."""

import asyncio
from collections import deque
from collections.abc import Iterable

from aiokafka import ConsumerRecord, TopicPartition

from hiniku_stream.cluster import Offsets

BATCH_POSTS = 512
_POST_BYTES = 2000
"""An input record counts as one more post for each of these, which bounds a batch's memory."""
_HOP_BYTES = 250


class Inbox:
    def __init__(self, partitions: Iterable[TopicPartition], hops: str) -> None:
        self.partitions = sorted(partitions)
        self.stirred = asyncio.Event()
        self._hops = hops
        self._queues: dict[TopicPartition, deque[ConsumerRecord]] = {
            partition: deque() for partition in self.partitions
        }
        self._load = dict.fromkeys(self.partitions, 0)
        self._fetched: Offsets = {}
        self._taken: Offsets = {}

    def wants(self, partition: TopicPartition) -> bool:
        return self._load.get(partition, BATCH_POSTS) < BATCH_POSTS

    def add(self, partition: TopicPartition, records: list[ConsumerRecord]) -> None:
        self._queues[partition].extend(records)
        self._load[partition] += sum(map(self._weight, records))
        self.note_position(partition, records[-1].offset + 1)

    def note_position(self, partition: TopicPartition, position: int) -> None:
        if self._fetched.get(partition) != position:
            self._fetched[partition] = position
            self.stirred.set()

    def take(self) -> tuple[list[ConsumerRecord], Offsets]:
        """A batch, and the offsets to commit once it is done.

        Hops go first, since they finish posts that have begun. Partitions take turns, so a
        backlog is read in about the order that it was written.
        """
        records: list[ConsumerRecord] = []
        room = BATCH_POSTS
        for of_hops in True, False:
            turns = deque(
                tp
                for tp, queue in self._queues.items()
                if queue and (tp.topic == self._hops) == of_hops
            )
            while turns and room > 0:
                queue = self._queues[partition := turns.popleft()]
                records.append(queue.popleft())
                room -= (weight := self._weight(records[-1]))
                self._load[partition] -= weight
                if queue:
                    turns.append(partition)
            for partition in turns:  # the next batch goes on from here
                self._queues[partition] = self._queues.pop(partition)
        offsets = {}
        for partition, fetched in self._fetched.items():
            queue = self._queues[partition]
            reached = queue[0].offset if queue else fetched
            if self._taken.get(partition) != reached:
                offsets[partition] = self._taken[partition] = reached
        if room > 0:
            self.stirred.clear()
        return records, offsets

    def _weight(self, record: ConsumerRecord) -> int:
        return 1 + len(record.value or b"") // (
            _HOP_BYTES if record.topic == self._hops else _POST_BYTES
        )
