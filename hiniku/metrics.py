"""The Prometheus metrics that the worker and the HTTP server share. None holds a post's text."""

from collections.abc import Iterator, Sequence

from aiohttp import web
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily
from prometheus_client.exposition import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.registry import Collector

from hiniku.passages import Passage
from hiniku.runners import Runner
from hiniku.scorer import Result, Scorer

OUTCOMES = ("scored", "skipped", "deleted", "ignored", "rejected")
SECONDS_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


class _CacheLookups(Collector):
    """Reads the runner's own counts at each scrape."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    def collect(self) -> Iterator[CounterMetricFamily]:
        lookups = CounterMetricFamily(
            "hiniku_cache_lookups", "Texts looked up in the vector cache.", labels=["result"]
        )
        lookups.add_metric(["hit"], self._runner.cache_hits)
        lookups.add_metric(["miss"], self._runner.cache_misses)
        yield lookups


class ScoringMetrics:
    """Scores passages and counts them. Callers add their own metrics to `registry`."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(_CacheLookups(scorer.runner))
        model = Gauge("hiniku_model_info", "The loaded model.", ["model"], registry=registry)
        model.labels(scorer.model_id).set(1)
        self.records = Counter(
            "hiniku_records", "Input records, by how they ended.", ["outcome"], registry=registry
        )
        self._outcomes = {outcome: self.records.labels(outcome) for outcome in OUTCOMES}
        self._flagged = Counter("hiniku_flagged", "Posts judged sarcastic.", registry=registry)
        scores = Histogram(
            "hiniku_score",
            "Calibrated scores.",
            ["language"],
            buckets=[tenth / 10 for tenth in range(1, 11)],
            registry=registry,
        )
        self._scores = {language: scores.labels(language) for language in scorer.calibration}
        self._model_seconds = Histogram(
            "hiniku_model_seconds",
            "Time that one batch spends in the model.",
            buckets=SECONDS_BUCKETS,
            registry=registry,
        )
        self._batch_posts = Histogram(
            "hiniku_batch_posts",
            "Posts in one batch.",
            buckets=[2**power for power in range(12)],
            registry=registry,
        )

    def score_many(self, passages: Sequence[Passage]) -> list[Result]:
        """Score one batch. Any thread may call this."""
        with self._model_seconds.time():
            results = self.scorer.score_many(passages)
        self._batch_posts.observe(len(results))
        self.count(results)
        return results

    def count(self, results: Sequence[Result]) -> None:
        scored = flagged = 0
        for result in results:
            if result.score is not None:
                self._scores[result.language].observe(result.score)
                scored += 1
                flagged += bool(result.sarcastic)
        self._outcomes["scored"].inc(scored)
        self._outcomes["skipped"].inc(len(results) - scored)
        self._flagged.inc(flagged)

    async def respond(self, _: web.Request) -> web.Response:
        """The handler of `GET /metrics`."""
        page = generate_latest(self.registry)
        return web.Response(body=page, headers={"Content-Type": CONTENT_TYPE_LATEST})
