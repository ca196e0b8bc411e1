"""`POST /score`."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

import msgspec
from aiohttp import web
from prometheus_client import Counter, Gauge, Histogram

from hiniku.errors import RecordError
from hiniku.explanation import Explanation
from hiniku.metrics import SECONDS_BUCKETS, ScoringMetrics
from hiniku.scorer import Result
from hiniku.server import limits
from hiniku.server.batcher import Batcher
from hiniku.server.limits import Queue, Refusal, work_of
from hiniku.server.wire import answer, place
from hiniku.shapes.decoding import decode_json
from hiniku.shapes.values import is_set

_encode = msgspec.json.Encoder().encode


def json_response(content: object, status: int = 200) -> web.Response:
    return web.Response(body=_encode(content), status=status, content_type="application/json")


class ScoreEndpoint:
    """Checks a request, holds its place in the queue, and answers it whole or not at all."""

    def __init__(self, metrics: ScoringMetrics, max_queue: int) -> None:
        self._scorer = metrics.scorer
        self._batcher = Batcher(metrics)
        self._queue = Queue(max_queue)
        registry = metrics.registry
        self._refusals = Counter(
            "hiniku_http_refusals", "Refused requests.", ["status", "reason"], registry=registry
        )
        self._seconds = Histogram(
            "hiniku_http_request_seconds",
            "Time to answer a request that was scored.",
            buckets=SECONDS_BUCKETS,
            registry=registry,
        )
        queued = Gauge("hiniku_http_queued_posts", "Work not yet answered.", registry=registry)
        queued.set_function(lambda: self._queue.posts)

    async def handle(self, request: web.Request) -> web.Response:
        started = time.perf_counter()
        try:
            content = await self._score(request)
        except RecordError as error:
            return self._refuse(Refusal(400, error.reason, str(error)))
        except Refusal as refusal:
            return self._refuse(refusal)
        self._seconds.observe(time.perf_counter() - started)
        return json_response(content)

    async def close(self, _: web.Application) -> None:
        self._batcher.close()

    async def _score(self, request: web.Request) -> Any:
        self._queue.check(1)  # before any reading, so that a refusal costs almost nothing
        explained = bool(request.query_string) and is_set(request.query.get("explain"))
        body = await _read_body(request)
        content = decode_json(body)
        items = content if isinstance(content, list) else [content]
        with self._queue.holding(work_of(len(items), len(body), explained)):
            posts = place(items, self._scorer.max_ancestors)
            passages = [post.passage for post in posts]
            run = self._batcher.explain if explained else self._batcher.score
            verdicts: Sequence[Result | Explanation] = await run(passages)
        model = self._scorer.model_id
        records = [answer(*pair, model) for pair in zip(posts, verdicts, strict=True)]
        return records if items is content else records[0]

    def _refuse(self, refusal: Refusal) -> web.Response:
        self._refusals.labels(refusal.status, refusal.reason).inc()
        response = json_response({"error": str(refusal), "reason": refusal.reason}, refusal.status)
        if refusal.status == 429:
            response.headers["Retry-After"] = "1"
        return response


async def _read_body(request: web.Request) -> bytes:
    try:
        if (request.content_length or 0) > limits.MAX_BODY_BYTES:
            raise _too_large()
        if request.content.is_eof():  # nearly every body comes with its headers: spare the timer
            return await request.read()
        async with asyncio.timeout(limits.BODY_SECONDS):
            return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise _too_large() from None
    except web.RequestPayloadError:
        raise Refusal(400, "bad_body", "the body does not match its encoding headers") from None
    except TimeoutError:
        message = f"the body did not arrive within {limits.BODY_SECONDS} seconds"
        raise Refusal(408, "slow_body", message) from None


def _too_large() -> Refusal:
    message = f"the body is over the limit of {limits.MAX_BODY_BYTES:,} bytes: split it"
    return Refusal(413, "too_large", message)
