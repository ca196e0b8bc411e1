"""From input records to arrivals, dead letters and counts."""

import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from aiokafka import ConsumerRecord

from hiniku.errors import HinikuError, RecordError
from hiniku.posts import Ignored
from hiniku.shapes import Parser, fitting_shape, shape_advice
from hiniku.threads.messages import Arrival, arrival
from hiniku.threads.store import encode
from hiniku_stream.cluster import MAX_RECORD_BYTES
from hiniku_stream.outbox import Headers

log = logging.getLogger(__name__)

MAX_CARRIED_BYTES = 400_000
"""A post's kept fields and own context go into hops, state and its score, so they must fit."""
TRACE_HEADERS = ("traceparent", "tracestate", "baggage", "b3", "uber-trace-id", "sentry-trace")
TRACE_PREFIXES = ("x-b3-", "x-datadog-", "x-amzn-trace-id", "x-cloud-trace-context")

Tag = tuple[int, list[tuple[str, str]]]
"""What follows a post to its score: the record's time, and its trace headers."""

_MAX_TRACE_BYTES = 16_384
_SURELY_SMALL = MAX_CARRIED_BYTES // 20
_ENVELOPE_BYTES = 20_000
_FAILURES_TO_STOP = 10
_FAILURES_IF_A_SHAPE_FITS = 3
_HOLD_SECONDS = 10
_LOG_INTERVAL = 10


@dataclass
class Parsed:
    arrivals: list[Arrival] = field(default_factory=list)
    rejects: list[tuple[ConsumerRecord, RecordError]] = field(default_factory=list)
    ignored: int = 0


class Intake:
    def __init__(self, parser: Parser, check_shape: bool) -> None:
        self.new_deployment = True
        self._parser = parser
        self._on_trial = check_shape
        self._failures: list[bytes | None] = []
        self._first_failure = 0.0
        self._logged = 0.0

    @property
    def holds_commits(self) -> bool:
        """Whether all so far has failed, and more records may yet show the shape to be wrong."""
        return bool(self._failures) and time.monotonic() - self._first_failure < _HOLD_SECONDS

    def parse(self, records: Iterable[ConsumerRecord]) -> Parsed:
        parsed = Parsed()
        for record in records:
            try:
                event = self._parser.parse(record.value, record.headers)
                if isinstance(event, Ignored):
                    parsed.ignored += 1
                    continue
                source = (record.timestamp, record.partition, record.offset)
                message = arrival(event, source, (record.timestamp, _trace(record.headers)))
                if len(record.value) > _SURELY_SMALL and len(encode(message)) > MAX_CARRIED_BYTES:
                    raise RecordError(
                        "too_large", f"its chain and kept fields are over {MAX_CARRIED_BYTES} bytes"
                    )
                parsed.arrivals.append(message)
            except RecordError as error:
                parsed.rejects.append((record, error))
        if self._on_trial:
            self._judge_shape(parsed)
        if parsed.rejects and time.monotonic() - self._logged > _LOG_INTERVAL:
            self._logged = time.monotonic()
            record, failure = parsed.rejects[0]
            log.warning("rejected %s: %s", _place(record), failure)
        return parsed

    def _judge_shape(self, parsed: Parsed) -> None:
        """Once a deployment has read posts, only a run that another shape fits can stop it."""
        if parsed.arrivals:
            self._on_trial, self._failures = False, []
        if parsed.arrivals or not parsed.rejects:
            return
        self._first_failure = self._first_failure or time.monotonic()
        failures = self._failures = [
            *self._failures,
            *(record.value for record, _ in parsed.rejects),
        ][-2 * _FAILURES_TO_STOP :]
        shape = fitting_shape(failures)
        signs = [len(failures) >= _FAILURES_TO_STOP, bool(shape), self.new_deployment]
        if sum(signs) >= 2 and len(failures) >= _FAILURES_IF_A_SHAPE_FITS:
            record, error = parsed.rejects[0]
            raise HinikuError(
                f"the first records all fail as --shape {self._parser.shape} "
                f"({_place(record)}: {error}): {shape_advice(failures, self._parser.shape)}; "
                "or send them to the dead letters with --no-shape-check"
            )


def dead_letter(record: ConsumerRecord, error: RecordError) -> tuple[bytes | None, bytes, Headers]:
    """The original key, value and headers, cut to fit a record, with origin and reason."""
    key, value = record.key, record.value or b""
    headers = [(name, data) for name, data in record.headers if not name.startswith("hiniku-")]
    marks = {
        "hiniku-reason": error.reason,
        "hiniku-error": str(error)[:1000],
        "hiniku-topic": record.topic,
        "hiniku-partition": record.partition,
        "hiniku-offset": record.offset,
    }
    envelope = len(key or b"") + sum(len(name.encode()) + len(d or b"") + 8 for name, d in headers)
    if envelope + len(value) > MAX_RECORD_BYTES:
        marks["hiniku-cut-from"] = len(value)
        if envelope > _ENVELOPE_BYTES:
            key, headers, envelope = None, [], 0
        value = value[: MAX_RECORD_BYTES - envelope]
    return key, value, [*headers, *((name, str(mark).encode()) for name, mark in marks.items())]


def _place(record: ConsumerRecord) -> str:
    return f"{record.topic}[{record.partition}] offset {record.offset}"


def _trace(headers: Headers) -> list[tuple[str, str]]:
    kept, size = [], 0
    for name, value in headers:
        if value and (name.lower() in TRACE_HEADERS or name.lower().startswith(TRACE_PREFIXES)):
            size += len(name) + len(value)
            if size <= _MAX_TRACE_BYTES:
                kept.append((name, value.decode("latin-1")))
    return kept
