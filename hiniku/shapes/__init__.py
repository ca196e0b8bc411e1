"""From the records that feeds really carry to posts, deletes and events to ignore."""

from hiniku.shapes.framing import RegistryUnavailable
from hiniku.shapes.parser import SHAPES, Parser, fitting_shape, shape_advice

REJECT_REASONS = (
    "too_large",
    "too_deep",
    "bad_json",
    "bad_avro",
    "protobuf",
    "unknown_schema",
    "wrong_shape",
    "wrong_type",
    "missing_field",
    "bad_id",
)
"""Every `RecordError.reason` that a parser gives."""

__all__ = [
    "REJECT_REASONS",
    "SHAPES",
    "Parser",
    "RegistryUnavailable",
    "fitting_shape",
    "shape_advice",
]
