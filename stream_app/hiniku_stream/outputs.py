"""Scores, flagged posts, tombstones and dead letters, as Kafka records."""

import hashlib
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec
from aiokafka import ConsumerRecord

from hiniku.errors import RecordError
from hiniku.records import score_record
from hiniku.scorer import Result
from hiniku.threads import Placed
from hiniku_stream.intake import Tag, dead_letter
from hiniku_stream.outbox import Headers, Outbox, key_partition
from hiniku_stream.settings import Settings

_to_json = msgspec.json.Encoder().encode


class Outputs:
    def __init__(self, settings: Settings, model_id: str, counts: Mapping[str, int]) -> None:
        self._settings = settings
        self._model_id = model_id
        self._counts = counts
        self._osprey = settings.output_format == "osprey"

    def score(self, outbox: Outbox, placed: Placed, result: Result) -> None:
        record = score_record(placed, result, self._model_id, self._settings.include_text)
        if self._osprey:
            record = osprey_action("sarcasm_scored", placed.post.id, placed.revision, record)
        tag: Tag = placed.tag
        headers = [(name, value.encode("latin-1")) for name, value in tag[1]]
        self._add(outbox, placed.post.id, _to_json(record), headers, bool(result.sarcastic))

    def withdraw(self, outbox: Outbox, post_id: str) -> None:
        """A tombstone. Osprey cannot decode one, so it gets an action."""
        action = osprey_action("sarcasm_withdrawn", post_id, "", {}) if self._osprey else None
        self._add(outbox, post_id, _to_json(action) if action else None, (), flagged=True)

    def reject(self, outbox: Outbox, record: ConsumerRecord, error: RecordError) -> None:
        topic = self._settings.dead_letters
        outbox.add(topic, record.partition % self._counts[topic], *dead_letter(record, error))

    def _add(
        self, outbox: Outbox, post_id: str, value: bytes | None, headers: Headers, flagged: bool
    ) -> None:
        key = post_id.encode()
        for topic in self._settings.output, flagged and self._settings.flagged_topic:
            if topic:
                outbox.add(topic, key_partition(key, self._counts[topic]), key, value, headers)


def osprey_action(name: str, post_id: str, revision: str, data: dict[str, Any]) -> dict[str, Any]:
    """Osprey wants an integer for an id. A repeat of a score gets the same one."""
    digest = hashlib.blake2b(f"{revision} {post_id}".encode(), digest_size=8).digest()
    return {
        "send_time": datetime.now(UTC),
        "data": {
            "action_id": int.from_bytes(digest) >> 1,
            "action_name": name,
            "data": data | {"post_id": post_id},
        },
    }
