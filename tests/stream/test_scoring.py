"""What a worker writes for good and bad input, on Apache Kafka."""

import json

import pytest
from aiokafka.partitioner import DefaultPartitioner

from benchmarks.chaos_posts import Comparison, compare, offline_scores, shuffled, some_posts
from hiniku import Scorer
from tools.kafka.deployment import Deployment, wait_for

SECRET = "zanzibar"
TRACE = b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
BAD = {
    b'{"id": "x", "text": "' + SECRET.encode(): "bad_json",
    b"\xff\xfe not text": "bad_json",
    b'{"id": "x", "text": ["zanzibar"]}': "wrong_type",
    b'{"text": "zanzibar"}': "missing_field",
    b"[" * 5000 + b"]" * 5000: "too_deep",
}
HUGE = json.dumps({"id": "huge", "text": "ha " * 400_000}).encode()


@pytest.fixture(scope="module")
def mixed(broker, tmp_path_factory):
    """One worker's run over every kind of record. At threshold 0, all that is scored is flagged."""
    with Deployment(
        broker.address, tmp_path_factory.mktemp("mixed"), max_message_bytes="3000000"
    ) as run:
        run.send([{"id": "r", "title": "Delayed", "text": f"Stuck in {SECRET}", "lang": "en"}])
        run.send([*BAD, HUGE])
        run.send([None, None], key=b"a tombstone")
        run.send(
            [{"id": "a", "parent_id": "r", "text": "Great, just great."}],
            headers={"traceparent": TRACE, "cookie": b"private"},
        )
        run.send(
            [
                {"id": "empty", "parent_id": "a", "text": ""},
                {"id": 7, "parent_id": "empty", "text": "さすがですね"},
                {"id": "orphan", "parent_id": "gone", "text": "Sure."},
                {"id": "ping", "parent_id": "pong", "text": "Yes."},
                {"id": "pong", "parent_id": "ping", "text": "No."},
                {"id": "long", "text": "great job " * 90_000},
                {"id": "doomed", "parent_id": "r", "text": "Take this down"},
                {"id": "bulky", "text": "Hi", "lang": "x" * 500_000},
            ]
        )
        flags = "--keep", "lang", "--flagged-topic", f"{run.name}flagged", "--threshold", "0"
        worker = run.start_worker(*flags, "--include-text")
        run.settle()
        run.send([{"id": "doomed", "deleted": True}, {"id": "a", "text": "Great, just great."}])
        run.send([{"id": "orphan", "parent_id": "gone", "text": "Sure, edited."}])
        run.settle()
        run.send([{"id": "after", "parent_id": "doomed", "text": "Why?"}])
        run.settle()
        run.by_id = {score["id"]: score for score in run.scores()}
        run.worker = worker
        yield run


def test_kafka_gives_the_score_that_python_gives(mixed):
    scorer = Scorer.load(threads=1)
    result = scorer.score("Great, just great.", topic=f"Delayed\nStuck in {SECRET}")
    score = mixed.by_id["a"]
    assert score["score"] == pytest.approx(result.score, abs=1e-5)
    assert (score["model"], score["thread_id"]) == (scorer.model_id, "r")
    assert score["context"] == {"ancestors": 0, "topic": True, "complete": True}


def test_every_record_ends_in_one_counted_way(mixed):
    outcomes = "scored", "skipped", "deleted", "ignored", "rejected"
    counts = [mixed.worker.metric("hiniku_records_total", outcome=name) for name in outcomes]
    assert counts == [10, 1, 1, 3, 7]
    assert sum(counts) == mixed.offsets(mixed.input)[1]
    assert mixed.worker.metric("hiniku_rejects_total", reason="bad_json") == 2
    assert mixed.worker.metric("hiniku_context_total", state="cycle") >= 1


def test_gaps_in_a_thread_show_in_the_score(mixed):
    assert mixed.by_id["empty"]["skipped"] == "no_text"
    assert mixed.by_id["7"]["chain"] == ["Great, just great."]
    assert mixed.by_id["long"]["truncated"]
    for name in "orphan", "ping", "pong":
        assert mixed.by_id[name]["thread_id"] is None
        assert not mixed.by_id[name]["context"]["complete"]


