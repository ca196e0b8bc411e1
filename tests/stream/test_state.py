"""State is bounded and private, and outlives a change of model."""

import shutil
from itertools import islice

import msgspec

from benchmarks.chaos_posts import compare, offline_scores, some_posts
from benchmarks.chaos_state import measure_restart
from hiniku import Scorer
from tools.kafka.deployment import wait_for


def holders(deployment, text):
    """Where the text is: in the internal topics, or anywhere in the state folders' files."""
    found = set()
    for job in "hops", "state", "waiting":
        messages = deployment.messages(f"{deployment.group}-{job}")
        found |= {job for message in messages if text in (message.value() or b"")}
    for file in deployment.folder.glob("*/hiniku-state/**/*"):
        try:
            found |= {"disk"} if file.is_file() and text in file.read_bytes() else set()
        except FileNotFoundError:  # compaction has just replaced it, so look again
            found.add("disk")
    return found


def test_text_leaves_the_disk_and_the_internal_topics_after_a_delete_or_its_expiry(deployment):
    workers = [deployment.start_worker("--expiry", "16s", "--grace", "0s", slot=s) for s in "ab"]
    wait_for(lambda: all(w.metric("hiniku_partitions") == 4 for w in workers), "two workers")
    # Texts that compression cannot hide.
    kept, deleted = "q8Zr2Lw9Xk4Vb7Ty", "m3Hn6Pj1Fd5Gs0Cu"
    for name, text in ("kept", kept), ("deleted", deleted):
        deployment.send(
            {"id": f"{name}{n}", "parent_id": f"gone{n}", "text": text} for n in range(8)
        )
    deployment.settle()
    assert holders(deployment, deleted.encode()) >= {"state", "disk"}
    deployment.send({"id": f"deleted{n}", "deleted": True} for n in range(8))
    wait_for(lambda: "disk" not in holders(deployment, deleted.encode()), "the deleted text to go")
    assert "disk" in holders(deployment, kept.encode())
    later = iter(some_posts(10_000))

    def gone_despite_traffic():
        deployment.send(islice(later, 16))
        return not holders(deployment, kept.encode()) | holders(deployment, deleted.encode())

    wait_for(gone_despite_traffic, "the expired text to go")
    deployment.send([{"id": "late", "parent_id": "kept0", "text": "Hello?"}])
    deployment.settle()
    assert [s["context"]["ancestors"] for s in deployment.scores() if s["id"] == "late"] == [0]


def test_a_replay_of_the_topic_does_not_bring_a_deleted_text_back(deployment):
    posts = [
        {"id": "r", "text": "Root"},
        {"id": "a", "parent_id": "r", "text": "Regretted"},
        {"id": "b", "parent_id": "a", "text": "Reply"},
    ]
    deployment.send([*posts, {"id": "a", "deleted": True}], partition=0)
    first = deployment.start_worker("--include-text")
    deployment.settle()
    first.stop()
    scores = deployment.reader()
    assert any(b"Regretted" in (message.value() or b"") for message in scores.read_to_end())
    deployment.admin.delete_consumer_groups([deployment.group])[deployment.group].result()
    deployment.start_worker("--include-text", slot="wiped")
    deployment.settle()
    again = {message.key(): message.value() for message in scores.read_to_end()}
    scores.close()
    assert again[b"a"] is None
    assert msgspec.json.decode(again[b"b"])["chain"] == []


def test_a_rolling_restart_onto_a_new_model_keeps_every_post_and_its_context(deployment, tmp_path):
    old = Scorer.load(threads=1)
    folder = shutil.copytree(old.bundle.folder, tmp_path / "new")
    manifest = msgspec.json.decode((folder / "hiniku.json").read_bytes())
    manifest["name"] = "retrained"
    for calibration in manifest["calibration"].values():
        calibration["shift"] += 1
    (folder / "hiniku.json").write_bytes(msgspec.json.encode(manifest))
    new = Scorer.load(folder, threads=1)
    posts = some_posts(4500)
    workers = {slot: deployment.start_worker(slot=slot).wait_until_ready() for slot in "ab"}
    for number, slot in enumerate("ab"):
        deployment.send(posts[number * 1500 : (number + 1) * 1500])
        assert workers[slot].stop() == 0
        deployment.start_worker("--model", str(folder), slot=slot).wait_until_ready()
    deployment.send(posts[3000:])
    deployment.settle()
    scores = deployment.scores()
    assert {score["id"] for score in scores} == {post["id"] for post in posts}
    assert {score["model"] for score in scores} == {old.model_id, new.model_id}
    for scorer in old, new:
        expected = offline_scores(posts, "--model", str(scorer.bundle.folder))
        assert (
            compare([s for s in scores if s["model"] == scorer.model_id], expected).different == 0
        )


def test_a_short_restart_run_finds_its_stored_posts(broker, tmp_path):
    assert measure_restart(broker, tmp_path, 20_000).state_megabytes > 1
