"""Where a model came from. It travels from checkpoint to bundle to the next fine-tuning."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from hiniku.cleaning import clean
from hiniku.passages import Passage
from hiniku_training.examples import Example

ORIGIN_FILE = "origin.json"


def fingerprint(passage: Passage) -> str:
    """Stands for a post's text, which cannot be read back from it."""
    return hashlib.sha256(clean(passage.text).encode()).hexdigest()[:16]


def data_hash(examples: Sequence[Example]) -> str:
    """Changes with any text, context or label, and not with the format of the files."""
    digest = hashlib.sha256()
    for example in examples:
        digest.update(msgspec.json.encode((example.passage, example.label)))
    return digest.hexdigest()[:16]


class SourceNote(msgspec.Struct):
    """One line of the model card's table of training data."""

    name: str
    rows: int
    credit: str = ""


class Origin(msgspec.Struct, kw_only=True):
    """The content of `origin.json`."""

    name: str = "custom"
    base: str = ""
    """The pretrained encoder."""
    parent: str | None = None
    """The Hiniku model that this one was fine-tuned from."""
    data_hash: str = ""
    sources: list[SourceNote] = []
    limits: list[str] = []
    """What the model card warns of."""
    trained_on: list[str] = []
    """Fingerprints of the training and dev rows, which a gate must leave out."""
    rehearsal: list[Passage] = []
    """Texts on which fine-tuning keeps this model's answers, so that it stays general."""

    @classmethod
    def load(cls, folder: Path) -> "Origin":
        path = folder / ORIGIN_FILE
        return msgspec.json.decode(path.read_bytes(), type=cls) if path.is_file() else cls()

    def save(self, folder: Path) -> None:
        (folder / ORIGIN_FILE).write_bytes(msgspec.json.encode(self))
