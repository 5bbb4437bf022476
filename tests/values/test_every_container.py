"""Every container through every entry. They share one conversion, so they all agree."""

import array
import collections
import ctypes
import types

import numpy as np
import pytest
from support import assert_tensor

import tfops

NUMBERS = np.array([[3, 1], [1, 2], [7, 1]], np.int64)
WORDS = np.array([["elm", "é"], ["", "elm"], ["ash", "elm"]])


def library(name):
    return pytest.importorskip(name)


def only(protocols, source):
    """An object with nothing but these of the source's attributes."""
    return types.SimpleNamespace(
        source=source, **{p: getattr(source, p) for p in protocols.split()}
    )


class Indexed:
    def __init__(self, items):
        self.items = items

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.items[index % len(self.items)]


def columns(x):
    return {"a": x[:, 0].tolist(), "b": x[:, 1].tolist()}


def read_only(x):
    view = x.view()
    view.flags.writeable = False
    return view


def read_only_dlpack(x):
    pytest.importorskip("numpy", "2.1")  # An older one refuses to export a read-only array.
    return only("__dlpack__ __dlpack_device__", read_only(x))


def polars_arrays(x):
    return library("polars").Series(x.tolist()).list.to_array(2)


# Each makes a container of a matrix, or else of its elements as a vector.
MATRICES = {
    "list": np.ndarray.tolist,
    "list of arrays": list,
    "list of Arrow columns": lambda x: [library("pyarrow").array(row) for row in x.tolist()],
    "list of Polars columns": lambda x: [library("polars").Series(row) for row in x.tolist()],
    "list of pandas columns": lambda x: [library("pandas").Series(row) for row in x.tolist()],
    "deque": lambda x: collections.deque(x.tolist()),
    "own sequence": lambda x: Indexed([Indexed(row) for row in x.tolist()]),
    "strided array": np.asfortranarray,
    "masked array": np.ma.array,
    "tensor": tfops.constant,
    "variable": tfops.Variable,
    "__array__": lambda x: only("__array__", x),
    "__array_interface__": lambda x: only("__array_interface__", x),
    "pandas table": lambda x: library("pandas").DataFrame(columns(x)),
    "nullable pandas table": lambda x: library("pandas").DataFrame(columns(x)).convert_dtypes(),
    "Polars table": lambda x: library("polars").DataFrame(columns(x)),
    "Polars arrays": polars_arrays,
    "Arrow table": lambda x: library("pyarrow").table(columns(x)),
    "Arrow batch": lambda x: library("pyarrow").record_batch(columns(x)),
    "Arrow lists": lambda x: library("pyarrow").array(x.tolist()),
}
VECTORS = {
    "pandas column": lambda x: library("pandas").Series(x),
    "categorical": lambda x: library("pandas").Categorical(x),
    "Polars column": lambda x: library("polars").Series(x),
    "Arrow column": lambda x: library("pyarrow").array(x),
    "__arrow_c_array__": lambda x: only("__arrow_c_array__", library("pyarrow").array(x)),
    "__arrow_c_stream__": lambda x: only(
        "__arrow_c_stream__", library("pyarrow").chunked_array([x[:2], x[2:]])
    ),
}
NUMBER_MATRICES = {
    "memoryview": memoryview,
    "read-only __dlpack__": read_only_dlpack,
    "read-only Arrow tensor": lambda x: library("pyarrow").Tensor.from_numpy(read_only(x)),
    "torch": lambda x: library("torch").tensor(x),
    "parameter": lambda x: library("torch").nn.Parameter(library("torch").tensor(x).double()),
    "list of torch": lambda x: list(library("torch").tensor(x)),
    "pandas table of two dtypes": lambda x: (
        library("pandas").DataFrame(columns(x)).astype({"b": "uint64"})
    ),
}
NUMBER_VECTORS = {
    "array.array": lambda x: array.array("q", x),
    "bytearray": bytearray,
    "ctypes": lambda x: (ctypes.c_int16 * len(x))(*x),
}


