"""Run `hiniku` as a user does."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
CORPORA = ROOT / "training" / "corpora"


def hiniku(*arguments, without=None):
    """`without` names a package that the command must not be able to import."""
    hide = f"import sys; sys.modules[{without!r}] = None; " if without else ""
    program = f"{hide}from hiniku.cli import main; main()"
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)


def assert_refused(finished, *words):
    """Exit code 2, and one line that holds all the words."""
    assert finished.returncode == 2, finished.stderr
    assert len(finished.stderr.splitlines()) == 1, finished.stderr
    for word in words:
        assert word in finished.stderr
