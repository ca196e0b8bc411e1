"""Step 3: cross-entropy on each post, plus the KL divergence from it to its noisy copy."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from hiniku_training.architectures.base import Batch, SarcasmModel
from hiniku_training.architectures.encoder import encoder_of
from hiniku_training.curriculum import Lesson
from hiniku_training.loop import Objective


class Copy(NamedTuple):
    """A post's noisy tokens: their places, counted back from the input's end, and embeddings."""

    places: list[int]
    embeddings: Tensor


def divergence(original: Tensor, augmented: Tensor) -> Tensor:
    """KL(original ‖ augmented) for each pair of logits."""
    p, q = (nn.functional.logsigmoid(torch.stack([x, -x])) for x in (original, augmented))
    return (p.exp() * (p - q)).sum(0)


class Consistency(Objective):
    """Each batch ends with the copies of its posts. They carry no label, and keep their context."""

    def __init__(self, model: SarcasmModel, copies: Mapping[str, Copy]) -> None:
        super().__init__(model)
        self._copies = copies

    def collate(self, lessons: Sequence[Lesson]) -> dict[str, Any]:
        encoder, name = encoder_of(self.model), self.model.target_input
        assert encoder and name
        originals = [at for at, lesson in enumerate(lessons) if lesson.text in self._copies]
        rows = [lesson.row for lesson in lessons]
        noise = [torch.zeros(encoder.table.embedding_dim)]
        for at in originals:
            ids = list(rows[at][name])
            for place, embedding in zip(*self._copies[lessons[at].text], strict=True):
                ids[place] = encoder.stand_in(ids[place], len(noise))
                noise.append(embedding)
            rows.append(rows[at] | {name: ids})
        batch = self.model.collate(rows) | {"noise": torch.stack(noise)}
        batch["originals"] = torch.tensor(originals, dtype=torch.long)
        return self.targets(lessons) | {"batch": batch}

    def forward(self, batch: Batch, labels: Tensor, weights: Tensor) -> dict[str, Tensor]:
        logits, augmented = self.model(batch).tensor_split([len(labels)])
        outputs = self.supervised(logits, labels, weights)
        drift = divergence(logits[batch["originals"]], augmented).sum() / len(labels)
        return outputs | {"loss": outputs["loss"] + drift}
