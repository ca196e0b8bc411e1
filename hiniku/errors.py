"""Errors whose message is written for the user: the cause, then the way out."""

from collections.abc import Iterator
from contextlib import contextmanager


class HinikuError(Exception):
    """Base of every error that the command line shows as one line."""


class BundleError(HinikuError):
    """A model bundle is missing, damaged or too new."""


class RecordError(HinikuError):
    """One input record cannot be used. Its neighbours can.

    The message never quotes the post's text. `reason` is one of a few fixed words, so it can
    be a metric label.
    """

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import in the block into the install command that fixes it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise HinikuError(
            f"{purpose} needs the package {error.name}: "
            f'run pip install ".[{extra}]" in your clone of Hiniku'
        ) from error
