"""Batching and overload. The real model is held at a gate, so that no test depends on timing."""

import asyncio
import threading
from contextlib import asynccontextmanager

import pytest
from aiohttp.test_utils import TestClient, TestServer

from hiniku import Scorer
from hiniku.server import limits
from hiniku.server.app import create_app
from hiniku.server.batcher import BATCH_POSTS


@pytest.fixture(scope="module")
def scorer():
    """One thread, so that one held batch holds up the rest."""
    return Scorer.load(threads=1)


class Gate:
    """Records each batch, and holds it until `open` is set."""

    def __init__(self, scorer, monkeypatch):
        self.batches = []
        self.open = threading.Event()
        self._score_many = scorer.score_many
        monkeypatch.setattr(scorer, "score_many", self)

    def __call__(self, passages):
        self.batches.append([passage.text for passage in passages])
        self.open.wait(30)
        if passages[0].text == "crash":
            raise MemoryError
        return self._score_many(passages)


@asynccontextmanager
async def serving(scorer, **options):
    async with asyncio.timeout(30), TestClient(TestServer(create_app(scorer, **options))) as client:
        yield client


def send(client, *texts):
    return asyncio.ensure_future(client.post("/score", json=[{"text": text} for text in texts]))


async def queued(client, posts):
    while f"hiniku_http_queued_posts {posts}.0" not in await (await client.get("/metrics")).text():
        await asyncio.sleep(0.01)


async def hold(client, gate, *texts):
    """Send a request, and wait until the model has it."""
    request = send(client, *texts)
    while not gate.batches:
        await asyncio.sleep(0.01)
    return request


async def statuses(*requests):
    return [response.status for response in await asyncio.gather(*requests)]


def test_requests_that_wait_share_the_next_batch(scorer, monkeypatch):
    gate = Gate(scorer, monkeypatch)

    async def scenario():
        async with serving(scorer) as client:
            first = await hold(client, gate, "first")
            others = [send(client, *[f"post {n}"] * 8) for n in range(20)]
            await queued(client, 161)
            gate.open.set()
            assert await statuses(first, *others) == [200] * 21

    asyncio.run(scenario())
    assert list(map(len, gate.batches)) == [1, BATCH_POSTS, 160 - BATCH_POSTS]


def test_a_small_request_passes_a_large_one(scorer, monkeypatch):
    gate = Gate(scorer, monkeypatch)

    async def scenario():
        async with serving(scorer) as client:
            large = await hold(client, gate, *["large"] * 1000)
            small = send(client, "small")
            await queued(client, 1001)
            gate.open.set()
            assert await statuses(large, small) == [200, 200]

    asyncio.run(scenario())
    assert gate.batches[1][0] == "small"


def test_a_full_queue_refuses_at_once_and_recovers(scorer, monkeypatch):
    gate = Gate(scorer, monkeypatch)

    async def scenario():
        async with serving(scorer, max_queue=3) as client:
            first = await hold(client, gate, "a", "b")
            assert await statuses(send(client, "c", "d"), send(client, "e" * 5000)) == [429, 429]
            last = send(client, "f")
            await queued(client, 3)
            refused = await send(client, "g")
            assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
            assert (await client.get("/healthz")).status == 200
            gate.open.set()
            assert await statuses(first, last) == [200, 200]
            assert await statuses(send(client, *"more than the queue")) == [200]

    asyncio.run(scenario())


def test_a_client_that_hangs_up_costs_nothing_more(scorer, monkeypatch):
    gate = Gate(scorer, monkeypatch)

    async def scenario():
        async with serving(scorer) as client:
            running = await hold(client, gate, "running")
            waiting, patient = send(client, "waiting"), send(client, "patient")
            await queued(client, 3)
            running.cancel()
            waiting.cancel()
            await queued(client, 1)
            gate.open.set()
            assert await statuses(patient) == [200]

    asyncio.run(scenario())
    assert gate.batches == [["running"], ["patient"]]


def test_a_failed_batch_is_a_500_and_the_next_one_runs(scorer, monkeypatch):
    Gate(scorer, monkeypatch).open.set()

    async def scenario():
        async with serving(scorer) as client:
            assert await statuses(send(client, "crash")) == [500]
            assert await statuses(send(client, "fine")) == [200]

    asyncio.run(scenario())


def test_a_body_that_never_ends_times_out(scorer, monkeypatch):
    monkeypatch.setattr(limits, "BODY_SECONDS", 0.05)

    async def endless():
        yield b"["
        await asyncio.Future()

    async def scenario():
        async with serving(scorer) as client:
            assert await statuses(client.post("/score", data=endless())) == [408]

    asyncio.run(scenario())
