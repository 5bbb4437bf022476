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
    for column in (pa.array([1], pa.date32()), pa.table({"a": pa.array([1], pa.date32())})):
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


def test_null_is_refused_wherever_its_column_is(pa, pd, pl):
    column = [2**53 + 1, None]
    for value in (
        [pa.array(column)],
        [pl.Series(column)],
        [pd.Series(column, dtype="Int64")],
        pa.array([column]),
        pa.array([[1], None], pa.list_(pa.int8(), 1)),
        pa.array([{"a": 1}, None]),
        pa.table({"a": [1, 2], "b": column}),
        pl.DataFrame({"a": [1, 2], "b": column}),
        pd.DataFrame({"a": [1, 2], "b": pd.array(column, "Int64")}),
        pa.RunEndEncodedArray.from_arrays([1, 2], pa.array(column)),
    ):
        with pytest.raises(ValueError, match="element 1 is null"):
            tfops.constant(value)


def test_foreign_columns_are_rows_of_a_ragged_tensor(pa, pd, pl):
    rows = [pa.array([1]), pd.Series([2, 3]), pl.Series([4, 5, 6])]
    assert tfops.ragged.constant(rows).to_list() == [[1], [2, 3], [4, 5, 6]]


def test_null_weight_is_refused(pa):
    with pytest.raises(ValueError, match="`idf_weights`: element 1 is null"):
        tfops.lookup.IntegerLookup(
            vocabulary=[5, 6], output_mode="tf_idf", idf_weights=pa.array([0.5, None])
        )


@pytest.fixture(params=["pandas", "polars", "pyarrow"])
def frame(request):
    """Makes a table of NumPy columns."""
    library = pytest.importorskip(request.param)
    make = library.table if request.param == "pyarrow" else library.DataFrame
    return lambda *columns: make({f"c{n}": each for n, each in enumerate(columns)})


def test_columns_of_a_table_never_change_an_integer(frame):
    big = 2**53 + 1
    mixed = frame(np.int64([-1]), np.uint64([big]))
    table = tfops.lookup.experimental.MutableHashTable("int64", "int64", 0)
    table.insert([-1, big], [1, 2])
    assert_tensor(table.lookup(mixed), [[1, 2]])
    assert_tensor(tfops.constant(mixed), [[-1, big]], "int64")
    found = tfops.constant(frame(np.int64([1]), np.uint64([2**64 - 1])))
    assert (found.dtype, found.numpy().tolist()) == (tfops.uint64, [[1, 2**64 - 1]])
    with pytest.raises(ValueError, match="column 0: element 0, -1, is out of range"):
        tfops.constant(frame(np.int64([-1]), np.uint64([2**63])))

    with_floats = frame(np.float32([-1]), np.int64([big]))
    assert_tensor(table.lookup(with_floats), [[1, 2]])
    with pytest.raises(ValueError, match="column 1 has integers that float64 would change"):
        tfops.constant(with_floats)
    assert_tensor(tfops.constant(frame(np.float32([0.5]), np.int64([3]))), [[0.5, 3]], "float64")


def test_table_of_text_and_numbers_is_refused(frame):
    with pytest.raises(ValueError, match=r"column 0 is string .* column 1 is int64"):
        tfops.constant(frame(np.array(["a"]), np.int64([1])))


def test_table_without_rows(frame):
    assert tfops.constant(frame(np.int64([]), np.uint64([]))).shape == [0, 2]
    assert tfops.constant(frame(np.array([], "U1"), np.array([], "U1"))).shape == [0, 2]


def test_polars_table_of_objects_gives_their_text(pl):
    found = tfops.constant(pl.DataFrame([pl.Series("a", ["x"], pl.Object), pl.Series("b", ["y"])]))
    assert_tensor(found, [[b"x", b"y"]])


