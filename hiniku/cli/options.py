"""Options that every scoring command shares. Each is also a HINIKU_* variable."""

import os
from typing import Annotated, cast

import typer

from hiniku.calibration import Threshold
from hiniku.scorer import Scorer

ModelOption = Annotated[
    str,
    typer.Option(
        "--model", envvar="HINIKU_MODEL", help="A bundle folder, or an hf:// or s3:// address."
    ),
]
ThresholdOption = Annotated[
    str,
    typer.Option(
        "--threshold",
        envvar="HINIKU_THRESHOLD",
        help="When a post counts as sarcastic: high-precision, high-recall, or a score.",
    ),
]
BaseRateOption = Annotated[
    float,
    typer.Option(
        "--base-rate", envvar="HINIKU_BASE_RATE", help="The share of your feed that is sarcastic."
    ),
]
ThreadsOption = Annotated[
    int | None,
    typer.Option(
        "--threads",
        envvar="HINIKU_THREADS",
        help="Cores for the model.",
        show_default="the CPU quota",
    ),
]


def load_scorer(model: str, threshold: str, base_rate: float, threads: int | None) -> Scorer:
    # Its threads would ignore --threads, and cost half as much CPU time again.
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    cut: Threshold
    try:
        cut = float(threshold)
    except ValueError:
        cut = cast(Threshold, threshold)
    return Scorer.load(model, threshold=cut, base_rate=base_rate, threads=threads)
