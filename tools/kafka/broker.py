"""A real single-node Apache Kafka on loopback, started from the jars that pom.xml lists."""

import base64
import hashlib
import os
import socket
import subprocess
import time
import uuid
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Self

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

HOST = "127.0.0.1"
REQUIREMENTS = (
    "Java 17 or later and Maven (`apt install default-jre-headless maven`, `brew install maven`)"
)
_POM = Path(__file__).with_name("pom.xml")
_CACHE = Path(__file__).parents[2] / ".cache" / "kafka"
_LIST_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
_SMALL_JVM = ("-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
_START_SECONDS = 300


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


@cache
def _classpath() -> str:
    listing = _CACHE / hashlib.sha256(_POM.read_bytes()).hexdigest()[:16]
    jars = listing.read_text().split(os.pathsep) if listing.exists() else [str(listing)]
    if not all(Path(jar).exists() for jar in jars):
        _CACHE.mkdir(parents=True, exist_ok=True)
        command = ["mvn", "-q", "-B", "-f", str(_POM), _LIST_JARS, f"-Dmdep.outputFile={listing}"]
        subprocess.run(command, check=True)
    return listing.read_text()


class Broker:
    """`listeners` adds ports, each a name and a security protocol. `config` overrides ours.

    `proxies` gives the address at which clients are to reach a listener, if not at its own.
    """

    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        listeners: Mapping[str, str] | None = None,
        config: Mapping[str, object] | None = None,
        proxies: Mapping[str, str] | None = None,
    ) -> None:
        protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self.addresses = {name: f"{HOST}:{free_port()}" for name in protocols}
        self.address = self.addresses["PLAINTEXT"] = f"{HOST}:{port or free_port()}"
        self.log = folder / "kafka.log"
        self.data, self._properties = folder / "data", folder / "server.properties"
        advertised = {**self.addresses, **(proxies or {})}
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join(map("://".join, self.addresses.items())),
            "advertised.listeners": ",".join(map("://".join, advertised.items())),
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "log.dirs": self.data,
            "num.partitions": 4,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 10,
            "log.cleaner.dedupe.buffer.size": 32 << 20,
            "log.index.size.max.bytes": 1 << 20,
            **(config or {}),
        }
        folder.mkdir(parents=True, exist_ok=True)
        self._properties.write_text("".join(f"{k}={v}\n" for k, v in properties.items()))

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.kill()
        self.process.wait()

    def start(self) -> None:
        """Start, or start again on the same data, and wait until it answers."""
        if not self.data.exists():
            cluster_id = base64.urlsafe_b64encode(b"h" + uuid.uuid4().bytes[1:]).decode()[:22]
            self._java("kafka.tools.StorageTool", "format", "-t", cluster_id, "-c").wait()
        self.process = self._java("kafka.Kafka")
        admin = AdminClient(
            {"bootstrap.servers": self.address, "log_level": 0, "reconnect.backoff.max.ms": 200}
        )
        deadline = time.monotonic() + _START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                if admin.list_topics(timeout=1).brokers and self.process.poll() is None:
                    return
            except KafkaException:
                continue
        self.process.kill()
        raise RuntimeError(f"Kafka did not start:\n{self.log.read_text()[-2000:]}")

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def _java(self, *arguments: str) -> subprocess.Popen[bytes]:
        quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
        command = [
            "java",
            *_SMALL_JVM,
            quiet,
            "-cp",
            _classpath(),
            *arguments,
            str(self._properties),
        ]
        with self.log.open("ab") as log:
            return subprocess.Popen(command, stdout=log, stderr=log)
