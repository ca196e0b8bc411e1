import json
from types import SimpleNamespace

import pytest

from hiniku.cli import run


@pytest.fixture
def command(capfd):
    """Run a command line in this process, which saves each test an interpreter's start."""

    def call(*arguments):
        code = run([*map(str, arguments), "--threads", "1"])
        stdout, stderr = capfd.readouterr()
        records = [json.loads(line) for line in stdout.split("\n") if line]
        return SimpleNamespace(returncode=code, records=records, stderr=stderr)

    return call


@pytest.fixture
def saved(tmp_path):
    """Write a file from bytes, text, or records as JSON Lines."""

    def save(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
