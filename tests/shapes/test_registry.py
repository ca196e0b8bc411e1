"""Framed records, against a Schema Registry's REST interface on loopback."""

import base64
import json
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import UUID

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from hiniku.errors import HinikuError, RecordError
from hiniku.shapes import Parser, RegistryUnavailable
from hiniku.shapes.registry import AUTH_VARIABLE
from tests.shapes.feeds import TIME, encode

GUID = UUID(int=0x7B7B)
POST = encode({"id": 1, "text": "Hi"})
AVRO_POST = b"\x02\x04Hi"


def record_schema(name, **fields):
    members = [{"name": field, "type": kind} for field, kind in fields.items()]
    return json.dumps({"type": "record", "name": name, "fields": members})


SIMPLE = record_schema("Post", id="long", text="string")
RICH = record_schema(
    "Rich",
    id="long",
    text=["null", "string"],
    created_at={"type": "long", "logicalType": "timestamp-micros"},
)
REFERENCE = {"name": "Post", "subject": "post", "version": 1}
ANSWERS = {
    "/schemas/ids/1": {"schema": SIMPLE},
    f"/schemas/guids/{GUID}": {"schema": SIMPLE},
    "/schemas/ids/2": {"schema": 'syntax = "proto3";', "schemaType": "PROTOBUF"},
    "/schemas/ids/3": {"schema": "{}", "schemaType": "JSON"},
    "/schemas/ids/4": {
        "schema": record_schema("Change", op="string", after=["null", "Post"]),
        "references": [REFERENCE],
    },
    "/subjects/post/versions/1": {"subject": "post", "version": 1, "id": 1, "schema": SIMPLE},
    "/schemas/ids/5": {"schema": record_schema("Deep", reply=["null", "Deep"])},
    "/schemas/ids/6": {"schema": RICH},
    "/subjects/posts-value/versions": {"id": 6, "schema": RICH},
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.path.partition("?")[0]
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.asked.append(path)
        if server.login and self.headers["Authorization"] != f"Basic {server.login}":
            code, body = 401, encode({"error_code": 401, "message": "Unauthorized"})
        elif server.fault:
            code, body = server.fault
        elif path in ANSWERS:
            code, body = 200, encode(ANSWERS[path])
        else:
            code, body = 404, encode({"error_code": 40403, "message": "Schema not found"})
        if code:  # otherwise the connection just closes
            self.send_response(code)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_GET  # noqa: N815

    def log_message(self, *arguments):
        pass


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.fault, server.login = [], None, None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def framed(schema_id, body=b""):
    return b"\x00" + schema_id.to_bytes(4) + body


FRAMINGS = [
    lambda body: (framed(1, body), None),
    lambda body: (b"\x01" + GUID.bytes + body, None),
    lambda body: (body, [("trace", None), ("__value_schema_id", b"\x01" + GUID.bytes)]),
]


@pytest.mark.parametrize("framing", [*FRAMINGS, lambda body: (framed(ord("{"), body), None)])
def test_framed_json_needs_no_registry(framing):
    assert Parser().parse(*framing(POST)).text == "Hi"


@pytest.mark.parametrize("framing", FRAMINGS)
def test_avro_asks_for_its_schema_once(registry, framing):
    parser = Parser(schema_registry=registry.url)
    assert [parser.parse(*framing(AVRO_POST)).text for _ in range(3)] == ["Hi"] * 3
    assert len(registry.asked) == 1


def test_what_confluents_serializer_writes(registry):
    serialize = AvroSerializer(SchemaRegistryClient({"url": registry.url}), RICH)
    record = {"id": 2**60 + 1, "text": "さすが", "created_at": datetime(2026, 3, 5, 10, tzinfo=UTC)}
    value = serialize(record, SerializationContext("posts", MessageField.VALUE))
    post = Parser(schema_registry=registry.url).parse(value)
    assert (post.id, post.text, post.created_at) == (str(2**60 + 1), "さすが", TIME)


def test_a_body_with_a_header_may_start_like_a_frame(registry):
    value = b"\x00\x0aHello"
    post = Parser(schema_registry=registry.url).parse(value, [("__value_schema_id", framed(1))])
    assert (post.id, post.text) == ("0", "Hello")


def test_schema_references(registry):
    parser = Parser("debezium", schema_registry=registry.url)
    assert parser.parse(framed(4, b"\x02c\x02" + AVRO_POST)).text == "Hi"


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (framed(2, b"\x00\x08\x01"), "protobuf"),
        (framed(99, AVRO_POST), "unknown_schema"),
        (framed(1, AVRO_POST[:-1]), "bad_avro"),
        (framed(1, AVRO_POST + b"more"), "bad_avro"),
        (framed(3, b'{"id": '), "bad_json"),
        (framed(5, b"\x02" * 100 + b"\x00"), "too_deep"),
        (framed(5, b"\x02" * 900_000), "too_deep"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_records(registry, value, reason):
    with pytest.raises(RecordError) as caught:
        Parser(schema_registry=registry.url).parse(value)
    assert caught.value.reason == reason


def test_binary_without_a_registry_names_both_formats():
    with pytest.raises(RecordError, match="Avro, give --schema-registry; Protobuf is not"):
        Parser().parse(framed(1, AVRO_POST))


@pytest.mark.parametrize(
    "fault",
    [(503, b"busy"), (404, b"<html>"), (200, b"<html>"), (200, b"{}"), (429, b"{}"), (None, b"")],
)
def test_an_outage_is_no_bad_record(registry, fault):
    parser = Parser(schema_registry=registry.url)
    registry.fault = fault
    with pytest.raises(RegistryUnavailable):
        parser.parse(framed(1, AVRO_POST))
    registry.fault = None
    assert parser.parse(framed(1, AVRO_POST)).text == "Hi"


def test_the_login_comes_from_a_variable_or_a_file(registry, monkeypatch, tmp_path):
    registry.login = base64.b64encode(b"ann:right").decode()
    monkeypatch.setenv(AUTH_VARIABLE, "ann:hunter2")
    with pytest.raises(RegistryUnavailable, match=AUTH_VARIABLE) as caught:
        Parser(schema_registry=registry.url).parse(framed(1, AVRO_POST))
    assert "hunter2" not in str(caught.value)
    (tmp_path / "login").write_text("ann:right\n")
    monkeypatch.setenv(f"{AUTH_VARIABLE}_FILE", str(tmp_path / "login"))
    assert Parser(schema_registry=registry.url).parse(framed(1, AVRO_POST)).text == "Hi"


def test_a_login_in_the_address_is_refused_and_not_shown(registry):
    with pytest.raises(HinikuError, match=AUTH_VARIABLE) as caught:
        Parser(schema_registry=registry.url.replace("//", "//ann:hunter2@"))
    assert "hunter2" not in str(caught.value)
