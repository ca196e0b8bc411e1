"""Tokenise English a word at a time, and each word once. That takes a fifth of the time."""

from collections.abc import Callable, Sequence
from itertools import chain

from tokenizers import Tokenizer, pre_tokenizers

Encode = Callable[[Sequence[str]], list[list[int]]]

_MOST_CHARACTERS = 300_000
_EACH_WORD_ALIKE = pre_tokenizers.Sequence(
    [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace(prepend_scheme="always")]
)


def splits_at_spaces(model: Tokenizer) -> bool:
    """Whether a word's ids are sure not to depend on the words around it."""
    if model.normalizer or model.get_added_tokens_decoder() or not model.pre_tokenizer:
        return False
    return bool(model.pre_tokenizer.__getstate__() == _EACH_WORD_ALIKE.__getstate__())


class WordCache:
    """Wraps a tokenizer that `splits_at_spaces`. Threads may share it without a lock."""

    def __init__(self, encode: Encode) -> None:
        self._encode = encode
        self._ids: dict[str, list[int]] = {}
        self._characters = 0

    def __call__(self, texts: Sequence[str]) -> list[list[int]]:
        if self._characters > _MOST_CHARACTERS:
            self._ids, self._characters = {}, 0
        known = self._ids
        # Japanese has no spaces, so its "words" would be whole posts.
        split = [text.split(" ") if text.isascii() else None for text in texts]
        others = [text for text, words in zip(texts, split, strict=True) if words is None]
        new = list(set(chain.from_iterable(filter(None, split))).difference(known))
        encoded = iter(self._encode(new + others) if new or others else ())
        known.update(zip(new, encoded, strict=False))
        self._characters += sum(map(len, new))
        ids_of = known.__getitem__
        return [list(chain.from_iterable(map(ids_of, w))) if w else next(encoded) for w in split]
