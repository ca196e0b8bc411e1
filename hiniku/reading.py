"""How a model reads a passage: its limits, and the token rows that its graph takes."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain as concatenate
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from hiniku.chain_budget import ChainBudget, fit_chain
from hiniku.cleaning import clean
from hiniku.identities import Identities
from hiniku.passages import Passage, lineage, prepare
from hiniku.tokens import TextTokenizer, Vocabulary

Layout = Literal["flow", "target", "pair", "words", "joined", "sentences"]
Row = dict[str, list[int]]
"""One passage as graph inputs, by name. Batches pad every input with zeros."""
_Cut = tuple[list[int], bool]


class Reading(msgspec.Struct, frozen=True, kw_only=True):
    """The part of a bundle's manifest that turns text into ids. Limits exclude special tokens."""

    layout: Layout
    post_tokens: int = 64
    chain_tokens: int = 64
    topic_tokens: int = 32
    max_ancestors: int = 3
    reads_topic: bool = True
    chain_budget: ChainBudget = "start"
    pieces: Vocabulary | None = None
    """The encoder's subword vocabulary."""
    words: Vocabulary | None = None
    """The CNN's word vocabulary."""
    identities: bool = False
    """Whether the model has author and community vectors."""


class Reader:
    """A `Reading` with its tokenizers loaded."""

    def __init__(
        self,
        reading: Reading,
        tokenizers: Sequence[TextTokenizer],
        identities: Identities | None = None,
    ) -> None:
        self.reading = reading
        self.identities = identities
        self.tokenizers = {tokenizer.vocabulary: tokenizer for tokenizer in tokenizers}

    @classmethod
    def load(cls, reading: Reading, folder: Path) -> "Reader":
        vocabularies = filter(None, (reading.pieces, reading.words))
        identities = Identities.load(folder) if reading.identities else None
        return cls(reading, [TextTokenizer.load(v, folder) for v in vocabularies], identities)

    def save(self, folder: Path) -> None:
        for tokenizer in self.tokenizers.values():
            tokenizer.save(folder)
        if self.identities:
            self.identities.save(folder)

    @property
    def pieces(self) -> TextTokenizer:
        assert self.reading.pieces
        return self.tokenizers[self.reading.pieces]

    @property
    def words(self) -> TextTokenizer:
        assert self.reading.words
        return self.tokenizers[self.reading.words]

    def prepare(self, passage: Passage) -> Passage:
        return prepare(passage, self.reading.max_ancestors, self.reading.reads_topic)

    def prepare_many(self, passages: Sequence[Passage]) -> list[Passage]:
        """Cleans each text once, however many replies have it as context."""
        limits, clean_once = (self.reading.max_ancestors, self.reading.reads_topic), cache(clean)
        return [prepare(passage, *limits, clean_once) for passage in passages]

    def rows(self, passages: Sequence[Passage]) -> list[tuple[Row, bool]]:
        """Each prepared passage's graph inputs, and whether any of its texts was cut."""
        rows = _LAYOUTS[self.reading.layout](self, passages)
        if self.identities:
            for (row, _), passage in zip(rows, passages, strict=True):
                row.update(self.identities.row(passage))
        return rows

    def posts(self, tokenizer: TextTokenizer, passages: Sequence[Passage]) -> list[_Cut]:
        return tokenizer.starts([p.text for p in passages], self.reading.post_tokens)

    def topics(self, tokenizer: TextTokenizer, passages: Sequence[Passage]) -> list[_Cut]:
        return tokenizer.starts([p.topic or "" for p in passages], self.reading.topic_tokens)

    def chains(self, tokenizer: TextTokenizer, passages: Sequence[Passage]) -> list[_Cut]:
        comments = iter(tokenizer.whole([text for p in passages for text in p.chain]))
        budget, rule = self.reading.chain_tokens, self.reading.chain_budget
        separator = tokenizer.vocabulary.comment_end
        return [
            fit_chain([next(comments) for _ in p.chain], budget, separator, rule) for p in passages
        ]

    def parts(
        self, tokenizer: TextTokenizer, passages: Sequence[Passage]
    ) -> list[tuple[list[int], list[int], list[int], bool]]:
        """Each passage's topic, chain and post, and whether any was cut."""
        cuts = (part(tokenizer, passages) for part in (self.topics, self.chains, self.posts))
        return [(t[0], c[0], p[0], t[1] or c[1] or p[1]) for t, c, p in zip(*cuts, strict=True)]


