"""The model bundle: one folder of graphs, tokenizers and the manifest that vouches for them."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from hiniku import cleaning
from hiniku.calibration import Calibration
from hiniku.errors import BundleError
from hiniku.identities import IDENTITIES_FILE
from hiniku.language import Language
from hiniku.passages import Passage
from hiniku.reading import Reading, Row

FORMAT_VERSION = 1
MANIFEST_FILE = "hiniku.json"
ENCODER_FILE = "encoder.onnx"
HEAD_FILE = "head.onnx"
MODEL_FILE = "model.onnx"
DEFAULT_BUNDLE = Path(__file__).parent / "default_model"

Precision = Literal["int8", "fp32"]
FileName = Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*\Z")]


class Cleaning(msgspec.Struct, kw_only=True):
    """The cleaner's steps, written out for programs in other languages."""

    version: int = cleaning.CLEANING_VERSION
    max_characters: int = cleaning.MAX_CHARACTERS
    invisible: str = cleaning.INVISIBLE
    quotes: dict[str, str] = msgspec.field(default_factory=cleaning.STRAIGHT_QUOTES.copy)
    rules: tuple[cleaning.Rule, ...] = cleaning.RULES


class WorkedExample(msgspec.Struct):
    """Raw text, the ids that it must give, and the model's answer. Checked at load."""

    passage: Passage
    inputs: Row
    logit: float
    score: float


class Manifest(msgspec.Struct, kw_only=True):
    """The content of `hiniku.json`."""

    format_version: int = FORMAT_VERSION
    name: str
    architecture: str
    precision: Precision
    positive_class: Literal["sarcastic"]
    """The class whose logit the graph gives."""
    cleaning: Cleaning
    reading: Reading
    calibration: dict[Language, Calibration]
    """One entry for each language that the model covers."""
    examples: list[WorkedExample]
    checksums: dict[FileName, str]
    """The SHA-256 of each of the bundle's other files."""
    training: dict[str, Any] = {}
    """What training needs to carry on from this model. Scoring never reads it."""

    def __post_init__(self) -> None:
        if "en" not in self.calibration:
            raise ValueError("it has no calibration for English")
        msgspec.convert(self.required_files(), list[FileName])

    def required_files(self) -> list[str]:
        reading = self.reading
        graphs = [ENCODER_FILE, HEAD_FILE] if reading.layout == "flow" else [MODEL_FILE]
        tokenizers = [v.file for v in (reading.pieces, reading.words) if v]
        return graphs + tokenizers + ([IDENTITIES_FILE] if reading.identities else [])

    def save(self, folder: Path) -> None:
        text = msgspec.json.format(msgspec.json.encode(self), indent=1)
        (folder / MANIFEST_FILE).write_bytes(text + b"\n")


class _Versioned(msgspec.Struct):
    format_version: int


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Bundle:
    """A folder whose files all match its manifest."""

    folder: Path
    manifest: Manifest
    model_id: str
    """The name, and a hash that changes with any file or setting: `hiniku-small@3fa9c1d2`."""

    @classmethod
    def open(cls, folder: Path) -> "Bundle":
        manifest = _read_manifest(folder)
        for name in sorted({*manifest.required_files(), *manifest.checksums}):
            path = folder / name
            if not path.is_file():
                raise BundleError(f"the bundle {folder} lacks {name}: copy or export it again")
            if checksum(path) != manifest.checksums.get(name):
                raise BundleError(
                    f"{path} does not match its checksum: copy or export the bundle again"
                )
        return cls(folder, manifest, f"{manifest.name}@{checksum(folder / MANIFEST_FILE)[:8]}")


def _read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_FILE
    if not path.is_file():
        raise BundleError(
            f"{folder} is no model bundle, as it has no {MANIFEST_FILE}: "
            "give a folder that `hiniku export` wrote"
        )
    content = path.read_bytes()
    try:
        found = msgspec.json.decode(content, type=_Versioned).format_version
        _check_version(folder, "format", found, FORMAT_VERSION)
        manifest = msgspec.json.decode(content, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BundleError(f"{path} is damaged ({error}): copy or export it again") from error
    _check_version(folder, "cleaning", manifest.cleaning.version, cleaning.CLEANING_VERSION)
    return manifest


def _check_version(folder: Path, part: str, found: int, known: int) -> None:
    if found != known:
        raise BundleError(
            f"the bundle {folder} has {part} version {found}, and this release reads {known}: "
            "upgrade Hiniku"
        )
