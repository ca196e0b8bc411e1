"""The plain classifier of Nakai and others: the first token's state, from the post alone."""

from torch import Tensor

from hiniku_training.architectures.base import Batch, Blueprint, SarcasmModel
from hiniku_training.architectures.encoder import Encoder


class Bert(SarcasmModel):
    layout = "target"
    reads_context = False
    target_input = "post_ids"

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.encoder = Encoder(blueprint.encoder)
        self.add_output(self.encoder.width)

    def features(self, batch: Batch) -> Tensor:
        embeddings = self.encoder.embed(batch["post_ids"], batch.get("noise"))
        states: Tensor = self.encoder(embeddings, batch["post_mask"])
        return states[:, 0]
