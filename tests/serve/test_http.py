"""A real `hiniku serve`, as its clients see it."""

import gzip
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openapi_spec_validator import validate
from prometheus_client.parser import text_string_to_metric_families

from hiniku.server.limits import MAX_BODY_BYTES, MAX_EXPLAINED_POSTS, MAX_POSTS
from hiniku.server.openapi import openapi_document

POSTS = [
    {"text": "Great, just great.", "chain": ["Flight cancelled again"], "topic": "Travel woes"},
    {"text": "さすがですね👏", "chain": ["また遅延だそうです"], "topic": "今朝の電車"},
]
THREAD = [
    {"id": 3, "parent_id": "c2", "text": "Great, just great."},
    {"id": "p1", "title": "Travel woes", "text": "", "created_at": "2026-09-14T17:01:00+09:00"},
    {"id": "c2", "parent_id": "p1", "thread_id": "p1", "text": "Flight cancelled again"},
    {"id": "lost", "parent_id": "unseen", "text": "Sure it is."},
]
DOCUMENT = openapi_document()


@pytest.fixture(scope="module")
def client(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        yield client


def answer(response, status=200):
    """The body, which must be what the OpenAPI document promises for this status."""
    assert response.status_code == status, response.text
    promised = DOCUMENT["paths"]["/score"]["post"]["responses"][str(status)]["content"]
    schema = promised[response.headers["Content-Type"]]["schema"]
    jsonschema.Draft202012Validator({**schema, "components": DOCUMENT["components"]}).validate(
        response.json()
    )
    return response.json()


def command_line(*arguments, lines=()):
    done = subprocess.run(
        [sys.executable, "-m", "hiniku", "score", *arguments],
        input="".join(json.dumps(line) + "\n" for line in lines).encode(),
        capture_output=True,
        check=True,
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize("post", POSTS)
def test_python_the_command_line_and_http_agree(client, scorer, post):
    expected = scorer.score(**post)
    options = ["--text", post["text"], "--chain", post["chain"][0], "--topic", post["topic"]]
    for record in (answer(client.post("/score", json=post)), *command_line(*options)):
        assert (record["score"], record["sarcastic"]) == (expected.score, expected.sarcastic)
        assert record["context"] == {"ancestors": 1, "topic": True, "complete": True}
        assert record["model"] == scorer.model_id


def test_linked_posts_get_the_records_that_a_file_of_them_gets(client, scorer):
    alone = [{"id": "a", **POSTS[0]}, {"id": "b", "text": ""}, {"id": "c", "text": "ha " * 2000}]
    from_file = {record["id"]: record for record in command_line("-", lines=THREAD + alone)}
    records = answer(client.post("/score", json=THREAD))
    records += [answer(client.post("/score", json=post)) for post in alone]
    assert [record["id"] for record in records] == ["3", "p1", "c2", "lost", "a", "b", "c"]
    assert records == [with_rough_score(from_file[record["id"]]) for record in records]
    assert records[0]["score"] == pytest.approx(scorer.score(**POSTS[0]).score, abs=1e-5)
    assert not records[3]["context"]["complete"]


def with_rough_score(record):
    return record | {"score": pytest.approx(record["score"], abs=1e-5)}


def test_ids_may_be_absent_or_repeated(client):
    posts = [{"id": 1, "text": "a"}, {"id": 1, "text": "b"}, {"text": "c"}]
    for more in ([], THREAD):
        records = answer(client.post("/score", json=posts + more))[:3]
        assert [(r["id"], r["thread_id"]) for r in records] == [("1", "1")] * 2 + [(None, None)]
        assert len({record["revision"] for record in records}) == 3


def test_an_array_gets_an_array(client):
    assert answer(client.post("/score", json=[])) == []
    assert len(answer(client.post("/score", json=POSTS[:1]))) == 1


def test_many_clients_each_get_their_own_scores(client, scorer):
    requests = [[{"text": f"{n} late {m}"} for m in range(n % 3 * 70 + 1)] for n in range(12)]
    with ThreadPoolExecutor(len(requests)) as pool:
        responses = list(pool.map(lambda posts: client.post("/score", json=posts), requests))
    for posts, response in zip(requests, responses, strict=True):
        expected = [result.score for result in scorer.score_many(posts)]
        assert [record["score"] for record in response.json()] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("text", ["へえ……天才™ですね🙄", " " * 5000 + "Oh great. " * 500])
def test_explanations_are_pythons(client, scorer, text):
    post = POSTS[0] | {"text": text}
    record = answer(client.post("/score?explain=true", json=post))
    expected = scorer.explain(**post)
    spans = record["explanation"]["spans"]
    assert [(s["start"], s["text"]) for s in spans] == [(s.start, s.text) for s in expected.spans]
    assert record["explanation"]["topic"] == expected.topic
    assert record["chain"] == post["chain"]
    assert "text" not in answer(client.post("/score?explain=false", json=post))


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (b'{"text": "great \\ud83d"}', {}),
        (b'\xef\xbb\xbf{"text": "great"}\r\n', {}),
        (b'{"text": "great", "x": 1}', {"Content-Type": "application/x-www-form-urlencoded"}),
        (gzip.compress(b'{"text": "great"}'), {"Content-Encoding": "gzip"}),
    ],
    ids=["half an emoji", "byte-order mark", "curl -d", "gzip"],
)
def test_bodies_as_clients_really_send_them(client, scorer, body, headers):
    record = answer(client.post("/score", content=body, headers=headers))
    assert record["score"] == scorer.score("great").score