def test_a_reject_is_a_dead_letter_with_its_bytes_origin_and_reason(mixed):
    letters = {m.value(): dict(m.headers()) for m in mixed.messages(f"{mixed.output}-dead-letters")}
    assert {value: letters[value]["hiniku-reason"].decode() for value in BAD} == BAD
    originals = {(m.partition(), m.offset()): m.value() for m in mixed.messages(mixed.input)}
    for value, headers in letters.items():
        original = originals[int(headers["hiniku-partition"]), int(headers["hiniku-offset"])]
        assert original.startswith(value)
        assert int(headers.get("hiniku-cut-from", len(value))) == len(original)
    assert [h["hiniku-reason"] for h in letters.values() if "hiniku-cut-from" in h] == [
        b"too_large"
    ]


def test_scores_are_keyed_as_java_would_and_carry_trace_headers_and_kept_fields(mixed):
    messages = {message.key(): message for message in mixed.messages()}
    assert messages[b"a"].headers() == [("traceparent", TRACE)]
    assert mixed.by_id["r"]["lang"] == "en"
    for key, message in messages.items():
        assert message.partition() == DefaultPartitioner()(key, range(8), range(8))


def test_an_edit_scores_again_and_a_delete_sends_a_tombstone_and_ends_its_use(mixed):
    for topic in mixed.output, f"{mixed.name}flagged":
        messages = mixed.messages(topic)
        assert [m.value() is None for m in messages if m.key() == b"doomed"] == [False, True]
        assert len({m.value() for m in messages if m.key() == b"orphan"}) == 2
        assert any(m.key() == b"empty" for m in messages) == (topic == mixed.output)
    assert mixed.by_id["after"]["chain"] == []
    assert mixed.by_id["after"]["context"]["complete"]


def test_logs_and_metrics_hold_no_text_and_sigterm_exits_cleanly(mixed):
    assert mixed.worker.page("/healthz")[0] == 200
    metrics = mixed.worker.page("/metrics")[1]
    assert "hiniku_lag_records" in metrics
    assert mixed.worker.stop() == 0
    assert "rejected" in mixed.worker.log
    assert SECRET not in metrics + mixed.worker.log
    assert "Traceback" not in mixed.worker.log
    assert {path.name for path in mixed.worker.folder.iterdir() if path.is_dir()} == {
        "hiniku-state"
    }


def test_parent_only_replies_shuffled_over_8_partitions_get_the_chains_of_the_ordered_file(
    broker, tmp_path
):
    posts = some_posts(2500, "none")
    with Deployment(broker.address, tmp_path, partitions=8) as deployment:
        workers = [deployment.start_worker(slot=slot) for slot in "ab"]
        wait_for(lambda: all(w.metric("hiniku_partitions") == 4 for w in workers), "two workers")
        deployment.send(shuffled(posts))
        expected = offline_scores(posts)
        deployment.settle()
        scores = deployment.scores()
        assert deployment.offsets(f"{deployment.group}-hops")[1] > 0
    assert compare(scores, expected) == Comparison(2500, lost=0, different=0, duplicates=0)
    assert "text" not in scores[0]


def test_a_new_group_can_start_at_the_newest_post_and_write_osprey_actions(deployment):
    deployment.send([{"id": "old", "text": "Before our time"}] * 4)
    options = "--start", "newest", "--output-format", "osprey"
    deployment.start_worker(*options).wait_until_ready().stop()
    deployment.send(
        [{"id": "t1_new", "text": "Hello"}, {"id": "t1_new", "deleted": True}], partition=0
    )
    deployment.start_worker(*options)
    deployment.settle()
    scored, withdrawn = deployment.scores()
    assert scored["send_time"].endswith("Z")
    assert scored["data"]["action_name"] == "sarcasm_scored"
    assert 0 <= scored["data"]["action_id"] < 2**63
    assert scored["data"]["data"]["post_id"] == withdrawn["data"]["data"]["post_id"] == "t1_new"
    assert withdrawn["data"]["action_name"] == "sarcasm_withdrawn"


def test_the_wrong_shape_stops_the_worker_before_any_commit_and_names_the_right_one(deployment):
    comment = {"body": "Sure.", "link_id": "t3_r", "parent_id": "t3_r", "subreddit": "pics"}
    deployment.send(comment | {"id": f"c{number}"} for number in range(8))
    worker = deployment.start_worker()
    assert worker.process.wait(120) == 2
    assert "they fit --shape reddit" in worker.log.splitlines()[-1]
    assert "Traceback" not in worker.log
    assert deployment.offsets(deployment.input) == (0, 8)
    deployment.start_worker("--shape", "reddit", "--grace", "0s")
    deployment.settle()
    assert len(deployment.scores()) == 8
