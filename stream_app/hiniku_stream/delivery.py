"""The second half of the pipeline: score a batch, and make it durable in the right order."""

import asyncio
from collections import Counter, deque
from dataclasses import dataclass, field

from hiniku.scorer import Result
from hiniku.threads import Placed
from hiniku.threads.outcomes import Erased
from hiniku_stream.changelog import Changelog, Changes, split_key
from hiniku_stream.cluster import Offsets
from hiniku_stream.intake import Parsed
from hiniku_stream.outbox import Outbox
from hiniku_stream.plant import Plant

_BATCHES_AHEAD = 1
"""Beside the one being delivered and the one being routed. It keeps the model busy."""


@dataclass
class Batch:
    outbox: Outbox
    parsed: Parsed = field(default_factory=Parsed)
    outputs: list[Placed | Erased] = field(default_factory=list)
    """In order, so that a tombstone follows the score that it withdraws."""
    outcomes: Counter[str] = field(default_factory=Counter)
    offsets: Offsets = field(default_factory=dict)
    waiters: int = 0
    """How many wait once this batch is done."""


@dataclass
class _Sealed:
    batch: Batch
    posts: list[Placed]
    results: asyncio.Future[list[Result]] | None
    state: Changes
    waiting: Changes


class Delivery:
    def __init__(self, plant: Plant) -> None:
        self.done: Offsets = {}
        """How far each partition may be committed."""
        self.submitted = self.delivered = 0
        self.waiters = deque([0])
        """After the last batch that was delivered, and after each that is under way."""
        self._plant = plant
        self._queue = asyncio.Queue[_Sealed]()
        self._places = asyncio.Semaphore(_BATCHES_AHEAD + 1)

    async def wait_for_room(self) -> None:
        """Call before routing each batch, so that it holds all that came meanwhile."""
        await self._places.acquire()

    def submit(self, batch: Batch) -> None:
        plant = self._plant
        self.submitted += 1
        posts = [output for output in batch.outputs if isinstance(output, Placed)]
        results = None
        if posts:
            passages = [placed.passage for placed in posts]
            scoring = plant.model_thread.submit(plant.metrics.score_many, passages)
            results = asyncio.wrap_future(scoring)
        self.waiters.append(batch.waiters)
        self._queue.put_nowait(
            _Sealed(batch, posts, results, plant.state.seal(), plant.waiting.seal())
        )

    async def drain(self) -> None:
        await self._queue.join()

    async def run(self) -> None:
        while True:
            await self._deliver(await self._queue.get())
            self.delivered += 1
            self.waiters.popleft()
            self._queue.task_done()
            self._places.release()

    async def _deliver(self, sealed: _Sealed) -> None:
        plant, batch = self._plant, sealed.batch
        # 1. Everything that the batch makes: hops, scores, dead letters, state and new waiters.
        results = iter(await sealed.results if sealed.results else ())
        for output in batch.outputs:
            if isinstance(output, Placed):
                plant.outputs.score(batch.outbox, output, next(results))
            else:
                plant.outputs.withdraw(batch.outbox, output.id)
        for record, error in batch.parsed.rejects:
            plant.outputs.reject(batch.outbox, record, error)
        last_state = _log(batch.outbox, plant.state, sealed.state, deletes=False)
        last_waiting = _log(batch.outbox, plant.waiting, sealed.waiting, deletes=False)
        await batch.outbox.confirm()
        self._count(sealed)
        # 2. Only now may the waiters that it released be forgotten.
        last_waiting |= _log(batch.outbox, plant.waiting, sealed.waiting, deletes=True)
        offsets = await batch.outbox.confirm()
        # 3. The disk follows the changelogs, and the commit follows all.
        plant.state.save(last_state, offsets)
        plant.waiting.save(last_waiting, offsets)
        self.done |= batch.offsets

    def _count(self, sealed: _Sealed) -> None:
        metrics, batch = self._plant.metrics, sealed.batch
        metrics.count_delivered(sealed.posts)
        batch.outcomes.update(ignored=batch.parsed.ignored, rejected=len(batch.parsed.rejects))
        for outcome, count in (+batch.outcomes).items():
            metrics.records.labels(outcome).inc(count)
        for _, error in batch.parsed.rejects:
            metrics.rejects.labels(error.reason).inc()


def _log(outbox: Outbox, changelog: Changelog, changes: Changes, deletes: bool) -> dict[int, bytes]:
    """Gives the last key sent to each partition."""
    last = {}
    for stored_key, value in changes.items():
        if (value is None) == deletes:
            partition, key = split_key(stored_key)
            outbox.add(changelog.topic, partition, key, value)
            last[partition] = key
    return last
