"""Ask the operator's `fetch_posts` hook for ancestors that the state does not hold."""

import asyncio
import logging

from hiniku.errors import RecordError
from hiniku.posts import Delete, Post
from hiniku.threads.messages import NO_SOURCE, arrival
from hiniku_stream.plant import FetchPosts, Plant
from hiniku_stream.progress import POLL_SECONDS
from hiniku_stream.router import Router
from hiniku_stream.settings import seconds

log = logging.getLogger(__name__)

IDS_IN_A_CALL = 100
CALLS_AT_ONCE = 8


async def fetch_parents(plant: Plant, router: Router, fetch_posts: FetchPosts) -> None:
    places = asyncio.Semaphore(CALLS_AT_ONCE)

    async def fetch(ids: list[str]) -> None:
        try:
            async with asyncio.timeout(seconds(plant.settings.fetch_timeout)):
                records = list(await fetch_posts(ids))
        except Exception as error:  # whatever the hook does, the replies get their scores
            log.warning("fetch_posts failed for %d ids: %s", len(ids), type(error).__name__)
        else:
            events = (_read(plant, record) for record in records)
            router.inject(arrival(event, NO_SOURCE) for event in events if event)
        finally:
            places.release()

    async with asyncio.TaskGroup() as calls:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            while ids := _still_missing(router):
                await places.acquire()
                calls.create_task(fetch(ids))


def _still_missing(router: Router) -> list[str]:
    """Most were only a moment late."""
    ids: dict[str, None] = {}
    while router.wanted and len(ids) < IDS_IN_A_CALL:
        wanted = router.wanted.popleft()
        partition = router.owner(wanted.thread or wanted.id)
        if partition and partition.room.awaits(wanted.thread, wanted.id):
            ids[wanted.id] = None
    return list(ids)


def _read(plant: Plant, record: object) -> Post | Delete | None:
    try:
        event = record if isinstance(record, Post | Delete) else plant.parser.read(record)
    except RecordError as error:
        log.warning("fetch_posts gave a record that is no %s post: %s", plant.parser.shape, error)
        return None
    return event if isinstance(event, Post | Delete) else None
