"""Options, first errors and the demo."""

import json
import shutil
import subprocess
import sys

import pytest

from benchmarks.chaos_posts import Comparison, compare, offline_scores, some_posts
from hiniku import Scorer
from hiniku.cli import run
from hiniku.posts import Delete, Post
from hiniku_stream.demo.replay import SAMPLE
from hiniku_stream.demo.trees import Trees
from hiniku_stream.settings import Settings
from tools.kafka.broker import free_port


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--broker nowhere", "is not HOST:PORT"),
        ("--input a/b", "cannot name a topic"),
        ("--input same --output same", "two jobs"),
        ("--expiry 48", "no length of time"),
        ("--partitions 0", "1 or more"),
        ("--start middle", "oldest"),
        ("--shape forum", "no shape"),
        ("--sasl-mechanism PLAIN --sasl-username me", "HINIKU_SASL_PASSWORD"),
        ("--sasl-username me", "--sasl-mechanism is not given"),
        ("--sasl-mechanism OAUTHBEARER --sasl-token-callback no.such:thing", "cannot load"),
        ("--tls-ca missing.pem", "cannot load missing.pem"),
    ],
)
def test_a_wrong_option_is_one_line(options, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(["stream", "--broker", f"127.0.0.1:{free_port()}", *options.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_what_stops_a_start_is_one_line(deployment, tmp_path):
    damaged = shutil.copytree(Scorer.load(threads=1).bundle.folder, tmp_path / "damaged")
    graph = next(damaged.glob("*.onnx"))
    graph.write_bytes(graph.read_bytes()[:1000])
    deployment.create_topic("uneven-hops", 2)
    deployment.create_topic("uneven-state", 3)
    first = deployment.start_worker().wait_until_ready()
    failing = {
        "cannot reach Kafka": ("--broker", f"127.0.0.1:{free_port()}"),
        "input topic absent does not exist": ("--input", "absent"),
        graph.name: ("--model", str(damaged)),
        "is in use by another worker": (),
        "cannot serve metrics": ("--group", "other", "--metrics-port", str(first.port)),
        "creating topics is off": ("--group", "barred", "--no-create-topics"),
        "partition counts differ": ("--group", "uneven"),
    }
    workers = {message: deployment.start_worker(*options) for message, options in failing.items()}
    for message, worker in workers.items():
        assert worker.process.wait(120) == 2
        assert message in worker.log.splitlines()[-1]
        assert "Traceback" not in worker.log
    assert "absent" not in deployment.admin.list_topics().topics


def test_different_topics_never_share_a_default_group():
    pairs = [("a", "b-c"), ("a-b", "c"), ("a", "b"), ("b", "a"), ("a" * 240, "b"), ("a" * 240, "c")]
    assert len({Settings(input=i, output=o).default_group for i, o in pairs}) == len(pairs)


def test_reading_the_dead_letters_does_not_write_to_them():
    assert Settings(input="sarcasm-scores-dead-letters").dead_letters.endswith("-again")


def test_the_commands_module_imports_no_faust():
    check = "import sys, hiniku_stream.cli; sys.exit('faust' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_the_demo_scores_a_large_file_as_hiniku_score_does(tmp_path):
    """More than the embedded broker can hold, with the sample threads and one bad line."""
    posts = [json.loads(line) for line in SAMPLE.read_text().splitlines()]
    posts += [post | {"padding": "x" * 8000} for post in some_posts(1000)]
    file = tmp_path / "posts.jsonl"
    file.write_text("".join(json.dumps(post) + "\n" for post in posts) + "{broken\n")
    command = [sys.executable, "-m", "hiniku", "demo", str(file), "--threads", "1"]
    demo = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=120)
    scores = [json.loads(line) for line in demo.stdout.splitlines()]
    assert compare(scores, offline_scores(posts)) == Comparison(len(posts), 0, 0, 0)
    assert demo.returncode == 1
    assert f"line {len(posts) + 1}" in demo.stderr
    assert list(tmp_path.iterdir()) == [file]


def test_the_demos_trees_show_text_as_text_and_every_post_once():
    trees = Trees()
    links = {"r": None, "a": "r", "b": "a", "c": "r", "o": "gone", "x": "y", "y": "x"}
    for name, parent in links.items():
        trees.add_event(Post(id=name, parent_id=parent, text=f"[red]\x1b{name}"))
        trees.add_score(json.dumps({"id": name, "score": 0.5, "sarcastic": False, "skipped": None}))
    trees.add_event(Delete(id="a"))
    assert [line.plain[17:].replace("[red]\ufffd", "") for line in trees.lines()] == [
        *("", "r", "├─ (deleted)", "│  └─ b", "└─ c"),
        *("", "(gone is not in the feed)", "└─ o"),
        *("", "x", "└─ y"),
    ]
