"""Find a value in a record by a dotted path such as `body.content` or `authors.0.name`."""

from typing import Any, Final

from hiniku.shapes.values import Record

ABSENT: Final[Any] = object()


def find(record: Record, path: str) -> Any:
    """The value, None if the path passes through a null, or ABSENT."""
    if path in record:  # a column's own name may hold dots
        return record[path]
    value: Any = record
    for step in path.split("."):
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None if value is None else ABSENT
    return value
