"""State in RocksDB, behind a changelog topic.

A write reaches the disk only after the broker has confirmed it, together with its offset. So
the folder is never ahead of the topic, and a restart reads only what the folder lacks.
"""

import logging
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from struct import Struct

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from hiniku.errors import HinikuError
from hiniku.threads.rocks import open_database, write
from hiniku_stream.cluster import Cluster, Offsets

log = logging.getLogger(__name__)

Changes = dict[bytes, bytes | None]
"""By the key on disk: the partition, then the key in the topic."""

_PARTITION = Struct(">I")
_WRITTEN_AT = Struct(">I")
_MARK = Struct(">qI")
"""The last record that the folder holds: its offset, and a checksum of its key."""
_MARK_KEY = b"\xff"  # no UTF-8 text starts so
_PREFIX = _PARTITION.size


def stamp(now: float) -> bytes:
    """What each value starts with. Stamps sort as their times do."""
    return _WRITTEN_AT.pack(int(now))


def split_key(stored_key: bytes) -> tuple[int, bytes]:
    return _PARTITION.unpack_from(stored_key)[0], stored_key[_PREFIX:]


class Changelog:
    def __init__(self, topic: str, folder: Path, expiry: float | None = None) -> None:
        self.topic = topic
        self._expiry = expiry
        try:
            self._database = open_database(str(folder), int(expiry) + 1 if expiry else None)
        except Exception as error:  # rocksdict raises nothing narrower
            in_use = "lock" in str(error).lower()
            raise HinikuError(
                f"the state folder {folder.parent} is in use by another worker: "
                "give each worker its own --state-dir"
                if in_use
                else f"cannot open the state folder {folder.parent} ({error}): "
                "delete it, and the worker rebuilds it from Kafka"
            ) from error
        self._compacted = folder.with_suffix(".compacted")
        if not self._compacted.exists():
            self._compacted.touch()
        self.forget_unsaved()
        self.set_time(time.time())

    def set_time(self, now: float) -> None:
        self._stamp = stamp(now)
        self._oldest_stamp = stamp(max(0, now - self._expiry) if self._expiry else 0)

    def get(self, key: bytes) -> bytes | None:
        for changes in self._unsaved:
            if key in changes:
                value = changes[key]
                break
        else:
            value = self._database.get(key)
        return value[_WRITTEN_AT.size :] if value and value >= self._oldest_stamp else None

    def put(self, key: bytes, value: bytes) -> None:
        self._unsaved[0][key] = self._stamp + value

    def delete(self, key: bytes) -> None:
        self._unsaved[0].pop(key, None)
        if self.get(key) is not None:  # what came and went in one batch needs no record
            self._unsaved[0][key] = None

    def keys(self, partition: int) -> Iterator[str]:
        prefix = _PARTITION.pack(partition)
        for key in self._database.keys(from_key=prefix):
            assert isinstance(key, bytes)
            if key >= prefix + _MARK_KEY:
                return
            yield key[_PREFIX:].decode()

    def seal(self) -> Changes:
        """End a batch. Its changes stay readable until `save`, which takes them in order."""
        self._unsaved.appendleft({})
        return self._unsaved[1]

    def save(self, last_sent: dict[int, bytes], last_offsets: Offsets) -> None:
        changes = self._unsaved.pop()
        for partition, key in last_sent.items():
            offset = last_offsets[TopicPartition(self.topic, partition)]
            changes[_PARTITION.pack(partition) + _MARK_KEY] = _MARK.pack(offset, zlib.crc32(key))
        if changes:
            write(self._database, changes.items())

    def forget_unsaved(self) -> None:
        self._unsaved: deque[Changes] = deque([{}])

    async def restore(
        self, cluster: Cluster, numbers: list[int], on_records: Callable[[int], None]
    ) -> None:
        """Catch these partitions up with the topic, or rebuild those that do not match it."""
        partitions = [TopicPartition(self.topic, number) for number in numbers]
        beginnings, ends = await cluster.beginnings(partitions), await cluster.ends(partitions)
        starts = {tp: self._start(tp.partition, beginnings[tp], ends[tp]) for tp in partitions}
        behind = [tp for tp in partitions if starts[tp] < ends[tp]]
        if not behind:
            return
        async with cluster.reader() as consumer:
            consumer.assign(behind)
            for tp in behind:
                consumer.seek(tp, starts[tp])
            while behind:
                for tp, records in (await consumer.getmany(*behind, timeout_ms=100)).items():
                    self._apply(consumer, tp, records, beginnings[tp])
                    on_records(len(records))
                behind = [tp for tp in behind if await consumer.position(tp) < ends[tp]]

    def _start(self, partition: int, beginning: int, end: int) -> int:
        """At the last record that we hold, to see whether the topic has the same one there."""
        offset, _ = self._mark(partition)
        if beginning - 1 <= offset < end and offset >= 0:
            return max(offset, beginning)
        self._wipe(partition)
        return beginning

    def _apply(
        self,
        consumer: AIOKafkaConsumer,
        tp: TopicPartition,
        records: list[ConsumerRecord],
        beginning: int,
    ) -> None:
        offset, checksum = self._mark(tp.partition)
        if records[0].offset == offset and zlib.crc32(records[0].key) != checksum:
            log.warning("the state folder does not match %s[%d]: rebuilding", *tp)
            self._wipe(tp.partition)
            consumer.seek(tp, beginning)
            return
        prefix = _PARTITION.pack(tp.partition)
        changes: Changes = {prefix + record.key: record.value for record in records}
        changes[prefix + _MARK_KEY] = _MARK.pack(records[-1].offset, zlib.crc32(records[-1].key))
        write(self._database, changes.items())

    def _mark(self, partition: int) -> tuple[int, int]:
        mark = self._database.get(_PARTITION.pack(partition) + _MARK_KEY)
        return _MARK.unpack(mark) if mark else (-1, 0)

    def _wipe(self, partition: int) -> None:
        self._database.delete_range(_PARTITION.pack(partition), _PARTITION.pack(partition + 1))

    def compact(self) -> None:
        """Take expired and replaced values off the disk. It blocks, and any thread may call it."""
        self._database.flush()
        self._database.compact_range(None, None)
        self._compacted.touch()

    def until_compaction(self, interval: float) -> float:
        """The folder keeps the time, so that restarts cannot put it off for ever."""
        return self._compacted.stat().st_mtime + interval - time.time()

    @property
    def size(self) -> int:
        parts = ("rocksdb.total-sst-files-size", "rocksdb.cur-size-all-mem-tables")
        return sum(self._database.property_int_value(part) or 0 for part in parts)

    def close(self) -> None:
        self._database.close()


class Shelf:
    """One partition of a changelog, as the thread logic's store."""

    def __init__(self, changelog: Changelog, partition: int) -> None:
        self._changelog = changelog
        self._prefix = _PARTITION.pack(partition)

    def get(self, key: str) -> bytes | None:
        return self._changelog.get(self._prefix + key.encode())

    def __setitem__(self, key: str, value: bytes) -> None:
        self._changelog.put(self._prefix + key.encode(), value)

    def __delitem__(self, key: str) -> None:
        self._changelog.delete(self._prefix + key.encode())
