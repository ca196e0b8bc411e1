"""The worker's life inside a Faust app: start, rebalance, stop and fail."""

import asyncio
import logging
import os
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import faust

from hiniku.errors import HinikuError
from hiniku.scorer import Scorer
from hiniku.shapes import Parser
from hiniku_stream import faust_patches
from hiniku_stream.changelog import Changelog
from hiniku_stream.cluster import KAFKA_FAILURES, Cluster, is_refusal, partitions_of
from hiniku_stream.intake import Intake
from hiniku_stream.metrics import WorkerMetrics
from hiniku_stream.outputs import Outputs
from hiniku_stream.plant import FetchPosts, Plant
from hiniku_stream.preflight import prepare
from hiniku_stream.settings import Settings
from hiniku_stream.shift import Shift
from hiniku_stream.topics import Topics

log = logging.getLogger(__name__)

FAILURE_EXIT = 70


def exit_process(error: BaseException) -> None:
    """Faust would restart a failed task, or stop halfway and stay alive."""
    log.critical("stopping: %s", error, exc_info=None if isinstance(error, HinikuError) else error)
    logging.shutdown()
    os._exit(FAILURE_EXIT)


class Worker:
    def __init__(
        self,
        app: faust.App,
        settings: Settings,
        load_scorer: Callable[[], Scorer],
        fetch_posts: FetchPosts | None = None,
        on_failure: Callable[[BaseException], None] = exit_process,
    ) -> None:
        self._app, self._settings = app, settings
        self._load_scorer, self._fetch_posts, self._on_failure = (
            load_scorer,
            fetch_posts,
            on_failure,
        )
        self._parser = Parser(
            settings.shape, settings.fields, settings.keep, settings.schema_registry
        )
        self._shift: Shift | None = None
        self._failed = self._stopping = False
        self._changing = asyncio.Lock()
        self._open = AsyncExitStack()
        self._first_start, self._shutdown = app.on_first_start, app.on_shutdown
        app.on_shutdown = self.close  # type: ignore[method-assign]
        app.on_first_start = self._start  # type: ignore[method-assign]
        app.on_partitions_assigned.connect(self._on_assigned)
        app.on_partitions_revoked.connect(self._on_revoked)
        app.on_before_shutdown.connect(self.stop)

    def trouble(self) -> str | None:
        if self._failed or self._stopping:
            return "stopping"
        if self._shift is None or self._app.rebalancing:
            return "joining the group"
        return self._shift.trouble()

    async def stop(self, *_: object, **__: object) -> None:
        self._stopping = True
        await self._on_revoked()

    async def close(self) -> None:
        """After the app has left its group, since a compaction under way holds this up."""
        await self._open.aclose()
        await self._shutdown()

    async def _start(self) -> None:
        try:
            await self._build()
        except (HinikuError, *KAFKA_FAILURES) as error:
            self._fail(error)
            await asyncio.Future()  # the app must not go on to join the group
        await self._first_start()

    async def _build(self) -> None:
        app, settings = self._app, self._settings
        if app.in_transaction:
            raise HinikuError(
                "Hiniku delivers at least once: attach it to an app without exactly_once"
            )
        self._topics = topics = Topics(app.conf.id, settings)
        self.metrics = metrics = WorkerMetrics(self._load_scorer())
        cluster = Cluster(app)
        self._open.push_async_callback(cluster.close)
        await cluster.connect()
        state, waiting = self._open_state(Path(settings.state_dir) / topics.group)
        if settings.metrics_port:
            pages = await metrics.serve(settings.metrics_host, settings.metrics_port, self.trouble)
            self._open.push_async_callback(pages.cleanup)
        counts = await prepare(cluster, topics, settings)
        intake = Intake(self._parser, settings.shape_check)
        written = await cluster.ends(partitions_of(topics.state, counts[topics.state]))
        intake.new_deployment = not any(written.values())
        faust_patches.resume_input_after_recovery(app)
        faust_patches.end_gaps_before_the_next_record(app.consumer)
        self._plant = Plant(
            *(settings, topics, counts, cluster),
            tap=faust_patches.Tap(app, (topics.input, topics.hops), self._fail),
            parser=self._parser,
            intake=intake,
            outputs=Outputs(settings, metrics.scorer.model_id, counts),
            state=state,
            waiting=waiting,
            metrics=metrics,
            model_thread=self._open.enter_context(ThreadPoolExecutor(1, "hiniku-scorer")),
            fetch_posts=self._fetch_posts,
        )
        metrics.ready.set_function(lambda: self.trouble() is None)
        metrics.waiting.set_function(lambda: self._shift.waiting if self._shift else 0)
        metrics.partitions.set_function(lambda: len(self._shift.numbers) if self._shift else 0)
        metrics.state_bytes.set_function(lambda: 0 if self._stopping else state.size + waiting.size)
        cleaner = self._open.enter_context(ThreadPoolExecutor(1, "hiniku-cleaner"))
        for job in self._watch_group(), self._clean_disk(cleaner):
            self._open.callback(self._spawn(job).cancel)

    def _open_state(self, folder: Path) -> tuple[Changelog, Changelog]:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        state = Changelog(self._topics.state, folder / "state", self._topics.expiry)
        self._open.callback(state.close)
        waiting = Changelog(self._topics.waiting, folder / "waiting")
        self._open.callback(waiting.close)
        return state, waiting

    async def _on_assigned(self, _: Any, /, *arguments: Any, **__: Any) -> None:
        (assigned,) = arguments
        await self._on_revoked()
        if not (self._failed or self._stopping):
            self._shift = Shift(self._plant, assigned, self._spawn)

    async def _on_revoked(self, *_: object, **__: object) -> None:
        async with self._changing:
            shift, self._shift = self._shift, None
            if shift:
                await shift.end(finish=not self._failed)
                for topic in "input", "hops":
                    self.metrics.lag.labels(topic).set(0)

    async def _watch_group(self) -> None:
        while True:
            await asyncio.sleep(1)
            self._plant.tap.check_group()

    async def _clean_disk(self, cleaner: ThreadPoolExecutor) -> None:
        while True:
            for changelog in self._plant.state, self._plant.waiting:
                await asyncio.sleep(changelog.until_compaction(self._topics.cleanup))
                await asyncio.wrap_future(cleaner.submit(changelog.compact))

    def _spawn(self, job: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def on_done(task: asyncio.Task[None]) -> None:
            if task.cancelled():
                if not task.cancelling():  # not by us, but by something that it awaited
                    self._fail(RuntimeError(f"{job} was cancelled"))
            elif error := task.exception():
                self._fail(error)

        task = asyncio.create_task(job)
        task.add_done_callback(on_done)
        return task

    def _fail(self, error: BaseException) -> None:
        if self._failed:
            return
        self._failed = True
        if is_refusal(error) or (error.__cause__ and is_refusal(error.__cause__)):
            log.warning("this worker needs:\n%s", self._topics.describe())
        if is_refusal(error):
            error = HinikuError(f"Kafka refuses this user ({error}): grant what is listed above")
        elif isinstance(error, KAFKA_FAILURES):
            cause = str(error) or type(error).__name__
            error = HinikuError(f"{cause}: nothing is lost; mend the cause, then start again")
        self._on_failure(error)
