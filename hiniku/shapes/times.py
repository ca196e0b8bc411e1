"""Times, as feeds and databases write them."""

import logging
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache

log = logging.getLogger(__name__)

Time = str | int | float | None

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MAX_CHARACTERS = 64
_NUMBER = re.compile(r"[0-9]{9,20}(?:\.[0-9]*)?").fullmatch
_YEAR_FIRST = re.compile(r"^(\d{4})[/.年-](\d\d?)[/.月-](\d\d?)日?")
_LONE_DIGIT = re.compile(r"(?<![\d.])(\d)(?!\d)")
_SECONDS_IN_YEAR_5000 = 1e11


def read_time(value: Time) -> datetime | None:
    """ISO 8601, or seconds to nanoseconds since 1970. A time without a zone is UTC.

    A post is worth scoring without its time, so anything else gives None and one warning.
    """
    if not value:
        return None
    with suppress(ValueError, OverflowError):
        if not isinstance(value, str):
            return _from_number(value)
        if _NUMBER(value):
            return _from_number(float(value))
        if len(value) <= _MAX_CHARACTERS:
            moment = _from_text(value)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    _warn_of_unreadable_time()
    return None


def _from_number(count: float) -> datetime:
    per_second = 1
    while abs(count) >= _SECONDS_IN_YEAR_5000 * per_second and per_second < 10**9:
        per_second *= 1000
    return _EPOCH + timedelta(seconds=count / per_second)


def _from_text(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:  # perhaps 2026/9/14 8:01, or BigQuery's "… UTC"
        dashed = _YEAR_FIRST.sub(r"\1-\2-\3", text.strip().upper().removesuffix(" UTC"))
        return datetime.fromisoformat(_LONE_DIGIT.sub(r"0\1", dashed))


@cache
def _warn_of_unreadable_time() -> None:
    log.warning(
        "some times are neither year-first dates nor Unix times, so their posts are scored "
        "without one: write them as 2026-09-14T08:01:00Z"
    )


def shown(moment: datetime | None) -> str | None:
    """RFC 3339 in UTC."""
    return moment.isoformat().replace("+00:00", "Z") if moment else None


def seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None
