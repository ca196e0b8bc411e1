"""No post is lost. Each test with a number stands for that report by a user of Faust."""

import signal
import time

from confluent_kafka import Producer

from benchmarks.chaos_faults import run_faults
from benchmarks.chaos_posts import compare, offline_scores, shuffled, some_posts
from tests.stream import faulty_worker
from tools.kafka.deployment import Deployment, wait_for


def assert_all_scored(deployment, posts):
    deployment.settle()
    comparison = compare(deployment.scores(), offline_scores(posts))
    assert (comparison.lost, comparison.different) == (0, 0)


def test_a_short_chaos_run_loses_nothing(broker, tmp_path):
    """Covers a kill in a backlog, #497 (partitions move) and robinhood #596 (a broker restart)."""
    figures = run_faults(broker, tmp_path, post_count=10_000, fault_count=5)
    assert len(set(figures.faults)) == 5
    assert (figures.scores.lost, figures.scores.different, figures.lag) == (0, 0, 0)


def test_606_a_stalled_batch_is_not_committed_fails_readyz_and_is_scored_after_a_kill(deployment):
    posts = some_posts(3000)
    posts[2000]["text"] = "hang"
    deployment.send(posts)
    stalled = deployment.start_worker(
        program=faulty_worker.PROGRAM, FAULT="hang", HINIKU_STUCK_AFTER="2s"
    )
    wait_for(lambda: "hanging" in stalled.log, "the stall")
    wait_for(lambda: stalled.page("/readyz")[1].startswith("stuck"), "/readyz to fail")
    assert (stalled.page("/readyz")[0], stalled.page("/healthz")[0]) == (503, 200)
    assert 0 < deployment.offsets(deployment.input)[0] <= 2000
    stalled.stop(signal.SIGKILL)
    deployment.start_worker()
    assert_all_scored(deployment, posts)


def test_315_a_scorer_that_raises_ends_the_worker_and_the_post_is_scored_after_a_restart(
    deployment,
):
    posts = some_posts(1500)
    posts[1000]["text"] = "raise"
    deployment.send(shuffled(posts))
    failed = deployment.start_worker(program=faulty_worker.PROGRAM, FAULT="raise")
    assert failed.process.wait(120) != 0
    assert "the model failed" in failed.log
    deployment.start_worker()
    assert_all_scored(deployment, posts)


def test_312_compacted_compressed_and_transactional_input_commits_to_its_end(broker, tmp_path):
    compacted = {"cleanup_policy": "compact", "segment_ms": "100", "min_cleanable_dirty_ratio": "0"}
    with Deployment(broker.address, tmp_path, partitions=1, **compacted) as deployment:
        kept = some_posts(400, "all")
        for number, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
            settings = {"transactional.id": deployment.name, "compression.type": codec}
            deployment.producer = Producer(
                settings | {"bootstrap.servers": broker.address, "log_level": 0}
            )
            deployment.producer.init_transactions()
            deployment.producer.begin_transaction()
            for post in kept[number::4]:
                deployment.send([{"id": "replaced", "text": "No"}], flush=False, key=post["id"])
                deployment.send([post], flush=False, key=post["id"])
            deployment.producer.commit_transaction()
            time.sleep(0.15)
            deployment.producer.begin_transaction()
            deployment.send([{"id": "aborted", "text": "Never said"}], key="aborted")
            deployment.producer.abort_transaction()
        wait_for(lambda: len(deployment.messages(deployment.input)) == 400, "compaction")
        deployment.start_worker()
        assert_all_scored(deployment, kept)
        assert "aborted" not in {score["id"] for score in deployment.scores()}


