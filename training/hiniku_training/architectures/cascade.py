"""The baseline of Takeishi and Tokunaga: a CNN over the post's words."""

from typing import ClassVar

from torch import Tensor

from hiniku.reading import Layout
from hiniku_training.architectures.base import Batch, Blueprint, SarcasmModel
from hiniku_training.architectures.convolution import CONTENT_WIDTH, WordCnn


class Cascade(SarcasmModel):
    layout: ClassVar[Layout] = "words"
    reads_context = False
    reads_words = True

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.cnn = WordCnn(blueprint.words)
        self.add_output(CONTENT_WIDTH)

    def features(self, batch: Batch) -> Tensor:
        content: Tensor = self.cnn(batch["word_ids"], batch["word_mask"])
        return content
