"""Large state and large input: what a restart costs, and how time, memory and disk grow."""

import signal
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from statistics import mean

import msgspec

from benchmarks.chaos_posts import generate
from hiniku.posts import Post
from hiniku.shapes import Parser
from hiniku.threads.machine import Partition, run
from hiniku.threads.messages import arrival
from hiniku.threads.waiting import WaitingRoom
from hiniku_stream.changelog import stamp
from hiniku_stream.router import partition_number
from hiniku_stream.settings import Settings
from tools.kafka.broker import Broker
from tools.kafka.deployment import Deployment, WorkerProcess, cpu_seconds_of, wait_for

_USUAL_WORDS = 30
_PATIENCE = 3600
_BACKLOG = 20_000
_WINDOWS = 10


class RestartFigures(msgspec.Struct):
    stored_posts: int
    rebuild_seconds: float
    """From starting the process with no state folder to its first score."""
    rebuild_cpu_seconds: float
    restart_seconds: float
    """The same on the kept folder, after SIGTERM."""
    restart_cpu_seconds: float
    restart_after_kill_seconds: float
    peak_megabytes: float
    state_megabytes: float


def measure_restart(broker: Broker, folder: Path, post_count: int) -> RestartFigures:
    """The thread logic writes the changelog directly, which spares scoring all those posts."""
    with Deployment(broker.address, folder) as deployment:
        deployment.start_worker(slot="first").wait_until_ready().stop()
        root = _fill_changelog(deployment, post_count)
        scores = deployment.reader()

        def time_to_score(name: str) -> tuple[float, WorkerProcess]:
            deployment.send([{"id": name, "parent_id": root, "text": "Great, just great."}])
            began, worker = time.monotonic(), deployment.start_worker()
            message = wait_for(
                lambda: [m for m in scores.read() if m.key() == name.encode()], "a score", _PATIENCE
            )[0]
            if not msgspec.json.decode(message.value() or b"")["context"]["topic"]:
                raise RuntimeError(f"the state lost the post {root}")
            return time.monotonic() - began, worker

        rebuild, worker = time_to_score("after-rebuild")
        cpu, peak = cpu_seconds_of(worker.process), worker.megabytes()
        state = worker.metric("hiniku_state_bytes") / 2**20
        worker.stop()
        restart, worker = time_to_score("after-stop")
        restart_cpu = cpu_seconds_of(worker.process)
        worker.stop(signal.SIGKILL)
        after_kill, _ = time_to_score("after-kill")
        scores.close()
    return RestartFigures(post_count, rebuild, cpu, restart, restart_cpu, after_kill, peak, state)


def _fill_changelog(deployment: Deployment, post_count: int) -> str:
    """Gives the id of the first post."""
    stores: list[dict[str, bytes]] = [{} for _ in range(Settings.partitions)]
    partitions = [Partition(store, WaitingRoom({}), 3) for store in stores]
    parser, posts = Parser(), islice(generate("all", _USUAL_WORDS), post_count)

    def owner(address: str) -> Partition:
        return partitions[partition_number(address, len(partitions))]

    def write() -> None:
        written_at = stamp(time.time())
        for number, store in enumerate(stores):
            for key, value in store.items():
                deployment.producer.produce(
                    f"{deployment.group}-state", written_at + value, key, number
                )
            store.clear()
        deployment.producer.flush()

    for offset, post in enumerate(map(parser.read, posts)):
        assert isinstance(post, Post)
        if post.parent_id is None and len(stores[0]) > 5000:
            write()
        for _ in run([arrival(post, (0, 0, offset))], owner):
            pass
    write()
    return str(next(generate())["id"])


class Cost(msgspec.Struct):
    cpu_seconds: float
    peak_megabytes: float


def measure_scale(broker: Broker, folder: Path) -> dict[str, Cost]:
    """Chains sent deepest first, then ten times their post size, their depth and their number."""

    def cost(words: int = _USUAL_WORDS, depth: int = 50, threads: int = 20) -> Cost:
        texts = (post["text"] for post in generate(words=words))
        posts = [
            {"id": f"{t}.{d}", "parent_id": f"{t}.{d - 1}" if d else None, "text": next(texts)}
            for t in range(threads)
            for d in reversed(range(depth))
        ]
        with Deployment(broker.address, folder) as deployment:
            worker = deployment.start_worker().wait_until_ready()
            scores, before = deployment.reader(), cpu_seconds_of(worker.process)
            deployment.send(posts)
            scored = 0
            while scored < len(posts):
                scored += len(wait_for(scores.read, "scores"))
            scores.close()
            return Cost(cpu_seconds_of(worker.process) - before, worker.megabytes())

    return {
        "usual": cost(),
        "size": cost(words=10 * _USUAL_WORDS),
        "depth": cost(depth=500),
        "threads": cost(threads=200),
    }


class SoakFigures(msgspec.Struct):
    seconds: float
    posts: int
    memory_megabytes: list[int]
    """The mean in each tenth of the run, as are the next two."""
    state_megabytes: list[int]
    changelog_megabytes: list[int]
    peak_megabytes: float


def soak(broker: Broker, folder: Path, seconds: float, expiry: float) -> SoakFigures:
    """One worker, never short of posts. One thread in ten has lost its root."""
    posts = (post for post in generate("all", _USUAL_WORDS) if not post["id"].endswith("0p0"))
    with Deployment(broker.address, folder) as deployment:
        worker = deployment.start_worker("--expiry", f"{expiry}s").wait_until_ready()
        gauges: list[Callable[[], float]] = [
            lambda: worker.megabytes("VmRSS"),
            lambda: _megabytes(worker.folder / "hiniku-state", "*"),
            lambda: _megabytes(broker.data, f"{deployment.group}-*/*.log"),
        ]
        samples: list[list[list[float]]] = [[] for _ in range(_WINDOWS)]
        began, sent = time.monotonic(), 0
        while (share := (time.monotonic() - began) / seconds) < 1:
            wanted = _BACKLOG - (sent - int(worker.metric("hiniku_records_total")))
            deployment.send(islice(posts, wanted))
            sent += wanted
            samples[int(share * _WINDOWS)].append([gauge() for gauge in gauges])
            time.sleep(min(3, seconds / _WINDOWS / 4))
        memory, state, changelog = (
            [round(mean(row[column] for row in window)) for window in samples if window]
            for column in range(len(gauges))
        )
        done = int(worker.metric("hiniku_records_total"))
        return SoakFigures(seconds, done, memory, state, changelog, worker.megabytes())


def _megabytes(folder: Path, pattern: str) -> float:
    while True:
        try:
            return sum(file.stat().st_size for file in folder.rglob(pattern)) / 2**20
        except FileNotFoundError:  # compaction took one away meanwhile
            continue
