import pytest

from hiniku.errors import RecordError
from hiniku.posts import Delete, Ignored, Post
from hiniku.shapes import Parser, fitting_shape, shape_advice
from hiniku.shapes.debezium import UNAVAILABLE
from hiniku.shapes.mastodon import html_text
from hiniku.shapes.misskey import mfm_text
from tests.shapes.feeds import (
    ONE_POST,
    POSTS,
    SECONDS,
    TIME,
    change,
    channel,
    comment,
    commit,
    encode,
    frame,
    jetstream_v1,
    jetstream_v2,
    note,
    row,
    status,
    tweet,
)


def parse(shape, record, **options):
    return Parser(shape, **options).parse(encode(record))


@pytest.mark.parametrize("wrap", [lambda data: data, lambda data: {"kind": "t1", "data": data}])
def test_reddit_comment(wrap):
    record = comment(body="a &lt;b&gt; &amp;lt;", created_utc=str(SECONDS), link_title="R &amp; D")
    assert parse("reddit", wrap(record)) == Post(
        id="t1_c2",
        text="a <b> &lt;",
        parent_id="t1_c1",
        thread_id="t3_p",
        root_title="R & D",
        author="ann",
        community="bakery",
        created_at=TIME,
        edited_at=SECONDS,
    )


def test_reddit_submission_is_its_own_thread():
    post = parse("reddit", {"id": "p", "title": "Toast", "selftext": "", "author": "[deleted]"})
    assert post == Post(id="t3_p", thread_id="t3_p", title="Toast", text="")


@pytest.mark.parametrize(("edited", "time"), [(SECONDS + 9.0, SECONDS + 9), (True, None)])
def test_reddit_edit_time(edited, time):
    assert parse("reddit", comment(edited=edited)).edited_at == time


def test_x_reply_reads_the_whole_text_and_the_right_parent():
    references = [{"type": "quoted", "id": "4"}, {"type": "replied_to", "id": "5"}]
    older = tweet(referenced_tweets=references, note_tweet={"text": "Long &amp; burnt"})
    newer = tweet(referenced_posts=references, note_post={"text": "Long &amp; burnt"})
    post = parse("x", older)
    assert post == parse("x", newer)
    assert (post.id, post.parent_id, post.text) == ("2100000000000000003", "5", "Long & burnt")


@pytest.mark.parametrize("history", ["edit_history_tweet_ids", "edit_history_post_ids"])
def test_x_edit_keeps_the_first_id(history):
    post = parse("x", tweet(id="9", conversation_id="9", **{history: ["7", "8", "9"]}))
    assert (post.id, post.aliases, post.thread_id) == ("7", ("8", "9"), "7")


def test_x_edit_history_has_a_limit():
    with pytest.raises(RecordError, match="limit of 100 edits"):
        parse("x", tweet(edit_history_tweet_ids=list(range(1, 200))))


@pytest.mark.parametrize("version", [jetstream_v1, jetstream_v2])
def test_bluesky(version):
    uri = f"at://did:plc:a/{POSTS}/k2"
    reply = {"parent": {"uri": "at://parent"}, "root": {"uri": "at://root"}}
    assert parse("bluesky", version(commit("update", text="a &amp; b", reply=reply))) == Post(
        id=uri,
        text="a &amp; b",
        parent_id="at://parent",
        thread_id="at://root",
        author="did:plc:a",
        created_at=TIME,
        edited_at=SECONDS + 1,
    )
    assert parse("bluesky", version(commit())).thread_id == uri
    assert parse("bluesky", version(commit("delete"))) == Delete(id=uri)


def test_mastodon_frames_and_bare_statuses_agree():
    post = Post(
        id="12", text="Burnt again", parent_id="11", author="7", created_at=TIME, edited_at=SECONDS
    )
    assert parse("mastodon", frame("update", status())) == parse("mastodon", status()) == post
    edit = frame("status.update", status(edited_at="2026-03-05T10:00:30.000Z", spoiler_text="food"))
    edited = parse("mastodon", edit)
    assert (edited.edited_at, edited.title) == (SECONDS + 30, "food")


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>one<br />two</p><p>three</p>", "one\ntwo\nthree"),
        ('<a href="x" title="a>b">@<span>ann</span></a> hi', "@ann hi"),
        ("<p>&lt;b&gt; it&#39;s &amp;amp;</p>", "<b> it's &amp;"),
        ('<p class="a quote-inline">RE: <a>link</a></p><p>Lovely</p>', "Lovely"),
        ('<span class="quote-inline"><span>RE</span> link</span>Lovely', "Lovely"),
        ("1 < 2 &#xd83d;", "1 < 2 \ufffd"),
    ],
)
def test_mastodon_html(html, text):
    assert html_text(html) == text


def test_misskey_reply_brings_its_parent():
    record = note(replyId="n1", reply=note(id="n1", text="$[x2 パン]"), channelId="kitchen")
    post = parse("misskey", channel(record))
    assert post == parse("misskey", record)
    assert (post.id, post.parent_id, post.parent_text) == ("n2", "n1", "パン")
    assert post.community == "kitchen"


