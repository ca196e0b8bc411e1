"""The worker on Apache Kafka: its rate, memory and latency, alone, in a pair, and beside a peer.

    python -m benchmarks.worker DATA

Each worker has one model thread. The broker and the load run on this machine too.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.workloads import reddit_threads
from tools.kafka.broker import Broker
from tools.kafka.deployment import Deployment, Reader, cpu_seconds_of, wait_for

Comments = Sequence[dict[str, Any]]
"""Records in the reddit shape."""

_PARTITIONS = 8
_WARM_UP = {"body": "Hello", "id": "warm", "link_id": "t3_warm", "parent_id": "t3_warm"}
_SILENCE_SECONDS = 60
_TICK_SECONDS = 0.002
_LATENCY_SECONDS = 20


class Rate(msgspec.Struct):
    posts: int
    lost: int
    posts_per_cpu_second: float
    """Of the workers' processes."""
    posts_per_second: float
    """Between the first tenth of the scores and the last."""
    broker_cpu_share: float
    """The broker's CPU time as a share of the workers' and its own."""
    peak_megabytes: float


class Latency(msgspec.Struct):
    posts_per_second: float
    median_ms: float
    p99_ms: float


class WorkerFigures(msgspec.Struct):
    one: Rate
    two: Rate
    peer: Rate
    latency_one: Latency
    latency_two: Latency


@contextmanager
def _warm(
    broker: Broker, workers: int, peer: Path | None = None
) -> Iterator[tuple[Deployment, Reader]]:
    """Workers that have joined their group and scored a post."""
    with (
        tempfile.TemporaryDirectory(prefix="hiniku-bench-") as folder,
        Deployment(broker.address, Path(folder), _PARTITIONS) as deployment,
    ):
        if peer:
            deployment.create_topic(deployment.output, _PARTITIONS)
            program = ("-m", "benchmarks.worker_peer_app", "worker", "-l", "error")
            deployment.start_worker(program=program, PEER_MODEL=str(peer.resolve()))
        else:
            started = [
                deployment.start_worker("--shape", "reddit", slot=str(n)) for n in range(workers)
            ]
            share = _PARTITIONS / workers
            wait_for(
                lambda: all(w.metric("hiniku_partitions") == share for w in started), "a group"
            )
        scores = deployment.reader()
        deployment.send([_WARM_UP])
        wait_for(scores.read, "a first score", 600)
        yield deployment, scores
        scores.close()


def rate(broker: Broker, comments: Comments, workers: int = 1, peer: Path | None = None) -> Rate:
    """Work off the comments as a backlog. With `peer`, a model folder, the plain agent does."""
    with _warm(broker, workers, peer) as (deployment, scores):
        processes = [broker.process, *(worker.process for worker in deployment.workers)]
        before = list(map(cpu_seconds_of, processes))
        deployment.send(comments)
        times: dict[bytes | None, float] = {}
        heard = time.monotonic()
        while len(times) < len(comments) and time.monotonic() - heard < _SILENCE_SECONDS:
            for message in scores.read(0.2):
                times.setdefault(message.key(), message.timestamp()[1] / 1000)
                heard = time.monotonic()
        broker_cpu, *cpu = (cpu_seconds_of(p) - b for p, b in zip(processes, before, strict=True))
        peak = max(worker.megabytes() for worker in deployment.workers)
    first, *_, last = statistics.quantiles(times.values(), n=10)
    return Rate(
        posts=len(times),
        lost=len(comments) - len(times),
        posts_per_cpu_second=len(times) / sum(cpu),
        posts_per_second=0.8 * len(times) / (last - first),
        broker_cpu_share=broker_cpu / (broker_cpu + sum(cpu)),
        peak_megabytes=peak,
    )


def latency(
    broker: Broker, comments: Comments, posts_per_second: float, workers: int = 1
) -> Latency:
    """From producing a comment to reading its score, at a steady rate, with all parents known."""
    known = {comment["link_id"] for comment in comments}
    roots = [{"id": name[3:], "title": f"Story {name}", "selftext": ""} for name in known]
    replies: list[dict[str, Any]] = []
    for comment in comments:
        if comment["parent_id"] in known and len(replies) < posts_per_second * _LATENCY_SECONDS:
            known.add(f"t1_{comment['id']}")
            replies.append(comment)
    with _warm(broker, workers) as (deployment, scores), ThreadPoolExecutor(1) as sender:
        deployment.send(roots)
        deployment.settle()
        scores.read_to_end()
        sending = sender.submit(_send_steadily, deployment, replies, posts_per_second)
        received: dict[bytes | None, float] = {}
        while len(received) < len(replies):
            key = wait_for(scores.next, "a score").key()
            received[key] = time.perf_counter()
        delays = [1000 * (received[key] - sent) for key, sent in sending.result().items()]
    return Latency(
        posts_per_second, statistics.median(delays), statistics.quantiles(delays, n=100)[-1]
    )


def _send_steadily(
    deployment: Deployment, comments: Comments, per_second: float
) -> dict[bytes, float]:
    began, sent = time.perf_counter(), {}
    for number, comment in enumerate(comments):
        while time.perf_counter() < began + number / per_second:
            time.sleep(_TICK_SECONDS)
        sent[f"t1_{comment['id']}".encode()] = time.perf_counter()
        deployment.send([comment], flush=False)
    deployment.producer.flush()
    return sent


def measure(comments: Comments, peer_posts: int = 5000) -> WorkerFigures:
    """All of it once, on a broker of its own. Half load is half of the measured rate."""
    from benchmarks.worker_peer import build_peer_model

    with (
        tempfile.TemporaryDirectory(prefix="hiniku-bench-") as folder,
        Broker(Path(folder)) as broker,
    ):
        one, two = rate(broker, comments), rate(broker, comments, workers=2)
        return WorkerFigures(
            one,
            two,
            rate(broker, comments[:peer_posts], peer=build_peer_model(Path(folder, "peer"))),
            latency(broker, comments, one.posts_per_second / 2),
            latency(broker, comments, two.posts_per_second / 2, workers=2),
        )


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("data", type=Path, help="holds threads/reddit-2006.jsonl.gz")
    figures = measure(reddit_threads(arguments.parse_args().data).records)
    print(msgspec.json.format(msgspec.json.encode(figures)).decode())


if __name__ == "__main__":
    main()