def cases(matrices, vectors, elements):
    flat = elements.ravel()
    kind = "text" if elements is WORDS else "numbers"
    for name, make in matrices.items():
        yield pytest.param(make, elements, id=f"{name}-{kind}")
    for name, make in vectors.items():
        yield pytest.param(lambda x, make=make: make(x.tolist()), flat, id=f"{name}-{kind}")


def dtype_of(elements):
    return tfops.string if elements.dtype.kind == "U" else tfops.int64


def new_lookup(elements, **options):
    cls = tfops.lookup.StringLookup if elements.dtype.kind == "U" else tfops.lookup.IntegerLookup
    return cls(**options)


def as_keys(value, elements):
    table = tfops.lookup.experimental.MutableHashTable(dtype_of(elements), "int64", -1)
    table.insert(elements, np.arange(elements.size).reshape(elements.shape))
    return elements.ravel()[table.lookup(value).numpy()]


def as_tokens(value, elements):
    lookup = new_lookup(elements, vocabulary=np.unique(elements))
    return np.unique(elements)[lookup(value).numpy() - 1]


def as_traced_argument(value, elements):
    return tfops.function(lambda x: tfops.convert_to_tensor(x))(value)


def with_signature(value, elements):
    return tfops.function(lambda x: x, [tfops.TensorSpec(None, dtype_of(elements))])(value)


def dense(value):
    return value.to_tensor() if isinstance(value, tfops.RaggedTensor) else value


def assigned(value, elements):
    variable = tfops.Variable(np.zeros_like(elements))
    variable.assign(value)
    return variable


ENTRIES = {
    "constant": lambda value, _: tfops.constant(value),
    "with a dtype": lambda value, elements: tfops.convert_to_tensor(value, dtype_of(elements)),
    "in a list": lambda value, _: tfops.constant([value])[0],
    "op": lambda value, elements: tfops.reshape(value, elements.shape),
    "Variable": lambda value, _: tfops.Variable(value),
    "assign": assigned,
    "ragged values": lambda value, x: tfops.RaggedTensor.from_row_splits(value, [0, len(x)])[0],
    "ragged row": lambda value, _: dense(tfops.ragged.constant([value]))[0],
    "ragged rows": lambda value, _: dense(tfops.ragged.constant(value)),
    "table": as_keys,
    "lookup": as_tokens,
    "function": as_traced_argument,
    "input_signature": with_signature,
}
NUMBER_CASES = list(cases(MATRICES | NUMBER_MATRICES, VECTORS | NUMBER_VECTORS, NUMBERS))
every_container = pytest.mark.parametrize(
    ("make", "elements"), [*cases(MATRICES, VECTORS, WORDS), *NUMBER_CASES]
)


@every_container
@pytest.mark.parametrize("entry", ENTRIES)
def test_elements_arrive_unchanged(entry, make, elements):
    expected = np.char.encode(elements, "utf-8") if elements.dtype.kind == "U" else elements
    found = tfops.constant(ENTRIES[entry](make(elements), elements))
    assert_tensor(found, expected)


@every_container
def test_adapt_learns_its_elements(make, elements):
    counts = collections.Counter(elements.ravel().tolist())
    lookup = new_lookup(elements)
    lookup.adapt(make(elements))
    by_count = sorted(counts, key=lambda token: (counts[token], token), reverse=True)
    assert lookup.get_vocabulary(False) == by_count


@pytest.mark.parametrize(("make", "elements"), NUMBER_CASES)
def test_subbyte_takes_it(make, elements):
    assert tfops.subbyte.cast(make(elements), "int4").tolist() == elements.tolist()


@every_container
def test_one_trace_serves_all_arrays_of_a_shape(make, elements):
    convert = tfops.function(lambda x: tfops.convert_to_tensor(x))
    for each in (elements, elements[::-1].copy()):
        assert_tensor(convert(make(each)), tfops.constant(each).numpy())
    sample = make(elements)
    is_plain_list = isinstance(sample, list | collections.deque) and type(sample[0]) is list
    is_python_value = is_plain_list or isinstance(sample, Indexed | tfops.Variable)
    assert convert.experimental_get_tracing_count() == (2 if is_python_value else 1)
