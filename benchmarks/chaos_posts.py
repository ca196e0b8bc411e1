"""Generated threads, and a comparison of the worker's scores with `hiniku score`'s."""

import random
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from typing import Any, Literal

import msgspec

Record = dict[str, Any]
ThreadIds = Literal["all", "some", "none", "mixed"]

TOLERANCE = 0.002
_PHRASES = (
    "oh great just what we needed the train is late again really love this thanks a lot "
    "sure because that always works so well good idea I think it could help you today"
)
_WORDS = _PHRASES.split()


def generate(thread_ids: ThreadIds = "mixed", words: int = 6, seed: int = 0) -> Iterator[Record]:
    """Endless threads of 1 to 40 posts, each parent before its replies."""
    chance = random.Random(seed)
    for thread in count():
        style = chance.choice(("all", "some", "none")) if thread_ids == "mixed" else thread_ids
        names = [f"s{seed}t{thread}p{number}" for number in range(chance.randint(1, 40))]
        for number, name in enumerate(names):
            post = {"id": name, "text": " ".join(chance.choices(_WORDS, k=words))}
            if number:
                post["parent_id"] = names[max(0, number - chance.randint(1, 4))]
            if style == "all" or (style == "some" and chance.random() < 0.5):
                post["thread_id"] = names[0]
            yield post


def shuffled(posts: Sequence[Record]) -> list[Record]:
    return random.Random(len(posts)).sample(posts, len(posts))


def some_posts(number: int, thread_ids: ThreadIds = "mixed", seed: int = 0) -> list[Record]:
    return list(islice(generate(thread_ids, seed=seed), number))


def offline_scores(posts: Iterable[Record], *options: str) -> dict[str, Record]:
    command = [sys.executable, "-m", "hiniku", "score", "-", "--threads", "1", *options]
    lines = msgspec.json.Encoder().encode_lines(posts)
    output = subprocess.run(command, input=lines, capture_output=True, check=True).stdout
    return {score["id"]: score for score in msgspec.json.Decoder().decode_lines(output)}


class Comparison(msgspec.Struct):
    posts: int
    lost: int
    different: int
    """Posts of which any copy differs in context or score."""
    duplicates: int


def compare(scores: Sequence[Record], expected: dict[str, Record]) -> Comparison:
    def differs(score: Record) -> bool:
        wanted = expected[score["id"]]
        apart = abs((score["score"] or 0) - (wanted["score"] or 0))
        exact = ("thread_id", "revision", "skipped", "context")
        return apart > TOLERANCE or any(score[name] != wanted[name] for name in exact)

    found = {score["id"] for score in scores}
    different = {score["id"] for score in scores if differs(score)}
    lost = expected.keys() - found
    return Comparison(len(expected), len(lost), len(different), len(scores) - len(found))
