"""CASCADE's author and discourse vectors, as an input of any architecture's last layer."""

import torch
from torch import Tensor, nn

IDENTITY_WIDTH = 32


class VectorTable(nn.Module):
    """Fixed vectors from row 1, and a learned default for row 0.

    The rows never train, so that no label can reach an author's vector.
    """

    def __init__(self, known: int) -> None:
        super().__init__()
        self.table = nn.Embedding.from_pretrained(torch.zeros(known + 1, IDENTITY_WIDTH))
        self.default = nn.Parameter(torch.zeros(IDENTITY_WIDTH))

    def forward(self, rows: Tensor) -> Tensor:
        vectors: Tensor = self.table(rows).squeeze(1) + (rows == 0).float() * self.default
        return vectors


class AuthorVectors(nn.Module):
    """The last layer's weights for the two vectors. At zero, they change no trained model."""

    def __init__(self, authors: int, communities: int) -> None:
        super().__init__()
        self.authors = VectorTable(authors)
        self.communities = VectorTable(communities)
        self.output = nn.Linear(2 * IDENTITY_WIDTH, 1, bias=False)
        nn.init.zeros_(self.output.weight)

    def forward(self, author_rows: Tensor, community_rows: Tensor) -> Tensor:
        """What they add to the logit: [passages, 1]."""
        vectors = torch.cat([self.authors(author_rows), self.communities(community_rows)], 1)
        share: Tensor = self.output(vectors).float()
        return share
