"""The server's routes, and its life from the first connection to a clean stop."""

import asyncio
import base64
import hashlib
import logging
import re
import signal
from collections.abc import Callable
from importlib.resources import files

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler
from yarl import URL

from hiniku.errors import HinikuError
from hiniku.metrics import ScoringMetrics
from hiniku.scorer import Scorer
from hiniku.server.limits import MAX_BODY_BYTES, MAX_QUEUE
from hiniku.server.openapi import openapi_document
from hiniku.server.scoring import ScoreEndpoint, json_response

_STOP_SECONDS = 20
_PENDING_CONNECTIONS = 1024

log = logging.getLogger(__name__)


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs the bytes of a malformed request, and those may be a post's text."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, HttpProcessingError | web.RequestPayloadError)


log.addFilter(_is_our_fault)


def _always(content: object) -> Handler:
    async def handler(_: web.Request) -> web.Response:
        return json_response(content)

    return handler


def _page() -> Handler:
    html = files(__package__).joinpath("page.html").read_text("utf-8")

    def inline(tag: str) -> str:
        [source] = re.findall(f"<{tag}>(.*)</{tag}>", html, re.DOTALL)
        digest = base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
        return f"{tag}-src 'sha256-{digest}'"

    policy = (
        f"default-src 'none'; connect-src 'self'; img-src data:; {inline('script')}; "
        f"{inline('style')}"
    )

    async def handler(_: web.Request) -> web.Response:
        headers = {"Content-Security-Policy": policy}
        return web.Response(text=html, content_type="text/html", headers=headers)

    return handler


def create_app(scorer: Scorer, max_queue: int = MAX_QUEUE) -> web.Application:
    """The aiohttp application. Past `max_queue` unanswered posts, requests get a 429."""
    metrics = ScoringMetrics(scorer)
    endpoint = ScoreEndpoint(metrics, max_queue)
    # The port opens only once the model has passed its checks, so alive means ready.
    health = _always({"status": "ok", "model": scorer.model_id})
    app = web.Application(client_max_size=MAX_BODY_BYTES)
    app.router.add_post("/score", endpoint.handle)
    app.router.add_get("/", _page())
    app.router.add_get("/healthz", health)
    app.router.add_get("/readyz", health)
    app.router.add_get("/metrics", metrics.respond)
    app.router.add_get("/openapi.json", _always(openapi_document()))
    app.on_cleanup.append(endpoint.close)
    return app


async def run_server(
    app: web.Application, host: str, port: int, announce: Callable[[str], None]
) -> None:
    """Serve until SIGTERM or Ctrl-C, then answer the requests already accepted."""
    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    runner = web.AppRunner(
        app, access_log=None, logger=log, handler_cancellation=True, shutdown_timeout=_STOP_SECONDS
    )
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, backlog=_PENDING_CONNECTIONS).start()
        except OSError as error:
            raise HinikuError(
                f"cannot listen on {host}, port {port} ({error.strerror or error}): "
                "give another --port or --host"
            ) from error
        bound_host, bound_port = runner.addresses[0][:2]
        announce(str(URL.build(scheme="http", host=bound_host, port=bound_port)))
        await stop.wait()
    finally:
        await runner.cleanup()
