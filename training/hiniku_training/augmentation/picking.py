"""Step 1: choose the tokens that get noise."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor

from hiniku.batching import length_batches
from hiniku.errors import HinikuError
from hiniku.passages import Passage
from hiniku.reading import pad
from hiniku_training.architectures.encoder import encoder_of
from hiniku_training.checkpoint import Checkpoint
from hiniku_training.hardware import device
from hiniku_training.settings import Settings

_TOKENS_AT_ONCE = 1024
_LAYER_RUN = re.compile(r"\s*(\d{1,3})\s*(?:-\s*(\d{1,3})\s*)?")


def parse_layers(text: str, layers: int) -> list[int]:
    """Indices from 0, for "top" or for numbers from 1 such as "9", "4-8" and "7,9,12"."""
    chosen: set[int] = set()
    for part in text.replace("top", str(layers)).split(","):
        run = _LAYER_RUN.fullmatch(part)
        first, last = (int(run[1]), int(run[2] or run[1])) if run else (0, 0)
        if not 1 <= first <= last <= layers:
            raise HinikuError(
                f"the attention layers are {text!r}, and the encoder has {layers}: "
                f"give top, a layer, a range or a list, such as 1-{layers}"
            )
        chosen.update(range(first - 1, last))
    return sorted(chosen)


def post_tokens(checkpoint: Checkpoint, passages: Sequence[Passage]) -> list[list[int]]:
    """The ids that the encoder reads of each post, without special tokens."""
    reader = checkpoint.reader
    return [ids for ids, _ in reader.posts(reader.pieces, list(map(reader.prepare, passages)))]


def post_start(checkpoint: Checkpoint, tokens: int) -> int:
    """Where the post starts, counted back from its input's end: every layout puts it last."""
    return -tokens - len(checkpoint.reader.pieces.vocabulary.last)


def attention_maps(classifier: Checkpoint, passages: Sequence[Passage]) -> list[Tensor]:
    """What the first token pays each of the post's own tokens: [layers, tokens]."""
    model = classifier.model.to(device()).eval()
    encoder, name = encoder_of(model), model.target_input
    assert encoder and name
    rows, posts = classifier.rows(passages), post_tokens(classifier, passages)
    maps: dict[int, Tensor] = {}
    for group in length_batches([len(row[name]) for row in rows], _TOKENS_AT_ONCE):
        ids, mask = pad([rows[at][name] for at in group])
        parts, _ = pad([rows[at].get("pair_segments", [0] * ids.shape[1]) for at in group])
        with torch.no_grad():
            paid = encoder.attention(
                *(torch.tensor(x, device=device()) for x in (ids, mask, parts))
            )
        for at, own in zip(group, paid.cpu(), strict=True):
            start = len(rows[at][name]) + post_start(classifier, len(posts[at]))
            maps[at] = own[:, start : start + len(posts[at])]
    return [maps[at] for at in range(len(rows))]


def _lowest(scores: Tensor, share: float) -> Tensor:
    return scores.argsort(stable=True).argsort() < int(len(scores) * share + 0.5)


def unattended(attention: Tensor, settings: Settings) -> Tensor:
    """A flag for each token of a [layers, tokens] map."""
    scores = attention[parse_layers(settings.attention_layers, len(attention))].mean(0)
    if settings.pick == "share":
        return _lowest(scores, settings.noise_share)
    mean = scores.mean()
    # Where all scores are equal, as in a post of one token, none stands out as unimportant.
    return (scores <= mean - scores.std(correction=0)) & (scores < scores.max())


def unguided(tokens: int, settings: Settings, generator: torch.Generator) -> Tensor:
    """Flags for the methods that ignore attention: all tokens, or a random share."""
    share = 1 if settings.augment == "vda" else settings.noise_share
    return _lowest(torch.rand(tokens, generator=generator), share)
