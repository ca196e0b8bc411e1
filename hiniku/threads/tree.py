"""The posts of each thread, and the walk from a reply up to its root."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from hiniku.passages import Passage
from hiniku.threads.messages import NO_SOURCE, Arrival, checksum
from hiniku.threads.nodes import Node
from hiniku.threads.outcomes import Deleted, Erased, Gap, Notice, Outcome, Placed, Unused, Wanted
from hiniku.threads.store import Decoder, Store, encode
from hiniku.threads.waiting import WaitingRoom

MAX_SKIPPED = 32
"""A walk ends after this many empty or deleted ancestors, which keeps its work constant."""

Steps = Iterator[Outcome | Notice | Arrival]
_decode = Decoder[Node](Node)
_UNSEEN = Node()


class _Context(msgspec.Struct, gc=False):
    chain: list[str]
    topic: str | None = None
    gap: Gap | None = None
    rooted: bool = False
    missing: str | None = None
    """A post that is still worth waiting for."""


class Tree:
    def __init__(self, store: Store, room: WaitingRoom, max_ancestors: int) -> None:
        self._store = store
        self._room = room
        self._max_ancestors = max_ancestors

    def arrive(self, arrival: Arrival) -> Steps:
        thread, post = arrival.address, arrival.post
        node = self._get(thread, post.id)
        if arrival.stored and node.linked:  # or it expired while it waited, and is stored again
            yield from self._end(arrival, node, "deleted" if node.deleted else None)
            return
        node = Node() if node is _UNSEEN else node
        refusal = node.merge(arrival)
        # Always written: after a crash, the changelog may lack what we hold.
        self._put(thread, post.id, node)
        names = [*post.aliases, thread] if node.root else post.aliases
        for name in names:
            if name != post.id and not (other := self._get(thread, name)).linked:
                self._put(thread, name, replace(other, same_as=other.same_as or post.id))
        if node.deleted:
            yield Erased(post.id)
        elif refusal is None:
            merged = replace(post, text=node.text, unchanged=())
            arrival = replace(arrival, post=merged, stored=True)
        yield from self._end(arrival, node, refusal)
        if self._room.size and node.linked:
            for name in (post.id, *names):
                yield from self.wake(thread, name)

    def give_up(self, thread: str, post_id: str) -> Steps:
        """Stop waiting for this post, and for the root, which has had as long to come."""
        for name in dict.fromkeys((post_id, thread)):
            if not (node := self._get(thread, name)).linked:
                self._put(thread, name, replace(node, given_up=True))
        yield from self.wake(thread, post_id)

    def wake(self, thread: str, post_id: str) -> Iterator[Arrival]:
        for message in self._room.wake(thread, post_id):
            assert isinstance(message, Arrival)
            yield message

    def _end(self, arrival: Arrival, node: Node, refusal: str | None) -> Steps:
        if arrival.source == NO_SOURCE:
            return
        post, thread = arrival.post, arrival.address
        if refusal:
            yield Deleted(post.id, arrival.tag) if node.deleted else Unused(refusal, arrival.tag)
            return
        context = self._context(arrival, node)
        if context.missing:
            first = not self._room.awaits(thread, context.missing)
            self._room.park(arrival, thread, context.missing)
            if first:
                yield Wanted(context.missing, thread)
            return
        passage = Passage(post.text, context.chain, context.topic, post.author, post.community)
        known = thread if context.rooted or not arrival.orphan else None
        revision = checksum(post.text)
        yield Placed(post, passage, post.thread_id or known, context.gap, revision, arrival.tag)

    def _context(self, arrival: Arrival, node: Node) -> _Context:
        post, thread = arrival.post, arrival.address
        if post.chain is not None or node.root:
            return _Context(post.chain or [], post.topic, rooted=node.root)
        context = self._climb(arrival, node)
        if post.topic is not None:
            context.topic = post.topic
            return context
        root = self._find(thread, thread)
        if root.root:
            context.topic, context.rooted = root.text or None, True
            return context
        context.gap = context.gap or ("cycle" if root.linked else "missing_root")
        if not (root.linked or root.given_up or arrival.orphan):
            context.missing = context.missing or thread
        if not root.deleted:
            context.topic = post.root_title
            # Only a parent that the thread is named after is sure to send its delete here.
            if post.parent_text and post.parent_id == thread and not root.linked:
                context.chain = [post.parent_text]
        return context

    def _climb(self, arrival: Arrival, node: Node) -> _Context:
        """The nearest ancestors below the root that say something."""
        thread = arrival.address
        context = _Context([])
        visited = {arrival.post.id}
        while (name := node.parent) and len(context.chain) < self._max_ancestors:
            if name in visited:
                context.gap = "cycle"
                break
            if len(visited) - len(context.chain) > MAX_SKIPPED:
                break
            if name == thread and not arrival.orphan:
                break
            visited.add(name)
            node = self._find(thread, name)
            if not node.linked and name != thread:
                context.gap = "missing_ancestor"
                context.missing = None if node.given_up else name
            if not node.blank and not node.root:
                context.chain.append(node.text)
        context.chain.reverse()
        return context

    def _find(self, thread: str, name: str) -> Node:
        node = self._get(thread, name)
        return self._get(thread, node.same_as) if node.same_as else node

    def _get(self, thread: str, post_id: str) -> Node:
        data = self._store.get(f"t{len(thread)}:{thread}{post_id}")
        return _decode(data) if data else _UNSEEN

    def _put(self, thread: str, post_id: str, node: Node) -> None:
        self._store[f"t{len(thread)}:{thread}{post_id}"] = encode(node)
