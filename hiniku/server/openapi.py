"""The OpenAPI document. Tests hold real answers to its schemas."""

from importlib.metadata import version
from typing import Any

import msgspec

from hiniku.explanation import AncestorEffect, Span
from hiniku.server import limits

Json = dict[str, Any]

_EXAMPLE = {"text": "Great, just great.", "chain": ["Flight cancelled again"]}
_REFUSALS = {
    400: "The body is not JSON, or a post is not valid. Nothing was scored.",
    408: f"The body took over {limits.BODY_SECONDS} seconds to arrive.",
    413: f"Over {limits.MAX_BODY_BYTES:,} bytes, {limits.MAX_POSTS:,} posts, "
    f"or {limits.MAX_EXPLAINED_POSTS} posts to explain.",
    429: "The queue is full. Try again after `Retry-After` seconds.",
}


def _field(types: str, description: str, **more: Any) -> Json:
    return {"type": types.split(), "description": description, **more}


def _object(required: Json, optional: Json | None = None) -> Json:
    return {"type": "object", "required": list(required), "properties": required | (optional or {})}


def _ref(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _list(name: str) -> Json:
    return {"type": "array", "items": _ref(name)}


def _json(schema: Json, **more: Any) -> Json:
    return {"content": {"application/json": {"schema": schema, **more}}}


def _post() -> Json:
    name = "string integer null"
    return _object(
        {"text": _field("string null", "The text to judge.")},
        {
            "chain": _field(
                "array null",
                "The posts between the root and this one, oldest first.",
                items={"type": ["string", "null"]},
            ),
            "topic": _field("string null", "The root's title and text."),
            "id": _field(name, "Comes back in the score, as a string."),
            "parent_id": _field(name, "The post that this one answers, in the same request."),
            "thread_id": _field(name, "The thread's root, in the same request."),
            "title": _field("string null", "A root's headline."),
            "author": _field(name, "Read only by models with author vectors."),
            "community": _field(name, "Read only by models with community vectors."),
            "created_at": _field("string number null", "Comes back in the score, in UTC."),
        },
    )


def _score() -> Json:
    context = {
        "ancestors": _field("integer", "How many posts of the chain were used."),
        "topic": _field("boolean", "Whether a topic was used."),
        "complete": _field("boolean", "False if a linked post was not in the request."),
    }
    explanation = {
        "spans": _list("Span"),
        "ancestors": _list("AncestorEffect"),
        "topic": _field("number null", "The topic's effect."),
    }
    return _object(
        {
            "id": _field("string null", "The post's id."),
            "thread_id": _field("string null", "Its root's id."),
            "created_at": _field("string null", "RFC 3339, in UTC."),
            "revision": _field("string", "A hash of the text."),
            "score": _field("number null", "The probability of sarcasm.", minimum=0, maximum=1),
            "sarcastic": _field("boolean null", "Whether the score reaches the threshold."),
            "skipped": _field("string null", "Why there is no score: no_text, unsupported_script."),
            "truncated": _field("boolean", "Whether a text was longer than the model reads."),
            "context": _object(context),
            "model": _field("string", "The model's name and hash."),
        },
        {
            "explanation": _object(explanation),
            "text": _field("string", "With explain: the text that `spans` point into."),
            "chain": _field(
                "array", "With explain: what `ancestors` point into.", items={"type": "string"}
            ),
            "topic": _field("string null", "With explain: the topic."),
        },
    )


def _score_operation() -> Json:
    explain = {
        "name": "explain",
        "in": "query",
        "description": "Add each part's effect: the score, less the score without that part.",
        "schema": {"type": "boolean", "default": False},
    }
    posts = {"oneOf": [_ref("Post"), _list("Post") | {"maxItems": limits.MAX_POSTS}]}
    scores = {"oneOf": [_ref("Score"), _list("Score")]}
    refusals = {
        str(status): {"description": description, **_json(_ref("Error"))}
        for status, description in _REFUSALS.items()
    }
    return {
        "operationId": "score",
        "summary": "Score one post, or an array of posts.",
        "parameters": [explain],
        "requestBody": {"required": True, **_json(posts, example=_EXAMPLE)},
        "responses": {
            "200": {"description": "A score, or an array in the posts' order.", **_json(scores)},
            **refusals,
        },
    }


def _get(name: str, description: str) -> Json:
    return {"get": {"operationId": name, "responses": {"200": {"description": description}}}}


def openapi_document() -> Json:
    _, parts = msgspec.json.schema_components((Span, AncestorEffect))
    error = {
        "error": _field("string", "The cause, and the way out."),
        "reason": _field("string", "A fixed word for the cause."),
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Hiniku", "version": version("hiniku")},
        "paths": {
            "/score": {"post": _score_operation()},
            "/healthz": _get("health", "The server is alive."),
            "/readyz": _get("readiness", "The model is loaded."),
            "/metrics": _get("metrics", "Metrics in Prometheus's text format."),
        },
        "components": {
            "schemas": {"Post": _post(), "Score": _score(), "Error": _object(error), **parts}
        },
    }
