"""Run the model off the event loop, on the posts of many requests at once."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from hiniku.explanation import Explanation, explain
from hiniku.metrics import ScoringMetrics
from hiniku.passages import Passage
from hiniku.scorer import Result

BATCH_POSTS = 128


class _Job(NamedTuple):
    passages: Sequence[Passage]
    answer: asyncio.Future[list[Result]]


class Batcher:
    """A free thread takes whatever is waiting, so batches grow with load and nothing waits idly."""

    def __init__(self, metrics: ScoringMetrics) -> None:
        self._metrics = metrics
        self._waiting: deque[_Job] = deque()
        # The scorer spreads each batch over its own threads. More batches at once would be
        # smaller ones, with more padding.
        self._threads = ThreadPoolExecutor(max(1, metrics.scorer.threads // 2), "hiniku-batch")

    async def score(self, passages: Sequence[Passage]) -> list[Result]:
        """A large request queues one slice at a time, so that small ones pass between."""
        loop = asyncio.get_running_loop()
        results: list[Result] = []
        for start in range(0, len(passages), BATCH_POSTS):
            job = _Job(passages[start : start + BATCH_POSTS], loop.create_future())
            self._waiting.append(job)
            if len(self._waiting) == 1:  # else the thread called for the job ahead takes this too
                self._threads.submit(self._score_waiting, loop)
            results += await job.answer
        return results

    async def explain(self, passages: Sequence[Passage]) -> list[Explanation]:
        loop = asyncio.get_running_loop()
        explanations = [
            await loop.run_in_executor(self._threads, explain, self._metrics.scorer, passage)
            for passage in passages
        ]
        self._metrics.count([explanation.result for explanation in explanations])
        return explanations

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def _take(self) -> list[_Job]:
        jobs: list[_Job] = []
        posts = 0
        with suppress(IndexError):
            while posts < BATCH_POSTS:
                job = self._waiting.popleft()
                if not job.answer.cancelled():  # its client has hung up
                    jobs.append(job)
                    posts += len(job.passages)
        return jobs

    def _score_waiting(self, loop: asyncio.AbstractEventLoop) -> None:
        jobs = self._take()
        if self._waiting:
            self._threads.submit(self._score_waiting, loop)
        if not jobs:
            return
        try:
            results = self._metrics.score_many([p for job in jobs for p in job.passages])
        except Exception as error:
            loop.call_soon_threadsafe(self._fail, jobs, error)
        else:
            loop.call_soon_threadsafe(self._answer, jobs, results)

    def _answer(self, jobs: list[_Job], results: list[Result]) -> None:
        remaining = iter(results)
        for passages, answer in jobs:
            own = list(islice(remaining, len(passages)))
            if not answer.cancelled():
                answer.set_result(own)

    @staticmethod
    def _fail(jobs: list[_Job], error: Exception) -> None:
        for _, answer in jobs:
            if not answer.cancelled():
                answer.set_exception(error)
