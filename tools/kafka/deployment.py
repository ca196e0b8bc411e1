"""A feed and real `hiniku stream` processes on a broker, for the tests and the benchmarks."""

import os
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import msgspec
from confluent_kafka import Consumer, KafkaException, Message, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic
from prometheus_client.parser import text_string_to_metric_families

from tools.kafka.broker import HOST, free_port

PATIENCE = 120
Value = TypeVar("Value")
_open_url = build_opener(ProxyHandler({})).open


def wait_for(found: Callable[[], Value | None], what: str, patience: float = PATIENCE) -> Value:
    deadline = time.monotonic() + patience
    while not (value := found()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {patience} s for {what}")
        time.sleep(0.2)
    return value


def cpu_seconds_of(process: subprocess.Popen[bytes]) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class WorkerProcess:
    def __init__(self, command: Sequence[str], folder: Path, variables: Mapping[str, str]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.port = folder, free_port()
        self._log = folder / f"{self.port}.log"
        environment = os.environ | {"HINIKU_METRICS_PORT": str(self.port), **variables}
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                command, cwd=folder, env=environment, stdout=log, stderr=log
            )

    @property
    def log(self) -> str:
        return self._log.read_text()

    def page(self, path: str) -> tuple[int, str]:
        """Status 0 means that nothing listens."""
        try:
            with _open_url(f"http://{HOST}:{self.port}{path}") as response:
                return response.status, response.read().decode()
        except HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return 0, ""

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples that have these labels."""
        lines = (line for line in self.page("/metrics")[1].splitlines() if line.startswith(name))
        families = text_string_to_metric_families("\n".join(lines))
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    def wait_until_ready(self, patience: float = PATIENCE) -> Self:
        def ready() -> bool:
            if self.process.poll() is not None:
                raise RuntimeError(f"the worker exited with {self.process.returncode}:\n{self.log}")
            return self.page("/readyz")[0] == 200

        wait_for(ready, "a ready worker", patience)
        return self

    def megabytes(self, field: str = "VmHWM") -> float:
        """Peak resident memory, or with "VmRSS" the present."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) / 1024

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)


