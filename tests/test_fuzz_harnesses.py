"""Keeps the Python harnesses in fuzz/ working. `tox -e fuzz` does the fuzzing."""

import importlib
from random import Random

import pytest
from support import ROOT


@pytest.fixture(params=["table_files", "graphs", "checkpoints", "saved_models"])
def harness(request, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "fuzz")
    return importlib.import_module(request.param)


def test_every_seed_is_accepted(harness):
    assert set(map(harness.check, harness.seeds())) == {1, 2}


def test_some_changed_seeds_are_refused_and_some_are_used(harness):
    random = Random(0)
    changed = [harness.mutate(seed, random, lambda data: data[1:]) for seed in harness.seeds() * 20]
    assert set(map(harness.check, changed)) == {0, 1, 2}
