"""Feed a file to the worker, slowly enough for a broker that keeps 5 MB of a partition."""

import asyncio
import logging
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import get_args

import msgspec
import typer
from confluent_kafka import Consumer, Producer, TopicPartition

from hiniku.cli.file_report import FileReport
from hiniku.errors import RecordError
from hiniku.files import Entry, Feed
from hiniku.files.scoring import Ending
from hiniku.posts import Delete
from hiniku.scorer import Scorer
from hiniku.shapes import Parser
from hiniku_stream.demo.trees import Trees
from hiniku_stream.settings import Settings
from hiniku_stream.standalone import own_app, running, set_up_logging
from hiniku_stream.topics import Topics
from hiniku_stream.worker import Worker

SAMPLE = Path(__file__).with_name("threads.jsonl")
"""Model-written threads in English and Japanese."""

_CHUNK_BYTES = 1_500_000
_RECORD_OVERHEAD = 100
_PAUSE = 0.05


class EmbeddedKafka:
    def __init__(self, topics: Topics, output: str) -> None:
        quiet = {"log_level": 0, "message.max.bytes": 10_000_000}
        self._producer = Producer(quiet | {"test.mock.num.brokers": 1})
        for name in topics.input, *(topic.name for topic in topics.written):
            self._producer.list_topics(name)  # which creates it
        cluster = self._producer.list_topics()
        (broker,) = cluster.brokers.values()
        self.address = f"{broker.host}:{broker.port}"
        self._input = TopicPartition(topics.input, 0)  # one partition keeps the file's order
        self.sent = 0
        reading = {"group.id": topics.group, "enable.auto.commit": False, "fetch.wait.max.ms": 50}
        self._consumer = Consumer(quiet | reading | {"bootstrap.servers": self.address})
        self._consumer.assign(
            [TopicPartition(output, n, 0) for n in cluster.topics[output].partitions]
        )

    def send(self, values: Iterator[bytes]) -> bool:
        """Send the next chunk. Gives whether there was any."""
        size = 0
        while size < _CHUNK_BYTES and (value := next(values, None)):
            self._producer.produce(self._input.topic, value, partition=self._input.partition)
            self.sent += 1
            size += len(value) + _RECORD_OVERHEAD
        self._producer.flush()
        return size > 0

    def is_behind(self) -> bool:
        return self._consumer.committed([self._input])[0].offset < self.sent

    def scores(self) -> list[bytes]:
        return [
            value for message in self._consumer.consume(10_000, 0) if (value := message.value())
        ]

    def close(self) -> None:
        self._consumer.close()


def run_demo(file: Path | None, parser: Parser, encoding: str, scorer: Scorer) -> bool:
    """Gives whether any record was rejected."""
    set_up_logging(logging.ERROR)
    trees = Trees() if sys.stdout.isatty() else None
    counts = Counter[Ending]()
    with (
        Feed(file or SAMPLE, parser, encoding) as feed,
        FileReport(feed, counts) as report,
        tempfile.TemporaryDirectory(prefix="hiniku-demo-") as folder,
    ):
        entries = iter(feed)
        is_table = feed.columns is not None
        settings = Settings(
            shape="native" if is_table else parser.shape,
            fields=None if is_table else parser.fields,
            state_dir=folder,
            create_topics=False,
            shape_check=False,
        )

        def values() -> Iterator[bytes]:
            for entry in entries:
                report.read(entry)
                if isinstance(entry.event, RecordError):
                    counts["rejected"] += 1
                    report.unscored(entry.number, "rejected", str(entry.event))
                    continue
                if trees:
                    trees.add_event(entry.event)
                yield msgspec.json.encode(_native(entry) if is_table else entry.record)

        typer.echo(
            f"Replaying {file or 'sample threads'} through an embedded Kafka broker...", err=True
        )
        asyncio.run(
            _replay(values(), settings, scorer, trees.add_score if trees else _print, counts)
        )
        if trees:
            trees.show()
        report.summarise()
    return counts["rejected"] > 0


async def _replay(
    values: Iterator[bytes],
    settings: Settings,
    scorer: Scorer,
    on_score: Callable[[bytes], None],
    counts: Counter[Ending],
) -> None:
    topics = Topics(settings.default_group, settings)
    kafka = EmbeddedKafka(topics, settings.output)
    app = own_app(kafka.address, topics.group, Path(settings.state_dir), None)
    counted = Counter[Ending]()
    received = 0

    async def collect(worker: Worker) -> None:
        nonlocal received
        await asyncio.sleep(_PAUSE)
        for score in kafka.scores():
            on_score(score)
            received += 1
        for outcome in get_args(Ending) if worker.trouble() is None else ():
            total = worker.metrics.count_of(outcome)
            counts[outcome] += total - counted[outcome]
            counted[outcome] = total

    try:
        async with running(app, settings, lambda: scorer) as worker:
            while kafka.send(values):
                while kafka.is_behind():
                    await collect(worker)
            while counted.total() < kafka.sent or received < counted["scored"] + counted["skipped"]:
                await collect(worker)
    finally:
        kafka.close()


def _native(entry: Entry) -> object:
    """A table's row is no record of any shape, so it travels as what it means."""
    fields = msgspec.to_builtins(entry.event)
    return fields | {"deleted": isinstance(entry.event, Delete)} if "id" in fields else None


def _print(score: bytes) -> None:
    sys.stdout.buffer.write(score + b"\n")
