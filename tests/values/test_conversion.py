import collections
import pickle
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_tensor

import tfops
from tfops._native.readers import read_common
from tfops._values.conversion import to_tensor


@pytest.mark.parametrize(
    ("value", "expected", "dtype"),
    [
        (1, 1, "int32"),
        ([1, 2**31], [1, 2**31], "int64"),
        ([[1, 2.5]], [[1, 2.5]], "float32"),
        ([], [], "float32"),
        ([[], []], [[], []], "float32"),
        (True, True, "bool"),
        ([1j], [1j], "complex128"),
        (["é", b"\xff\0", "\0€😀"], [b"\xc3\xa9", b"\xff\0", "\0€😀".encode()], "string"),
        (np.array(["ab", "é", "", "a\0b"]), [b"ab", b"\xc3\xa9", b"", b"a\0b"], "string"),
        (np.array([[b"a"], [b"abcdefghijk"]]), [[b"a"], [b"abcdefghijk"]], "string"),
        (np.array(["a", b"b"], object), [b"a", b"b"], "string"),
        (np.array([1, 2], ">i2"), [1, 2], "int16"),
        (np.arange(6).reshape(2, 3).T, [[0, 3], [1, 4], [2, 5]], "int64"),
        (np.uint8(7), 7, "uint8"),
        ([np.int64(1), 2], [1, 2], "int32"),
        ([np.float16(1)], [1], "float16"),
        ([np.float64(0.1)], [0.1], "float64"),
        ([np.array([1, 2]), np.array([3, 4])], [[1, 2], [3, 4]], "int32"),
        (range(3), [0, 1, 2], "int32"),
        (np.array([1.5], ml_dtypes.bfloat16), [1.5], "bfloat16"),
    ],
)
def test_dtype_follows_from_the_value(lib, value, expected, dtype):
    assert_tensor(lib.constant(value), expected, dtype)


@pytest.mark.parametrize(
    "value",
    [2**63, 1e300, [True, 2], ["a", 1], [1, "a"], None, [[1], [2, 3]], [1, [2]], "\ud800", {1}],
    ids=ascii,
)
def test_value_without_a_dtype_is_refused(lib, value):
    with pytest.raises(ValueError):  # noqa: PT011
        lib.constant(value)


@pytest.mark.parametrize(
    ("value", "dtype"), [(1.0, "int32"), (1, "bool"), ("1", "int32"), (1, "string")]
)
def test_literal_of_another_kind_is_refused(lib, value, dtype):
    with pytest.raises(TypeError):
        lib.constant(value, dtype)


def test_explicit_dtype_hint_and_shape(lib):
    assert_tensor(lib.constant([1, 2], lib.float64), [1, 2], "float64")
    assert_tensor(lib.constant(2**64 - 1, lib.uint64), 2**64 - 1, "uint64")
    assert_tensor(lib.constant(np.array([1, 2]), lib.int8), [1, 2], "int8")
    assert_tensor(lib.constant([], lib.string), [], "string")
    assert_tensor(lib.constant(range(4), shape=[2, 2]), [[0, 1], [2, 3]])
    assert_tensor(lib.constant(7, shape=[1, 2]), [[7, 7]])
    assert_tensor(lib.constant("a", shape=[2]), [b"a", b"a"])
    assert_tensor(lib.convert_to_tensor(1, dtype_hint=lib.int64), 1, "int64")
    assert_tensor(lib.convert_to_tensor(1.5, dtype_hint=lib.int64), 1.5, "float32")
    assert_tensor(lib.constant([lib.constant(1, lib.int64).numpy(), 2], lib.int64), [1, 2])
    assert_tensor(lib.convert_to_tensor([lib.constant(1, lib.int64), 2]), [1, 2], "int64")
    with pytest.raises(TypeError):
        lib.constant([1, 2, 3], shape=[2, 2])
    with pytest.raises(ValueError, match="int64"):
        lib.convert_to_tensor(lib.constant(1), lib.int64)


