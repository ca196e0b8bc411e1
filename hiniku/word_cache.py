"""Tokenise English a word at a time, and each word once."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain, compress, count, pairwise

from tokenizers import Tokenizer, pre_tokenizers

Encode = Callable[[Sequence[str]], list[list[int]]]

_MOST_CHARACTERS = 600_000
_WORD_START = "▁"
_EACH_WORD_ALIKE = pre_tokenizers.Sequence(
    [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace(_WORD_START, "always")]
)


def reads_words_apart(model: Tokenizer) -> bool:
    """Whether a word's ids show where it starts, and cannot depend on the words around it."""
    if model.normalizer or model.get_added_tokens_decoder() or not model.pre_tokenizer:
        return False
    alike = model.pre_tokenizer.__getstate__() == _EACH_WORD_ALIKE.__getstate__()
    return alike and model.token_to_id(_WORD_START) is not None


class WordCache:
    """Speeds up `encode`, for a model that `reads_words_apart`. Threads may share it."""

    def __init__(self, model: Tokenizer, encode: Encode) -> None:
        self._encode = encode
        self._starts_word = cache(lambda piece: model.id_to_token(piece)[0] == _WORD_START)
        self._ids: dict[str, list[int]] = {}
        self._characters = 0

    def __call__(self, texts: Sequence[str]) -> list[list[int]]:
        if self._characters > _MOST_CHARACTERS:
            self._ids, self._characters = {}, 0
        known = self._ids
        # Japanese has no spaces, so its "words" would be whole posts.
        split = [text.split() if text.isascii() and text.isprintable() else [] for text in texts]
        if new := list(set(chain.from_iterable(split)).difference(known)):
            known.update(zip(new, self._each(new), strict=True))
            self._characters += sum(map(len, new))
        others = [text for text, words in zip(texts, split, strict=True) if not words]
        whole, ids_of = iter(self._encode(others) if others else ()), known.__getitem__
        return [list(chain.from_iterable(map(ids_of, w))) if w else next(whole) for w in split]

    def _each(self, words: list[str]) -> list[list[int]]:
        """As one text, because each text costs the tokenizer as much as three words."""
        (ids,) = self._encode([" ".join(words)])
        starts = [*compress(count(), map(self._starts_word, ids)), len(ids)]
        return [ids[start:end] for start, end in pairwise(starts)]
