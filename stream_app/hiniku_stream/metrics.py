"""The worker's Prometheus metrics and health pages. Every label has a few fixed values."""

import time
from collections import Counter as Tally
from collections.abc import Callable, Sequence
from typing import get_args

from aiohttp import web
from prometheus_client import Counter, Gauge, Histogram

from hiniku.errors import HinikuError
from hiniku.metrics import SECONDS_BUCKETS, ScoringMetrics
from hiniku.scorer import Scorer
from hiniku.threads import Placed
from hiniku.threads.outcomes import Gap


class WorkerMetrics(ScoringMetrics):
    def __init__(self, scorer: Scorer) -> None:
        super().__init__(scorer)
        registry = self.registry
        self.rejects = Counter(
            "hiniku_rejects", "Dead letters, by cause.", ["reason"], registry=registry
        )
        self._context = Counter(
            "hiniku_context", "Posts, by what their context lacked.", ["state"], registry=registry
        )
        for state in "complete", *get_args(Gap):
            self._context.labels(state)
        self._latency = Histogram(
            "hiniku_latency_seconds",
            "From a record's timestamp to its confirmed score.",
            buckets=[*SECONDS_BUCKETS, 30, 60, 300, 900],
            registry=registry,
        )
        self.lag = Gauge(
            "hiniku_lag_records",
            "Records past the committed offsets.",
            ["topic"],
            registry=registry,
        )
        for topic in "input", "hops":
            self.lag.labels(topic)
        self.waiting, self.ready, self.partitions, self.state_bytes = (
            Gauge(f"hiniku_{name}", meaning, registry=registry)
            for name, meaning in (
                ("waiting_posts", "Replies, and their questions, that wait for an ancestor."),
                ("ready", "Whether /readyz passes."),
                ("partitions", "State partitions that this worker owns."),
                ("state_bytes", "Size of the local state."),
            )
        )

    def count_delivered(self, posts: Sequence[Placed]) -> None:
        now = time.time()
        for placed in posts:
            self._latency.observe(max(0, now - placed.tag[0] / 1000))
        for gap, count in Tally(placed.gap for placed in posts).items():
            self._context.labels(gap or "complete").inc(count)

    def count_of(self, outcome: str) -> int:
        (family,) = self.records.labels(outcome).collect()
        return int(family.samples[0].value)

    async def serve(self, host: str, port: int, trouble: Callable[[], str | None]) -> web.AppRunner:
        """`trouble` says why the worker is not ready, if it is not."""

        async def alive(_: web.Request) -> web.Response:
            return web.Response(text="ok\n")

        async def ready(_: web.Request) -> web.Response:
            reason = trouble()
            return web.Response(text=f"{reason or 'ok'}\n", status=503 if reason else 200)

        pages = {"/metrics": self.respond, "/healthz": alive, "/readyz": ready}
        application = web.Application()
        application.add_routes(web.get(path, page) for path, page in pages.items())
        runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise HinikuError(
                f"cannot serve metrics on {host}:{port} ({error.strerror}): "
                "choose another --metrics-port or --metrics-host"
            ) from error
        return runner
