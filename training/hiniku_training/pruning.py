"""Cut a multilingual vocabulary down to the pieces that the training languages need."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain

import msgspec
import torch
from tokenizers import Tokenizer
from torch import Tensor

from hiniku.errors import HinikuError
from hiniku.language import language_of
from hiniku.tokens import TextTokenizer

_TEXTS_AT_ONCE = 10_000
_RARE_PIECE_SCORE = -20.0
_MIN_COUNT_OF_NEW_CHARACTER = 2


def _needs(tokenizer: TextTokenizer, texts: Sequence[str]) -> dict[int, float]:
    """Each piece's share of the tokens in the language that uses it most."""
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        some = texts[start : start + _TEXTS_AT_ONCE]
        for text, ids in zip(some, tokenizer.whole(some), strict=True):
            counts[language_of(text)].update(ids)
    needs: dict[int, float] = {}
    for language, counter in counts.items():
        # Stray posts in other scripts must not fill the vocabulary with their every piece.
        total = max(c.total() for c in counts.values()) if language == "other" else counter.total()
        for piece, count in counter.items():
            needs[piece] = max(needs.get(piece, 0), count / total)
    return needs


def prune(
    tokenizer: TextTokenizer, embeddings: Tensor, texts: Sequence[str], size: int
) -> tuple[TextTokenizer, Tensor]:
    """Keep `size` pieces: every Latin and Japanese character and emoji, then the most used.

    Characters that the texts use and the base lacks, such as newer emoji, get pieces of their own.
    """
    description = json.loads(tokenizer.model.to_str())
    model = description["model"]
    if model["type"] != "Unigram":
        raise HinikuError(
            f"only Unigram vocabularies can be pruned, and this base has {model['type']}: "
            "leave the vocabulary size out"
        )
    pieces: list[list[str | float]] = model["vocab"]
    names = [str(name) for name, _ in pieces]
    characters = Counter(chain.from_iterable(texts))
    unknown = characters.keys() - names - {" "}
    new = sorted(c for c in unknown if characters[c] >= _MIN_COUNT_OF_NEW_CHARACTER)

    special = {token["id"] for token in description["added_tokens"]}
    letters = {i for i, name in enumerate(names) if len(name) == 1 and _is_covered(name)}
    needs = _needs(tokenizer, texts)
    optional = sorted(needs.keys() - special - letters, key=lambda i: (-needs[i], i))
    room = max(0, size - len(special) - len(letters) - len(new))
    kept = sorted([*special, *letters, *optional[:room]])
    renumber = {old: at for at, old in enumerate(kept)}

    model["vocab"] = [pieces[i] for i in kept] + [[c, _RARE_PIECE_SCORE] for c in new]
    rows = kept + [model["unk_id"]] * len(new)
    model["unk_id"] = renumber[model["unk_id"]]
    # The cleaner has already normalised the text, and `Vocabulary` adds the special tokens.
    description |= {"added_tokens": [], "normalizer": None, "post_processor": None}
    for index in special:
        model["vocab"][renumber[index]][0] = f" {names[index]}"  # no word holds a space
    old = tokenizer.vocabulary
    vocabulary = msgspec.structs.replace(
        old,
        first=tuple(renumber[i] for i in old.first),
        between=tuple(renumber[i] for i in old.between),
        last=tuple(renumber[i] for i in old.last),
        comment_end=renumber[old.comment_end],
    )
    pruned = TextTokenizer(vocabulary, Tokenizer.from_str(json.dumps(description)))
    return pruned, embeddings[torch.tensor(rows)]


def _is_covered(character: str) -> bool:
    return language_of(character * 2) != "other"
