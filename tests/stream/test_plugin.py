"""`attach` in an app that has agents and tables of its own."""

import asyncio
import json
import time

import faust
import pytest
from faust.exceptions import ConsumerNotStarted
from faust.types import TP

import hiniku_stream
from benchmarks.chaos_posts import compare, offline_scores, some_posts
from hiniku import HinikuError
from hiniku_stream.faust_patches import Tap, end_gaps_before_the_next_record
from tests.stream import host_app
from tools.kafka.deployment import wait_for


def test_596_a_backlog_over_a_slow_link_reaches_both_the_apps_agent_and_the_scorer(
    deployment, slow_link
):
    """With a new group, then an old one. Stock Faust skips records as its table recovers."""
    posts = some_posts(6000)
    for part in posts[:3000], posts[3000:]:
        deployment.send(part)
        worker = deployment.start_worker(program=host_app.PROGRAM, HINIKU_BROKER=slow_link.address)
        deployment.settle()
        assert worker.stop() == 0
    assert set((worker.folder / "seen").read_text().split()) == {post["id"] for post in posts}
    comparison = compare(deployment.scores(), offline_scores(posts))
    assert (comparison.lost, comparison.different) == (0, 0)


def test_a_shared_topic_is_committed_only_as_far_as_the_apps_agent_has_come(deployment):
    worker = deployment.start_worker(program=host_app.PROGRAM).wait_until_ready()
    (worker.folder / "pause").touch()
    deployment.send(some_posts(40))
    wait_for(lambda: len(deployment.scores()) == 40, "scores")
    time.sleep(1)
    assert deployment.offsets(deployment.input) == (0, 40)
    (worker.folder / "pause").unlink()
    deployment.settle()


def test_fetch_posts_supplies_old_ancestors_in_batches_and_may_time_out(deployment):
    deployment.send({"id": f"a{n}", "parent_id": "old-reply", "text": "Sure."} for n in range(8))
    deployment.send({"id": f"b{n}", "parent_id": f"gone{n}", "text": "Sure."} for n in range(40))
    worker = deployment.start_worker(program=host_app.PROGRAM)
    deployment.settle()
    deployment.send([{"id": "c", "parent_id": "slow", "text": "Sure."}])
    deployment.settle()
    scores = {score["id"]: score for score in deployment.scores()}
    assert len(scores) == 49
    assert (scores["a0"]["topic"], scores["a0"]["chain"]) == ("An old root", ["An old reply"])
    assert [scores[name]["context"]["complete"] for name in ("a7", "b0", "c")] == [
        True,
        False,
        False,
    ]
    calls = (worker.folder / "asked").read_text().splitlines()
    assert len(calls) < 10
    assert " ".join(calls).split().count("old-reply") == 1
    assert "fetch_posts failed for 1 ids: TimeoutError" in worker.log


def test_the_sentiment_example_turns_sarcastic_praise_into_a_complaint(deployment):
    deployment.send(
        [
            {"id": "a", "text": "Great, I love waiting."},
            {"id": "b", "text": "This is terrible."},
            {"id": "c", "text": ""},
            {"id": "d", "text": "Wonderful."},
            {"id": "d", "deleted": True},
        ],
        partition=0,
    )
    program = ("-m", "examples.sentiment", "worker", "-l", "warn")
    corrected = f"{deployment.output}-sentiment"
    deployment.create_topic(corrected)
    deployment.start_worker(program=program, HINIKU_THRESHOLD="0")  # so every post is sarcastic
    wait_for(lambda: len(deployment.messages(corrected)) == 5, "corrections")
    latest = {m.key(): m.value() and json.loads(m.value()) for m in deployment.messages(corrected)}
    assert latest[b"a"]["corrected"] < 0 < latest[b"a"]["literal"]
    assert latest[b"b"]["corrected"] == latest[b"b"]["literal"] < 0
    assert latest[b"c"]["corrected"] == 0
    assert latest[b"d"] is None


@pytest.mark.parametrize("patched", [False, True])
def test_the_gap_patch_keeps_faust_from_committing_an_unacked_record(patched):
    async def next_commit():
        consumer, partition = faust.App("gaps").consumer, TP("posts", 0)
        if patched:
            end_gaps_before_the_next_record(consumer)
        await consumer._add_gap(partition, 2, 5)  # the log holds offsets 0, 1, 5 and 6
        consumer._acked[partition] += [0, 1, 6]
        return consumer._new_offset(partition)

    assert asyncio.run(next_commit()) == (5 if patched else 7)


def test_fausts_check_for_slow_agents_leaves_our_partitions_alone():
    async def check(topic):
        app = faust.App("checks")
        Tap(app, ["ours"], on_error=pytest.fail)
        app.consumer._thread.time_started = 0
        app.consumer.verify_event_path(0, TP(topic, 0))

    asyncio.run(check("ours"))
    with pytest.raises(ConsumerNotStarted):
        asyncio.run(check("theirs"))


def test_attach_checks_its_options_at_once_and_returns_the_scores_topic():
    app = faust.App("options")
    with pytest.raises(HinikuError, match="no shape 'forum'"):
        hiniku_stream.attach(app, shape="forum")
    assert hiniku_stream.attach(app, input="in", output="out").get_topic_name() == "out"
    with pytest.raises(HinikuError, match="already has Hiniku"):
        hiniku_stream.attach(app, input="other")