def _masked(name: str, ids: list[int]) -> Row:
    return {f"{name}_ids": ids, f"{name}_mask": [1] * len(ids)}


def _flow(reader: Reader, passages: Sequence[Passage]) -> list[tuple[Row, bool]]:
    """Each text by itself: the post as `text0`, its parent as `text1`, and so on upwards."""
    paths = [[p.text, *reversed(lineage(p))] for p in passages]
    cuts = iter(reader.pieces.starts(list(concatenate(*paths)), reader.reading.post_tokens))
    rows = []
    for path in paths:
        texts = [next(cuts) for _ in path]
        row = {f"text{step}": reader.pieces.wrap(ids) for step, (ids, _) in enumerate(texts)}
        rows.append((row, any(cut for _, cut in texts)))
    return rows


def _target(reader: Reader, passages: Sequence[Passage]) -> list[tuple[Row, bool]]:
    posts = reader.posts(reader.pieces, passages)
    return [(_masked("post", reader.pieces.wrap(ids)), cut) for ids, cut in posts]


def _pair(reader: Reader, passages: Sequence[Passage]) -> list[tuple[Row, bool]]:
    """Topic and chain as the premise, then the post as the hypothesis."""
    marks = reader.pieces.vocabulary
    rows = []
    for topic, chain, post, cut in reader.parts(reader.pieces, passages):
        joint = [marks.comment_end] if topic and chain else []
        premise = [*marks.first, *topic, *joint, *chain, *marks.between]
        hypothesis = [*post, *marks.last]
        segments = [0] * len(premise) + [1] * len(hypothesis)
        rows.append(({**_masked("pair", premise + hypothesis), "pair_segments": segments}, cut))
    return rows


def _words(reader: Reader, passages: Sequence[Passage]) -> list[tuple[Row, bool]]:
    return [(_masked("word", ids), cut) for ids, cut in reader.posts(reader.words, passages)]


def _joined(reader: Reader, passages: Sequence[Passage]) -> list[tuple[Row, bool]]:
    between = reader.words.vocabulary.between
    return [
        (_masked("word", [*topic, *between, *chain, *between, *post]), cut)
        for topic, chain, post, cut in reader.parts(reader.words, passages)
    ]


def _sentences(reader: Reader, passages: Sequence[Passage]) -> list[tuple[Row, bool]]:
    """The post's words for the CNN, and three texts for the sentence encoder."""
    rows = []
    parts = reader.parts(reader.pieces, passages)
    for (row, words_cut), (*texts, cut) in zip(_words(reader, passages), parts, strict=True):
        for name, ids in zip(("topic", "chain", "post"), texts, strict=True):
            row |= _masked(name, reader.pieces.wrap(ids))
        rows.append((row, cut or words_cut))
    return rows


_LAYOUTS: dict[Layout, Callable[[Reader, Sequence[Passage]], list[tuple[Row, bool]]]] = {
    "flow": _flow,
    "target": _target,
    "pair": _pair,
    "words": _words,
    "joined": _joined,
    "sentences": _sentences,
}


def row_length(row: Row) -> int:
    """The tokens that a model computes on for this row."""
    return sum(len(ids) for name, ids in row.items() if not name.endswith(("_mask", "_segments")))


def pad(sequences: Sequence[Sequence[int]]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Sequences as one zero-padded matrix, and its mask."""
    lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
    mask = np.arange(max(1, lengths.max())) < lengths[:, None]
    matrix = np.zeros(mask.shape, np.int64)
    matrix[mask] = np.fromiter(concatenate.from_iterable(sequences), np.int64, lengths.sum())
    return matrix, mask.astype(np.int64)


def stack(rows: Sequence[Row]) -> dict[str, NDArray[np.int64]]:
    """Rows that have the same inputs, as one batch."""
    return {name: pad([row[name] for row in rows])[0] for name in rows[0]}
