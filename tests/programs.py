"""Programs that some tests need and pip cannot install."""

import os
import shutil

import pytest


def find_program(name, source):
    """The program's path. Without it the test is skipped, except in CI, where it fails."""
    if path := shutil.which(name):
        return path
    message = f"{name} is not on PATH: install {source}"
    if os.environ.get("CI") == "true":
        pytest.fail(message)
    pytest.skip(message)
