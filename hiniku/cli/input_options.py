"""Options that say how to read posts. Each is also a HINIKU_* variable."""

from collections.abc import Iterable
from typing import Annotated

import typer

from hiniku.errors import HinikuError
from hiniku.shapes import SHAPES

ShapeOption = Annotated[
    str,
    typer.Option("--shape", envvar="HINIKU_SHAPE", help=f"The feed's shape: {', '.join(SHAPES)}."),
]
FieldOption = Annotated[
    list[str] | None,
    typer.Option(
        "--field",
        envvar="HINIKU_FIELD",
        metavar="NAME=PATH",
        help="Where a post's field is in your records, such as text=body.content. Repeatable.",
    ),
]
KeepOption = Annotated[
    list[str] | None,
    typer.Option(
        "--keep",
        envvar="HINIKU_KEEP",
        metavar="[NAME=]PATH",
        help="An input field to copy to the score. Repeatable.",
    ),
]
SchemaRegistryOption = Annotated[
    str | None,
    typer.Option(
        "--schema-registry",
        envvar="HINIKU_SCHEMA_REGISTRY",
        metavar="URL",
        help="Read Avro with this registry's schemas. Its login is HINIKU_SCHEMA_REGISTRY_AUTH.",
    ),
]
EncodingOption = Annotated[
    str,
    typer.Option(
        "--encoding", envvar="HINIKU_ENCODING", help="A text file's encoding, such as shift_jis."
    ),
]


def field_mapping(options: Iterable[str] | None) -> dict[str, str]:
    """The `--field` options, as a path for each field."""
    paths: dict[str, str] = {}
    for option in options or ():
        name, _, path = (part.strip() for part in option.partition("="))
        if not name or not path:
            raise HinikuError(f"--field {option} is not NAME=PATH: write it as --field text=body")
        if paths.setdefault(name, path) != path:
            raise HinikuError(f"--field names two places for {name}: keep one")
    return paths
