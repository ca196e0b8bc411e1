"""The worker's own connections to Kafka, beside Faust's consumer."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import faust
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete
from aiokafka.errors import GroupAuthorizationFailedError, KafkaError, TopicAuthorizationFailedError
from faust.transport.drivers.aiokafka import credentials_to_aiokafka_auth, server_list

from hiniku.errors import HinikuError

MAX_RECORD_BYTES = 1_040_000
"""Just under a broker's default limit, so that any record we accept fits a dead letter."""
BATCH_BYTES = 512 << 10
KAFKA_FAILURES = (KafkaError, OSError)
"""OSError covers timeouts."""

Offsets = dict[TopicPartition, int]
_REQUEST_TIMEOUT_MS = 10_000
_DELIVERY_TIMEOUT_MS = 60_000


class _LastComplaint(logging.Handler):
    """aiokafka logs why it cannot connect, and raises an error that does not say."""

    message = ""

    def emit(self, record: logging.LogRecord) -> None:
        cause = record.args[-1] if isinstance(record.args, tuple) and record.args else None
        if isinstance(cause, Exception):
            self.message = str(cause) or type(cause).__name__


class Cluster:
    def __init__(self, app: faust.App) -> None:
        self.group: str = app.conf.id
        self._connection: dict[str, Any] = {
            "bootstrap_servers": server_list(list(app.conf.broker_consumer), 9092),
            "client_id": "hiniku",
            "request_timeout_ms": _REQUEST_TIMEOUT_MS,
            **credentials_to_aiokafka_auth(app.conf.broker_credentials, app.conf.ssl_context),
        }
        self.admin = AIOKafkaAdminClient(**self._connection)
        # Our own, so that the promise of delivery does not hang on the app's producer settings.
        self.producer = AIOKafkaProducer(
            **self._connection | {"request_timeout_ms": _DELIVERY_TIMEOUT_MS},
            acks="all",
            compression_type="lz4",
            max_batch_size=BATCH_BYTES,
        )
        self._open = AsyncExitStack()

    async def connect(self) -> None:
        self._open.push_async_callback(self.admin.close)
        self._open.push_async_callback(self.producer.stop)
        complaint = _LastComplaint(logging.WARNING)
        logging.getLogger("aiokafka").addHandler(complaint)
        try:
            await self.admin.start()
            await self.producer.start()
            self._offsets = await self._open.enter_async_context(self.reader())
        except KAFKA_FAILURES as error:
            raise HinikuError(
                f"cannot reach Kafka at {','.join(self._connection['bootstrap_servers'])} over "
                f"{self._connection['security_protocol']} ({complaint.message or error}): "
                "check the address, and the TLS and SASL settings"
            ) from error
        finally:
            logging.getLogger("aiokafka").removeHandler(complaint)

    async def close(self) -> None:
        await self._open.aclose()

    @asynccontextmanager
    async def reader(self, group: str | None = None) -> AsyncIterator[AIOKafkaConsumer]:
        """A consumer that joins no group, and reads what it is assigned."""
        consumer = AIOKafkaConsumer(
            **self._connection,
            group_id=group,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            fetch_max_wait_ms=50,
        )
        try:
            await consumer.start()
            yield consumer
        finally:
            # In a task of its own: while a broker is down, stopping raises CancelledError.
            await asyncio.wait([asyncio.create_task(consumer.stop())])

    async def partition_counts(self, names: Iterable[str]) -> dict[str, int]:
        """Of those that exist. Asking for a topic by name could make the broker create it."""
        wanted = set(names)
        topics = await self.admin.describe_topics()
        return {t["topic"]: len(t["partitions"]) for t in topics if t["topic"] in wanted}

    async def beginnings(self, partitions: Iterable[TopicPartition]) -> Offsets:
        return dict(await self._offsets.beginning_offsets(list(partitions)))

    async def ends(self, partitions: Iterable[TopicPartition]) -> Offsets:
        return dict(await self._offsets.end_offsets(list(partitions)))

    async def committed(self, partitions: Iterable[TopicPartition]) -> Offsets:
        """The group's offsets, for the partitions that have one."""
        found = await self.admin.list_consumer_group_offsets(self.group, None, list(partitions))
        return {partition: mark.offset for partition, mark in found.items() if mark.offset >= 0}

    async def delete_before(self, offsets: Mapping[TopicPartition, int]) -> None:
        await self.admin.delete_records({tp: RecordsToDelete(o) for tp, o in offsets.items()})


def partitions_of(topic: str, count: int) -> list[TopicPartition]:
    return [TopicPartition(topic, number) for number in range(count)]


def is_refusal(error: BaseException) -> bool:
    """Whether the cluster denies this user something, which no retry mends."""
    return isinstance(error, TopicAuthorizationFailedError | GroupAuthorizationFailedError)
