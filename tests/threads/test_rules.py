from itertools import permutations

import pytest

from hiniku.cleaning import MAX_CHARACTERS
from hiniku.errors import HinikuError
from hiniku.posts import Delete, Ignored, Post
from hiniku.records import SCORE_FIELDS, score_record
from hiniku.scorer import Result
from hiniku.threads import Deleted, Placed, Threads, Unused, place_posts
from hiniku.threads.machine import Partition, run
from hiniku.threads.messages import NO_SOURCE, arrival
from hiniku.threads.waiting import WaitingRoom


def post(name, parent=None, text=None, **fields):
    return Post(id=name, parent_id=parent, text=f"text {name}" if text is None else text, **fields)


def place(*events):
    return list(place_posts(((event, None) for event in events), 3))


def last(name, *events):
    return [o for o in place(*events) if isinstance(o, Placed) and o.post.id == name][-1]


class Machine:
    """One partition over dicts that count their reads."""

    def __init__(self):
        self.reads = 0
        machine = self

        class Counting(dict):
            def get(self, key):
                machine.reads += 1
                return super().get(key)

        self.state, self.waiting = Counting(), Counting()
        self.restart()

    def restart(self):
        self.partition = Partition(self.state, WaitingRoom(self.waiting, sorted(self.waiting)), 3)

    def run(self, steps):
        steps = run(steps, lambda _: self.partition)
        return [step for step in steps if isinstance(step, Placed | Deleted | Unused)]

    def send(self, event, offset=0):
        return self.run([arrival(event, (0, 0, offset))])

    def expire(self):
        self.partition.room.now += 1
        return self.run(self.partition.expire(self.partition.room.now, -1))


def test_a_root_is_read_with_its_title_and_is_its_replies_topic():
    root, reply = place(post("r", title="Title"), post("a", "r", title="a content warning"))
    assert (root.passage.text, root.passage.topic) == ("Title\ntext r", None)
    assert (reply.passage.text, reply.passage.topic) == ("text a", "Title\ntext r")
    assert reply.passage.chain == []


def test_a_post_with_a_thread_and_no_parent_answers_the_root_unless_it_has_a_title():
    assert last("a", post("a", thread_id="r"), post("r")).passage.topic == "text r"
    reply = last("a", post("a", "r", thread_id="7"), post("r", thread_id="7", title="T"))
    assert (reply.passage.topic, reply.passage.chain, reply.complete) == ("T\ntext r", [], True)


def test_a_post_with_its_own_context_does_not_wait():
    (placed,) = Machine().send(post("a", "gone", thread_id="r", chain=["one"], topic="two"))
    assert (placed.passage.chain, placed.passage.topic, placed.complete) == (["one"], "two", True)


def test_an_orphan_has_no_thread_id_and_keeps_the_ancestors_that_were_seen():
    orphan = last("c", post("c", "b"), post("b", "a"), post("a", "gone"))
    assert (orphan.thread_id, orphan.gap) == (None, "missing_root")
    assert orphan.passage.chain == ["text a", "text b"]


@pytest.mark.parametrize("thread", [None, "r"])
def test_an_id_that_timed_out_delays_its_thread_once_and_comes_late_without_rescoring(thread):
    machine = Machine()
    assert machine.send(post("a", "r", thread_id=thread)) == []
    assert [p.complete for p in machine.expire()] == [False]
    assert [p.complete for p in machine.send(post("b", "r", thread_id=thread))] == [False]
    assert [p.post.id for p in machine.send(post("r"))] == ["r"]
    (healed,) = machine.send(post("c", "a", thread_id=thread))
    assert (healed.thread_id, healed.complete, healed.passage.topic) == ("r", True, "text r")


@pytest.mark.parametrize("thread", [None, "r"])
@pytest.mark.parametrize("length", [1, 2, 3, 40])
def test_a_cycle_is_scored_as_incomplete(length, thread):
    ring = [post(str(n), str((n + 1) % length), thread_id=thread) for n in range(length)]
    outcomes = place(*ring)
    assert [o.complete for o in outcomes] == [False] * length
    assert all(o.passage.text not in o.passage.chain for o in outcomes)
    assert length > 3 or "cycle" in {o.gap for o in outcomes}


def test_a_short_cycle_ends_without_the_hard_limit():
    machine = Machine()
    assert machine.send(post("a", "b")) + machine.send(post("b", "a")) == []
    assert len(machine.expire()) == 2


def test_the_latest_edit_wins_in_any_order():
    copies = [post("r", text=f"version {n}", edited_at=n or None) for n in range(3)]
    for order in permutations(copies):
        assert last("r", *order).passage.text == "version 2"
        assert last("a", *order, post("a", "r")).passage.topic == "version 2"
    assert place(copies[2], copies[1])[1].reason == "superseded"


def test_an_edit_of_the_title_alone_keeps_the_text_in_either_order():
    first = post("r", title="Old", edited_at=1)
    edit = post("r", text="", title="New", edited_at=2, unchanged=("text",))
    for order in (first, edit), (edit, first):
        assert last("r", *order).passage.text == "New\ntext r"
    assert len({o.revision for o in place(first, edit)}) == 2


def test_a_replayed_record_scores_again_but_another_copy_does_not():
    machine = Machine()
    (first,) = machine.send(post("r"), offset=1)
    assert machine.send(post("r"), offset=2) == [Unused("unchanged", None)]
    assert machine.send(post("r"), offset=1) == [first]


def test_a_fetched_parent_is_context_and_is_still_scored_when_it_comes():
    machine = Machine()
    machine.send(post("a", "r"))
    (reply,) = machine.run([arrival(post("r"), NO_SOURCE)])
    assert reply.passage.topic == "text r"
    assert [type(o) for o in machine.send(post("r"))] == [Placed]


