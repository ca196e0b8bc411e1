import pytest

from hiniku.cli import COMMANDS
from tests.commands import assert_refused, hiniku


def test_help_lists_every_command_without_torch():
    finished = hiniku("--help", without="torch")
    assert finished.returncode == 0
    assert all(name in finished.stdout for name in COMMANDS)


@pytest.mark.parametrize("package", ["torch", "faust", "duckdb"])
def test_scoring_a_text_needs_no_heavy_package(package):
    assert hiniku("score", "--text", "Great.", without=package).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["scoer"], ["scoer", "--help"]),
        (["score", "--txet", "a"], ["--txet", "hiniku score --help"]),
        (["score", "--text", "a", "--threshold", "high"], ["high-precision"]),
        (["score", "--text", "a", "--model", "nowhere"], ["nowhere", "hiniku export"]),
        (["export", "default"], ["--out"]),
    ],
)
def test_a_mistake_gets_one_line(arguments, words):
    assert_refused(hiniku(*arguments), *words)


def test_a_missing_extra_gives_its_install_command(tmp_path):
    finished = hiniku("train", "rows.csv", "--out", tmp_path / "run", without="torch")
    assert_refused(finished, 'pip install ".[train]"')
