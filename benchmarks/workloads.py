"""Real text to time things on. No text repeats, so the cache gains only what threads give it."""

import gzip
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from hiniku import Passage
from hiniku.cleaning import clean

TUNING_ROWS = 4000
"""The first rows of the Reddit file are for tuning; figures come from the rest."""


@dataclass
class Workload:
    """The same posts as records for `hiniku score`, and with their parents for the peers."""

    name: str
    shape: str
    records: list[dict[str, Any]]
    passages: list[Passage]
    peer: str
    """The large model that teams would use for this language."""

    def write(self, path: Path) -> Path:
        path.write_bytes(msgspec.json.Encoder().encode_lines(self.records))
        return path


def read_rows(path: Path) -> list[dict[str, Any]]:
    return list(msgspec.json.Decoder().decode_lines(gzip.decompress(path.read_bytes())))


def _distinct(rows: Sequence[dict[str, Any]], field: str) -> Iterator[dict[str, Any]]:
    seen = {"", "[deleted]", "[removed]"}
    for row in rows:
        if (text := clean(row[field])) not in seen:
            seen.add(text)
            yield row


def reddit_threads(data: Path, part: slice = slice(TUNING_ROWS, None)) -> Workload:
    rows = list(_distinct(read_rows(data / "threads/reddit-2006.jsonl.gz")[part], "body"))
    bodies = {f"t1_{row['id']}": [row["body"]] for row in rows}
    passages = [Passage(row["body"], bodies.get(row["parent_id"], [])) for row in rows]
    return Workload("Reddit threads", "reddit", rows, passages, "FacebookAI/roberta-base")


def _with_parents(name: str, rows: Sequence[dict[str, Any]], peer: str) -> Workload:
    records = [
        {"id": row["id"], "text": row["text"], "chain": row["chain"][-1:]}
        for row in _distinct(rows, "text")
    ]
    passages = [Passage(record["text"], record["chain"]) for record in records]
    return Workload(name, "native", records, passages, peer)


def tweets(data: Path) -> Workload:
    files = sorted((data / "en").glob("figlang-twitter.*.jsonl.gz"))
    rows = [row for path in files for row in read_rows(path)]
    return _with_parents("FigLang tweets", rows, "FacebookAI/roberta-base")


def japanese(data: Path) -> Workload:
    rows = read_rows(data / "ja/open2ch.unlabelled.jsonl.gz")[:20_000]
    return _with_parents("Japanese posts", rows, "FacebookAI/xlm-roberta-base")
