"""StringFormat."""

import numpy as np
import pytest

import tfops


@pytest.mark.parametrize(
    ("value", "summarize", "expected"),
    [
        ('a"b', 3, rb'"a\"b"'),
        ([b"\x01\xc3\xa9\n'\x7f"], 3, b'["\\001\xc3\xa9\\n\\\'\\177"]'),
        ([True, False], 3, b"[1 0]"),
        (np.float32([0.1, 1 / 3, 1e20, np.nan, -np.inf]), -1, b"[0.1 0.333333343 1e+20 nan -inf]"),
        (np.float64([0.1, 1 / 3]), 3, b"[0.1 0.33333333333333331]"),
        (np.float16([0.1]), 3, b"[0.0999755859]"),
        (np.arange(9).reshape(1, 3, 3), 1, b"[[[0 ... 2]\n  ...\n  [6 ... 8]]]"),
        (np.arange(4).reshape(2, 1, 2), 1, b"[[[0 1]]\n\n [[2 3]]]"),
        (np.zeros((2, 0)), 3, b"[\n ...]"),
        (np.zeros((0, 2)), 3, b"[]"),
        (5, 0, b"..."),
    ],
)
def test_tensor_is_written_with_the_ends_of_each_axis(lib, value, summarize, expected):
    text = lib.raw_ops.StringFormat(inputs=[lib.constant(value)], summarize=summarize)
    assert text.numpy() == expected


def test_each_placeholder_gets_one_input(lib):
    @lib.function
    def write(x):
        return lib.raw_ops.StringFormat(inputs=[x, -x], template="{} or {}!", placeholder="{}")

    assert write(lib.constant(2)).numpy() == b"2 or -2!"
    with pytest.raises(lib.errors.InvalidArgumentError, match="placeholders"):
        lib.raw_ops.StringFormat(inputs=[lib.constant(2)], template="%s %s")


def test_complex_numbers_are_refused():
    with pytest.raises(tfops.errors.InvalidArgumentError, match="complex64"):
        tfops.raw_ops.StringFormat(inputs=[np.complex64(1)])
