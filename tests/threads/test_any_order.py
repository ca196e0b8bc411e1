"""Whatever the order, the copies and the partitioning, each post gets the same context."""

import zlib
from collections import Counter
from itertools import islice

from hypothesis import given, settings
from hypothesis import strategies as st

from hiniku.posts import Delete, Post
from hiniku.threads import Deleted, Outcome, Placed, Threads, place_posts
from hiniku.threads.machine import Partition, run
from hiniku.threads.messages import Message, arrival
from hiniku.threads.store import Decoder, encode
from hiniku.threads.waiting import WaitingRoom

LIMIT = 3
quick = settings(max_examples=150, derandomize=True, deadline=None)


@st.composite
def forests(draw):
    """Posts in the order they were written, with thread ids on all, some or none of them."""
    named = draw(st.sampled_from([st.just(True), st.booleans(), st.just(False)]))
    posts, roots = [], {}
    for number in range(draw(st.integers(1, 14))):
        name = f"p{number}"
        back = draw(st.integers(0, min(number, 3)))
        parent = f"p{number - back}" if back else None
        roots[name] = roots[parent] if parent else name
        text = draw(st.sampled_from([f"text {number}", f"text {number}", "", "https://a.example"]))
        thread = roots[name] if draw(named) else None
        posts.append(Post(id=name, text=text, parent_id=parent, thread_id=thread))
    return posts


def expected(posts, deleted=()):
    by_id = {post.id: post for post in posts}
    contexts = {}
    for post in posts:
        above, current = [], post
        while current.parent_id:
            current = by_id[current.parent_id]
            above.insert(0, current)
        texts = ["" if p.id in deleted else p.text for p in above]
        chain = [text for text in texts[1:] if text.startswith("text")][-LIMIT:]
        if post.id not in deleted:
            contexts[post.id] = (chain, (texts and texts[0]) or None, current.id, True)
    return contexts


def contexts(outcomes):
    placed = [outcome for outcome in outcomes if isinstance(outcome, Placed)]
    found = {p.post.id: (p.passage.chain, p.passage.topic, p.thread_id, p.complete) for p in placed}
    assert len(found) == len(placed)
    return found


def place(events):
    outcomes = list(place_posts(((e, n) for n, e in enumerate(events)), LIMIT))
    assert sorted(outcome.tag for outcome in outcomes) == list(range(len(events)))
    return outcomes


@quick
@given(forests(), st.data())
def test_any_order_with_duplicates_gives_the_same_chains(posts, data):
    copies = data.draw(st.lists(st.sampled_from(posts), max_size=5))
    assert contexts(place(data.draw(st.permutations(posts + copies)))) == expected(posts)


@quick
@given(forests(), st.data())
def test_a_delete_that_comes_first_hides_the_text_and_keeps_the_link(posts, data):
    gone = data.draw(st.sets(st.sampled_from([post.id for post in posts])))
    outcomes = place([Delete(id=name) for name in gone] + data.draw(st.permutations(posts)))
    assert contexts(outcomes) == expected(posts, gone)
    assert Counter(o.id for o in outcomes if isinstance(o, Deleted)) == dict.fromkeys(gone, 2)


@quick
@given(forests(), st.data())
def test_nothing_uses_a_text_after_its_delete(posts, data):
    deletes = [Delete(id=post.id) for post in data.draw(st.lists(st.sampled_from(posts)))]
    threads, gone = Threads(LIMIT), set()

    def check(outcomes):
        for passage in (o.passage for o in outcomes if isinstance(o, Placed)):
            assert not gone & {passage.text, passage.topic, *passage.chain}

    for event in data.draw(st.permutations(posts + posts + deletes)):
        if isinstance(event, Delete):
            gone.add(f"text {event.id[1:]}")
        check(threads.push(event))
    check(threads.finish())


@quick
@given(forests(), st.data())
def test_missing_posts_leave_the_same_gaps_in_any_order(posts, data):
    seen = [post for post in posts if data.draw(st.integers(0, 3))]
    assert contexts(place(data.draw(st.permutations(seen)))) == contexts(place(seen))


@quick
@given(forests(), st.randoms(use_true_random=False))
def test_hops_between_partitions_may_come_in_any_order_and_twice(posts, random):
    partitions = [Partition({}, WaitingRoom({}), LIMIT) for _ in range(3)]
    decode = Decoder(Message)
    in_flight = [encode(arrival(post, (0, 0, n))) for n, post in enumerate(posts)]
    placed, repeats = [], 10

    def home(address):
        return partitions[zlib.crc32(address.encode()) % 3]

    while in_flight:
        hop = in_flight.pop(random.randrange(len(in_flight)))
        if repeats and random.random() < 0.2:
            in_flight.append(hop)
            repeats -= 1
        here = home((message := decode(hop)).address)
        for step in run([message], lambda a, here=here: here if home(a) is here else None):
            if isinstance(step, Message):
                in_flight.append(encode(step))
            elif isinstance(step, Placed):
                placed.append(step)
    wanted = expected(posts)
    assert {p.post.id for p in placed} == set(wanted)
    assert all(contexts([p])[p.post.id] == wanted[p.post.id] for p in placed)
    assert not any(partition.room.size for partition in partitions)


@quick
@given(forests(), st.data())
def test_a_stop_amid_the_replies_that_a_post_wakes_leaves_none_to_time_out(posts, data):
    state, waiting, placed = {}, {}, []

    def after_a_restart(message, steps=None):
        partition = Partition(state, WaitingRoom(waiting, sorted(waiting)), LIMIT)
        done = islice(run([message], lambda _: partition), steps)
        placed.extend(step for step in done if isinstance(step, Placed))

    for offset, post in enumerate(data.draw(st.permutations(posts))):
        message = arrival(post, (0, 0, offset))
        after_a_restart(message, data.draw(st.integers(0, 4)))
        after_a_restart(message)
    assert contexts({p.post.id: p for p in placed}.values()) == expected(posts)
    assert waiting == {}


names = st.sampled_from("abcde")
tangles = st.builds(
    Post,
    id=names,
    text=st.sampled_from(["", "x", "y"]),
    parent_id=st.none() | names,
    thread_id=st.none() | names,
    title=st.none() | st.just("t"),
    edited_at=st.none() | st.floats(),
    aliases=st.lists(names, max_size=2).map(tuple),
    unchanged=st.sampled_from([(), ("text",), ("title",)]),
) | st.builds(Delete, id=names, parent_id=st.none() | names, thread_id=st.none() | names)


@settings(quick, max_examples=400)
@given(st.lists(tangles, max_size=12))
def test_any_tangle_of_links_gives_each_event_one_outcome(events):
    assert all(isinstance(outcome, Outcome) for outcome in place(events))
