"""From records to outcomes, with no broker."""

import asyncio
import json
from contextlib import suppress

import pytest
from aiokafka import ConsumerRecord, TopicPartition
from hypothesis import given, settings
from hypothesis import strategies as st

from hiniku import HinikuError
from hiniku.errors import RecordError
from hiniku.shapes import SHAPES, Parser
from hiniku.threads.messages import Message
from hiniku.threads.store import Decoder, encode
from hiniku_stream.cluster import MAX_RECORD_BYTES
from hiniku_stream.inbox import BATCH_POSTS, Inbox
from hiniku_stream.intake import Intake, dead_letter
from hiniku_stream.router import pack
from hiniku_stream.shift import cancel_all

GOOD = b'{"id": "a", "text": "Hi"}'
REDDIT = b'{"id": "c", "body": "Hi", "link_id": "t3_r", "parent_id": "t3_r"}'


def record(value, offset=0, topic="posts", partition=0, key=None, headers=()):
    return ConsumerRecord(topic, partition, offset, 0, 0, key, value, None, 0, 0, headers)


_NAMES = "id text body parent_id title chain topic edited_at deleted data after op name content"
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(_NAMES.split()), inner, max_size=5)
    ),
    max_leaves=8,
)
nearly_posts = st.dictionaries(st.sampled_from(_NAMES.split()), values, max_size=2).map(
    json.loads(GOOD).__or__
)
garbage = (
    st.none()
    | st.binary(max_size=30)
    | (values | nearly_posts).map(lambda v: json.dumps(v).encode())
)
headers = st.lists(
    st.tuples(st.sampled_from(["b3", "__value_schema_id"]), st.none() | st.binary(max_size=6))
)


@settings(max_examples=100)
@given(st.lists(st.builds(record, garbage, headers=headers), max_size=5))
def test_garbage_in_any_shape_has_one_outcome_and_survives_a_hop(records):
    for shape in SHAPES:
        parsed = Intake(Parser(shape, keep=["data"]), check_shape=False).parse(records)
        assert len(parsed.arrivals) + len(parsed.rejects) + parsed.ignored == len(records)
        hops = [
            line for value in pack([*map(encode, parsed.arrivals)]) for line in value.split(b"\n")
        ]
        assert [Decoder(Message)(hop).post.id for hop in hops] == [
            a.post.id for a in parsed.arrivals
        ]
        assert all(dead_letter(*reject)[1] == reject[0].value for reject in parsed.rejects)


@pytest.mark.parametrize(
    ("new", "values", "stops"),
    [
        (True, [REDDIT] * 3, True),
        (True, [b"junk"] * 10, True),
        (True, [b"junk"] * 9, False),
        (True, [REDDIT] * 30 + [GOOD], False),
        (False, [REDDIT] * 9, False),
        (False, [REDDIT] * 10, True),
        (False, [b"junk"] * 100, False),
    ],
)
def test_only_a_start_that_looks_like_the_wrong_shape_stops_the_worker(new, values, stops):
    intake = Intake(Parser(), check_shape=True)
    intake.new_deployment = new
    if stops:
        with pytest.raises(HinikuError, match="--shape reddit" if REDDIT in values else "--field"):
            intake.parse(map(record, values))
    else:
        intake.parse(map(record, values))
        assert intake.holds_commits == (GOOD not in values)


def test_a_dead_letter_fits_a_record_whatever_part_was_large():
    large = b"x" * 2_000_000
    for parts in (
        {"value": large},
        {"value": b"{", "key": large},
        {"value": b"{", "headers": [("h", large)]},
    ):
        key, value, headers = dead_letter(record(**parts), RecordError("too_large", "too large"))
        assert (
            len(key or b"") + len(value) + sum(len(v) for _, v in headers) < MAX_RECORD_BYTES + 2000
        )
        assert "hiniku-cut-from" in dict(headers)


def test_the_inbox_takes_hops_first_then_partitions_in_turn_and_commits_only_what_it_gave():
    first, second, hops = (
        TopicPartition("posts", 0),
        TopicPartition("posts", 1),
        TopicPartition("hops", 0),
    )
    inbox = Inbox([first, second, hops], "hops")
    for partition in first, second:
        inbox.add(partition, [record(GOOD, 2 * n, *partition) for n in range(BATCH_POSTS)])
    inbox.add(hops, [record(b"hop", n, *hops) for n in range(2)])
    inbox.note_position(first, 5000)
    assert [inbox.wants(first), inbox.wants(hops)] == [False, True]
    records, offsets = inbox.take()
    assert [(r.topic, r.partition) for r in records[:4]] == [hops, hops, first, second]
    assert offsets == {first: BATCH_POSTS - 2, second: BATCH_POSTS - 2, hops: 2}
    inbox.take()
    assert inbox.take()[1] == {first: 5000, second: 2 * BATCH_POSTS - 1}
    assert not inbox.stirred.is_set()


def test_a_rebalance_ends_a_task_that_swallows_its_first_cancellation():
    async def stubborn():
        with suppress(asyncio.CancelledError):
            await asyncio.Future()
        await asyncio.Future()

    async def rebalance():
        task = asyncio.create_task(stubborn())
        await asyncio.sleep(0)
        await asyncio.wait_for(cancel_all([task]), 30)
        return task.cancelled()

    assert asyncio.run(rebalance())
