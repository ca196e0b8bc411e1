"""Takeishi and Tokunaga's best model: context and post read together, then answered in steps."""

import torch
from torch import Tensor, nn

from hiniku_training.architectures.base import Batch, Blueprint, SarcasmModel
from hiniku_training.architectures.encoder import Encoder

ANSWER_STEPS = 5


def attend(scores: Tensor, states: Tensor, allowed: Tensor) -> Tensor:
    """The mean of the allowed states, weighted by the softmax of their scores."""
    weights = scores.masked_fill(~allowed, -1e4).softmax(1)
    return (weights.unsqueeze(2) * states).sum(1)


class AnswerModule(nn.Module):
    """A stochastic answer network: a state for the hypothesis rereads the premise."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.summary = nn.Linear(width, 1)
        self.query = nn.Linear(width, width, bias=False)
        self.cell = nn.GRUCell(width, width)

    def forward(self, states: Tensor, premise: Tensor, hypothesis: Tensor) -> Tensor:
        """[s; x; |s − x|; s · x] at each step, for the state s and the premise's reading x."""
        state = attend(self.summary(states).squeeze(2), states, hypothesis)
        steps = []
        for step in range(ANSWER_STEPS):
            scores = (states * self.query(state).unsqueeze(1)).sum(2) * self.cell.input_size**-0.5
            read = attend(scores, states, premise)
            steps.append(torch.cat([state, read, (state - read).abs(), state * read], 1))
            if step < ANSWER_STEPS - 1:
                state = self.cell(read, state)
        return torch.stack(steps, 1)


class MtDnn(SarcasmModel):
    layout = "pair"
    target_input = "pair_ids"

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.encoder = Encoder(blueprint.encoder)
        self.answer = AnswerModule(self.encoder.width)
        self.add_output(4 * self.encoder.width)

    def features(self, batch: Batch) -> Tensor:
        mask, segments = batch["pair_mask"], batch["pair_segments"]
        embeddings = self.encoder.embed(batch["pair_ids"], batch.get("noise"))
        states = self.encoder(embeddings, mask, segments)
        steps: Tensor = self.answer(states, mask - segments > 0, segments > 0)
        return steps
