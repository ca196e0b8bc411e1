"""A worker's time with one set of partitions. All that it holds in memory ends with it."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

from aiokafka import TopicPartition

from hiniku_stream.cluster import KAFKA_FAILURES, Offsets, is_refusal
from hiniku_stream.delivery import Delivery
from hiniku_stream.inbox import Inbox
from hiniku_stream.parents import fetch_parents
from hiniku_stream.plant import Plant
from hiniku_stream.progress import Progress
from hiniku_stream.router import Router
from hiniku_stream.settings import seconds

log = logging.getLogger(__name__)

COMMIT_SECONDS = 0.3
Spawn = Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]
"""Starts a task whose failure ends the worker."""


async def cancel_all(tasks: list[asyncio.Task[None]]) -> None:
    """Once is not enough: `wait_for` swallows a cancellation that comes with its result."""
    while running := [task for task in tasks if not task.done()]:
        for task in running:
            task.cancel()
        await asyncio.wait(running, timeout=0.2)


class Shift:
    def __init__(self, plant: Plant, assigned: Iterable[TopicPartition], spawn: Spawn) -> None:
        topics = plant.topics
        ours = (TopicPartition(*tp) for tp in assigned if tp.topic in (topics.input, topics.hops))
        self._plant, self._spawn = plant, spawn
        self._inbox = Inbox(ours, topics.hops)
        self.numbers = [tp.partition for tp in self._inbox.partitions if tp.topic == topics.hops]
        self._delivery = Delivery(plant)
        self._progress: Progress | None = None
        self._committed: Offsets = {}
        self._restored = 0
        self._delivering = spawn(self._delivery.run())
        self._tasks = [spawn(self._begin())]

    @property
    def waiting(self) -> int:
        """A released reply counts until its score is confirmed."""
        return max(self._delivery.waiters)

    def trouble(self) -> str | None:
        if self._progress is None:
            return f"restoring state: {self._restored} records so far"
        stalled = self._progress.stalled_for()
        if stalled > seconds(self._plant.settings.stuck_after):
            return f"stuck: a partition has had no commit for {stalled:.0f} s"
        return None

    async def end(self, finish: bool = True) -> None:
        """Deliver and commit the batches that are under way, unless the worker has failed."""
        await cancel_all(self._tasks)
        self._plant.tap.inbox = None
        if finish:
            drained = asyncio.ensure_future(self._delivery.drain())
            await asyncio.wait([drained, self._delivering], return_when=asyncio.FIRST_COMPLETED)
            drained.cancel()
            await self._commit()
        await cancel_all([self._delivering])
        self._plant.state.forget_unsaved()
        self._plant.waiting.forget_unsaved()

    async def _begin(self) -> None:
        plant, began = self._plant, time.monotonic()
        await self._restore()
        router = Router(plant, self.numbers, self._inbox, self._delivery)
        progress = self._progress = Progress(plant, router, self._inbox.partitions)
        jobs = [
            router.run(),
            self._commit_often(),
            progress.watch_lag(),
            progress.settle(),
            progress.enforce_hard_limit(),
            progress.trim(),
        ]
        if plant.fetch_posts:
            jobs.append(fetch_parents(plant, router, plant.fetch_posts))
        self._tasks += map(self._spawn, jobs)
        plant.tap.inbox = self._inbox
        log.info(
            "scoring %s with %d state partitions; restored %d records in %.1f s",
            *(plant.topics.input, len(self.numbers), self._restored, time.monotonic() - began),
        )

    async def _restore(self) -> None:
        def count(records: int) -> None:
            self._restored += records

        plant = self._plant
        while True:
            try:
                plant.counts.update(await plant.cluster.partition_counts([plant.topics.input]))
                for changelog in (plant.state, plant.waiting) if self.numbers else ():
                    await changelog.restore(plant.cluster, self.numbers, count)
                return
            except KAFKA_FAILURES as error:
                if is_refusal(error):
                    raise
                log.warning("cannot restore the state yet: %s", type(error).__name__)
                await asyncio.sleep(1)

    async def _commit_often(self) -> None:
        while True:
            await asyncio.sleep(COMMIT_SECONDS)
            await self._commit()

    async def _commit(self) -> None:
        done = self._delivery.done
        fresh = {tp: offset for tp, offset in done.items() if self._committed.get(tp) != offset}
        if fresh and not self._plant.intake.holds_commits:
            try:
                self._committed |= await self._plant.tap.commit(fresh)
            except KAFKA_FAILURES as error:
                if is_refusal(error):
                    raise
                log.info("a commit failed, which can only cause repeats: %s", type(error).__name__)
