"""JSON within the limits of size and nesting."""

import json
from typing import Any

import msgspec

from hiniku.errors import RecordError
from hiniku.posts import MAX_RECORD_BYTES

MAX_DEPTH = 64

_decode = msgspec.json.Decoder().decode


def too_large() -> RecordError:
    return RecordError("too_large", f"the record is over the limit of {MAX_RECORD_BYTES:,} bytes")


def too_deep() -> RecordError:
    return RecordError("too_deep", f"the record nests deeper than the limit of {MAX_DEPTH} levels")


def check_depth(value: object) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [x for x in level if isinstance(x, dict | list)]
        if not containers:
            return
        level = [y for x in containers for y in (x.values() if isinstance(x, dict) else x)]
    raise too_deep()


def decode_json(content: bytes) -> Any:
    """The value, with every string valid Unicode."""
    try:
        try:
            value = _decode(content)
        except ValueError:
            value = _decode_loosely(content)
    except RecursionError:
        raise too_deep() from None
    if content.count(b"{") + content.count(b"[") > MAX_DEPTH:
        check_depth(value)
    return value


def _decode_loosely(content: bytes) -> Any:
    """What producers write beyond the standard: half of a cut emoji, and NaN for null."""
    try:
        value = json.loads(content.decode("utf-8-sig", "surrogatepass"), parse_constant=_null)
        units = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
        return _decode(units.decode("utf-16", "replace"))
    except UnicodeDecodeError as error:
        problem = f"byte {error.start + 1} is not UTF-8"
    except json.JSONDecodeError as error:
        problem = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
    except ValueError:
        problem = "a number is out of range"
    raise RecordError("bad_json", f"the record is not JSON: {problem}")


def _null(constant: str) -> None:
    return None
