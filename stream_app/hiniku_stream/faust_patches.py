"""Every private name of Faust 0.15.3 and aiokafka 0.14 that we touch. Hence the exact pins.

Faust's own path from the fetcher to an agent drops records around a rebalance, commits past
records in progress, never commits a trailing transaction marker, and costs about 100 us a
record. So the worker takes its topics' records straight from each fetch, and commits for itself.
Faust still runs the group, the connection, and the app's own agents and tables.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterable, Mapping
from typing import Any, TypeVar

import faust
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from hiniku_stream.cluster import KAFKA_FAILURES, Offsets
from hiniku_stream.inbox import Inbox

_FETCH_WAIT_MS = 100  # Faust's 1,500 lets one idle partition hold up all of its broker's
_FETCH_INTERVAL = 0.02
"""A batch costs milliseconds whatever its size, so fetching at once would fill any idle core."""
_HELD_BACK_WAIT = 0.05
_POSITION_INTERVAL = 0.25
_CALL_TIMEOUT = 10

Value = TypeVar("Value")


class Tap:
    """Adds topics to the app's consumer, and turns their records into an inbox."""

    def __init__(
        self, app: faust.App, topics: Iterable[str], on_error: Callable[[Exception], None]
    ) -> None:
        self.inbox: Inbox | None = None
        """Set once the worker can take records, and cleared at each rebalance."""
        self._app = app
        self._on_error = on_error
        self._topics = set(topics)
        self._shared: set[str] = set()  # those that the app's own agents read too
        self._handed_on: Offsets = {}
        self._acked: Offsets = {}
        self._flowing: tuple[Inbox, int] | None = None
        self._positions_read = self._next_fetch = 0.0
        consumer: Any = app.consumer
        self._thread = consumer._thread
        self._subscribe, consumer.subscribe = consumer.subscribe, self._subscribe_too
        self._getmany, consumer._getmany = consumer._getmany, self._fetch
        self._commit, consumer._commit = consumer._commit, self._commit_for_agents
        self._verify, consumer.verify_event_path = consumer.verify_event_path, self._verify_theirs
        read_committed_promptly(self._thread)

    async def commit(self, offsets: Offsets) -> Offsets:
        """Commit what the app's agents are also done with. Gives what was committed."""
        allowed = {}
        for partition, offset in offsets.items():
            acked = self._acked.get(partition, 0)
            if acked >= self._handed_on.get(partition, 0):
                allowed[partition] = offset
            elif acked:
                allowed[partition] = min(offset, acked)
        if allowed:
            await self._call(self._thread._consumer.commit(allowed))
        return allowed

    def check_group(self) -> None:
        """Raise what stopped the group's coordinator. Faust never asks, and so never joins."""
        coordinator = self._thread._consumer and self._thread._consumer._coordinator
        if coordinator and coordinator._pending_exception:
            raise coordinator._pending_exception

    async def _subscribe_too(self, topics: Iterable[str]) -> None:
        self._shared = self._topics.intersection(topics)
        await self._subscribe({*topics, *self._topics})

    def _verify_theirs(self, now: float, partition: TopicPartition) -> None:
        """Faust's check for slow agents crashes the app if it meets a partition in mid-seek."""
        if partition.topic not in self._topics:
            self._verify(now, partition)

    async def _commit_for_agents(self, offsets: Mapping[TopicPartition, int]) -> bool:
        self._acked |= {tp: offset for tp, offset in offsets.items() if tp.topic in self._topics}
        theirs = {tp: offset for tp, offset in offsets.items() if tp.topic not in self._topics}
        return not theirs or bool(await self._commit(theirs))

    async def _fetch(self, active_partitions: set[TopicPartition], timeout: float) -> Any:
        await asyncio.sleep(self._next_fetch - time.monotonic())
        began, inbox = time.monotonic(), await self._open_inbox()
        wanted = {
            tp
            for tp in active_partitions
            if tp.topic not in self._topics or (inbox and inbox.wants(tp))
        }
        if len(wanted) < len(active_partitions):
            timeout = _HELD_BACK_WAIT
        if not wanted:  # to aiokafka, an empty set means every partition
            await asyncio.sleep(timeout)
            return {}
        try:
            records = await self._getmany(wanted, timeout)
        except KafkaError as error:
            self._on_error(error)
            return {}
        # What came across a rebalance may be dropped, as the next inbox starts with a seek.
        current = inbox if inbox and self._is_current(inbox) else None
        for tp in [tp for tp in records if tp.topic in self._topics]:
            if current and records[tp]:
                current.add(tp, records[tp])
            if current and records[tp] and tp.topic in self._shared:
                self._handed_on[tp] = records[tp][-1].offset + 1
            else:
                del records[tp]
        if current and time.monotonic() - self._positions_read > _POSITION_INTERVAL:
            self._positions_read = time.monotonic()
            self._note_positions(current)
        if not records:  # the app's own agents set their own pace
            self._next_fetch = began + _FETCH_INTERVAL
        return records

    def _is_current(self, inbox: Inbox) -> bool:
        return inbox is self.inbox and self._flowing == (inbox, self._app.rebalancing_count)

    async def _open_inbox(self) -> Inbox | None:
        inbox, rebalance = self.inbox, self._app.rebalancing_count
        if inbox is None or self._app.rebalancing:
            return None
        if not self._is_current(inbox):
            try:
                await self._call(self._rewind(inbox.partitions))
            except KAFKA_FAILURES:
                return None
            self._flowing, self._handed_on, self._acked = (inbox, rebalance), {}, {}
        return inbox if self._is_current(inbox) else None

    async def _rewind(self, partitions: list[TopicPartition]) -> None:
        consumer = self._thread._consumer
        if partitions:
            committed = await consumer.seek_to_committed(*partitions)
            if new := [tp for tp in partitions if (committed.get(tp) or 0) <= 0]:
                await consumer.seek_to_beginning(*new)

    def _note_positions(self, inbox: Inbox) -> None:
        """Between fetches, a position past the last record means markers or aborted records."""
        assignment = self._thread._consumer._subscription.subscription.assignment
        for tp in inbox.partitions:
            state = assignment and assignment.state_value(tp)
            if state and (position := state._position) is not None:
                inbox.note_position(tp, position)

    async def _call(self, work: Coroutine[Any, Any, Value]) -> Value:
        running = asyncio.run_coroutine_threadsafe(work, self._thread.thread_loop)
        return await asyncio.wait_for(asyncio.wrap_future(running), _CALL_TIMEOUT)


