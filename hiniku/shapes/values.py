"""Ids, flags and other small values, as the feeds spell them."""

from typing import Any, TypeVar

import msgspec

from hiniku.errors import RecordError
from hiniku.posts import Event

MAX_ID_CHARACTERS = 1000
_LARGEST_EXACT_FLOAT = 2**53
_FALSE_WORDS = frozenset({"", "0", "0.0", "f", "false", "n", "no", "none", "null"})

Record = dict[str, Any]
Found = tuple[Event, Record]
"""What a record means, and the object inside it that holds the post's own fields."""
Id = str | int | float | None
Fields = TypeVar("Fields")


def typed(value: object, fields: type[Fields]) -> Fields:
    try:
        return msgspec.convert(value, fields)
    except msgspec.ValidationError as error:
        if "missing required field" in str(error):
            raise RecordError("missing_field", f"a field is missing: {error}") from None
        raise RecordError("wrong_type", f"a field has the wrong type: {error}") from None


def wrong_shape(shape: str, sign: str) -> RecordError:
    return RecordError("wrong_shape", f"the record does not have the {shape} shape: {sign}")


def optional_id(value: Id, name: str) -> str | None:
    if value is None:
        return None
    if isinstance(value, float):
        # Data frames and spreadsheets turn a column of integers into floats.
        if not value.is_integer() or abs(value) >= _LARGEST_EXACT_FLOAT:
            raise RecordError(
                "bad_id", f"`{name}` is a decimal number, which may have lost digits: save as text"
            )
        value = int(value)
    text = str(value)
    if len(text) > MAX_ID_CHARACTERS:
        raise RecordError("bad_id", f"`{name}` is longer than {MAX_ID_CHARACTERS} characters")
    return text or None


def required_id(value: Id, name: str = "id") -> str:
    if found := optional_id(value, name):
        return found
    raise RecordError("missing_field", f"the record has no `{name}`")


def is_set(flag: object) -> bool:
    """True, "true" and a time of deletion all say yes."""
    if isinstance(flag, str):
        return flag.strip().lower() not in _FALSE_WORDS and not flag.startswith("0000-00-00")
    return bool(flag)


def unescape(text: str) -> str:
    """Undo, once, the three escapes that Reddit and X apply."""
    if "&" not in text:
        return text
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