@pytest.mark.parametrize("content", [{"text": "へえ"}, {"cw": "愚痴"}, {"fileIds": ["f"]}])
def test_misskey_quote_is_a_post_without_a_parent(content):
    assert parse("misskey", note(**{"text": None, "renoteId": "n1", **content})).parent_id is None


@pytest.mark.parametrize(
    ("mfm", "text"),
    [
        ("$[fg.color=f00 $[spin 最高] [sic]] :clap:", "最高 [sic] :clap:"),
        ("<small>ね</small> a] $[open", "ね a] $[open"),
    ],
)
def test_misskey_markup(mfm, text):
    assert mfm_text(mfm) == text


def test_debezium_row():
    post = Post(id="2", text="Burnt again", parent_id="1", thread_id="1", author="7")
    post.created_at = TIME
    assert parse("debezium", row(__deleted="false")) == post
    post.edited_at = SECONDS + 60
    assert parse("debezium", change("u", after=row())) == post
    assert parse("debezium", {"schema": {}, "payload": change("c", after=row())}) == post


def test_debezium_leaves_out_a_long_column():
    post = parse("debezium", change("u", after=row(body=UNAVAILABLE, title="New")))
    assert (post.text, post.title, post.unchanged) == ("", "New", ("text",))
    post = parse("debezium", change("u", after=row(title=UNAVAILABLE)))
    assert (post.text, post.title, post.unchanged) == ("Burnt again", None, ("title",))


def test_debezium_columns_can_be_mapped():
    fields = {"id": "pk", "text": "message", "deleted": "removed_at"}
    post = parse("debezium", change("c", after=row(pk=5, message="Hi")), fields=fields)
    assert (post.id, post.text) == ("5", "Hi")
    assert parse("debezium", change("d", before={"pk": 5}), fields=fields) == Delete(id="5")
    hidden = change("u", after={"pk": 5, "message": "Hi", "removed_at": 1})
    assert parse("debezium", hidden, fields=fields) == Delete(id="5")


@pytest.mark.parametrize(
    ("shape", "record", "links"),
    [
        ("reddit", comment(body="[removed]"), ("t1_c2", "t1_c1", "t3_p")),
        ("reddit", {"id": "p", "selftext": "[deleted]"}, ("t3_p", None, "t3_p")),
        ("x", {"data": {"delete": {"tweet": {"id": "3"}}}}, ("3", None, None)),
        ("mastodon", frame("delete", "12"), ("12", None, None)),
        (
            "misskey",
            {"type": "noteUpdated", "body": {"id": "n", "type": "deleted"}},
            ("n", None, None),
        ),
        ("debezium", change("d", before=row(parent_id=0, thread_id=0)), ("2", None, None)),
        ("debezium", row(__deleted="true"), ("2", None, None)),
    ],
)
def test_deletes(shape, record, links):
    assert parse(shape, record) == Delete(id=links[0], parent_id=links[1], thread_id=links[2])


@pytest.mark.parametrize(
    ("shape", "record"),
    [
        ("reddit", {"kind": "more", "data": {"id": "c9", "name": "t1_c9"}}),
        ("reddit", {"id": "s", "name": "t5_s", "title": "Bakery"}),
        ("x", tweet(referenced_tweets=[{"type": "retweeted", "id": "1"}])),
        ("x", {"data": {"tweet_edit": {"tweet": {"id": "3"}}}}),
        ("x", {"data": {"withheld": {"tweet": {"id": "3"}}}}),
        ("x", {"errors": [{"title": "operational-disconnect"}]}),
        ("bluesky", jetstream_v1(commit("delete", "app.bsky.feed.like"))),
        ("bluesky", jetstream_v2(commit("create", "app.bsky.graph.follow"))),
        ("bluesky", {"did": "did:plc:a", "kind": "account", "account": {"active": False}}),
        ("bluesky", {"$type": "error", "error": "FutureCursor"}),
        ("mastodon", frame("update", status(reblog=status()))),
        ("mastodon", frame("announcement.delete", "12")),
        ("mastodon", {"event": "filters_changed"}),
        ("misskey", channel(note(text=None, renoteId="n1", files=[]))),
        ("misskey", {"type": "noteUpdated", "body": {"id": "n", "type": "reacted"}}),
        ("debezium", change("t")),
        ("debezium", change("m")),
        ("debezium", {"schema": None, "payload": None}),
    ],
)
def test_other_events_are_ignored(shape, record):
    assert isinstance(parse(shape, record), Ignored)


@pytest.mark.parametrize("shape", ONE_POST)
def test_the_fitting_shape_is_named(shape):
    for record in ONE_POST[shape]:
        assert fitting_shape([encode(record), None, b"junk"]) == shape
    assert f"--shape {shape}" in shape_advice(map(encode, ONE_POST[shape]), "other")


@pytest.mark.parametrize("shape", ["reddit", "x", "bluesky", "mastodon", "misskey"])
def test_another_platforms_post_is_rejected_and_never_ignored(shape):
    for other in ONE_POST.keys() - {shape}:
        for record in ONE_POST[other]:
            with pytest.raises(RecordError):
                parse(shape, record)


def test_unknown_records_get_the_advice_to_map_fields():
    assert "--field" in shape_advice([encode({"id": 1, "body": "Hi"})], "native")
