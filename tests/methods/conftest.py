from functools import cache

import pytest

from hiniku_training import train
from tests.methods.toys import QUICK
from tests.tiny import tiny_base, toy_rows, write_rows


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    return tiny_base(tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="session")
def toy_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toys")
    return cache(lambda cue: write_rows(folder / f"{cue}.jsonl", toy_rows(cue, 320)))


@pytest.fixture(scope="session")
def trained(tmp_path_factory, base, toy_file):
    """Each distinct run once: its folder and its figures."""

    @cache
    def run(architecture, cue, **options):
        out = tmp_path_factory.mktemp(architecture)
        options = QUICK | {"base": base, "architecture": architecture} | options
        return out, train(toy_file(cue), out, **options)

    return run
