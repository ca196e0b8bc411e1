"""Invented records in each platform's shape."""

import json

TIME = "2026-03-05T10:00:00Z"
SECONDS = 1772704800
POSTS = "app.bsky.feed.post"


def encode(record):
    return json.dumps(record).encode()


def comment(**fields):
    links = {"id": "c2", "parent_id": "t1_c1", "link_id": "t3_p"}
    about = {"author": "ann", "subreddit": "bakery", "created_utc": SECONDS, "edited": False}
    return {**links, "body": "Burnt again", **about, **fields}


def tweet(**fields):
    ids = {"id": "2100000000000000003", "conversation_id": "2100000000000000001"}
    return {"data": {**ids, "text": "Burnt again", "author_id": "7", "created_at": TIME, **fields}}


def commit(operation="create", collection=POSTS, **record):
    content = {"record": {"text": "Burnt again", "createdAt": TIME, **record}}
    named = {"operation": operation, "collection": collection, "rkey": "k2"}
    return named if operation == "delete" else named | content


def jetstream_v1(commit):
    return {
        "did": "did:plc:a",
        "time_us": (SECONDS + 1) * 10**6,
        "kind": "commit",
        "commit": commit,
    }


def jetstream_v2(commit):
    kind = "network.bsky.jetstream.subscribeEvents#commit"
    event = {"$type": kind, "did": "did:plc:a", "time": "2026-03-05T10:00:01Z"}
    return {"$type": "message", "payload": event | commit}


def status(**fields):
    about = {"account": {"id": "7", "acct": "ann"}, "created_at": TIME, "reblog": None}
    return {"id": "12", "in_reply_to_id": "11", "content": "<p>Burnt again</p>", **about, **fields}


def frame(event, payload):
    text = payload if isinstance(payload, str) else json.dumps(payload)
    return {"stream": ["public"], "event": event, "payload": text}


def note(**fields):
    return {"id": "n2", "text": "また焦げた", "userId": "u7", "createdAt": TIME, **fields}


def channel(note):
    return {"type": "channel", "body": {"id": "timeline", "type": "note", "body": note}}


def row(**columns):
    links = {"id": 2, "parent_id": 1, "thread_id": 1}
    return {
        **links,
        "body": "Burnt again",
        "author_id": 7,
        "created_at": SECONDS * 10**6,
        **columns,
    }


def change(op, before=None, after=None):
    source = {"ts_ms": (SECONDS + 60) * 1000}
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": 1}


ONE_POST = {
    "native": [{"id": "c2", "text": "Burnt again", "parent_id": "c1", "chain": ["Toast"]}],
    "reddit": [comment(), {"kind": "t1", "data": comment()}],
    "x": [tweet(referenced_tweets=[{"type": "replied_to", "id": "5"}]), tweet()["data"]],
    "bluesky": [jetstream_v1(commit()), jetstream_v2(commit())],
    "mastodon": [frame("update", status()), status()],
    "misskey": [channel(note(replyId="n1", reply=note(id="n1"))), note()],
    "debezium": [change("c", after=row()), {"schema": {}, "payload": change("r", after=row())}],
}
