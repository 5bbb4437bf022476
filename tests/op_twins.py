"""Runs a raw op on a dict of arguments, eagerly or traced, and compares two such outcomes.

Arrays and lists of arrays are inputs, and every other value is an attribute.
"""

import os

import numpy as np

import tfops

SEEDS = range(int(os.environ.get("TFOPS_SEEDS", 40)))


def is_input(value):
    is_list = isinstance(value, list) and value and is_input(value[0])
    return is_list or isinstance(value, np.ndarray | np.generic)


def each_array(function, value):
    return [function(each) for each in value] if isinstance(value, list) else function(value)


def inputs_and_attributes(lib, case):
    def convert(array):
        return lib.constant(array, lib.string if array.dtype == object else None)

    inputs = {name: each_array(convert, value) for name, value in case.items() if is_input(value)}
    return inputs, {name: value for name, value in case.items() if name not in inputs}


def as_list(result):
    if isinstance(result, list | tuple):
        return [tensor for each in result for tensor in as_list(each)]
    return [] if result is None else [result]


def outcome(lib, call):
    """The outputs as a list, or the name of the error's class."""
    try:
        result = call()
    except lib.errors.OpError as error:
        return type(error).__name__
    return as_list(result)


def eager_outcome(lib, name, case):
    inputs, attributes = inputs_and_attributes(lib, case)
    return outcome(lib, lambda: getattr(lib.raw_ops, name)(**inputs, **attributes))


def assert_same(found, expected, case, tolerance=0):
    if isinstance(found, str) or isinstance(expected, str):
        assert found == expected, case
        return
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours.dtype.name, list(ours.shape)) == (theirs.dtype.name, list(theirs.shape)), case
        if tolerance and (ours.dtype.is_floating or ours.dtype.is_complex):
            bound = tolerance * (500 if ours.dtype.name == "float16" else 1)
            np.testing.assert_allclose(
                ours.numpy(), theirs.numpy(), bound, bound, err_msg=str(case)
            )
        else:
            np.testing.assert_array_equal(ours.numpy(), theirs.numpy(), str(case))


def spec_knowing(known):
    def spec(tensor):
        shapes = {"shape": tensor.shape, "rank": [None] * tensor.ndim, "dtype": None}
        return tfops.TensorSpec(shapes[known], tensor.dtype)

    return spec


def traced_outcome(name, case, known):
    """Also checks that whatever the trace says of the outputs is true."""
    inputs, attributes = inputs_and_attributes(tfops, case)
    # Small integers stay constants unless nothing is to be known, as they do in real programs.
    passed = dict(list(inputs.items())[: 1 if known == "shape" else None])
    symbols = []

    def program(passed):
        result = getattr(tfops.raw_ops, name)(**{**inputs, **passed}, **attributes)
        symbols[:] = as_list(result)
        return result

    specs = {key: each_array(spec_knowing(known), value) for key, value in passed.items()}
    results = outcome(tfops, lambda: tfops.function(program, [specs])(passed))
    for symbol, result in zip(symbols, () if isinstance(results, str) else results, strict=False):
        assert tfops.TensorSpec.from_tensor(symbol).is_compatible_with(result), case
    return results


def compare_graphs_with_eager_calls(name, make_case, draw, traced=traced_outcome):
    """Returns for how many of the seeds the op took its arguments."""
    accepted = 0
    for seed in SEEDS:
        case = make_case(draw(seed))
        expected = eager_outcome(tfops, name, case)
        accepted += not isinstance(expected, str)
        for known in ("shape", "rank", "dtype"):
            assert_same(traced(name, case, known), expected, (case, known))
    return accepted
