"""Cleaned text to token ids, the same in training and in a served bundle."""

import shlex
import threading
from collections.abc import Sequence
from pathlib import Path

import msgspec
from tokenizers import Tokenizer

from hiniku.errors import needs_extra
from hiniku.word_cache import WordCache, reads_words_apart

CHARACTERS_PER_TOKEN = 6
"""A text is cut to this many characters for each token wanted, before it is tokenised."""


class Vocabulary(msgspec.Struct, frozen=True):
    """A tokenizer file, and the ids that its model expects around and between texts."""

    file: str
    mecab: bool = False
    """Split into words with MeCab (unidic-lite) before the tokenizer runs."""
    first: tuple[int, ...] = ()
    between: tuple[int, ...] = ()
    """Parts the two texts of a pair; the paper's <END_C> for word models."""
    last: tuple[int, ...] = ()
    comment_end: int = 0
    """Parts the comments of a chain; the paper's <END>."""
    lower_before_mecab: bool = False


class WordSplitter:
    """MeCab words, joined by spaces."""

    def __init__(self) -> None:
        with needs_extra("ja", "splitting Japanese into words"):
            import fugashi
            import unidic_lite
        folder = Path(unidic_lite.DICDIR)
        arguments = ["-d", str(folder), "-r", str(folder / "mecabrc")]
        self._tagger = fugashi.GenericTagger(shlex.join(arguments))
        self._lock = threading.Lock()  # a tagger reuses its nodes between calls

    def __call__(self, text: str) -> str:
        with self._lock:
            return " ".join(word.surface for word in self._tagger(text))


class TextTokenizer:
    """A `tokenizers` model with its `Vocabulary`."""

    def __init__(self, vocabulary: Vocabulary, model: Tokenizer) -> None:
        self.vocabulary = vocabulary
        self.model = model
        model.no_padding()
        model.no_truncation()
        model.encode_special_tokens = True  # "[SEP]" in a post is text, not a separator
        self._split_words = WordSplitter() if vocabulary.mecab else None
        self._words = WordCache(model) if reads_words_apart(model) else None

    @classmethod
    def load(cls, vocabulary: Vocabulary, folder: Path) -> "TextTokenizer":
        return cls(vocabulary, Tokenizer.from_file(str(folder / vocabulary.file)))

    def save(self, folder: Path) -> None:
        self.model.save(str(folder / self.vocabulary.file), pretty=False)

    def whole(self, texts: Sequence[str], most: int | None = None) -> list[list[int]]:
        """The ids of each text, all or up to `most`, with no special tokens."""
        if self.vocabulary.lower_before_mecab:
            texts = ["".join(map(str.lower, text)) for text in texts]  # by letter, as transformers
        if self._split_words:
            texts = [self._split_words(text) for text in texts]
        if self._words is not None:
            return [self._words.ids(text, most) for text in texts]
        return [e.ids[:most] for e in self.model.encode_batch_fast(texts, add_special_tokens=False)]

    def starts(self, texts: Sequence[str], limit: int) -> list[tuple[list[int], bool]]:
        """The first `limit` ids of each text, and whether anything was cut off."""
        characters = limit * CHARACTERS_PER_TOKEN
        encoded = self.whole([text[:characters] for text in texts], limit + 1)
        return [
            (ids[:limit], len(ids) > limit or len(text) > characters)
            for ids, text in zip(encoded, texts, strict=True)
        ]

    def wrap(self, ids: list[int]) -> list[int]:
        """One text's ids between the model's special tokens."""
        return [*self.vocabulary.first, *ids, *self.vocabulary.last]