class Reader:
    """All of a topic, from its beginning."""

    def __init__(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._consumer, self._partitions = consumer, partitions
        consumer.assign(partitions)

    def next(self) -> Message | None:
        """As soon as there is one, or None after a second."""
        message = self._consumer.poll(1)
        return message if message is not None and not message.error() else None

    def read(self, timeout: float = 0.05) -> list[Message]:
        return [
            message for message in self._consumer.consume(10_000, timeout) if not message.error()
        ]

    def read_to_end(self) -> list[Message]:
        messages = self.read()
        for tp in self._partitions:
            start, end = self._consumer.get_watermark_offsets(tp, PATIENCE)
            while max(self._consumer.position([tp])[0].offset, start) < end:
                messages += self.read()
                start = self._consumer.get_watermark_offsets(tp, PATIENCE)[0]  # records expire
        return messages

    def close(self) -> None:
        self._consumer.close()


class Deployment:
    """Topics with names of their own, and the workers that were started on them."""

    def __init__(self, address: str, folder: Path, partitions: int = 4, **config: str) -> None:
        """`config` is the input topic's, with "_" for "."."""
        self.name = f"t{uuid.uuid4().hex[:8]}"
        self.input, self.output = f"{self.name}posts", f"{self.name}scores"
        self.group = f"hiniku-{self.input}-{self.output}"
        self.address, self.folder = address, folder
        self.workers: list[WorkerProcess] = []
        self._client: dict[str, Any] = {
            "bootstrap.servers": address,
            "log_level": 0,
            "reconnect.backoff.max.ms": 500,
        }
        self.admin = AdminClient(self._client)
        self.producer = Producer(
            self._client | {"enable.idempotence": True, "linger.ms": 1, "message.max.bytes": 10**7}
        )
        self._offsets = self._consumer(self.group)
        self._partitions, self._sent = partitions, 0
        self.create_topic(self.input, partitions, **config)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in self.workers:
            worker.stop(signal.SIGKILL)
        self._offsets.close()

    def create_topic(self, name: str, partitions: int = 4, **config: str) -> None:
        settings = {key.replace("_", "."): value for key, value in config.items()}
        self.admin.create_topics([NewTopic(name, partitions, config=settings)])[name].result()
        wait_for(lambda: self._partitions_of(name), f"the topic {name}")

    def send(self, records: Iterable[object], flush: bool = True, **options: Any) -> None:
        """Bytes and None go as they are, the rest as JSON. Partitions take turns, with no keys."""
        for record in records:
            value = (
                record
                if record is None or isinstance(record, bytes)
                else msgspec.json.encode(record)
            )
            self._sent += 1
            placing: dict[str, Any] = {"partition": self._sent % self._partitions} | options
            self.producer.produce(self.input, value, **placing)
            if not self._sent % 20_000:
                self.producer.flush()
        if flush:
            self.producer.flush()

    def start_worker(
        self,
        *options: str,
        slot: str = "a",
        program: Sequence[str] = ("-m", "hiniku", "stream"),
        **variables: str,
    ) -> WorkerProcess:
        """Workers in the same slot share a working directory, and so a state folder."""
        ours = {
            "HINIKU_BROKER": self.address,
            "HINIKU_INPUT": self.input,
            "HINIKU_OUTPUT": self.output,
            "HINIKU_THREADS": "1",
            "PYTHONPATH": str(Path(__file__).parents[2]),
        }
        command = [sys.executable, *program, *options]
        self.workers.append(WorkerProcess(command, self.folder / slot, ours | variables))
        return self.workers[-1]

    def reader(self, topic: str | None = None) -> Reader:
        partitions = wait_for(
            lambda: self._partitions_of(topic or self.output), f"the topic {topic or self.output}"
        )
        return Reader(self._consumer("reader"), partitions)

    def messages(self, topic: str | None = None) -> list[Message]:
        reader = self.reader(topic)
        messages = reader.read_to_end()
        reader.close()
        return messages

    def scores(self) -> list[dict[str, Any]]:
        return [msgspec.json.decode(value) for m in self.messages() if (value := m.value())]

    def offsets(self, topic: str) -> tuple[int, int]:
        """The sums of the committed offsets and of the end offsets."""
        partitions = self._partitions_of(topic)
        committed = self._offsets.committed(partitions, 10) if partitions else []
        ends = (self._offsets.get_watermark_offsets(tp, 10)[1] for tp in partitions)
        return sum(max(0, tp.offset) for tp in committed), sum(ends)

    def is_idle(self) -> bool:
        """Whether all is committed and nothing waits."""
        running = [worker for worker in self.workers if worker.process.poll() is None]
        if not running:
            raise RuntimeError(f"no worker is running:\n{self.workers[-1].log}")

        def drained() -> bool:
            with suppress(KafkaException):
                return all(
                    len(set(self.offsets(t))) == 1 for t in (self.input, f"{self.group}-hops")
                )
            return False

        def quiet(worker: WorkerProcess) -> bool:
            return worker.page("/readyz")[0] == 200 and not worker.metric("hiniku_waiting_posts")

        # Twice, as a released reply may travel to another worker and wait there.
        return all(drained() and all(map(quiet, running)) for _ in range(2)) and drained()

    def settle(self, patience: float = PATIENCE) -> None:
        wait_for(self.is_idle, "the lag to reach 0", patience)

    def _partitions_of(self, topic: str) -> list[TopicPartition]:
        found = self.admin.list_topics(timeout=10).topics.get(topic)
        return [TopicPartition(topic, n, 0) for n in sorted(found.partitions)] if found else []

    def _consumer(self, group: str) -> Consumer:
        settings = {"group.id": group, "enable.auto.commit": False, "auto.offset.reset": "earliest"}
        return Consumer(self._client | settings | {"fetch.wait.max.ms": 50})
