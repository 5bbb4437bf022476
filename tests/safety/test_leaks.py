"""Repeated calls leave nothing behind. `--leak-calls` says how many each test makes."""

import ctypes
import mmap
import os
import time

import pytest
from model_support import MODELS
from safety import call_families as families
from safety.leak_meter import SLACK, leaks, libc

import tfops

pytestmark = pytest.mark.unsanitized("reads the statistics of the allocators that it replaces")


@pytest.fixture
def call_count(request):
    return request.config.getoption("--leak-calls")


@pytest.mark.parametrize("family", families.IN_PROCESS)
def test_calls_leak_nothing(family, call_count):
    calls = family()
    assert leaks(families.by_both_paths(calls), -(-call_count // (2 * len(calls)))) == {}


def test_loading_leaks_nothing(tmp_path, call_count):
    """A load costs as much as tens of other calls, so there are a tenth as many."""
    calls = families.storage(tmp_path)
    assert leaks(calls, -(-call_count // (10 * len(calls)))) == {}


def test_loading_a_model_leaks_nothing(call_count):
    """A load costs as much as a thousand other calls."""
    folder = MODELS / "text_embedding_pooling" / "model"
    assert leaks([lambda: tfops.saved_model.load(folder)], call_count // 1000) == {}


def test_calls_between_processes_leak_nothing(two_tasks, call_count):
    for task in two_tasks:
        task.start(f"""
            from safety import call_families as families, leak_meter
            calls = families.between_tasks(own_task())
            work = families.by_both_paths(calls), -(-{call_count} // (4 * len(calls)))
            # On a busy machine a task may start one more thread to serve. A leak shows twice.
            leak_meter.leaks(*work) and leak_meter.leaks(*work)
        """)
    while any(task.is_busy() for task in two_tasks):
        time.sleep(0.05)
    assert [task.result() for task in two_tasks] == [{}, {}]


def test_meter_sees_the_smallest_leak_of_each_kind():
    argument, blocks, mappings, descriptors = ["argument"], [], [], []
    calls = [
        lambda: libc.malloc(1),
        lambda: blocks.append(object()),
        lambda: descriptors.append(os.dup(0)),
        lambda: mappings.append(mmap.mmap(-1, 1)),
        lambda: ctypes.pythonapi.Py_IncRef(ctypes.py_object(argument)),
    ]
    kinds = [*SLACK, f"references to {argument}"]
    for call, kind in zip(calls, kinds, strict=True):
        assert kind in leaks([call], 0, warm_up=1)
    for descriptor in descriptors:
        os.close(descriptor)
