"""`hiniku calibrate`: thresholds that flag as many posts as your reviewers can read."""

import sys
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from hiniku.bundle import Bundle
from hiniku.bundle_writing import check_destination, copy_files, new_bundle, seal
from hiniku.cli.file_report import FileReport
from hiniku.cli.input_options import EncodingOption, FieldOption, ShapeOption, field_mapping
from hiniku.cli.options import BaseRateOption, ModelOption, ThreadsOption
from hiniku.cli.terminal import printable
from hiniku.errors import HinikuError
from hiniku.files import Feed
from hiniku.files.scoring import FileScoring, Listener, Scored
from hiniku.language import Language
from hiniku.review_budget import Cut, find_cut
from hiniku.scorer import Scorer
from hiniku.shapes import Parser

Cuts = Mapping[Language, Cut]


class _Logits(Listener):
    def __init__(self) -> None:
        self.by_language: defaultdict[Language, array[float]] = defaultdict(lambda: array("d"))

    def scored(self, batch: Sequence[Scored]) -> None:
        for _, result in batch:
            if result.logit is not None:
                self.by_language[result.language].append(result.logit)


def calibrate(
    posts: Annotated[Path, typer.Argument(help="Unlabelled posts, as `hiniku score` reads them.")],
    flag_rate: Annotated[float, typer.Option(help="The share of posts to flag, such as 0.001.")],
    out: Annotated[
        Path | None, typer.Option(help="Write a copy of the model with these thresholds.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a bundle that is at --out.")
    ] = False,
    shape: ShapeOption = "native",
    field: FieldOption = None,
    encoding: EncodingOption = "utf-8",
    model: ModelOption = "default",
    base_rate: BaseRateOption = 0.5,
    threads: ThreadsOption = None,
) -> None:
    """Find the threshold, for each language, that flags a share of your own posts."""
    if not 0 < flag_rate < 1:
        raise HinikuError(f"--flag-rate is {flag_rate}: give a share, such as 0.001 for 0.1%")
    if out:
        check_destination(out, overwrite)
    parser = Parser(shape, field_mapping(field))
    scorer = Scorer.load(model, base_rate=base_rate, threads=threads)
    scoring, logits = FileScoring(scorer), _Logits()
    with Feed(posts, parser, encoding) as feed, FileReport(feed, scoring.counts) as report:
        scoring.run(feed, report, logits)
        report.summarise()
    cuts = {
        language: find_cut(logits.by_language[language], flag_rate)
        for language in scorer.calibration
    }
    if all(cut.logit is None for cut in cuts.values()):
        counts = " and ".join(f"{cut.posts:,} in {language}" for language, cut in cuts.items())
        raise HinikuError(
            f"too few posts: a flag rate of {flag_rate:g} takes "
            f"{find_cut((), flag_rate).posts_needed:,} in a language, and there are {counts}: "
            "give more posts, or a higher --flag-rate"
        )
    written = _write_bundle(scorer.bundle, cuts, flag_rate, out, overwrite) if out else None
    if sys.stdout.isatty():
        typer.echo("\n".join(_table(scorer, cuts)))
    else:
        typer.echo(_as_json(scorer, cuts, flag_rate, written))
    for line in _advice(cuts, out):
        typer.echo(printable(line), err=True)
    if scoring.counts["rejected"]:
        raise typer.Exit(1)


def _write_bundle(
    bundle: Bundle, cuts: Cuts, flag_rate: float, out: Path, overwrite: bool
) -> Bundle:
    """The new thresholds take the place of the default ones, so nothing else needs a setting."""
    manifest = deepcopy(bundle.manifest)
    note = f"\n## Review budget\n\nThis is {bundle.model_id} with other default thresholds:\n\n"
    for language, cut in cuts.items():
        calibration = manifest.calibration[language]
        if (threshold := cut.threshold(calibration)) is not None:
            manifest.calibration[language] = msgspec.structs.replace(
                calibration, high_precision=threshold
            )
            note += (
                f"- `{language}`: {threshold:.6f}, set to flag {flag_rate:g} of {cut.posts:,} "
                "unlabelled posts. The high-precision figures above do not apply to it.\n"
            )
    with new_bundle(out, overwrite) as folder:
        copy_files(bundle, folder)
        for card in folder.glob("*.md"):
            card.write_bytes(card.read_bytes() + note.encode())
        return seal(manifest, folder)


def _as_json(scorer: Scorer, cuts: Cuts, flag_rate: float, written: Bundle | None) -> str:
    languages = {
        language: {
            "threshold": cut.threshold(scorer.calibration[language]),
            "posts": cut.posts,
            "posts_needed": cut.posts_needed,
            "flagged": cut.flagged,
            "expected_flag_rate": cut.expected,
        }
        for language, cut in cuts.items()
    }
    model = written.model_id if written else scorer.model_id
    summary = {"model": model, "flag_rate": flag_rate, "languages": languages}
    return msgspec.json.encode(summary).decode()


def _table(scorer: Scorer, cuts: Cuts) -> Iterator[str]:
    row = "{:8}  {:>9}  {:>9}  {:>7}  {}".format
    yield typer.style(row("language", "posts", "threshold", "flagged", "to expect"), bold=True)
    for language, cut in cuts.items():
        if cut.expected is None:
            yield row(language, f"{cut.posts:,}", "-", "-", "too few posts")
        else:
            threshold = cut.threshold(scorer.calibration[language])
            expected = " to ".join(f"{share * 100:.2g}%" for share in cut.expected)
            yield row(language, f"{cut.posts:,}", f"{threshold:.6f}", f"{cut.flagged:,}", expected)


def _advice(cuts: Cuts, out: Path | None) -> Iterator[str]:
    for language, cut in cuts.items():
        if cut.logit is None:
            yield (
                f"{language} has {cut.posts:,} posts and needs {cut.posts_needed:,}, "
                "so it keeps the model's own threshold."
            )
    if out:
        yield f"Wrote {out}. Use it with --model {out}"
    else:
        yield "To use these thresholds, run this again with --out DIR, and then give --model DIR."
