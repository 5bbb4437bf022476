import gc

import numpy as np
import pytest
from support import assert_tensor

import tfops
from tfops._native import elements
from tfops._values.conversion import to_tensor

WORDS = ["elm", "", "a word of more than twenty-three bytes", "é", "elm", "ash"]
BYTES = [word.encode() for word in WORDS]
NUMBERS = [5, -1, 2**40, 0, 5, 7]


@pytest.fixture
def pa():
    return pytest.importorskip("pyarrow")


@pytest.fixture
def pd():
    return pytest.importorskip("pandas")


@pytest.fixture
def pl():
    return pytest.importorskip("polars")


def arrangements(pa, array):
    """The array's elements 1 to 4, as Arrow can hold them."""
    yield array[1:5]
    yield pa.chunked_array([array])[1:5]
    yield pa.chunked_array([array[:2], array[:0], array[2:]])[1:5]
    yield pa.DictionaryArray.from_arrays(pa.array([5, 0, 1, 2, 3], "int8"), array[1:])[1:]


@pytest.mark.parametrize(
    "kind", ["string", "large_string", "string_view", "binary", "large_binary", "binary_view"]
)
def test_arrow_text(pa, tf, kind):
    table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
    table.insert(WORDS[2:4], [2, 3])
    for column in arrangements(pa, pa.array([*BYTES, b"x"], getattr(pa, kind)())):
        assert_tensor(tf.constant(column), BYTES[1:5], "string")
        assert_tensor(table.lookup(column), [-1, 2, 3, -1])


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "int64", "float32", "bool"])
def test_arrow_numbers(pa, dtype):
    values = np.array([1, 0, 3, 0, 5, 6, 7]).astype(dtype)
    for column in arrangements(pa, pa.array(values)):
        assert_tensor(tfops.constant(column), values[1:5], dtype)


def test_arrow_columns_of_other_kinds(pa):
    assert_tensor(tfops.constant(pa.array([b"ab", b"c\0"], pa.binary(2))[1:]), [b"c\0"])
    for empty in (pa.array([]), pa.array([], pa.string()), pa.chunked_array([], pa.string())):
        assert_tensor(tfops.strings.to_hash_bucket_fast(empty, 3), [])
    for column in (pa.array([[1]]), pa.table({"a": [1]})):
        with pytest.raises(ValueError, match="format"):
            tfops.constant(column)


@pytest.mark.parametrize("values", [WORDS, NUMBERS])
def test_arrow_null_is_refused_with_its_position(pa, values):
    array = pa.array([None, *values[:2], None, *values[2:]])
    for column in arrangements(pa, array):
        with pytest.raises(ValueError, match=r"`keys`: element 2 is null"):
            tfops.lookup.KeyValueTensorInitializer(column, range(4))
    assert len(tfops.constant(array[4:])) == 4
    with pytest.raises(ValueError, match="element 0 is null"):
        tfops.constant(pa.nulls(1))


def test_invalid_arrow_column_is_refused(pa):
    offsets = pa.py_buffer(np.int32([0, 9, 2]))
    falling = pa.Array.from_buffers(pa.string(), 2, [None, offsets, pa.py_buffer(b"ab")])
    beyond = pa.DictionaryArray.from_arrays(pa.array([3]), pa.array(["a"]), safe=False)
    encoded = pa.DictionaryArray.from_arrays(pa.array([0]), falling, safe=False)
    for column in (falling, beyond, encoded):
        with pytest.raises(ValueError, match="invalid"):
            tfops.constant(column)


def test_arrow_memory_is_borrowed_and_given_back(pa):
    before = pa.total_allocated_bytes()
    words, numbers = pa.array(WORDS), pa.array(NUMBERS)
    borrowed, kept = [to_tensor(words), to_tensor(numbers)], tfops.constant(words)
    assert elements.split_strings(borrowed[0])[1].ctypes.data == words.buffers()[2].address
    assert np.asarray(borrowed[1]).ctypes.data == numbers.buffers()[1].address
    del words, numbers
    assert_tensor(borrowed[0], BYTES)
    del borrowed
    gc.collect()
    assert pa.total_allocated_bytes() == before
    assert_tensor(kept, BYTES)


@pytest.mark.parametrize("dtype", [object, "string[python]", "string[pyarrow]", "category", None])
def test_pandas_text(pd, pa, dtype):
    series = pd.Series([*WORDS, None], dtype=dtype)
    for column in (series[:-1], series[:-1].array, pd.Index(series[:-1])):
        assert_tensor(tfops.constant(column), BYTES)
    assert_tensor(tfops.constant(series[3:5]), BYTES[3:5])
    with pytest.raises(ValueError, match="element 6 is null"):
        tfops.constant(series)


@pytest.mark.parametrize("dtype", ["int64", "Int64", "int64[pyarrow]", "category"])
def test_pandas_numbers(pd, pa, dtype):
    assert_tensor(tfops.constant(pd.Series(NUMBERS, dtype=dtype)[::2]), NUMBERS[::2], "int64")
    table = tfops.lookup.experimental.MutableHashTable("int64", "int64", 0)
    with pytest.raises((ValueError, TypeError), match=r"element 1\b"):
        table.lookup(pd.Series([1, None], dtype=None if dtype == "int64" else dtype))


def test_polars(pl):
    for dtype in (pl.String, pl.Object, pl.Categorical, pl.Enum(sorted(set(WORDS)))):
        series = pl.concat([pl.Series(WORDS[:2], dtype=dtype), pl.Series(WORDS[2:], dtype=dtype)])
        assert_tensor(tfops.constant(series[1:]), BYTES[1:])
    assert_tensor(tfops.constant(pl.Series(NUMBERS)), NUMBERS, "int64")
    with pytest.raises(ValueError, match="element 1 is null"):
        tfops.constant(pl.Series(["a", None]))


def test_masked_numpy_element_is_a_null():
    masked = np.ma.masked_equal([1, 2], 2)
    for value in (masked, [masked]):
        with pytest.raises(ValueError, match="element 1 is null"):
            tfops.constant(value)


def test_torch():
    torch = pytest.importorskip("torch")
    table = tfops.lookup.experimental.MutableHashTable("int64", "bfloat16", 0)
    keys = torch.arange(6).reshape(2, 3).T
    table.insert(keys, keys.to(torch.bfloat16))
    assert torch.equal(torch.from_dlpack(table.lookup(keys)), keys.to(torch.bfloat16))
    assert np.asarray(to_tensor(keys.T)).ctypes.data == keys.data_ptr()
