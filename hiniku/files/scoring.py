"""Score a file: its records through the thread logic and the model, each to one outcome."""

from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import Literal

from hiniku.errors import HinikuError, RecordError
from hiniku.files.feed import Entry
from hiniku.scorer import Result, Scorer
from hiniku.threads import Deleted, Outcome, Placed, Threads

BATCH_POSTS = 2048
"""The more posts the model sorts by length at once, the less padding it computes."""

Ending = Literal["scored", "skipped", "deleted", "ignored", "rejected"]
Scored = tuple[Placed, Result]
"""`Placed.tag` is the record's number."""


class Listener:
    """Hears of each record as it is read, and again when it ends."""

    def read(self, entry: Entry) -> None:
        pass

    def unscored(self, number: int, ending: Ending, reason: str) -> None:
        pass

    def scored(self, batch: Sequence[Scored]) -> None:
        pass


class FileScoring:
    """One run. `flush` may be called whenever the input is waiting."""

    def __init__(self, scorer: Scorer, batch_posts: int = BATCH_POSTS) -> None:
        self.counts: Counter[Ending] = Counter()
        self._scorer = scorer
        self._batch_posts = batch_posts
        self._batch: list[Placed] = []
        self._listeners: Sequence[Listener] = ()
        # Two, so that one batch is tokenised while the other keeps the cores busy.
        self._scoring_threads = ThreadPoolExecutor(2, "hiniku-scorer")
        self._under_way: Future[list[Scored]] | None = None

    def run(self, entries: Iterable[Entry], *listeners: Listener) -> None:
        self._listeners = listeners
        with closing(Threads(self._scorer.max_ancestors)) as threads:
            try:
                for entry in entries:
                    self._read(threads, entry)
            except HinikuError:  # a file that breaks off: the posts before the break are good
                self._finish(threads)
                raise
            self._finish(threads)

    def flush(self) -> None:
        """Score the posts that have their context."""
        while self._batch or self._under_way:
            self._advance()

    def _advance(self) -> None:
        """Hand the model its next batch. With cores to spare, reading goes on meanwhile."""
        posts, self._batch = sorted(self._batch, key=lambda placed: int(placed.tag)), []
        if self._scorer.threads == 1:
            self._deliver(self._score(posts))
            return
        earlier = self._under_way
        self._under_way = self._scoring_threads.submit(self._score, posts) if posts else None
        if earlier:
            self._deliver(earlier.result())

    def _score(self, posts: list[Placed]) -> list[Scored]:
        results = self._scorer.score_many([placed.passage for placed in posts])
        return list(zip(posts, results, strict=True))

    def _deliver(self, batch: list[Scored]) -> None:
        self.counts.update("skipped" if result.skipped else "scored" for _, result in batch)
        for listener in self._listeners:
            listener.scored(batch)

    def _read(self, threads: Threads, entry: Entry) -> None:
        for listener in self._listeners:
            listener.read(entry)
        if isinstance(entry.event, RecordError):
            self._unscored(entry.number, "rejected", str(entry.event))
        else:
            self._take(threads.push(entry.event, entry.number))

    def _finish(self, threads: Threads) -> None:
        self._take(threads.finish())
        self.flush()

    def _take(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            if isinstance(outcome, Placed):
                self._batch.append(outcome)
                if len(self._batch) >= self._batch_posts:
                    self._advance()
            elif isinstance(outcome, Deleted):
                self._unscored(outcome.tag, "deleted", "")
            else:
                self._unscored(outcome.tag, "ignored", outcome.reason)

    def _unscored(self, number: int, ending: Ending, reason: str) -> None:
        self.counts[ending] += 1
        for listener in self._listeners:
            listener.unscored(number, ending, reason)
