"""Comparisons with onnx 1.17 itself, which run where it is the installed version."""

import inspect
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import run_script

from tfops.onnx import helper, numpy_helper

onnx = pytest.importorskip("onnx")
pytestmark = pytest.mark.skipif(not onnx.__version__.startswith("1.17."), reason="needs onnx 1.17")


def public_functions(module):
    members = inspect.getmembers(module, inspect.isfunction)
    return {n: f for n, f in members if f.__module__ == module.__name__ and not n.startswith("_")}


def parameters(function):
    return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]


def test_every_function_has_its_signature():
    from tfops.onnx import _legacy_subbyte

    for theirs, ours, count in (
        (onnx.helper, helper, 50),
        (onnx.numpy_helper, numpy_helper, 15),
        (onnx.subbyte, _legacy_subbyte, 3),
    ):
        assert len(public_functions(theirs)) == count
        for name, function in public_functions(theirs).items():
            assert parameters(getattr(ours, name)) == parameters(function), name


def test_the_helper_tests_in_the_wheel_pass_on_our_helper(tmp_path):
    tests = Path(onnx.__file__).parent / "test"
    result = run_script(f"""
        import sys
        import onnx.reference.ops
        import pytest
        import tfops.onnx

        onnx.helper = tfops.onnx.helper
        sys.path.append({str(tests)!r})
        status = pytest.main([
            {str(tests / "helper_test.py")!r}, "-q", "-p", "no:cacheprovider", "-c", "/dev/null",
            "--rootdir", {str(tmp_path)!r},
        ])
        assert sys.modules["helper_test"].helper is tfops.onnx.helper
        sys.exit(status)
    """)
    assert "119 passed" in result.stdout


def test_mapping_stands_in_for_the_original():
    from tfops.onnx import _legacy_mapping

    names = [name for name in vars(onnx.mapping) if name.isupper() and name[0] != "_"]
    assert len(names) == 7
    for name in names:
        assert getattr(_legacy_mapping, name) == dict(getattr(onnx.mapping, name).items()), name


@pytest.mark.parametrize("signed", [True, False])
def test_subbyte_stands_in_for_the_original(signed):
    from tfops.onnx import _legacy_subbyte

    x = np.arange(-20, 20, 0.25)
    for name, arguments in (
        ("float32_to_4bit_unpacked", [x]),
        ("float32_to_4bit_unpacked", [2.5]),
        ("float32x2_to_4bitx2", [x, x[::-1]]),
        ("float32x2_to_4bitx2", [3, -9]),
        ("unpack_single_4bitx2", [np.arange(256, dtype=np.uint8)]),
        ("unpack_single_4bitx2", [0x9C]),
    ):
        ours, theirs = (getattr(module, name) for module in (_legacy_subbyte, onnx.subbyte))
        assert_array_equal(ours(*arguments, signed), theirs(*arguments, signed), strict=True)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("float32_to_bfloat16", {}),
        ("float32_to_bfloat16", {"truncate": True}),
        ("float32_to_float8e4m3", {"scale": 3.0}),
        ("float32_to_float8e4m3", {"uz": True}),
        ("float32_to_float8e4m3", {"uz": True, "saturate": False}),
        ("float32_to_float8e5m2", {}),
        ("float32_to_float8e5m2", {"fn": True, "uz": True}),
        ("float32_to_float8e5m2", {"fn": True, "uz": True, "saturate": False}),
    ],
)
def test_converters_give_the_same_codes(name, options):
    x = (np.arange(2**16, dtype=np.uint32) << 16).view(np.float32).tolist()
    ours, theirs = getattr(helper, name), getattr(onnx.helper, name)
    assert [ours(value, **options) for value in x] == [theirs(value, **options) for value in x]
