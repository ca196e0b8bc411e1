"""Two workers under load, while they and their broker are killed, stopped and wiped."""

import random
import shutil
import signal
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from benchmarks.chaos_posts import Comparison, compare, offline_scores, shuffled, some_posts
from tools.kafka.broker import Broker
from tools.kafka.deployment import Deployment, wait_for

_PATIENCE = 1800


class FaultFigures(msgspec.Struct):
    faults: list[str]
    scores: Comparison
    lag: int
    unasked_exits: int
    """Workers that ended by themselves, and were started again as a supervisor would."""


class _Pair:
    def __init__(self, broker: Broker, deployment: Deployment) -> None:
        self.broker, self.deployment = broker, deployment
        self.workers = {slot: deployment.start_worker(slot=slot) for slot in "ab"}
        self.unasked_exits = 0

    def kill(self, slot: str) -> None:
        self.workers[slot].stop(signal.SIGKILL)
        self._start(slot)

    def terminate(self, slot: str) -> None:
        if code := self.workers[slot].stop():
            raise RuntimeError(f"SIGTERM gave exit code {code}:\n{self.workers[slot].log}")
        self._start(slot)

    def wipe(self, slot: str) -> None:
        self.workers[slot].stop(signal.SIGKILL)
        shutil.rmtree(self.workers[slot].folder / "hiniku-state")
        self._start(slot)

    def join(self, slot: str) -> None:
        """A third worker comes, takes a share of the work, and leaves."""
        third = self.deployment.start_worker(slot="c").wait_until_ready()
        time.sleep(1)
        third.stop()

    def restart_broker(self, slot: str) -> None:
        self.broker.stop()
        self.broker.start()

    def supervise(self) -> None:
        for slot, worker in self.workers.items():
            if worker.process.poll() is not None:
                self.unasked_exits += 1
                self._start(slot)

    def scored(self) -> list[float]:
        self.supervise()
        return [w.metric("hiniku_latency_seconds_count") for w in self.workers.values()]

    def wait_for_scores(self, before: list[float]) -> None:
        wait_for(lambda: self.scored() != before, "scores", _PATIENCE)

    def _start(self, slot: str) -> None:
        self.workers[slot] = self.deployment.start_worker(slot=slot)


_FAULTS: list[Callable[[_Pair, str], None]] = [
    _Pair.kill,
    _Pair.terminate,
    _Pair.join,
    _Pair.restart_broker,
    _Pair.wipe,
]


def run_faults(broker: Broker, folder: Path, post_count: int, fault_count: int) -> FaultFigures:
    """Each fault strikes while both workers are scoring a fresh, shuffled part of the posts."""
    posts, chance = some_posts(post_count), random.Random(0)
    faults = [fault for _ in range(fault_count) for fault in chance.sample(_FAULTS, len(_FAULTS))]
    faults = faults[:fault_count]
    share = -(-post_count // fault_count)
    with Deployment(broker.address, folder) as deployment:
        pair = _Pair(broker, deployment)
        for number, fault in enumerate(faults):
            wait_for(lambda: _both_ready(pair), "two ready workers", _PATIENCE)
            before = pair.scored()
            deployment.send(shuffled(posts[number * share : (number + 1) * share]))
            pair.wait_for_scores(before)
            fault(pair, chance.choice("ab"))
        wait_for(lambda: _both_ready(pair) and deployment.is_idle(), "no lag", _PATIENCE)
        committed, end = deployment.offsets(deployment.input)
        scores = deployment.scores()
    comparison = compare(scores, offline_scores(posts))
    return FaultFigures(
        [f.__name__ for f in faults], comparison, end - committed, pair.unasked_exits
    )


def _both_ready(pair: _Pair) -> bool:
    pair.supervise()
    return all(worker.page("/readyz")[0] == 200 for worker in pair.workers.values())


def measure_takeover(broker: Broker, folder: Path) -> float:
    """Seconds from a `kill -9` until the other worker has scored new posts on every partition."""
    with Deployment(broker.address, folder) as deployment:
        pair = _Pair(broker, deployment)
        wait_for(lambda: _both_ready(pair), "two ready workers")
        deployment.send(some_posts(1000))
        deployment.settle()
        survivor = pair.workers["b"]
        before = survivor.metric("hiniku_latency_seconds_count")
        pair.workers["a"].stop(signal.SIGKILL)
        killed = time.monotonic()
        deployment.send(some_posts(100, seed=1))
        wait_for(lambda: survivor.metric("hiniku_latency_seconds_count") >= before + 100, "scores")
        return time.monotonic() - killed
