"""One record in, one event out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from hiniku.errors import HinikuError, RecordError, needs_extra
from hiniku.posts import MAX_RECORD_BYTES, Event, Ignored, Post
from hiniku.records import SCORE_FIELDS
from hiniku.shapes.bluesky import read_bluesky
from hiniku.shapes.debezium import Debezium
from hiniku.shapes.decoding import decode_json, too_large
from hiniku.shapes.framing import Headers, unframe
from hiniku.shapes.mastodon import read_mastodon
from hiniku.shapes.misskey import read_misskey
from hiniku.shapes.native import Native
from hiniku.shapes.paths import ABSENT, find
from hiniku.shapes.reddit import read_reddit
from hiniku.shapes.values import Found, Record
from hiniku.shapes.x import read_x

Shape = Callable[[Record], Found]

PLATFORMS: dict[str, Shape] = {
    "reddit": read_reddit,
    "x": read_x,
    "bluesky": read_bluesky,
    "mastodon": read_mastodon,
    "misskey": read_misskey,
}
MAPPED: dict[str, Callable[[Mapping[str, str]], Shape]] = {"native": Native, "debezium": Debezium}
"""The shapes whose field names are the operator's."""
SHAPES = (*MAPPED, *PLATFORMS)


class Parser:
    """Reads records of one shape.

    `fields` maps a post's field to its path in the record. `keep` lists the paths, or
    `name=path`, whose values go into `Post.kept`. Avro schemas come from `schema_registry`.
    """

    def __init__(
        self,
        shape: str = "native",
        fields: Mapping[str, str] | None = None,
        keep: Sequence[str] | None = None,
        schema_registry: str | None = None,
    ) -> None:
        if shape not in SHAPES:
            raise HinikuError(f"there is no shape {shape!r}: choose from {', '.join(SHAPES)}")
        if fields and shape in PLATFORMS:
            raise HinikuError(
                f"the {shape} shape has fixed fields: leave out --field, or map them all "
                "with --shape native"
            )
        self.shape = shape
        self.fields = dict(fields or {})
        self.keep = dict(map(_named_path, keep or ()))
        self._read = PLATFORMS.get(shape) or MAPPED[shape](self.fields)
        self._registry = None
        if schema_registry:
            with needs_extra("avro", "--schema-registry"):
                from hiniku.shapes.registry import Registry
            self._registry = Registry(schema_registry)

    def parse(self, value: bytes | None, headers: Headers | None = None) -> Event:
        """A Kafka record's value. Raises RecordError, or RegistryUnavailable."""
        return self.read(None if value is None else self._decode(value, headers))

    def read(self, record: object) -> Event:
        """A record that is already decoded. Raises RecordError."""
        if isinstance(record, dict) and len(record) == 2 and "schema" in record:
            record = record.get("payload", record)  # Kafka Connect's JSON converter
        if record is None:
            return Ignored("tombstone")
        if not isinstance(record, dict):
            raise RecordError("wrong_type", "the record is not an object with named fields")
        event, own_fields = self._read(record)
        if self.keep and isinstance(event, Post):
            event.kept = {name: _kept(path, own_fields, record) for name, path in self.keep.items()}
        return event

    def _decode(self, value: bytes, headers: Headers | None) -> object:
        if len(value) > MAX_RECORD_BYTES:
            raise too_large()
        schema_id, body = unframe(value, headers)
        if schema_id is None:
            return decode_json(body)
        try:
            if body.lstrip().startswith(b"{"):
                return decode_json(body)
        except RecordError:
            if self._registry is None:  # with one, this may yet be Avro that starts with that byte
                raise
        if self._registry is None:
            raise RecordError(
                "unknown_schema",
                f"the record names schema {schema_id} and is not JSON: for Avro, give "
                "--schema-registry; Protobuf is not supported",
            )
        return self._registry.decode(schema_id, body)


def _named_path(option: str) -> tuple[str, str]:
    name, _, path = option.partition("=")
    if name in SCORE_FIELDS:
        raise HinikuError(
            f"a score has its own `{name}`: rename yours, as in --keep input_{name}={path or name}"
        )
    return name, path or name


def _kept(path: str, own_fields: Record, record: Record) -> Any:
    for place in (own_fields, record):
        if (value := find(place, path)) is not ABSENT:
            return _storable(value)
    return None


def _storable(value: Any) -> Any:
    """Thread state and most consumers hold integers of 64 bits; longer ones become text."""
    if isinstance(value, dict):
        return {key: _storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_storable(item) for item in value]
    return str(value) if isinstance(value, int) and not -(2**63) <= value < 2**64 else value


def fitting_shape(values: Iterable[bytes | None]) -> str | None:
    """The shape that reads the most of these records, if any reads half."""
    records = [value for value in values if value is not None]

    def fit(shape: str) -> int:
        parser, count = Parser(shape), 0
        for record in records:
            if shape == "debezium" and b'"op"' not in record:
                continue  # a flattened row may be anyone's
            with suppress(RecordError):
                count += parser.parse(record) != Ignored("tombstone")
        return count

    fits = {shape: fit(shape) for shape in (*PLATFORMS, *MAPPED)}  # on a tie, the stricter wins
    best = max(fits, key=fits.__getitem__)
    return best if fits[best] * 2 >= len(records) > 0 else None


def shape_advice(values: Iterable[bytes | None], tried: str) -> str:
    """The way out, for a message about records that all failed under the shape `tried`."""
    shape = fitting_shape(values)
    if shape is None:
        return "no shape fits them; map their fields, as in --field id=uid --field text=body.text"
    if shape == tried:
        return f"they fit --shape {shape} without --field"
    return f"they fit --shape {shape}"
