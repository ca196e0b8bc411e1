"""Records to send, grouped by partition so that one confirmation covers many."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError
from aiokafka.partitioner import murmur2
from aiokafka.structs import RecordMetadata

from hiniku.errors import HinikuError
from hiniku_stream.cluster import Offsets

Headers = Sequence[tuple[str, bytes | None]]
_Record = tuple[bytes | None, bytes | None, Headers]


def key_partition(key: bytes, count: int) -> int:
    """Where Java's producer would put this key."""
    return int((murmur2(key) & 0x7FFFFFFF) % count)


class Outbox:
    def __init__(self, producer: AIOKafkaProducer) -> None:
        self._producer = producer
        self._records: dict[tuple[str, int], list[_Record]] = defaultdict(list)
        self._sent: list[tuple[TopicPartition, int, asyncio.Future[RecordMetadata]]] = []

    def add(
        self,
        topic: str,
        partition: int,
        key: bytes | None,
        value: bytes | None,
        headers: Headers = (),
    ) -> None:
        self._records[topic, partition].append((key, value, headers))

    async def send(self) -> None:
        """Hand everything to the producer, in order. This does not wait for the broker."""
        for (topic, partition), records in self._records.items():
            done = 0
            while done < len(records):
                batch = self._producer.create_batch()
                for key, value, headers in records[done:]:
                    if not batch.append(
                        timestamp=None, key=key, value=value, headers=list(headers)
                    ):
                        break
                done += batch.record_count()
                receipt = await self._producer.send_batch(batch, topic, partition=partition)
                self._sent.append((TopicPartition(topic, partition), batch.record_count(), receipt))
        self._records.clear()

    async def confirm(self) -> Offsets:
        """Wait until the broker holds it all. Gives each partition's last offset."""
        await self.send()
        last = {}
        for partition, count, receipt in self._sent:
            try:
                last[partition] = (await receipt).offset + count - 1
            except KafkaError as error:
                raise HinikuError(
                    f"cannot write to the topic {partition.topic} ({type(error).__name__}): "
                    "nothing is lost; check the broker and this user's permissions, then restart"
                ) from error
        return last
