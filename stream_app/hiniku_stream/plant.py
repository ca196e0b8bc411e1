"""The parts of a worker that outlive a rebalance."""

from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass

from hiniku.shapes import Parser
from hiniku_stream.changelog import Changelog
from hiniku_stream.cluster import Cluster
from hiniku_stream.faust_patches import Tap
from hiniku_stream.intake import Intake
from hiniku_stream.metrics import WorkerMetrics
from hiniku_stream.outputs import Outputs
from hiniku_stream.settings import Settings
from hiniku_stream.topics import Topics

FetchPosts = Callable[[list[str]], Awaitable[Iterable[object]]]
"""Given ids, the posts that exist: as records in the feed's shape, or as `hiniku.posts.Post`."""


@dataclass(frozen=True)
class Plant:
    settings: Settings
    topics: Topics
    counts: dict[str, int]
    """Each topic's partitions."""
    cluster: Cluster
    tap: Tap
    parser: Parser
    intake: Intake
    outputs: Outputs
    state: Changelog
    waiting: Changelog
    metrics: WorkerMetrics
    model_thread: Executor
    fetch_posts: FetchPosts | None
