"""What one request may ask for, and how much work may wait."""

from collections.abc import Iterator
from contextlib import contextmanager

from hiniku.explanation import MAX_TRIALS
from hiniku.posts import MAX_RECORD_BYTES

MAX_BODY_BYTES = MAX_RECORD_BYTES
MAX_POSTS = 1000
MAX_EXPLAINED_POSTS = MAX_POSTS // MAX_TRIALS
BODY_SECONDS = 10
MAX_QUEUE = 2000
_BYTES_PER_POST = MAX_BODY_BYTES // MAX_POSTS


class Refusal(Exception):
    """A request that gets an error status. `reason` is a fixed word for programs to match."""

    def __init__(self, status: int, reason: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason


def work_of(posts: int, body_bytes: int, explained: bool) -> int:
    """A request's size in posts. Long bodies count for more, which bounds the queue's memory."""
    most = MAX_EXPLAINED_POSTS if explained else MAX_POSTS
    if posts > most:
        raise Refusal(
            413,
            "too_many_posts",
            f"the request has {posts:,} posts{' to explain' if explained else ''}, "
            f"and the limit is {most:,}: split it",
        )
    return max(posts * (MAX_TRIALS if explained else 1), body_bytes // _BYTES_PER_POST)


class Queue:
    """Counts the work that has been accepted and not yet answered."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.posts = 0

    def check(self, posts: int) -> None:
        # An idle server takes any valid request, or one above the limit could never succeed.
        if self.posts and self.posts + posts > self.limit:
            raise Refusal(429, "overloaded", "the server's queue is full: try again in a second")

    @contextmanager
    def holding(self, posts: int) -> Iterator[None]:
        self.check(posts)
        self.posts += posts
        try:
            yield
        finally:
            self.posts -= posts
