"""What a worker can be told, with the defaults."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from hiniku.errors import HinikuError
from hiniku.threads.messages import checksum

OutputFormat = Literal["json", "osprey"]
Start = Literal["oldest", "newest"]

_TOPIC_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?([smhd])")
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_LONGEST_GROUP = 200


@dataclass(frozen=True, kw_only=True)
class Settings:
    input: str = "posts"
    output: str = "sarcasm-scores"
    shape: str = "native"
    fields: Mapping[str, str] | None = None
    keep: Sequence[str] | None = None
    schema_registry: str | None = None
    shape_check: bool = True
    """Stop if the first records all fail to parse."""
    dead_letter_topic: str | None = None
    flagged_topic: str | None = None
    include_text: bool = False
    output_format: OutputFormat = "json"
    start: Start = "oldest"
    partitions: int = 8
    """Of the topics that the worker creates. No more workers than this get a share of them."""
    create_topics: bool = True
    state_dir: str | Path = "hiniku-state"
    expiry: str | float = "48h"
    grace: str | float = "2s"
    """The least that a reply waits for a missing ancestor."""
    max_wait: str | float = "10m"
    stuck_after: str | float = "60s"
    fetch_timeout: str | float = "1.5s"
    metrics_port: int | None = None
    metrics_host: str = "127.0.0.1"

    def __post_init__(self) -> None:
        topics = [self.input, self.output, self.dead_letters, *filter(None, [self.flagged_topic])]
        for topic in topics:
            check_name("topic", topic)
            if topics.count(topic) > 1:
                raise HinikuError(f"the topic {topic} is given for two jobs: give each its own")
        for name, choices in ("output_format", OutputFormat), ("start", Start):
            if getattr(self, name) not in get_args(choices):
                raise HinikuError(
                    f"{name} is {getattr(self, name)!r}: give {' or '.join(get_args(choices))}"
                )
        if self.partitions < 1:
            raise HinikuError(f"the partition count is {self.partitions}: give 1 or more")
        if self.metrics_port is not None and not 0 < self.metrics_port < 65536:
            raise HinikuError(f"the metrics port is {self.metrics_port}: give 1 to 65535")
        for duration in self.grace, self.max_wait, self.stuck_after, self.fetch_timeout:
            seconds(duration)
        if seconds(self.expiry) < 1:
            raise HinikuError(f"the expiry is {self.expiry}: give 1s or more")

    @property
    def dead_letters(self) -> str:
        if self.dead_letter_topic:
            return self.dead_letter_topic
        usual = f"{self.output}-dead-letters"
        return f"{usual}-again" if usual == self.input else usual

    @property
    def default_group(self) -> str:
        """A name that no other pair of topics has."""
        name = f"hiniku-{self.input}-{self.output}"
        if "-" in self.input or len(name) > _LONGEST_GROUP:
            return f"{name[:_LONGEST_GROUP]}-{checksum(f'{self.input} {self.output}')}"
        return name


def check_name(kind: str, name: str) -> str:
    if not _TOPIC_NAME.fullmatch(name) or name in (".", ".."):
        raise HinikuError(
            f"{name!r} cannot name a {kind}: use up to 249 letters, digits, '.', '_' and '-'"
        )
    return name


def seconds(duration: str | float) -> float:
    if isinstance(duration, str) and (match := _DURATION.fullmatch(duration.strip().lower())):
        return float(match[1]) * _UNIT_SECONDS[match[2]]
    if isinstance(duration, str) or not 0 <= duration < float("inf"):
        raise HinikuError(f"{duration!r} is no length of time: write it as 30s, 10m, 48h or 7d")
    return duration
