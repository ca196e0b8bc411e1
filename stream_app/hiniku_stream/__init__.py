"""The Faust worker: posts from a Kafka topic in, sarcasm scores out."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hiniku_stream.plugin import attach

__all__ = ["attach"]


def __getattr__(name: str) -> Any:
    """Faust is slow to import, and `hiniku --help` passes through here."""
    if name != "attach":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from hiniku_stream.plugin import attach

    return attach
