"""Post id to thread. It routes replies that name only their parent, and deletes."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from hiniku.posts import Post
from hiniku.threads.messages import Alias, Answer, Arrival, Ask, Message, Probe, bare_delete
from hiniku.threads.outcomes import Wanted
from hiniku.threads.store import Decoder, Store, encode
from hiniku.threads.waiting import Waiter, WaitingRoom

_PROBE_STEPS = 16
"""Longer cycles end at the hard limit of a wait."""

Steps = Iterator[Message | Wanted]


class Entry(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    thread: str | None = None
    """Once the post is seen this never changes, so its text is in one place."""
    seen: bool = False
    orphan: bool = False
    deleted: bool = False
    abandoned: bool = False
    """Its replies once gave up on it, and made a thread under its id."""
    parent: str | None = None
    """Whom it has asked for its thread."""
    same_as: str | None = None


_decode = Decoder[Entry](Entry)


class Directory:
    def __init__(self, store: Store, room: WaitingRoom) -> None:
        self._store = store
        self._room = room

    def arrive(self, arrival: Arrival) -> Steps:
        post = arrival.post
        entry = self._get(post.id)
        if arrival.deleted and entry.same_as:
            yield replace(arrival, post=Post(id=entry.same_as, text=""), linked=False, root=False)
            return
        if entry.deleted:
            arrival = arrival.without_text()
        entry.deleted = arrival.deleted
        if arrival.linked:
            self._register(entry, arrival)
        self._put(post.id, entry)
        for alias in post.aliases:
            yield Alias(alias, post.id)
        if arrival.linked and entry.thread is None:
            assert entry.parent
            yield Ask(entry.parent, post.id)
            if (entry := self._get(post.id)).thread is None:  # the answer was not at hand
                self._room.park(arrival, None, post.id)
                return
            if entry.deleted:  # just now, under an alias
                arrival = arrival.without_text()
        thread = entry.thread or post.id
        yield replace(arrival, thread=thread, orphan=entry.orphan)
        if arrival.deleted and entry.abandoned and thread != post.id:
            yield replace(bare_delete(post.id), thread=post.id)
        if self._room.size and entry.thread:
            yield from self._room.wake(None, post.id)

    def ask(self, ask: Ask) -> Steps:
        entry = self._get(ask.address)
        if entry.same_as:
            yield Ask(entry.same_as, ask.child)
        elif entry.thread:
            yield Answer(ask.child, entry.thread, entry.orphan)
        else:
            first = not entry.seen and not self._room.awaits(None, ask.address)
            self._room.park(ask, None, ask.address)
            if first:
                yield Wanted(ask.address)

    def answer(self, answer: Answer) -> Steps:
        entry = self._get(answer.address)
        if entry.thread is None:
            entry.thread, entry.orphan, entry.parent = answer.thread, answer.orphan, None
        self._put(answer.address, entry)
        if self._room.size:
            yield from self._room.wake(None, answer.address)

    def alias(self, alias: Alias) -> Steps:
        entry = self._get(alias.address)
        if entry.seen:  # a post in its own right; this also keeps aliases from looping
            return
        entry.same_as = alias.post_id
        self._put(alias.address, entry)
        if entry.deleted:
            yield bare_delete(alias.post_id)
        yield from self._room.wake(None, alias.address)

    def probe(self, probe: Probe) -> Steps:
        entry = self._get(probe.address)
        above = entry.same_as or entry.parent
        if above is None:
            return
        if probe.address == probe.origin:
            yield Answer(probe.origin, probe.origin, orphan=True)
        elif probe.steps_left:
            yield Probe(above, probe.origin, probe.steps_left - 1)

    def still_hopes(self, waiter: Waiter) -> bool:
        """Whether the missing post is here, and is itself waiting to learn its thread."""
        return self._get(waiter.missing).parent is not None

    def look_for_cycle(self, waiter: Waiter) -> Steps:
        parent = self._get(waiter.missing).parent
        if parent and isinstance(waiter.message, Arrival) and waiter.since == waiter.parked:
            yield Probe(parent, waiter.missing, _PROBE_STEPS)

    def give_up(self, post_id: str) -> Steps:
        entry = self._get(post_id)
        if entry.thread is None and entry.same_as is None:
            entry.thread, entry.parent = post_id, None
            entry.orphan = entry.abandoned = True
            self._put(post_id, entry)
        yield from self._room.wake(None, post_id)

    def _register(self, entry: Entry, arrival: Arrival) -> None:
        if entry.seen and entry.thread:
            return
        post = arrival.post
        entry.seen, entry.same_as = True, None
        entry.thread = post.thread_id or (post.id if arrival.root else None)
        entry.orphan = entry.thread is None and post.parent_id == post.id
        if entry.orphan:
            entry.thread = post.id
        entry.parent = None if entry.thread else post.parent_id

    def _get(self, post_id: str) -> Entry:
        data = self._store.get("d" + post_id)
        return _decode(data) if data else Entry()

    def _put(self, post_id: str, entry: Entry) -> None:
        self._store["d" + post_id] = encode(entry)
