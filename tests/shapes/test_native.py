import pytest

from hiniku.cli.input_options import field_mapping
from hiniku.errors import HinikuError, RecordError
from hiniku.posts import MAX_RECORD_BYTES, Delete, Ignored, Post
from hiniku.shapes import Parser
from hiniku.shapes.decoding import MAX_DEPTH
from tests.shapes.feeds import SECONDS, TIME, comment, encode, frame, status

parse = Parser().parse


def test_every_field():
    fields = {"text": "Great", "title": "T", "community": "c", "topic": "top", "created_at": TIME}
    record = {"id": 2**70, "parent_id": 0, "thread_id": 7.0, "author": 5, "chain": ["a", None]}
    assert parse(encode(record | fields | {"other": 1})) == Post(
        id=str(2**70), parent_id="0", thread_id="7", author="5", chain=["a", ""], **fields
    )


@pytest.mark.parametrize("record", [{"text": None}, {"text": ""}, {"title": "Only a headline"}])
def test_a_post_may_have_no_text(record):
    assert parse(encode({"id": "a", **record})).text == ""


@pytest.mark.parametrize("value", [None, b"null"])
def test_a_null_value_is_a_tombstone(value):
    assert parse(value) == Ignored("tombstone")


@pytest.mark.parametrize(
    ("value", "reason", "cause"),
    [
        (b'{"id": 1, "text": "secret', "bad_json", "Unterminated string"),
        (b"", "bad_json", "Expecting value"),
        (b'{"id": 1, "text": "secret \x82\xa0"}', "bad_json", "not UTF-8"),
        (b'{"id": 1e999, "text": "secret"}', "bad_json", "out of range"),
        (b'"secret"', "wrong_type", "not an object"),
        (b'{"id": 1, "text": ["secret"]}', "wrong_type", "$.text"),
        (b'{"id": true, "text": "secret"}', "wrong_type", "$.id"),
        (b'{"id": 1, "text": "", "chain": "secret"}', "wrong_type", "$.chain"),
        (b'{"text": "secret"}', "missing_field", "no `id`"),
        (b'{"id": "", "text": "secret"}', "missing_field", "no `id`"),
        (b'{"id": 1, "body": "secret"}', "missing_field", "--field text="),
        (b'{"id": 2.1e18, "text": "secret"}', "bad_id", "lost digits"),
        (encode({"id": "x" * 1001, "text": "secret"}), "bad_id", "1000 characters"),
        (b"[" * 500_000, "too_deep", "64 levels"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_rejects_name_the_cause_and_never_the_text(value, reason, cause):
    with pytest.raises(RecordError) as caught:
        parse(value)
    assert caught.value.reason == reason
    assert cause in str(caught.value)
    assert "secret" not in str(caught.value)


def test_the_limits_are_exact():
    value = encode({"id": 1, "text": "a"})
    assert parse(value.ljust(MAX_RECORD_BYTES)).text == "a"
    with pytest.raises(RecordError, match="1,000,000 bytes"):
        parse(value.ljust(MAX_RECORD_BYTES + 1))

    def nested(depth):
        return b'{"id": 1, "text": "[[[[", "x": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"

    assert parse(nested(MAX_DEPTH)).text == "[[[["
    with pytest.raises(RecordError, match="64 levels"):
        parse(nested(MAX_DEPTH + 1))


@pytest.mark.parametrize(
    ("spelling", "text"),
    [
        (rb"great \ud83d", "great \ufffd"),
        (rb"\ude44\ud83d\ude44 \\ud83d", "\ufffd🙄 \\ud83d"),
        (b"\xed\xa0\xbd\xed\xb9\x84", "🙄"),  # Java's modified UTF-8
    ],
)
def test_lone_surrogates_are_repaired(spelling, text):
    assert parse(b'{"id": 1, "text": "' + spelling + b'"}').text == text


def test_nan_is_null_and_a_byte_order_mark_is_nothing():
    assert parse(b'\xef\xbb\xbf{"id": 1, "text": "a", "parent_id": NaN}') == Post(id="1", text="a")


@pytest.mark.parametrize(
    "time",
    [
        *(SECONDS * 10**power for power in (0, 3, 6, 9)),
        f"{SECONDS}.0",
        "2026-03-05T10:00:00.000Z",
        "2026-03-05T19:00:00+09:00",
        "2026-03-05 10:00:00+00",
        "2026-03-05 10:00:00 UTC",
        "2026/3/5 10:00",
        "2026年3月5日 10:00",
    ],
)
def test_times_become_utc(time):
    post = parse(encode({"id": 1, "text": "a", "created_at": time, "edited_at": time}))
    assert (post.created_at, post.edited_at) == (TIME, SECONDS)


@pytest.mark.parametrize("time", ["05/03/2026", "yesterday", 1e300, 10**400])
def test_an_unclear_time_is_not_guessed(time):
    assert parse(encode({"id": 1, "text": "a", "created_at": time})) == Post(id="1", text="a")


def test_a_mapping_reads_any_record():
    options = ["id=key", "text=body.content", "author=people.0.name", "deleted=deleted_at"]
    parser = Parser(fields=field_mapping(options))
    record = {"key": 4, "id": "no", "body": {"content": "Hi"}, "people": [{"name": "ann"}]}
    assert parser.read(record | {"deleted_at": None}) == Post(id="4", text="Hi", author="ann")
    assert parser.read(record | {"deleted_at": TIME}) == Delete(id="4")
    assert parser.read({"key": 4, "body": None}) == Post(id="4", text="")
    with pytest.raises(RecordError, match=r"no `body\.content`"):
        parser.read({"key": 4, "text": "not this"})


def test_a_mapped_field_is_read_once():
    post = Parser(fields={"text": "title"}).read({"id": 1, "title": "Toast"})
    assert post == Post(id="1", text="Toast")


@pytest.mark.parametrize("flag", [False, 0, "false", "FALSE", "0", "", "0000-00-00 00:00:00"])
def test_what_is_no_delete(flag):
    assert isinstance(parse(encode({"id": 1, "text": "a", "deleted": flag})), Post)


def test_kept_fields_come_from_the_post_or_its_envelope():
    parser = Parser("mastodon", keep=["account.acct", "stream", "absent", "n=big"])
    kept = parser.read(frame("update", status(big=[2**64]))).kept
    assert kept == {"account.acct": "ann", "stream": ["public"], "absent": None, "n": [str(2**64)]}
    assert Parser("reddit", keep=["votes=score"]).read(comment(score=3)).kept == {"votes": 3}


@pytest.mark.parametrize(
    ("build", "way_out"),
    [
        (lambda: Parser("twitter"), "choose from native"),
        (lambda: Parser(fields={"body": "text"}), "choose from id, text"),
        (lambda: Parser("x", {"text": "body"}), "--shape native"),
        (lambda: Parser(keep=["score"]), "--keep input_score=score"),
        (lambda: field_mapping(["text"]), "--field text=body"),
        (lambda: field_mapping(["text=a", "text=b"]), "keep one"),
    ],
)
def test_wrong_options_name_the_way_out(build, way_out):
    with pytest.raises(HinikuError, match=way_out):
        build()
