"""Schema Registry framing: which schema a value names, and where its body starts."""

from collections.abc import Iterable
from uuid import UUID

from hiniku.errors import HinikuError

Headers = Iterable[tuple[str, bytes | None]]
SchemaId = int | UUID

_HEADER = "__value_schema_id"
_PREFIX_LENGTHS = {b"\x00": 5, b"\x01": 17}


class RegistryUnavailable(HinikuError):
    """The Schema Registry is down or refuses us. The record may be fine: try it again later."""


def unframe(value: bytes, headers: Headers | None) -> tuple[SchemaId | None, bytes]:
    """The schema that the record names, if any, and its body."""
    # The header comes first: the body that goes with one may start with any byte.
    for name, content in headers or ():
        if name == _HEADER and content and (named := _split(content))[0] is not None:
            return named[0], value
    return _split(value)


def _split(framed: bytes) -> tuple[SchemaId | None, bytes]:
    length = _PREFIX_LENGTHS.get(framed[:1])
    if length is None or len(framed) < length:
        return None, framed
    name = framed[1:length]
    return UUID(bytes=name) if framed[0] else int.from_bytes(name), framed[length:]
