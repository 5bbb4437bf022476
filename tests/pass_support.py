"""Runs a function with the graph passes and without."""

import contextlib

import numpy as np

import tfops as tf


@contextlib.contextmanager
def without_passes():
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    try:
        yield
    finally:
        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": False})


def ops_run(function, *arguments, **keywords):
    """By op, how often it ran in one call. A fused op that gave way to the originals is absent."""
    with tf.profiler.Profile() as profile:
        function(*arguments, **keywords)
    calls = {}
    for each in profile.ops:
        if each.calls:
            calls[each.op] = calls.get(each.op, 0) + each.calls
    return calls


def assert_same_both_ways(function, *arguments, tolerance=0, **keywords):
    """Checks a traced function or a signature, and returns `ops_run` with the passes."""
    found = function(*arguments, **keywords)
    with without_passes():
        expected = function(*arguments, **keywords)
    flat = [tf.nest.flatten(each, expand_composites=True) for each in (found, expected)]
    for ours, theirs in zip(*flat, strict=True):
        ours, theirs = np.asarray(ours), np.asarray(theirs)
        if tolerance and theirs.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, tolerance, tolerance, strict=True)
        else:
            np.testing.assert_array_equal(ours, theirs, strict=True)
    return ops_run(function, *arguments, **keywords)
