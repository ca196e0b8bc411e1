"""The mapping that holds thread state, and the versioned form of its values."""

from typing import Any, Generic, Protocol, TypeVar

import msgspec

from hiniku.errors import HinikuError

STATE_VERSION = b"1"

Value = TypeVar("Value")
_to_json = msgspec.json.Encoder().encode


class Store(Protocol):
    """A dict will do."""

    def get(self, key: str, /) -> bytes | None: ...
    def __setitem__(self, key: str, value: bytes, /) -> None: ...
    def __delitem__(self, key: str, /) -> None: ...


def encode(value: object) -> bytes:
    return STATE_VERSION + _to_json(value)


class Decoder(Generic[Value]):
    def __init__(self, kind: Any) -> None:
        self._from_json = msgspec.json.Decoder(kind).decode

    def __call__(self, data: bytes) -> Value:
        if data[:1] != STATE_VERSION:
            raise HinikuError(
                f"the thread state has format {data[:1]!r}, and this Hiniku reads "
                f"{STATE_VERSION!r}: run the version that wrote it, or start under a new group"
            )
        value: Value = self._from_json(data[1:])
        return value
