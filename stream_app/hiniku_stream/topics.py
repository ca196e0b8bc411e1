"""The topics that a deployment uses, how they are set up, and the permissions they need."""

from dataclasses import dataclass, field

from hiniku_stream.settings import Settings, check_name, seconds

_HOP_RETENTION = 7 * 86400
"""Handled hops are deleted within minutes. This bounds only how long all workers may be down."""
_LONGEST_CLEANUP = 6 * 3600
_KAFKAS_MARK_LIFE = 86400


@dataclass(frozen=True)
class Topic:
    name: str
    operations: tuple[str, ...]
    config: dict[str, str] = field(default_factory=dict)


class Topics:
    def __init__(self, group: str, settings: Settings) -> None:
        self.group = check_name("group", group)
        self.input = settings.input
        self.hops, self.state, self.waiting = (
            check_name("topic", f"{group}-{job}") for job in ("hops", "state", "waiting")
        )
        self.expiry = seconds(settings.expiry)
        self.cleanup = min(self.expiry / 4, _LONGEST_CLEANUP)
        """How often the disk is compacted, and the internal topics start a new segment."""
        compacted = {"cleanup.policy": "compact,delete"}
        trimmed = ("Read", "Write", "Delete")
        # A waiting post's input is already committed, so no outage may outlast it.
        until_handled = {"retention.ms": "-1", "max.compaction.lag.ms": _milliseconds(self.cleanup)}
        # Compaction merges the marks of ended waits into segments that trimming cannot reach.
        until_handled["delete.retention.ms"] = _milliseconds(min(self.expiry, _KAFKAS_MARK_LIFE))
        self.internal = [
            Topic(self.hops, trimmed, self._kept_for(_HOP_RETENTION)),
            # Not compacted: that merges old segments into new ones, which then never expire.
            Topic(self.state, ("Read", "Write"), self._kept_for(self.expiry)),
            Topic(self.waiting, trimmed, self._kept_for(0) | compacted | until_handled),
        ]
        # Compaction is what lets a delete's tombstone remove a score. Osprey's are events.
        keyed = compacted if settings.output_format == "json" else {}
        outputs = filter(None, (settings.output, settings.flagged_topic))
        self.written = [
            *(Topic(name, ("Write",), keyed) for name in outputs),
            Topic(settings.dead_letters, ("Write",)),
            *self.internal,
        ]

    def _kept_for(self, duration: float) -> dict[str, str]:
        return {
            "cleanup.policy": "delete",
            "retention.ms": _milliseconds(duration),
            "segment.ms": _milliseconds(self.cleanup),
        }

    def describe(self) -> str:
        """What an administrator has to create and allow."""
        lines = [f"group {self.group}\n  allow: Read", f"topic {self.input}\n  allow: Read"]
        for topic in self.written:
            lines += [f"topic {topic.name}", f"  allow: {', '.join(topic.operations)}"]
            if topic.config:
                lines.append(f"  config: {' '.join(map('='.join, topic.config.items()))}")
        lines.append(f"{self.hops}, {self.state} and {self.waiting} need one partition count.")
        return "\n".join(lines)


def _milliseconds(duration: float) -> str:
    return str(max(1, round(duration * 1000)))
