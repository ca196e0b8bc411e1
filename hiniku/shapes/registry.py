"""Avro records, read with their writer's schema from a Schema Registry."""

import json
from io import BytesIO
from typing import Any
from urllib.parse import urlsplit

import fastavro
import msgspec
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

from hiniku.errors import HinikuError, RecordError
from hiniku.recent import RecentCache
from hiniku.secrets import read_secret
from hiniku.shapes.decoding import check_depth, decode_json, too_deep
from hiniku.shapes.framing import RegistryUnavailable, SchemaId

AUTH_VARIABLE = "HINIKU_SCHEMA_REGISTRY_AUTH"
_TIMEOUT_SECONDS = 5
_SCHEMAS_KEPT = 1000
_SCHEMA_NOT_FOUND = 40403


class _Writer(msgspec.Struct):
    schema_type: str
    avro: Any = None


class Registry:
    """Asks for each schema once. Nothing is asked until a record needs it."""

    def __init__(self, url: str) -> None:
        if "@" in url:
            raise HinikuError(f"the registry's address holds a login: put it in {AUTH_VARIABLE}")
        if urlsplit(url).scheme not in ("http", "https"):
            raise HinikuError(f"the registry's address is {url!r}: start it with https://")
        self._url = url
        self._writers: RecentCache[SchemaId, _Writer] = RecentCache(_SCHEMAS_KEPT)
        # Callers decide how long to keep trying.
        settings: dict[str, Any] = {"url": url, "timeout": _TIMEOUT_SECONDS, "max.retries": 0}
        if login := _login():
            settings["basic.auth.user.info"] = login
        self._client = SchemaRegistryClient(settings)

    def decode(self, schema_id: SchemaId, body: bytes) -> object:
        writer = self._writers.get(schema_id)
        if writer is None:
            writer = self._writers[schema_id] = self._fetch(schema_id)
        if writer.schema_type == "PROTOBUF":
            raise RecordError(
                "protobuf", "the record is Protobuf, which is not supported: send JSON or Avro"
            )
        return decode_json(body) if writer.avro is None else _read_avro(writer, schema_id, body)

    def _fetch(self, schema_id: SchemaId) -> _Writer:
        try:
            if isinstance(schema_id, int):
                schema = self._client.get_schema(schema_id)
            else:
                schema = self._client.get_schema_by_guid(str(schema_id))
            if (schema_type := schema.schema_type or "AVRO") != "AVRO":
                return _Writer(schema_type)
            sources = self._with_references(schema, set())
        except SchemaRegistryError as error:
            if error.error_code == _SCHEMA_NOT_FOUND:
                raise RecordError(
                    "unknown_schema", f"the registry at {self._url} has no schema {schema_id}"
                ) from None
            status = error.http_status_code
            raise self._unavailable(f"HTTP {status}", refused=status in (401, 403)) from None
        except Exception as error:  # the client passes on whatever its HTTP library raises
            raise self._unavailable(f"{type(error).__name__}: {error}") from error
        return _Writer(schema_type, _parse_avro(sources, schema_id))

    def _with_references(self, schema: Schema, seen: set[tuple[str, int]]) -> list[str]:
        """The schema's text, after those of the schemas that it builds on."""
        sources: list[str] = []
        for reference in schema.references or ():
            name = (reference.subject or "", reference.version or 0)
            if name not in seen:
                seen.add(name)
                referred = self._client.get_version(*name, deleted=True).schema
                sources += self._with_references(referred, seen)
        if not schema.schema_str:
            raise ValueError("the answer holds no schema")
        return [*sources, schema.schema_str]

    def _unavailable(self, cause: str, refused: bool = False) -> RegistryUnavailable:
        # The client would keep a wrong answer for good.
        self._client.clear_caches()  # type: ignore[no-untyped-call]
        way_out = f"set {AUTH_VARIABLE} to user:password" if refused else "check --schema-registry"
        return RegistryUnavailable(
            f"the Schema Registry at {self._url} gave no schema ({cause}): {way_out}"
        )


def _login() -> str | None:
    login = read_secret(AUTH_VARIABLE)
    if login and ":" not in login:
        raise HinikuError(f"{AUTH_VARIABLE} has no colon: write it as user:password")
    return login


def _parse_avro(sources: list[str], schema_id: SchemaId) -> Any:
    named: dict[str, Any] = {}
    try:
        return [fastavro.parse_schema(json.loads(source), named) for source in sources][-1]
    except Exception as error:  # fastavro's errors share no base
        raise RecordError("unknown_schema", f"schema {schema_id} is not Avro: {error}") from None


def _read_avro(writer: _Writer, schema_id: SchemaId, body: bytes) -> object:
    stream = BytesIO(body)
    try:
        record = fastavro.schemaless_reader(stream, writer.avro, handle_unicode_errors="replace")
        check_depth(record)
        if not stream.read(1):
            return msgspec.to_builtins(record)  # times, decimals and UUIDs, as JSON has them
    except (RecursionError, RecordError):
        raise too_deep() from None
    except Exception:  # a damaged body fails in many ways, and their messages may quote it
        pass
    raise RecordError("bad_avro", f"the record does not match its Avro schema, {schema_id}")
