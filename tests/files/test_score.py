import gzip
import json
import os
import pty
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from hiniku.cli import file_report
from tests.commands import assert_refused, hiniku

SCORE = [sys.executable, "-m", "hiniku", "score", "--threads", "1"]
THREAD = [
    {"id": "c2", "parent_id": "c1", "text": "Great, just great.", "lang": "en"},
    {"id": "p", "title": "Flights", "text": "Any news?"},
    {"id": "c1", "parent_id": "p", "text": "Cancelled again"},
]


def same(score):
    return pytest.approx(score, abs=0.002)


def test_a_file_a_text_and_python_agree(command, saved, scorer):
    topic, chain = "Flights\nAny news?", ["Cancelled again"]
    expected = scorer.score("Great, just great.", chain, topic)
    finished = command("score", saved("a.jsonl", THREAD), "--keep", "lang")
    record = finished.records[0]
    assert (finished.returncode, len(record.pop("revision"))) == (0, 8)
    assert record == {
        "id": "c2",
        "thread_id": "p",
        "created_at": None,
        "score": same(expected.score),
        "sarcastic": expected.sarcastic,
        "skipped": None,
        "truncated": False,
        "context": {"ancestors": 1, "topic": True, "complete": True},
        "model": scorer.model_id,
        "lang": "en",
    }
    typed = command("score", "--text", "Great, just great.", "--chain", *chain, "--topic", topic)
    assert typed.records[0]["score"] == same(expected.score)
    assert typed.records[0]["context"] == record["context"]


def test_every_record_ends_in_one_counted_way(command, saved):
    lines = [
        '{"id": 1, "text": "great \\ud83d"}',
        '{"id": 2, "text": ',
        '{"id": 3, "text": 5}',
        '{"text": "no id"}',
        "null",
        '{"id": 4, "text": null}',
        '{"id": 5, "parent_id": 6, "text": "round"}',
        '{"id": 6, "parent_id": 5, "text": "and round"}',
        json.dumps({"id": 7, "text": "x" * 1_000_000}),
        '{"id": 1, "text": "great \\ud83d"}',
        '{"id": 1, "text": "edited"}',
        '{"id": 1, "deleted": true}',
    ]
    finished = command("score", saved("a.jsonl", "\n".join(lines)))
    *rejects, count = finished.stderr.splitlines()
    assert finished.returncode == 1
    assert [record["id"] for record in finished.records] == ["1", "4", "5", "6", "1"]
    assert [line.split("line ")[1].split(":")[0] for line in rejects] == ["2", "3", "4", "9"]
    assert count == "12 records: 4 scored, 1 skipped, 1 deleted, 2 ignored, 4 rejected"


def test_posts_before_a_break_in_the_file_are_scored(command, saved):
    whole = gzip.compress(saved("a.jsonl", THREAD).read_bytes())
    finished = command("score", saved("a.jsonl.gz", whole + whole[:15]))
    assert_refused(finished, "cut short")
    assert len(finished.records) == 3


def test_text_and_explanations_come_only_when_asked_for(command, saved):
    path = saved("a.jsonl", THREAD)
    record = command("score", path, "--include-text").records[0]
    assert (record["text"], record["chain"]) == ("Great, just great.", ["Cancelled again"])
    assert "explanation" not in record
    explained = command("score", path, "--explain").records[0]
    spans = explained["explanation"]["spans"]
    assert spans
    assert all(explained["text"][span["start"] : span["end"]] == span["text"] for span in spans)
    assert [ancestor["index"] for ancestor in explained["explanation"]["ancestors"]] == [0]


def test_progress_reaches_a_log(command, saved, monkeypatch):
    monkeypatch.setattr(file_report, "_LOG_SECONDS", -1)
    assert "3 records read, 3 done, 100%" in command("score", saved("a.jsonl", THREAD)).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.csv"], "does not exist"),
        (["."], "is a folder"),
        (["a.csv", "--text", "Hi"], "keep one"),
        (["a.csv", "--chain", "Hi"], "go with --text"),
        (["a.csv", "--shape", "twitter"], "choose from"),
    ],
)
def test_wrong_arguments(command, arguments, cause):
    assert_refused(command("score", *arguments), cause)


@pytest.mark.parametrize("lines", [['{"id": 1, "text": "Hi"}'], ["id,text", "1,Hi"]])
def test_scores_flow_while_a_pipe_stays_open(lines):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(SCORE, text=True, **pipes) as process, ThreadPoolExecutor() as pool:
        try:
            print(*lines, sep="\n", file=process.stdin, flush=True)
            assert json.loads(pool.submit(process.stdout.readline).result(60))["id"] == "1"
        finally:
            process.stdin.close()
        assert process.wait(60) == 0


def test_a_terminal_gets_a_table_and_no_escape_sequences_from_posts(saved):
    path = saved(
        "a.jsonl", [{"id": "\x1b[2J", "text": "\x1b]0;owned\x07 [red]さすが" + "ね" * 200}]
    )
    screen, terminal = pty.openpty()
    variables = os.environ | {"COLUMNS": "80", "PYTHONUTF8": "1"}
    subprocess.run([*SCORE, path], stdout=terminal, env=variables, check=True, timeout=60)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    header, row = shown.decode().splitlines()
    assert "verdict" in header
    assert "[red]さすが" in row
    assert "…" in row
    assert "\x1b[2J" not in row
    assert "\x1b]" not in row


def test_only_parquet_loads_duckdb(saved):
    assert hiniku("score", saved("a.csv", "text\nHi"), without="duckdb").returncode == 0