def test_158_a_folder_that_does_not_match_its_changelog_is_rebuilt(deployment):
    """First the new changelog is shorter than the folder knew, then it is longer."""
    state = f"{deployment.group}-state"

    def run(slot, posts):
        deployment.send(posts)
        worker = deployment.start_worker("--partitions", "1", "--grace", "0s", slot=slot)
        deployment.settle()
        assert worker.stop() == 0

    run("short", [{"id": "forgotten", "text": "Hello"}])
    run("long", some_posts(200, seed=1))
    deployment.admin.delete_topics([state])[state].result()
    wait_for(lambda: state not in deployment.admin.list_topics().topics, "the topic to go")
    run("fresh", some_posts(50))
    for slot in "long", "short":
        replies = [
            {"id": f"{slot}-{p}", "parent_id": p, "text": "Hi"} for p in ("forgotten", "s0t0p0")
        ]
        run(slot, replies)
        topics = {score["id"]: score["context"]["topic"] for score in deployment.scores()}
        assert [topics[reply["id"]] for reply in replies] == [False, True]


def test_596_robinhood_the_worker_goes_on_after_an_outage_longer_than_its_session(
    broker, deployment
):
    posts = some_posts(4000)
    worker = deployment.start_worker("--stuck-after", "3s").wait_until_ready()
    deployment.send(posts[:3000])
    broker.process.kill()
    broker.process.wait()
    time.sleep(9)
    readiness = worker.page("/readyz")[0]
    broker.start()
    assert readiness == 503
    deployment.send(posts[3000:])
    assert_all_scored(deployment, posts)


def test_a_waiting_reply_outlives_its_worker_and_its_state_folder(deployment):
    deployment.send([{"id": "a", "parent_id": "r", "text": "Great."}])
    first = deployment.start_worker("--grace", "1h", "--expiry", "4s")
    wait_for(lambda: deployment.offsets(deployment.input)[0] == 1, "the commit")
    time.sleep(3)  # old hops and waiters are deleted every second here
    assert (first.stop(), deployment.scores()) == (0, [])
    deployment.send([{"id": "r", "text": "Delayed again"}])
    deployment.start_worker(slot="b")
    deployment.settle()
    assert {s["id"]: s["context"]["topic"] for s in deployment.scores()} == {"r": False, "a": True}


def test_a_wait_ends_at_its_hard_limit_while_another_worker_holds_up_the_group(deployment):
    deployment.start_worker(program=faulty_worker.PROGRAM, FAULT="hang", slot="stuck")
    healthy = deployment.start_worker("--max-wait", "4s", "--grace", "0s")
    stuck = deployment.workers[0]
    wait_for(lambda: all(w.metric("hiniku_partitions") == 4 for w in deployment.workers), "a group")
    deployment.send({"id": f"h{n}", "text": "hang" if n else "x"} for n in range(20))
    wait_for(lambda: "hanging" in stuck.log, "the stall")
    began = time.time()
    orphan = {"parent_id": "gone", "text": "Sure."}
    deployment.send(orphan | {"id": f"o{n}", "thread_id": f"g{n}"} for n in range(100))
    wait_for(lambda: healthy.metric("hiniku_context_total", state="missing_ancestor"), "a timeout")
    times = [m.timestamp()[1] / 1000 for m in deployment.messages() if m.key().startswith(b"o")]
    assert min(times) > began + 3


def test_a_reply_waits_for_a_parent_that_is_still_learning_its_thread(deployment):
    """The thread's id passes down the chain a hop at a time, for longer than the grace time."""
    chain = [{"id": f"p{n}", "parent_id": f"p{n - 1}", "text": "Late."} for n in range(1, 400)]
    last = {"id": "last", "parent_id": "p399", "thread_id": "p0", "text": "Great."}
    posts = [last, *reversed(chain), {"id": "p0", "text": "The train"}]
    workers = [deployment.start_worker("--grace", "0.5s", slot=slot) for slot in "ab"]
    wait_for(lambda: all(w.metric("hiniku_partitions") == 4 for w in workers), "two workers")
    deployment.send(posts)
    assert_all_scored(deployment, posts)
