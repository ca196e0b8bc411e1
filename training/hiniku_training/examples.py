"""Labelled examples, read from the files that users have."""

import gzip
from pathlib import Path

import msgspec

from hiniku.passages import Passage


class Example(msgspec.Struct, kw_only=True, gc=False):
    """A passage and what is known about it."""

    id: str
    passage: Passage
    label: float | None
    """1 is sarcastic and 0 sincere; a teacher's labels lie between."""
    source: str
    """The name of its file, without suffixes."""
    thread: str | None = None
    """Rows that share this stay on one side of every split."""
    weight: float = 1.0


def read_examples(path: Path) -> list[Example]:
    """Every row of a file, in order."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        rows = [msgspec.json.decode(line) for line in file]
    return [
        Example(
            id=row["id"],
            passage=Passage(
                row["text"], row["chain"], row.get("topic"), row.get("author"), row.get("community")
            ),
            label=row.get("label"),
            source=path.name.removesuffix(".gz").removesuffix(".jsonl"),
        )
        for row in rows
    ]