def read_committed_promptly(thread: Any) -> None:
    """Faust reads aborted transactions, unless the app is exactly-once."""
    create = thread._create_worker_consumer

    def create_consumer(transport: Any) -> Any:
        consumer = create(transport)
        consumer._isolation_level = "read_committed"
        consumer._fetch_max_wait_ms = _FETCH_WAIT_MS
        return consumer

    thread._create_worker_consumer = create_consumer


def resume_input_after_recovery(app: Any) -> None:
    """Recovery resumes the input, seeks, and then empties the queues, which drops records.

    On a topic that the app's agents share with us, the hole would stop our commits too.
    """
    consumer = app.consumer
    resume, end, is_log = (
        consumer.resume_partitions,
        app.on_rebalance_end,
        consumer._is_changelog_tp,
    )

    def on_rebalance_end() -> None:
        resume({tp for tp in consumer.assignment() if not is_log(tp)})
        end()

    consumer.resume_partitions = lambda tps: resume({tp for tp in tps if is_log(tp)})
    app.on_rebalance_end = on_rebalance_end


def end_gaps_before_the_next_record(consumer: Any) -> None:
    """Faust counts the record after an offset gap as acked, and then passes one gap a commit."""
    add_gap = consumer._add_gap
    consumer._add_gap = lambda tp, first, following: add_gap(tp, first, following - 1)
