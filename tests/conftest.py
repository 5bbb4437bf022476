import functools
import gc
import os
import signal

import pytest
from hypothesis import HealthCheck, settings
from support import IS_LINUX_BUILD

import tfops
from tfops._dispatch.containers import current_container
from tfops._native import host, tables

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# With AVX-512, TensorFlow turns to oneDNN, which gives wrong shapes for empty convolutions.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")


def pytest_addoption(parser):
    parser.addoption(
        "--tensorflow", action="store_true", help="also run the twin tests on TensorFlow"
    )
    parser.addoption(
        "--leak-calls", type=int, default=5000, help="how many calls each leak test makes"
    )
    parser.addoption(
        "--large-shortages", action="store_true", help="fail the allocations of all large batches"
    )
    parser.addoption(
        "--only-peers", action="store_true", help="leave out files that need no other library"
    )
    parser.addoption("--fail-on-skip", action="store_true", help="count a skip as a failure")


def pytest_configure(config):
    # A shell starts background jobs with SIGINT ignored, which the Ctrl-C tests would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", "tensorflow: needs TensorFlow; runs with --tensorflow")
    config.addinivalue_line("markers", "unsanitized(reason): cannot work under a sanitizer")
    config.addinivalue_line("markers", "unemulated(reason): cannot work under qemu-user")
    config.addinivalue_line("markers", "racy(reason): races on purpose, so not for `tox -e tsan`")


@functools.cache
def _may_need_a_peer(path):
    return "importorskip" in path.read_text("utf-8")


def _is_wanted(config, item):
    if item.get_closest_marker("tensorflow"):
        return config.getoption("--tensorflow")
    return not config.getoption("--only-peers") or _may_need_a_peer(item.path)


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[each for each in items if not _is_wanted(config, each)])
    items[:] = [each for each in items if _is_wanted(config, each)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--fail-on-skip"):
        report.outcome, report.longrepr = "failed", report.longrepr[-1]
    return report


@pytest.fixture(scope="session")
def tensorflow():
    """The oracle, for tests marked `tensorflow`."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import tensorflow

    return tensorflow


@pytest.fixture
def groups():
    if not IS_LINUX_BUILD:
        pytest.skip("groups of processes need Linux")


def _library(request):
    if request.param == "tensorflow":
        yield request.getfixturevalue("tensorflow")
        return
    tfops.context.context().force_fallback = request.param == "fallback"
    yield tfops
    tfops.context.context().force_fallback = False


@pytest.fixture(
    params=["fast", "fallback", pytest.param("tensorflow", marks=pytest.mark.tensorflow)]
)
def lib(request):
    """For behaviour that tfops keeps: tfops by each path, and TensorFlow."""
    yield from _library(request)


@pytest.fixture(params=["fast", "fallback"])
def tf(request):
    """For behaviour that only tfops has: tfops by each path."""
    yield from _library(request)


@pytest.fixture(params=["widest-1", "avx2-3", "portable-1", "portable-3"])
def every_kernel(request):
    """Runs a test with each set of instructions, on one thread and on three."""
    instructions, threads = request.param.split("-")
    had_avx2 = host.uses_avx2()
    host.allow_avx2(had_avx2 and instructions != "portable")
    host.allow_avx512(instructions == "widest")
    host.set_thread_count(int(threads))
    yield
    host.allow_avx2(had_avx2)
    host.allow_avx512(True)
    host.set_thread_count(0)


@pytest.fixture(params=["widest", "avx2"])
def every_width(request):
    """For the few routines that have a version for AVX-512: with it, and without."""
    host.allow_avx512(request.param == "widest")
    yield
    host.allow_avx512(True)


@pytest.fixture(autouse=True)
def no_table_leaks():
    """Every table that a test makes must die with it, or with its name."""
    before = tables.live_count()
    yield
    current_container().handles.clear()
    if tables.live_count() > before:
        gc.collect()
    assert tables.live_count() <= before
