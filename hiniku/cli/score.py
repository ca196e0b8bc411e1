"""`hiniku score`: the worker's threads and scores, for a file, a pipe or one text."""

import sys
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from hiniku.cli.file_report import FileReport
from hiniku.cli.input_options import (
    EncodingOption,
    FieldOption,
    KeepOption,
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
from hiniku.cli.score_display import JsonLines, Table
from hiniku.errors import HinikuError
from hiniku.files import Entry, Feed
from hiniku.files.feed import STANDARD_INPUT
from hiniku.files.output import OutputFile, Recorder
from hiniku.files.scoring import BATCH_POSTS, FileScoring, Listener
from hiniku.files.writers import check_output
from hiniku.posts import Post
from hiniku.records import ScoreRecord, score_record
from hiniku.scorer import Result, Scorer
from hiniku.shapes import Parser
from hiniku.threads import Placed

_EXPLAINED_AT_ONCE = 32  # each costs dozens of scorings, and people are waiting to read them


def score(
    file: Annotated[
        Path | None,
        typer.Argument(help="JSON Lines, CSV, TSV, Excel or Parquet; - for standard input."),
    ] = None,
    text: Annotated[str | None, typer.Option(help="Score this text, and no file.")] = None,
    chain: Annotated[
        list[str] | None, typer.Option(help="A post above --text, oldest first. Repeatable.")
    ] = None,
    topic: Annotated[str | None, typer.Option(help="The root of --text's thread.")] = None,
    output: Annotated[
        Path | None, typer.Option(help="Write a .csv, .tsv, .xlsx or .jsonl file, in order.")
    ] = None,
    include_text: Annotated[
        bool, typer.Option("--include-text", help="Add each post and its context to its score.")
    ] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add the words and context that move each score.")
    ] = False,
    shape: ShapeOption = "native",
    field: FieldOption = None,
    keep: KeepOption = None,
    encoding: EncodingOption = "utf-8",
    model: ModelOption = "default",
    threshold: ThresholdOption = "high-precision",
    base_rate: BaseRateOption = 0.5,
    threads: ThreadsOption = None,
) -> None:
    """Score posts in their threads, with no Kafka. Exits 1 if any record is rejected."""
    _check_source(file, text, bool(chain) or topic is not None)
    parser = Parser(shape, field_mapping(field), keep)
    scorer = load_scorer(model, threshold, base_rate, threads)
    scoring = FileScoring(scorer, _EXPLAINED_AT_ONCE if explain else BATCH_POSTS)
    record = _recorder(scorer, include_text, explain)
    if text is not None:
        above = [_argument(post) for post in chain or ()]
        post = Post(id="1", text=_argument(text), chain=above, topic=topic and _argument(topic))
        _run(scoring, [Entry(1, None, post)], None, output, record)
        return
    with (
        Feed(file or STANDARD_INPUT, parser, encoding, on_wait=scoring.flush) as feed,
        FileReport(feed, scoring.counts) as report,
    ):
        _run(scoring, feed, feed, output, record, report)
        report.summarise()
    if scoring.counts["rejected"]:
        raise typer.Exit(1)


def _check_source(file: Path | None, text: str | None, has_context: bool) -> None:
    if text is not None and file:
        raise HinikuError(f"both --text and the file {file} are given: keep one, and quote texts")
    if text is None and has_context:
        raise HinikuError("--chain and --topic go with --text: a file's posts bring their own")
    if text is None and file is None and sys.stdin.isatty():
        raise HinikuError('there is nothing to score: give a file, or --text "Great, just great."')


def _argument(text: str) -> str:
    """Bytes that the locale could not decode come as surrogates."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def _recorder(scorer: Scorer, include_text: bool, explain: bool) -> Recorder:
    def record(placed: Placed, result: Result) -> ScoreRecord:
        # An explanation points into the text and the chain, so it brings them along.
        found = score_record(placed, result, scorer.model_id, include_text or explain)
        if explain:
            explanation = scorer.explain(**msgspec.structs.asdict(placed.passage))
            found["explanation"] = msgspec.to_builtins(explanation)
            del found["explanation"]["result"]
        return found

    return record


def _run(
    scoring: FileScoring,
    entries: Iterable[Entry],
    feed: Feed | None,
    output: Path | None,
    record: Recorder,
    *listeners: Listener,
) -> None:
    if output is None:
        scoring.run(entries, *listeners, (Table if sys.stdout.isatty() else JsonLines)(record))
        return
    check_output(output, feed.status if feed else None)
    with closing(OutputFile(output, feed, record)) as file:
        scoring.run(entries, *listeners, file)
        file.write()
