"""Make the cluster ready before the worker joins its group, or say what is lacking."""

import asyncio
import logging
from contextlib import suppress

from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    GroupAuthorizationFailedError,
    KafkaError,
    TopicAlreadyExistsError,
    for_code,
)

from hiniku.errors import HinikuError
from hiniku_stream.cluster import KAFKA_FAILURES, Cluster, Offsets, partitions_of
from hiniku_stream.settings import Settings
from hiniku_stream.topics import Topic, Topics

log = logging.getLogger(__name__)

_PATIENCE = 30
_PAUSE = 0.2


async def prepare(cluster: Cluster, topics: Topics, settings: Settings) -> dict[str, int]:
    """Gives each topic's partition count."""
    names = [topics.input, *(topic.name for topic in topics.written)]
    counts = await cluster.partition_counts(names)
    if topics.input not in counts:
        raise HinikuError(
            f"the input topic {topics.input} does not exist, or this user may not see it: "
            "create it, or name yours with --input"
        )
    await _compare_configs(cluster, [topic for topic in topics.internal if topic.name in counts])
    if missing := [topic for topic in topics.written if topic.name not in counts]:
        partitions = counts.get(topics.hops, settings.partitions)
        await _create(cluster, topics, missing, partitions, settings.create_topics)
        async with asyncio.timeout(_PATIENCE):
            while sum(map(bool, counts.values())) < len(names):
                await asyncio.sleep(_PAUSE)
                counts = await cluster.partition_counts(names)
    if len({counts[topic.name] for topic in topics.internal}) > 1:
        found = ", ".join(f"{topic.name} has {counts[topic.name]}" for topic in topics.internal)
        raise HinikuError(f"the partition counts differ ({found}): make them equal")
    await _set_start(cluster, topics, counts[topics.input], settings)
    return counts


async def _create(
    cluster: Cluster, topics: Topics, missing: list[Topic], partitions: int, allowed: bool
) -> None:
    problem = None if allowed else f"creating topics is off, and {missing[0].name} is missing"
    if allowed:
        requests = [NewTopic(t.name, partitions, 1, topic_configs=t.config) for t in missing]
        for request in requests:
            request.replication_factor = -1  # the broker's default; the constructor refuses it
        response = await cluster.admin.create_topics(requests)
        for name, code, message in response.topic_errors:
            if code not in (0, TopicAlreadyExistsError.errno):
                problem = f"cannot create the topic {name} ({message or for_code(code).__name__})"
    if problem:
        log.warning("this worker needs:\n%s", topics.describe())
        raise HinikuError(f"{problem}: set up the topics and permissions listed above")


async def _compare_configs(cluster: Cluster, existing: list[Topic]) -> None:
    """Topics keep the settings they were made with, which a new --expiry does not change."""
    wanted = {topic.name: topic.config for topic in existing}
    resources = [
        ConfigResource(ConfigResourceType.TOPIC, name, config) for name, config in wanted.items()
    ]
    with suppress(*KAFKA_FAILURES):  # it takes a permission that nothing else needs
        for response in await cluster.admin.describe_configs(resources) if resources else ():
            for _, _, _, name, entries in response.resources:
                for key, value, *_ in entries:
                    if set(value.split(",")) != set(wanted[name][key].split(",")):
                        log.warning("%s has %s=%s: set %s", name, key, value, wanted[name][key])


async def _set_start(cluster: Cluster, topics: Topics, count: int, settings: Settings) -> None:
    """A partition with no committed offset is read from its beginning, so "newest" commits."""
    partitions = partitions_of(topics.input, count)
    if await _committed(cluster, topics, count) or settings.start == "oldest":
        return
    try:
        async with cluster.reader(topics.group) as consumer:
            consumer.assign(partitions)
            await consumer.commit(await cluster.ends(partitions))
    except KafkaError as error:
        if not await _committed(cluster, topics, count):  # or another worker was quicker
            raise HinikuError(
                f"cannot start the group {topics.group} at the newest post "
                f"({type(error).__name__}): stop its other members for this first start"
            ) from error


async def _committed(cluster: Cluster, topics: Topics, count: int) -> Offsets:
    async with asyncio.timeout(_PATIENCE):
        while True:
            try:
                return await cluster.committed(partitions_of(topics.input, count))
            except GroupAuthorizationFailedError:
                raise
            except KafkaError:  # a new cluster takes a moment to choose a coordinator
                await asyncio.sleep(_PAUSE)
