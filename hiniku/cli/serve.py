"""`hiniku serve`."""

from typing import Annotated

import typer

from hiniku.cli.options import (
    BaseRateOption,
    ModelOption,
    ThreadsOption,
    ThresholdOption,
    load_scorer,
)
from hiniku.server.limits import MAX_QUEUE

LOOPBACK = "127.0.0.1"


def serve(
    model: ModelOption = "default",
    host: Annotated[
        str,
        typer.Option(
            envvar="HINIKU_SERVE_HOST",
            help="The address to listen on. There is no login, so 0.0.0.0 lets anyone in.",
        ),
    ] = LOOPBACK,
    # Not HINIKU_PORT: Kubernetes sets that to an address wherever a Service is named hiniku.
    port: Annotated[
        int, typer.Option(envvar="HINIKU_SERVE_PORT", min=0, max=65535, help="0 picks a free one.")
    ] = 8000,
    max_queue: Annotated[
        int,
        typer.Option(
            envvar="HINIKU_MAX_QUEUE", min=1, help="Posts that may wait before requests get a 429."
        ),
    ] = MAX_QUEUE,
    threshold: ThresholdOption = "high-precision",
    base_rate: BaseRateOption = 0.5,
    threads: ThreadsOption = None,
) -> None:
    """Score posts over HTTP, at POST /score, with a page at / to try threads on."""
    import asyncio

    from hiniku.server.app import create_app, run_server

    scorer = load_scorer(model, threshold, base_rate, threads)

    def announce(address: str) -> None:
        typer.echo(f"Serving {scorer.model_id} (threads: {scorer.threads}) at {address}", err=True)

    # To a socket, an empty host means every interface.
    asyncio.run(run_server(create_app(scorer, max_queue), host or LOOPBACK, port, announce))
