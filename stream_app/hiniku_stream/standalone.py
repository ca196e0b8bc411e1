"""The worker in a Faust app of its own, as `hiniku stream` and `hiniku demo` run it."""

import asyncio
import logging
import signal
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import faust
from faust.auth import Credentials

from hiniku.errors import HinikuError
from hiniku.scorer import Scorer
from hiniku_stream.settings import Settings
from hiniku_stream.worker import Worker

log = logging.getLogger(__name__)

SESSION_SECONDS = 8
"""How long a killed worker keeps its partitions."""
_STOP_SECONDS = 25
_STOP_AFTER_FAILURE_SECONDS = 5


def own_app(
    brokers: str, group: str, state_dir: Path, credentials: Credentials | None
) -> faust.App:
    addresses = [address.strip().removeprefix("kafka://") for address in brokers.split(",")]
    for address in addresses:
        host, _, port = address.rpartition(":")
        if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 65536:
            raise HinikuError(f"the broker {address!r} is not HOST:PORT, such as localhost:9092")
    return faust.App(
        group,
        broker=[f"kafka://{address}" for address in addresses],
        broker_credentials=credentials,
        broker_session_timeout=SESSION_SECONDS,
        broker_heartbeat_interval=1,
        broker_request_timeout=30,
        broker_rebalance_timeout=25,
        consumer_max_fetch_size=256 << 10,
        datadir=state_dir / group,
        tabledir=".",
        topic_disable_leader=True,
        web_enabled=False,
    )


@asynccontextmanager
async def running(
    app: faust.App, settings: Settings, load_scorer: Callable[[], Scorer]
) -> AsyncIterator[Worker]:
    """Run the worker for as long as the block does. Its failure ends the block, and is raised."""
    failures: list[BaseException] = []
    block = asyncio.current_task()
    assert block

    def on_failure(error: BaseException) -> None:
        failures.append(error)
        if not (leaving or failures[1:]):
            block.cancel()

    async def run_app() -> None:
        try:
            await app.start()
            await app.wait_until_stopped()
            on_failure(app.crash_reason or HinikuError("Faust stopped: see its log above"))
        except Exception as error:
            on_failure(error)

    leaving = False
    worker = Worker(app, settings, load_scorer, on_failure=on_failure)
    faust_task = asyncio.create_task(run_app())
    try:
        yield worker
    except asyncio.CancelledError:
        if not failures:
            raise
        block.uncancel()
    finally:
        leaving = True
        faust_task.cancel()
        with suppress(TimeoutError):
            async with asyncio.timeout(_STOP_AFTER_FAILURE_SECONDS if failures else _STOP_SECONDS):
                await worker.stop()
                await app.stop()
        await worker.close()
    if failures:
        raise failures[0]


async def serve(
    brokers: str,
    group: str,
    credentials: Credentials | None,
    settings: Settings,
    load_scorer: Callable[[], Scorer],
) -> None:
    """Run until SIGTERM or SIGINT."""
    asked_to_stop = asyncio.Event()
    for number in signal.SIGTERM, signal.SIGINT:
        asyncio.get_running_loop().add_signal_handler(number, asked_to_stop.set)
    app = own_app(brokers, group, Path(settings.state_dir), credentials)
    async with running(app, settings, load_scorer):
        await asked_to_stop.wait()
    log.info("stopped")


def set_up_logging(level: int) -> None:
    """Our lines, and only the complaints of Faust and aiokafka, whose debug lines hold records."""
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("hiniku_stream").setLevel(level)
    logging.getLogger("mode.timers").setLevel(logging.ERROR)
    logging.getLogger("aiokafka").propagate = False
    logging.getLogger("aiokafka").addHandler(logging.NullHandler())
    threading.excepthook = _report_unless_cancelled


def _report_unless_cancelled(failure: threading.ExceptHookArgs) -> None:
    """Faust's consumer thread ends with this error if it is stopped while the broker is down."""
    if failure.exc_type is not asyncio.CancelledError:
        threading.__excepthook__(failure)
