"""Watch the group's offsets: for lag, for being stuck, and for when a wait can end."""

import asyncio
import logging
import time

from aiokafka import TopicPartition

from hiniku_stream.cluster import KAFKA_FAILURES, Offsets, partitions_of
from hiniku_stream.plant import Plant
from hiniku_stream.router import Router
from hiniku_stream.settings import seconds

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2
_IDLE_POLLS = 5
_HOP_ROUNDS = 3
"""From its directory entry, a post asks for its thread, is answered, and goes there."""
_TRIM_SECONDS = 60


class Progress:
    def __init__(self, plant: Plant, router: Router, assigned: list[TopicPartition]) -> None:
        self._plant, self._router, self._assigned = plant, router, assigned
        self._input, self._hops = (
            partitions_of(topic, plant.counts[topic])
            for topic in (plant.topics.input, plant.topics.hops)
        )
        self._began = time.time()
        self._committed: Offsets = {}
        self._moved = dict.fromkeys(assigned, time.monotonic())
        self._settled = 0.0

    def stalled_for(self) -> float:
        """The longest that a partition has gone without a commit or proof that it is idle."""
        return time.monotonic() - min(self._moved.values(), default=time.monotonic())

    async def watch_lag(self) -> None:
        while self._assigned:
            ends, committed = await self._read(self._assigned)
            lags = {tp: max(0, ends[tp] - committed.get(tp, 0)) for tp in self._assigned}
            for tp, lag in lags.items():
                if not lag or committed.get(tp) != self._committed.get(tp):
                    self._moved[tp] = time.monotonic()
            self._committed = committed
            hops = sum(lag for tp, lag in lags.items() if tp.topic == self._plant.topics.hops)
            self._plant.metrics.lag.labels("hops").set(hops)
            self._plant.metrics.lag.labels("input").set(sum(lags.values()) - hops)
            await asyncio.sleep(POLL_SECONDS * _IDLE_POLLS)

    async def settle(self) -> None:
        """Find the time before which every record is handled, by any worker of the group."""
        settings = self._plant.settings
        grace = seconds(settings.grace)
        if self._plant.fetch_posts:
            grace = max(grace, seconds(settings.fetch_timeout) + 2 * POLL_SECONDS)
        while True:
            await asyncio.sleep(POLL_SECONDS)
            oldest, cutoff = self._router.oldest_wait(), time.time() - grace
            if oldest is None or not self._settled <= oldest < cutoff or cutoff < self._began:
                continue
            await self._catch_up(self._input)
            if await self._catch_up(self._hops):
                await self._let_threads_be_learned()
            self._settled = cutoff
            self._router.expire(cutoff, self._hard_limit())

    async def _let_threads_be_learned(self) -> None:
        """Every post is now in the directory. A thread's id passes down a chain hop by hop."""
        registered, quiet_rounds = time.time(), 0
        while quiet_rounds < _HOP_ROUNDS and await self._catch_up(self._hops):
            quiet_rounds = 0 if self._router.woke_older_than(registered) else quiet_rounds + 1

    async def enforce_hard_limit(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS * _IDLE_POLLS)
            oldest, hard = self._router.oldest_wait(), self._hard_limit()
            if oldest is not None and oldest < max(hard, self._settled):
                self._router.expire(self._settled, hard)

    async def trim(self) -> None:
        """Delete the hops and waiters that are done with, since they hold text."""
        plant, partitions = self._plant, self._router.partitions
        logs = [TopicPartition(plant.topics.waiting, number) for number in partitions]
        while logs:
            try:
                ends = await plant.cluster.ends(logs)
                await asyncio.sleep(min(_TRIM_SECONDS, plant.topics.cleanup))
                noted = time.time()  # the pause allows for an earlier owner's clock
                while (self._router.oldest_wait() or noted) < noted:
                    await asyncio.sleep(POLL_SECONDS * _IDLE_POLLS)
                await self._router.flush()
                hops = {tp: o for tp, o in self._committed.items() if tp.topic == plant.topics.hops}
                await plant.cluster.delete_before(ends | hops)
            except KAFKA_FAILURES as error:
                log.warning("cannot delete old hops and waiters yet: %s", type(error).__name__)
                await asyncio.sleep(_TRIM_SECONDS)

    def _hard_limit(self) -> float:
        """Time when no worker ran does not count: the parent may still be in the backlog."""
        limit = time.time() - seconds(self._plant.settings.max_wait)
        return limit if limit > self._began else 0

    async def _catch_up(self, partitions: list[TopicPartition]) -> bool:
        """Wait until the group has committed up to the present ends. Gives whether it had to."""
        ends, committed = await self._read(partitions)
        waited = False
        while any(committed.get(tp, 0) < end for tp, end in ends.items()):
            await asyncio.sleep(POLL_SECONDS)
            _, committed = await self._read(partitions)
            waited = True
        return waited

    async def _read(self, partitions: list[TopicPartition]) -> tuple[Offsets, Offsets]:
        """Commits first: hops that they vouch for are then before the ends."""
        warned = False
        while True:
            try:
                committed = await self._plant.cluster.committed(partitions)
                return await self._plant.cluster.ends(partitions), committed
            except KAFKA_FAILURES as error:
                if not warned:
                    log.warning("Kafka does not answer (%s): retrying", type(error).__name__)
                warned = True
                await asyncio.sleep(POLL_SECONDS * _IDLE_POLLS)
