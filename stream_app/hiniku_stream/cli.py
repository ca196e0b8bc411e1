"""`hiniku stream` and `hiniku demo`. Faust is imported only when one of them runs."""

import logging
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from hiniku.cli.input_options import (
    EncodingOption,
    FieldOption,
    KeepOption,
    SchemaRegistryOption,
    ShapeOption,
    field_mapping,
)
from hiniku.cli.options import (
    BaseRateOption,
    ModelOption,
    ThreadsOption,
    ThresholdOption,
    load_scorer,
)
from hiniku_stream.settings import OutputFormat, Settings, Start
from hiniku_stream.topics import Topics


def _option(panel: str, flags: str, meaning: str, **more: Any) -> Any:
    name = flags.partition("/")[0].removeprefix("--")
    variable = f"HINIKU_{name.upper().replace('-', '_')}"
    return typer.Option(flags, envvar=variable, help=meaning, rich_help_panel=panel, **more)


_topic = partial(_option, "Topics")
_output = partial(_option, "Scores")
_state = partial(_option, "Threads and state")
_health = partial(_option, "Health")
_security = partial(_option, "Security")


def stream(
    broker: Annotated[
        str, _topic("--broker", "HOST:PORT, or several with commas.")
    ] = "localhost:9092",
    input: Annotated[str, _topic("--input", "The topic of posts.")] = Settings.input,
    output: Annotated[str, _topic("--output", "The topic of scores.")] = Settings.output,
    shape: ShapeOption = Settings.shape,
    field: FieldOption = None,
    keep: KeepOption = None,
    schema_registry: SchemaRegistryOption = None,
    model: ModelOption = "default",
    threshold: ThresholdOption = "high-precision",
    base_rate: BaseRateOption = 0.5,
    threads: ThreadsOption = None,
    group: Annotated[
        str | None,
        _topic(
            "--group",
            "The consumer group, and the prefix of its topics.",
            show_default="hiniku-INPUT-OUTPUT",
        ),
    ] = None,
    start: Annotated[Start, _topic("--start", "Where a new group begins.")] = Settings.start,
    dead_letter_topic: Annotated[
        str | None,
        _topic("--dead-letter-topic", "For rejects.", show_default="OUTPUT-dead-letters"),
    ] = None,
    shape_check: Annotated[
        bool, _topic("--shape-check/--no-shape-check", "Stop if the first records all fail.")
    ] = True,
    partitions: Annotated[
        int, _topic("--partitions", "Of new topics; the most workers that can share the work.")
    ] = Settings.partitions,
    create_topics: Annotated[
        bool, _topic("--create-topics/--no-create-topics", "Create the topics it writes.")
    ] = True,
    show_topics: Annotated[
        bool, _topic("--show-topics", "List the topics and permissions it needs, and exit.")
    ] = False,
    flagged_topic: Annotated[
        str | None, _output("--flagged-topic", "Also send the sarcastic posts' scores here.")
    ] = None,
    include_text: Annotated[
        bool, _output("--include-text", "Add the post and its context to each score.")
    ] = False,
    output_format: Annotated[
        OutputFormat, _output("--output-format", "Plain records, or Osprey actions.")
    ] = Settings.output_format,
    state_dir: Annotated[Path, _state("--state-dir", "This worker's own folder.")] = Path(
        Settings.state_dir
    ),
    expiry: Annotated[str, _state("--expiry", "How long a post serves as context.")] = str(
        Settings.expiry
    ),
    grace: Annotated[str, _state("--grace", "The least that a reply waits for an ancestor.")] = str(
        Settings.grace
    ),
    max_wait: Annotated[
        str, _state("--max-wait", "The most that it waits, whatever the lag.")
    ] = str(Settings.max_wait),
    metrics_port: Annotated[
        int | None, _health("--metrics-port", "Serve /metrics, /healthz and /readyz.")
    ] = None,
    metrics_host: Annotated[
        str, _health("--metrics-host", "The address to serve them on.")
    ] = Settings.metrics_host,
    stuck_after: Annotated[
        str, _health("--stuck-after", "Fail /readyz after this long with lag and no commit.")
    ] = str(Settings.stuck_after),
    tls: Annotated[
        bool | None,
        _security("--tls/--no-tls", "Encrypt.", show_default="on with SASL or any TLS file"),
    ] = None,
    tls_ca: Annotated[
        Path | None, _security("--tls-ca", "The brokers' CA, as PEM.", show_default="the system's")
    ] = None,
    tls_cert: Annotated[Path | None, _security("--tls-cert", "A client certificate.")] = None,
    tls_key: Annotated[
        Path | None, _security("--tls-key", "Its key. A password goes in HINIKU_TLS_KEY_PASSWORD.")
    ] = None,
    sasl_mechanism: Annotated[
        str | None,
        _security("--sasl-mechanism", "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER."),
    ] = None,
    sasl_username: Annotated[
        str | None, _security("--sasl-username", "The password goes in HINIKU_SASL_PASSWORD.")
    ] = None,
    sasl_token_callback: Annotated[
        str | None,
        _security("--sasl-token-callback", "MODULE:FUNCTION that returns an OAuth token."),
    ] = None,
) -> None:
    """Score every post on a Kafka topic, in its thread's context."""
    settings = Settings(
        input=input,
        output=output,
        shape=shape,
        fields=field_mapping(field),
        keep=keep,
        schema_registry=schema_registry,
        shape_check=shape_check,
        dead_letter_topic=dead_letter_topic,
        flagged_topic=flagged_topic,
        include_text=include_text,
        output_format=output_format,
        start=start,
        partitions=partitions,
        create_topics=create_topics,
        state_dir=state_dir,
        expiry=expiry,
        grace=grace,
        max_wait=max_wait,
        stuck_after=stuck_after,
        metrics_port=metrics_port,
        metrics_host=metrics_host,
    )
    topics = Topics(group or settings.default_group, settings)
    if show_topics:
        typer.echo(topics.describe())
        return

    import asyncio

    from hiniku_stream.security import Security
    from hiniku_stream.standalone import serve, set_up_logging

    security = Security(
        tls, tls_ca, tls_cert, tls_key, sasl_mechanism, sasl_username, sasl_token_callback
    )
    set_up_logging(logging.INFO)
    scorer = partial(load_scorer, model, threshold, base_rate, threads)
    asyncio.run(serve(broker, topics.group, security.credentials(), settings, scorer))


def demo(
    file: Annotated[
        Path | None, typer.Argument(help="Posts to replay.", show_default="sample threads")
    ] = None,
    shape: ShapeOption = Settings.shape,
    field: FieldOption = None,
    encoding: EncodingOption = "utf-8",
    model: ModelOption = "default",
    threshold: ThresholdOption = "high-precision",
    base_rate: BaseRateOption = 0.5,
    threads: ThreadsOption = None,
) -> None:
    """Run posts through an embedded Kafka broker and the real worker, and show their scores."""
    from hiniku.shapes import Parser
    from hiniku_stream.demo import run_demo

    parser = Parser(shape, field_mapping(field))
    if run_demo(file, parser, encoding, load_scorer(model, threshold, base_rate, threads)):
        raise typer.Exit(1)