@pytest.mark.parametrize(
    ("body", "reason", "cause"),
    [
        ("", "bad_json", "not JSON"),
        ("[" * 100_000, "too_deep", "64"),
        ('{"posts": [{"text": "secret"}]}', "missing_field", "array"),
        ('[{"text": "secret"}, "secret"]', "missing_field", "item 1"),
        ('[{"text": "a"}, {"text": "b", "chain": "secret"}]', "wrong_type", "item 1"),
        ('{"id": 1, "text": "secret", "deleted": true}', "deleted", "delete"),
        (json.dumps([*THREAD, THREAD[2]]), "bad_id", "item 4"),
    ],
    ids=range(7),
)
def test_a_bad_request_is_told_why(client, body, reason, cause):
    error = answer(client.post("/score", content=body), 400)
    assert error["reason"] == reason
    assert cause in error["error"] and "secret" not in error["error"]


def test_size_limits(client):
    largest = b'{"text": "great"}'.ljust(MAX_BODY_BYTES)
    answer(client.post("/score", content=largest))
    answer(client.post("/score", json=[{"text": "a"}] * MAX_POSTS))
    over = largest + b" "
    for request in (
        {"content": over},
        {"content": iter([largest, b" "])},
        {"content": gzip.compress(over), "headers": {"Content-Encoding": "gzip"}},
        {"json": [{"text": "a"}] * (MAX_POSTS + 1)},
        {"json": [{"text": "a"}] * (MAX_EXPLAINED_POSTS + 1), "params": {"explain": "true"}},
    ):
        assert "limit" in answer(client.post("/score", **request), 413)["error"]


fields = st.sampled_from([*DOCUMENT["components"]["schemas"]["Post"]["properties"], "deleted"])
ids = st.sampled_from(["a", "b", "\x000", 1])
values = ids | st.none() | st.floats() | st.text(max_size=5) | st.lists(ids, max_size=2)
posts = st.dictionaries(fields, values, max_size=3).map(lambda post: {"text": "ok"} | post)


@settings(max_examples=150)
@given(body=st.lists(posts, max_size=4))
def test_any_posts_get_one_record_each_or_a_reason(client, body):
    response = client.post("/score", content=json.dumps(body))
    if response.status_code == 200:
        assert len(answer(response)) == len(body)
    else:
        answer(response, 400)


def test_the_openapi_document_is_valid_and_its_routes_answer(client):
    document = client.get("/openapi.json").json()
    validate(document)
    for path in document["paths"].keys() - {"/score"}:
        assert client.get(path).status_code == 200


def test_metrics_count_posts_and_refusals(client):
    def counts():
        families = text_string_to_metric_families(client.get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    before = counts()
    client.post("/score", json=[*POSTS, {"text": ""}])
    client.post("/score?explain=true", json=POSTS[0])
    client.post("/score", content="{")
    change = {key: value - before.get(key, 0) for key, value in counts().items()}
    assert change["hiniku_records_total", "scored"] == 3
    assert change["hiniku_records_total", "skipped"] == 1
    assert change["hiniku_score_count", "ja"] == 1
    assert change["hiniku_http_request_seconds_count",] == 2
    assert change["hiniku_http_refusals_total", "bad_json", "400"] == 1
