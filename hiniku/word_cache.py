"""Tokenise a text a word at a time, each English word once, and no further than is wanted."""

from itertools import chain, islice

from tokenizers import Tokenizer, pre_tokenizers

_MOST_CHARACTERS = 1_000_000
_WORD_START = "▁"
_MARK_WORDS = pre_tokenizers.Metaspace(_WORD_START, "always")
_EACH_WORD_ALIKE = (
    _MARK_WORDS,
    pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), _MARK_WORDS]),
)


def reads_words_apart(model: Tokenizer) -> bool:
    """Whether a word's ids cannot depend on the words around it."""
    if model.normalizer or model.get_added_tokens_decoder() or not model.pre_tokenizer:
        return False
    return model.pre_tokenizer.__getstate__() in [kind.__getstate__() for kind in _EACH_WORD_ALIKE]


class WordCache(dict[str, tuple[int, ...]]):
    """Each word's ids, for a model that `reads_words_apart`. Threads may share it."""

    def __init__(self, model: Tokenizer) -> None:
        self._model = model
        self._pieces = model.model.tokenize  # a third of the cost of `encode`
        self._characters = 0

    def ids(self, text: str, most: int | None) -> list[int]:
        if text[:1] in ("", " ", _WORD_START):  # its first word gets no mark of its own
            return self._encode(text)[:most]
        return list(islice(chain.from_iterable(map(self.__getitem__, text.split(" "))), most))

    def _encode(self, text: str) -> list[int]:
        return list(self._model.encode(text, add_special_tokens=False).ids)

    def __missing__(self, word: str) -> tuple[int, ...]:
        if not word or not word.isprintable() or _WORD_START in word:
            return tuple(self._encode(f" {word}"))
        ids = tuple([piece.id for piece in self._pieces(_WORD_START + word)])
        if word.isascii():  # Japanese has no spaces, so its "words" are whole posts
            self._characters += len(word)
            if self._characters > _MOST_CHARACTERS:
                self.clear()
                self._characters = 0
            self[word] = ids
        return ids
