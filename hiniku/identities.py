"""Which author and community vectors a passage gets, without storing anyone's name."""

import hashlib
from pathlib import Path

import msgspec

from hiniku.passages import Passage

IDENTITIES_FILE = "identities.json"


def identity_key(salt: str, name: str) -> str:
    return hashlib.sha256(f"{salt}\n{name}".encode(errors="replace")).hexdigest()[:16]


class Identities(msgspec.Struct):
    """Rows of the model's two vector tables, by hashed name. Row 0 is the learned default."""

    salt: str
    authors: dict[str, int]
    communities: dict[str, int]

    @classmethod
    def load(cls, folder: Path) -> "Identities":
        return msgspec.json.decode((folder / IDENTITIES_FILE).read_bytes(), type=cls)

    def save(self, folder: Path) -> None:
        (folder / IDENTITIES_FILE).write_bytes(msgspec.json.encode(self))

    def row(self, passage: Passage) -> dict[str, list[int]]:
        return {
            "author_row": [self._find(self.authors, passage.author)],
            "community_row": [self._find(self.communities, passage.community)],
        }

    def _find(self, rows: dict[str, int], name: str | None) -> int:
        return rows.get(identity_key(self.salt, name), 0) if name else 0
