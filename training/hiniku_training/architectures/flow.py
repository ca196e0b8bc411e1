"""Encode each post once; a light head compares it with what came before."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from hiniku.reading import Row, pad
from hiniku_training.architectures.base import Batch, Blueprint, SarcasmModel
from hiniku_training.architectures.encoder import Encoder

HEAD_WIDTH = 256
NGRAM_BUCKETS = 1_048_573
_NGRAM_DROPOUT = 0.5
_HASH_STEP = 40_009


def ngram_hashes(ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """The bucket of each token 1-, 2- and 3-gram, and whether it lies within its text."""
    hashes, masks = [ids], [mask]
    for start in (1, 2):
        shifted = (hashes[-1][:, :-1] + 1) * _HASH_STEP + ids[:, start:]
        hashes.append(torch.fmod(shifted, NGRAM_BUCKETS))
        masks.append(mask[:, start:])
    return torch.cat(hashes, 1), torch.cat(masks, 1)


class NgramBag(nn.Module):
    """A linear model over hashed token 1- to 3-grams. It remembers set phrases for free."""

    def __init__(self) -> None:
        super().__init__()
        self.table = nn.Embedding(NGRAM_BUCKETS, 1)
        nn.init.zeros_(self.table.weight)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        hashes, present = ngram_hashes(ids, mask)
        total = (self.table(hashes).squeeze(2) * present).sum(1)
        weights: Tensor = (total / mask.sum(1).float().sqrt()).unsqueeze(1)
        # Without this, the bag learns first and leaves the encoder little to learn.
        return nn.functional.dropout(weights, _NGRAM_DROPOUT, self.training)


class Flow(SarcasmModel):
    """A text's vector is its encoder's summary, followed by its n-gram weight."""

    layout = "flow"
    target_input = "text0"

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.encoder = Encoder(blueprint.encoder, blueprint.summary_layers)
        self.ngrams = NgramBag()
        width = self.encoder.width
        self.post = nn.Linear(width, HEAD_WIDTH)
        self.parent = nn.Linear(3 * width, HEAD_WIDTH)
        self.earlier = nn.Linear(2 * width, HEAD_WIDTH, bias=False)
        nn.init.zeros_(self.earlier.weight)  # few examples have one, so it starts silent
        self.add_output(HEAD_WIDTH)

    def encode(self, ids: Tensor, mask: Tensor) -> Tensor:
        means = self.encoder.mean(self.encoder.embed(ids), mask)
        return torch.cat([means, self.ngrams(ids, mask)], 1)

    def compare(self, batch: Batch) -> Tensor:
        """The logit from vectors: `post`, `parent`, and the mean of the `earlier` texts.

        Absent context is all zeros. The head never sees how deep the post lies.
        """
        post, parent, earlier = (batch[name][:, :-1] for name in ("post", "parent", "earlier"))
        has_parent = parent.abs().sum(1, keepdim=True).sign()
        against_parent = self.parent(torch.cat([parent, (post - parent).abs(), post * parent], 1))
        against_earlier = self.earlier(torch.cat([earlier, post * earlier], 1))
        hidden = torch.relu(self.post(post) + has_parent * against_parent + against_earlier)
        return self.decide(hidden, batch) + batch["post"][:, -1]

    def collate(self, rows: Sequence[Row]) -> Batch:
        """Each distinct text once; `paths` points at them from 1, post first, padded with 0."""
        numbers: dict[tuple[int, ...], int] = {}
        paths = [
            [
                numbers.setdefault(tuple(ids), len(numbers) + 1)
                for name, ids in row.items()
                if name.startswith("text")
            ]
            + [0]
            for row in rows
        ]
        ids, mask = pad(list(numbers))
        arrays = {"text_ids": ids, "text_mask": mask, "paths": pad(paths)[0]}
        others = [{k: v for k, v in row.items() if not k.startswith("text")} for row in rows]
        return super().collate(others) | {k: torch.from_numpy(v) for k, v in arrays.items()}

    def forward(self, batch: Batch) -> Tensor:
        ids, mask = batch["text_ids"], batch["text_mask"]
        means = self.encoder.means(ids, mask, batch.get("noise"))
        vectors = torch.cat([means, self.ngrams(self.encoder.tokens(ids), mask)], 1)
        paths = batch["paths"]
        texts = nn.functional.pad(vectors, (0, 0, 1, 0))[paths]
        earlier = texts[:, 2:].sum(1) / (paths[:, 2:] > 0).sum(1, keepdim=True).clamp(min=1)
        return self.compare(
            batch | {"post": texts[:, 0], "parent": texts[:, 1], "earlier": earlier}
        )
