"""Secrets come from variables or files, never from flags, which other users can see."""

import os
from pathlib import Path


def read_secret(variable: str) -> str | None:
    """The content of the file that VARIABLE_FILE names, or else the variable's value."""
    file = os.environ.get(f"{variable}_FILE")
    return Path(file).read_text().strip() if file else os.environ.get(variable)
