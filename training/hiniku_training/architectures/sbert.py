"""CASCADE's CNN, plus sentence vectors that compare the post with its chain and topic."""

import torch
from torch import Tensor

from hiniku_training.architectures.base import Batch, Blueprint, SarcasmModel
from hiniku_training.architectures.convolution import CONTENT_WIDTH, WordCnn
from hiniku_training.architectures.encoder import Encoder


class Sbert(SarcasmModel):
    layout = "sentences"
    reads_words = True
    target_input = "post_ids"

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.cnn = WordCnn(blueprint.words)
        self.encoder = Encoder(blueprint.encoder)
        self.add_output(CONTENT_WIDTH + 5 * self.encoder.width)

    def _sentence(self, batch: Batch, name: str) -> Tensor:
        embeddings = self.encoder.embed(batch[f"{name}_ids"], batch.get("noise"))
        return self.encoder.mean(embeddings, batch[f"{name}_mask"])

    def features(self, batch: Batch) -> Tensor:
        post, chain, topic = (self._sentence(batch, name) for name in ("post", "chain", "topic"))
        content = self.cnn(batch["word_ids"], batch["word_mask"])
        return torch.cat(
            [content, post, chain, topic, (post - chain).abs(), (post - topic).abs()], 1
        )