@pytest.mark.parametrize(
    ("value", "dtype", "error", "message"),
    [
        (300, "int8", ValueError, "300 is out of range for int8"),
        ([0, 8], "int4", ValueError, "element 1, 8, is out of range"),
        (np.array([1, 2**32 + 1]), "int32", ValueError, "element 1, 4294967297,"),
        (np.array([2.0**63]), "int64", ValueError, "out of range"),
        (np.array([-1]), "uint64", ValueError, "out of range"),
        (np.array([0, 1.9]), "int64", TypeError, "element 1, 1.9, is not an integer"),
        (np.array([np.nan]), "int64", TypeError, "not an integer"),
        (np.array([1j]), "float32", TypeError, "complex"),
        (10**400, "float64", ValueError, "out of range"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_cast_that_changes_an_integer_is_refused(value, dtype, error, message):
    with pytest.raises(error, match=message):
        tfops.constant(value, dtype)


@pytest.mark.parametrize(
    "keys",
    [
        ["a", None],
        [1, None],
        np.array(["a", None], object),
        np.array(["a", float("nan")], object),
        np.array(["a", None], np.dtypes.StringDType(na_object=None)),
    ],
)
def test_null_is_refused_with_its_position(keys):
    with pytest.raises(ValueError, match="element 1 is null"):
        tfops.constant(keys)


@pytest.mark.parametrize(
    ("value", "advice"),
    [({1: 2}.keys(), "Make a list"), (tfops.ragged.constant([[1]]), "pass its `values`")],
)
def test_container_that_is_no_tensor_gets_advice(value, advice):
    with pytest.raises(ValueError, match=advice):
        tfops.transpose(value)


def test_new_axis(lib):
    assert lib.constant([1, 2])[:, lib.newaxis].shape == [2, 1]


def test_variable_width_and_unaligned_arrays():
    words = np.array([["é", "x" * 40], ["", "a\0"]], np.dtypes.StringDType())
    assert_tensor(tfops.constant(words.T), [[b"\xc3\xa9", b""], [b"x" * 40, b"a\0"]])
    assert_tensor(tfops.constant(np.array(["ab"], ">U2")), [b"ab"])
    unaligned = np.frombuffer(b"\0" + np.int64(5).tobytes(), np.int64, offset=1)
    assert_tensor(tfops.constant(unaligned), [5])


def test_endless_nesting_is_refused_quickly():
    loop = []
    loop += [loop, loop]
    huge = doubled(60, lambda each: [each, each])
    hidden = np.empty(1, object)
    hidden[0] = huge
    for value in (loop, huge, [hidden], [np.zeros(2), huge], collections.UserString("a")):
        with pytest.raises(ValueError, match=r"nested|limit|uneven"):
            tfops.constant(value)


def doubled(depth, wrap):
    value = 1.0
    for _ in range(depth):
        value = wrap(value)
    return value


@pytest.mark.parametrize(
    "value",
    [
        lambda: doubled(40, lambda each: [each, each]),
        lambda: doubled(40, lambda each: (each, each)),
        lambda: [[1.0] * 2**20] * 2**20,
    ],
)
def test_list_past_the_limit_is_refused_by_every_entry(value):
    identity = tfops.function(lambda x: x)
    for entry in (
        lambda x: tfops.subbyte.cast(x, "int4"),
        lambda x: tfops.subbyte.quantize([1.0], "int4", x),
        identity,
        identity.get_concrete_function,
        lambda x: identity(x={"odd": [0, x]}),
        lambda x: tfops.function(lambda: x)(),
    ):
        with pytest.raises(ValueError, match=r"limit of 2\*\*31"):
            entry(value())
    with pytest.raises(TypeError, match="was traced for 1"):
        identity.get_concrete_function(1)(value())


def test_ragged_tensor_stops_at_rank_64():
    deepest = tfops.ragged.constant(doubled(64, lambda each: [each]))
    assert deepest.shape.rank == 64
    with pytest.raises(ValueError, match="rank would be 65"):
        tfops.RaggedTensor.from_row_splits(deepest, [0, 1])
    with pytest.raises(ValueError, match="rank would be 65"):
        deepest.with_flat_values([[1]])
    table = tfops.lookup.experimental.MutableHashTable("int64", "int64", [0, 0])
    with pytest.raises(ValueError, match="rank would be 65"):
        table.lookup(tfops.cast(deepest, "int64"))


@pytest.mark.parametrize("shape", [[], [0, 2], [2, *[1] * 39], [1] * 64])
def test_string_tensor_of_any_rank_pickles(shape):
    tensor = tfops.constant(["a\0", "b"][: np.prod(shape, dtype=int)], "string", shape)
    for value in (tensor, tfops.Variable(tensor)):
        found = pickle.loads(pickle.dumps(value))
        assert (found.dtype, found.shape) == (tfops.string, shape)
        assert np.asarray(found).tolist() == np.asarray(tensor).tolist()


@pytest.mark.parametrize("row", [np.arange(64, dtype=np.float32), [0.5] * 64, np.arange(64)])
def test_list_of_rows_needs_little_more_memory_than_its_tensor(row):
    rows = [row.copy() for _ in range(20_000)]
    tracemalloc.start()
    try:
        tensor = tfops.constant(rows)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * np.asarray(tensor).nbytes
    np.testing.assert_array_equal(tensor, rows)


def test_position_in_an_error_counts_from_the_first_row():
    rows = [np.zeros(1000, np.int64)] * 99 + [[0] * 999 + [300]]
    with pytest.raises(ValueError, match="element 99999, 300, is out of range"):
        tfops.constant(rows, "int8")


@given(
    st.data(), st.lists(st.integers(1, 3), max_size=4), st.sampled_from(["int64", "U30", "bool"])
)
def test_arrays_at_any_depth_count_as_lists(data, shape, dtype):
    numbers = np.random.default_rng(0).integers(0, 3, shape)
    whole = np.asarray(numbers * data.draw(st.sampled_from([1, 2**61 + 1]))).astype(dtype)

    def mix(part):
        if data.draw(st.booleans()):
            return part
        return [mix(part[n, ...]) for n in range(len(part))] if part.ndim else part.item()

    found, expected = tfops.constant([mix(whole)]), tfops.constant([whole.tolist()])
    assert_tensor(found, expected.numpy(), expected.dtype.name)


@pytest.mark.parametrize(
    "value",
    [
        [np.zeros((1, 2)), [[1]]],
        [np.zeros((1, 2)), [1]],
        [np.zeros(1), [[1]]],
        [np.zeros(1), 1],
        [np.zeros((1, 2)), np.zeros((1, 3))],
        [np.zeros((1, 2)), [np.zeros(3)]],
        [np.zeros((1, 2, 1)), [[1, 2]]],
    ],
)
def test_arrays_and_lists_of_other_shapes_are_refused(value):
    for ordered in (value, value[::-1]):
        with pytest.raises(ValueError, match="uneven"):
            tfops.constant(ordered)


@pytest.mark.parametrize("name", ["constant", "convert_to_tensor"])
def test_error_names_the_function_that_was_called(name):
    convert, floats = getattr(tfops, name), tfops.constant([1.0])
    for value, error in [
        ([1, None], ValueError),
        (np.broadcast_to(0, (2**25, 2**25)), tfops.errors.ResourceExhaustedError),
        ([floats, tfops.constant([1])], tfops.errors.InvalidArgumentError),
        ([floats, tfops.constant([1.0, 2.0])], tfops.errors.InvalidArgumentError),
        ([floats, ["a"]], TypeError),
    ]:
        with pytest.raises(error, match=rf"^{name}: `value`: (?!\w+:)"):
            convert(value)
    with pytest.raises(TypeError, match=f"^{name}: `dtype`"):
        convert(1, "integer")


def test_error_of_an_inner_conversion_names_the_outer_function():
    with pytest.raises(ValueError, match=r"^Variable: `initial_value`: element 1 is null"):
        tfops.Variable([1, None])
    with pytest.raises(ValueError, match=r"^ragged\.constant: `pylist`: element 1 is null"):
        tfops.ragged.constant([[1], [None]])
    with pytest.raises(TypeError, match=r"^constant: `shape`: .* does not fill"):
        tfops.constant(tfops.constant([1, 2]), shape=[3])


def test_array_in_a_list_counts_towards_the_limit():
    with pytest.raises(ValueError, match="limit"):
        tfops.constant([np.broadcast_to(0, (2**20, 2**20))])


def test_rows_of_an_empty_array_cost_nothing():
    hollow = np.zeros((2**30, 0), np.int64)
    assert tfops.constant([hollow, hollow]).shape == [2, 2**30, 0]
    with pytest.raises(ValueError, match="uneven"):
        tfops.constant([hollow, [1]])
    with pytest.raises(ValueError, match="uneven"):
        tfops.constant([hollow, np.zeros((2**30, 1, 0))])
    with pytest.raises(tfops.errors.InvalidArgumentError, match="`shape` must be a vector"):
        tfops.broadcast_to(1, hollow)
    constant = tfops.constant(hollow)
    assert "= ..." in str(tfops.function(lambda: constant).get_concrete_function())


def test_list_of_empty_tensors_keeps_every_axis(lib):
    found = lib.convert_to_tensor([lib.zeros([2, 0, 3], lib.int64)] * 2)
    assert (found.shape, found.dtype) == ([2, 2, 0, 3], lib.int64)


def test_constant_keeps_a_copy():
    array = np.arange(3)
    tensors = tfops.constant(array), tfops.convert_to_tensor(array)
    array[0] = 9
    for tensor in tensors:
        assert_tensor(tensor, [0, 1, 2])


scalars = st.one_of(
    st.integers(-(2**65), 2**65),
    st.integers(-3, 3),
    st.floats(),
    st.booleans(),
    st.text(max_size=4),
    st.binary(max_size=4),
)


@given(
    scalars | st.lists(scalars, max_size=3) | st.lists(st.floats()) | st.lists(st.text()),
    st.sampled_from([None, "int32", "int64", "float32", "float64", "string", "bool"]),
)
def test_fast_conversion_declines_or_equals_the_fallback(value, hint):
    hint = hint and tfops.as_dtype(hint)
    quick = read_common(value, hint.as_datatype_enum if hint else 0)
    if quick is not None:
        slow = to_tensor(value, hint)
        assert (quick.dtype, quick.shape) == (slow.dtype, slow.shape)
        np.testing.assert_array_equal(quick, slow)
