"""The frozen masked language model, and what it would put in each token's place."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import AutoModelForMaskedLM

from hiniku.batching import length_batches
from hiniku.errors import HinikuError
from hiniku.reading import pad
from hiniku.tokens import TextTokenizer
from hiniku_training.hardware import device, supports_bf16
from hiniku_training.pretrained import (
    encoder_config,
    load_tokenizer,
    load_whole,
    loading,
    positions,
)

CANDIDATES = 128
_LEAST_SHARED = 0.9
_TOKENS_AT_ONCE = 256  # each has a score for the whole vocabulary
_ADVICE = (
    "give a --language-model with the base's vocabulary, such as FacebookAI/xlm-roberta-base "
    "for the default model, or google-bert/bert-base-uncased for all-MiniLM-L6-v2"
)


class Guesses(NamedTuple):
    """The likeliest pieces at each position of one text: [tokens, candidates]."""

    ids: Tensor
    log_probabilities: Tensor


def likeliest(logits: Tensor, candidates: int = CANDIDATES) -> Guesses:
    best = logits.float().log_softmax(-1).topk(min(candidates, logits.shape[-1] - 1))
    return Guesses(best.indices.int().cpu(), best.values.cpu())


class LanguageModel:
    """Refuses a model with no trained head, or with other pieces than the classifier's."""

    def __init__(self, name: str, pieces: TextTokenizer) -> None:
        self._name = name
        with loading("language model", name, "a masked language model's name or folder"):
            self._positions = positions(encoder_config(name))
            self._pieces = load_tokenizer(name)
            lacking = f"{name} has no language-model head, which augmentation needs: {_ADVICE}"
            self._model = load_whole(AutoModelForMaskedLM, name, lacking)
        self._own_ids(pieces)

    def _own_ids(self, pieces: TextTokenizer) -> Tensor:
        """This model's id for each of the classifier's, or -1. A pruned vocabulary is a subset."""
        own, theirs = self._pieces.model.get_vocab(), pieces.model.get_vocab()
        ids = [-1] * (max(theirs.values()) + 1)
        for piece, index in theirs.items():
            ids[index] = own.get(piece.strip(), -1)
        shared = 1 - ids.count(-1) / len(ids)
        if shared < _LEAST_SHARED:
            raise HinikuError(f"{self._name} has only {shared:.0%} of the base's pieces: {_ADVICE}")
        return torch.tensor(ids)

    def guess(self, pieces: TextTokenizer, posts: Sequence[list[int]]) -> list[Guesses]:
        """One pass over each unmasked post, as in VDA. Ids in and out are the classifier's."""
        own_ids = self._own_ids(pieces).to(device())
        marks = self._pieces.vocabulary
        room = self._positions - len(marks.first) - len(marks.last)
        # A piece that this model lacks reads as a break.
        readable = own_ids.where(own_ids >= 0, marks.comment_end).tolist()
        windows = [
            (number, [readable[piece] for piece in post[start : start + room]])
            for number, post in enumerate(posts)
            for start in range(0, max(1, len(post)), room)
        ]
        model = self._model.to(device(), torch.bfloat16 if supports_bf16() else torch.float32)
        found: dict[int, Guesses] = {}
        for group in length_batches([len(ids) + 2 for _, ids in windows], _TOKENS_AT_ONCE):
            inputs = pad([self._pieces.wrap(windows[at][1]) for at in group])
            ids, mask = (torch.tensor(matrix, device=device()) for matrix in inputs)
            with torch.no_grad():
                logits = model(input_ids=ids, attention_mask=mask).logits
            for at, text in zip(group, logits, strict=True):
                tokens = text[len(marks.first) :][: len(windows[at][1])]
                found[at] = likeliest(tokens[:, own_ids].masked_fill_(own_ids < 0, -torch.inf))
        parts: list[list[Guesses]] = [[] for _ in posts]
        for at, (number, _) in enumerate(windows):
            parts[number].append(found[at])
        return [Guesses(*map(torch.cat, zip(*own, strict=True))) for own in parts]