def test_a_long_text_is_clipped_and_an_edit_past_the_clip_is_an_edit():
    one, two = place(*(post("r", text="ha " * 100_000 + end) for end in "ab"))
    assert MAX_CHARACTERS < len(one.passage.text) < MAX_CHARACTERS + 10
    assert one.revision != two.revision


def test_a_delete_cancels_a_waiting_post():
    for thread in None, "r":
        outcomes = place(post("a", "r", thread_id=thread), Delete(id="a"), post("r"))
        assert [type(o) for o in outcomes] == [Deleted, Placed, Deleted]


def test_a_delete_takes_the_text_out_of_the_state_and_a_replay_does_not_bring_it_back():
    machine = Machine()
    secret = post("a", "r", "a secret")
    for event in post("r"), secret, Delete(id="a"), secret:
        machine.send(event)
    assert b"secret" not in b"".join([*machine.state.values(), *machine.waiting.values()])


def test_a_delete_with_links_joins_the_thread_of_a_post_never_seen():
    events = post("r"), post("a", "r"), Delete(id="b", parent_id="a", thread_id="r"), post("c", "b")
    reply = last("c", *events)
    assert (reply.passage.chain, reply.complete) == (["text a"], True)


@pytest.mark.parametrize("thread", [None, "r"])
def test_replies_and_deletes_may_name_an_alias(thread):
    edit = post("a", "r", "edited", aliases=("a2",), thread_id=thread)
    for order in permutations([post("r"), edit, post("b", "a2", thread_id=thread)]):
        assert last("b", *order).passage.chain == ["edited"]
    for order in permutations([post("r"), edit, Delete(id="a2")]):
        reply = last("b", *order, post("b", "a", thread_id=thread))
        assert (reply.passage.chain, reply.complete) == ([], True)


def test_embedded_context_stands_in_only_for_a_post_neither_seen_nor_deleted():
    reply = post("b", "a", parent_text="embedded")
    assert last("b", reply).passage.chain == ["embedded"]
    assert last("b", reply, post("r"), post("a", "r")).passage.chain == ["text a"]
    assert last("b", reply, Delete(id="a")).passage.chain == []
    comment = post("b", "r", thread_id="r", root_title="embedded")
    assert last("b", comment).passage.topic == "embedded"
    assert last("b", comment, Delete(id="r")).passage.topic is None


def test_a_late_parents_delete_reaches_the_orphans_that_embed_it():
    machine = Machine()
    machine.send(post("b", "a", parent_text="embedded"))
    machine.expire()
    for event in post("r"), post("a", "r"), Delete(id="a"):
        machine.send(event)
    assert machine.send(post("b", "a", parent_text="embedded"))[0].passage.chain == []


def test_waiters_outlive_a_restart_even_with_a_broken_link():
    machine = Machine()
    for name in "abc":
        machine.send(post(name, "r", thread_id="r"))
        machine.restart()
    del machine.waiting[sorted(key for key in machine.waiting if key[0] == "w")[1]]
    machine.restart()
    outcomes = machine.send(post("r")) + machine.expire()
    assert [(o.post.id, o.complete) for o in outcomes] == [(name, True) for name in "rca"]
    assert machine.waiting == {}


def test_a_reply_that_outwaits_its_own_expiry_keeps_its_place():
    machine = Machine()
    machine.send(post("b", "a", thread_id="r"))
    machine.state.clear()
    *_, reply = machine.send(post("r")) + machine.send(post("a", "r"))
    assert (reply.passage.text, reply.passage.chain) == ("text b", ["text a"])


SHAPES = {
    "deep": lambda n: [post(str(i), str(i - 1) if i else None) for i in range(n)],
    "deep, reversed": lambda n: SHAPES["deep"](n)[::-1],
    "deep and empty": lambda n: [post(str(i), str(i - 1) if i else None, "") for i in range(n)],
    "viral, root last": lambda n: [*(post(str(i), "r") for i in range(1, n)), post("r")],
    "orphans": lambda n: [post(str(i), f"gone{i}") for i in range(n)],
    "many threads": lambda n: [post(str(i)) for i in range(n)],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_ten_times_the_posts_take_ten_times_the_work(shape):
    def reads(count):
        machine = Machine()
        outcomes = [o for event in SHAPES[shape](count) for o in machine.send(event)]
        assert len(outcomes + machine.expire()) == count
        return machine.reads

    assert reads(10_000) < 10.3 * reads(1000)


def test_state_that_spills_to_disk_gives_the_same_outcomes():
    events = SHAPES["deep, reversed"](300) + SHAPES["orphans"](600)[300:] + [Ignored("like")]
    threads = Threads(3, memory_bytes=5000)
    outcomes = [o for event in events for o in threads.push(event)] + list(threads.finish())
    threads.close()
    assert outcomes == place(*events)


def test_state_of_another_version_is_refused():
    machine = Machine()
    machine.state["dr"] = b"9[]"
    with pytest.raises(HinikuError, match="format"):
        machine.send(post("r"))


def test_the_score_record_holds_no_text_unless_asked_and_kept_fields_replace_nothing():
    placed = last("a", post("r"), post("a", "r", kept={"score": 7, "lang": "en"}))
    result = Result(0.9, True, None, False, 0, True, "en", 2.0)
    record = score_record(placed, result, "model@1")
    assert list(record) == [*SCORE_FIELDS, "lang"]
    assert (record["score"], record["thread_id"]) == (0.9, "r")
    assert record["context"] == {"ancestors": 0, "topic": True, "complete": True}
    with_text = score_record(placed, result, "model@1", include_text=True)
    assert (with_text["text"], with_text["chain"], with_text["topic"]) == ("text a", [], "text r")