@pytest.mark.parametrize("values", [BYTES, NUMBERS])
def test_sliced_and_chunked_nested_arrow_columns(pa, values):
    rows = [[a, b] for a, b in zip(values, values[::-1], strict=True)]
    item = pa.array(values).type
    kinds = pa.list_(item), pa.large_list(item), pa.list_(item, 2)
    structs = pa.array([{"a": a, "b": b} for a, b in rows])
    for array in [*(pa.array(rows, kind) for kind in kinds), structs]:
        assert_tensor(tfops.constant(array[1:5]), rows[1:5])
        assert_tensor(
            tfops.constant(pa.chunked_array([array[1:2], array[:0], array[2:]])), rows[1:]
        )
    assert_tensor(tfops.constant(pa.array([rows[:2], rows[2:4]])[1:]), [rows[2:4]])
    runs = pa.RunEndEncodedArray.from_arrays([2, 3, 6], pa.array(values[:3]))
    assert_tensor(tfops.constant(runs[1:5]), [values[0], values[1], values[2], values[2]])
    with pytest.raises(ValueError, match="list 0 has 2 items, and list 1 has 1"):
        tfops.constant(pa.array([values[:2], values[:1]]))


@pytest.mark.parametrize("kind", ["int8", "int16"])
def test_negative_dictionary_index_is_refused(pa, kind):
    column = pa.DictionaryArray.from_arrays(pa.array([-1], kind), np.arange(2**16), safe=False)
    with pytest.raises(ValueError, match="invalid dictionary indices"):
        tfops.constant(column)


def test_stream_is_read_once(pa):
    def stream():
        return pa.table({"a": [0.5, 2]}).to_reader()

    assert_tensor(tfops.function(lambda x: x + 1)(stream()), [[1.5], [3]])
    assert_tensor(tfops.convert_to_tensor(stream(), dtype_hint="int64"), [[0.5], [2]])
    assert_tensor(tfops.constant([stream()]), [[[0.5], [2]]])


def test_image_keeps_its_shape():
    image = pytest.importorskip("PIL.Image").new("RGB", (2, 1), (1, 2, 3))
    assert_tensor(tfops.constant(image), [[[1, 2, 3]] * 2], "uint8")


def test_missing_value_that_is_text_is_no_null():
    words = np.array(["a", "", "b"], np.dtypes.StringDType(na_object=""))
    assert_tensor(tfops.constant(words), [b"a", b"", b"b"])
    assert_tensor(tfops.constant([words]), [[b"a", b"", b"b"]])


class OnDevice:
    """Host memory that claims a DLPack device, since pinning it takes a GPU."""

    def __init__(self, tensor, device):
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, lambda: (device, 0)


def test_torch_tensors_that_numpy_cannot_view():
    torch = pytest.importorskip("torch")
    halves = torch.tensor([0.5, 4], dtype=torch.bfloat16)
    assert_tensor(tfops.constant(OnDevice(halves, 3)), [0.5, 4], "bfloat16")
    with pytest.raises(ValueError, match="not on the CPU"):
        tfops.constant(OnDevice(halves, 2))
    assert_tensor(tfops.constant(torch.nn.Parameter(halves)), [0.5, 4], "bfloat16")
    conjugate = torch.tensor([1 + 2j]).conj()
    assert_tensor(tfops.constant(conjugate), [1 - 2j])
    assert_tensor(tfops.constant(conjugate.imag), [-2])
    scales = halves.to(torch.float8_e8m0fnu)
    assert_tensor(tfops.constant(scales), [0.5, 4], "float32")
    assert_tensor(tfops.constant([scales]), [[0.5, 4]], "float32")
    assert tfops.subbyte.pack(scales, "float8_e8m0fnu").tolist() == [126, 129]
    with pytest.raises(ValueError, match="constant: `value`: the Tensor cannot be read"):
        tfops.constant(torch.eye(2).to_sparse())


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


@pytest.mark.parametrize(
    "combine",
    [
        lambda tf, stream: tf.add(1, stream),
        lambda tf, stream: tf.divide(stream, 1) + 1,
        lambda tf, stream: tf.subtract(2, stream) * -1 + 3,
        lambda tf, stream: tf.concat([stream], 0) + 1,
        lambda tf, stream: tf.matmul(stream, [[1]]) + 1,
    ],
)
def test_operand_that_can_be_read_only_once_is_not_spent_on_a_look(tf, combine):
    pa = pytest.importorskip("pyarrow")
    assert_tensor(combine(tf, pa.table({"n": [1.0, 2.0]}).to_reader()), [[2], [3]])
