"""Columns of lists come in as ragged tensors, and tensors go out through Arrow."""

import gc
import threading

import numpy as np
import pytest
from support import assert_tensor

import tfops

pa = pytest.importorskip("pyarrow")
pl = pytest.importorskip("polars")

ROWS = [[3, 1, 4], [], [1, 5]]
WORDS = [[b"a", "é".encode()], [], [b"", b"nul\0"]]


class Stream:
    """Gives its column once."""

    def __init__(self, column):
        self.capsule = pa.chunked_array([column]).__arrow_c_stream__()

    def __arrow_c_stream__(self, requested_schema=None):
        return self.capsule


COLUMNS = {
    "list": pa.array,
    "large": lambda rows: pa.array(rows, pa.large_list(pa.array(rows).type.value_type)),
    "sliced": lambda rows: pa.array([rows[0], None, *rows, None])[2:-1],
    "chunked": lambda rows: pa.chunked_array(
        [pa.array(rows)[a:b] for a, b in [(0, 1), (1, 1), (1, 9)]]
    ),
    "polars": pl.Series,
    "polars sliced": lambda rows: pl.Series([rows[-1], *rows])[1:],
    "stream": lambda rows: Stream(pa.array(rows)),
}


@pytest.mark.parametrize("rows", [ROWS, WORDS, [ROWS, [], ROWS[:1]], [[1, 2], [3, 4]]])
@pytest.mark.parametrize("kind", COLUMNS)
def test_column_of_lists_is_a_ragged_constant(kind, rows):
    ragged = tfops.ragged.constant(COLUMNS[kind](rows))
    assert ragged.to_list() == rows
    assert ragged.shape == tfops.ragged.constant(rows).shape


@pytest.mark.parametrize("kind", COLUMNS)
def test_uneven_lists_go_wherever_a_ragged_tensor_does(tf, kind):
    column = COLUMNS[kind]
    assert_tensor(tf.reduce_sum(column(ROWS), 1), [8, 0, 6])
    assert tf.gather(column(ROWS), [2]).to_list() == [[1, 5]]
    assert tf.square(column(ROWS)).to_list() == [[9, 1, 16], [], [1, 25]]
    assert tf.add(column(ROWS), column(ROWS)).to_list() == [[6, 2, 8], [], [2, 10]]
    assert tf.less(column(ROWS), column(ROWS)).to_list() == [[False] * 3, [], [False] * 2]
    assert tf.strings.length(column(WORDS)).to_list() == [[1, 2], [], [0, 4]]
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [7]), -1)
    assert table.lookup(column(WORDS)).to_list() == [[7, -1], [], [-1, -1]]
    lengths = tf.function(lambda x: x.row_lengths(), [tf.RaggedTensorSpec([None, None], tf.int32)])
    assert_tensor(lengths(column(ROWS)), [3, 0, 2])


def test_type_of_the_column_gives_the_axes():
    constant = tfops.ragged.constant
    pairs = pa.array([[[1, 2]], []], pa.list_(pa.list_(pa.int8(), 2)))
    assert (constant(pairs).shape, constant(pairs).ragged_rank) == ([2, None, 2], 1)
    twos = pa.array([[[1], []]], pa.list_(pa.list_(pa.int8()), 2))
    assert constant(pa.array([[1, 2]], pa.list_(pa.int8(), 2))).to_list() == [[1, 2]]
    assert constant(twos).shape == [1, 2, None]
    assert constant(pa.array(ROWS), "float32").dtype is tfops.float32
    assert constant(pa.array([[[1, 2]], []]), ragged_rank=1).shape == [2, None, 2]
    assert constant(pa.array(ROWS)[:0]).shape == [0, None]
    assert constant(pl.Series([["a"], []], dtype=pl.List(pl.Categorical))).to_list() == [[b"a"], []]
    assert constant(pa.array([[], []]), "int64").to_list() == [[], []]


def test_pandas_column_of_arrow_lists():
    pd = pytest.importorskip("pandas")
    column = pd.Series(ROWS, dtype=pd.ArrowDtype(pa.list_(pa.int64())))
    assert tfops.ragged.constant(column).to_list() == tfops.abs(column).to_list() == ROWS


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1], None], "`pylist`: element 1 is null$"),
        ([[1], [2, None]], "`pylist`: among the items of the lists, element 2 is null$"),
        ([[[1]], [None]], "`pylist`: among the items of the lists, element 1 is null$"),
    ],
)
@pytest.mark.parametrize("make", [pa.array, pl.Series])
def test_null_is_refused_with_its_place(make, rows, message):
    with pytest.raises(ValueError, match=message):
        tfops.ragged.constant(make(rows))


def test_ragged_tensor_does_not_change_with_the_column():
    values = np.arange(3)
    ragged = tfops.ragged.constant(pa.ListArray.from_arrays([0, 1, 3], values))
    values[:] = 9
    assert ragged.to_list() == [[0], [1, 2]]


@pytest.mark.parametrize(
    "rows", [ROWS, WORDS, [[True], [False] * 9], [ROWS, [], ROWS[:1]], [[0.5]]]
)
def test_ragged_tensor_goes_out_as_lists(rows):
    ragged = tfops.ragged.constant(rows)
    for part, expected in [(ragged, rows), (ragged[1:], rows[1:]), (ragged[:0], [])]:
        column = pa.array(part)
        column.validate(full=True)
        assert column.to_pylist() == pl.Series(part).to_list() == expected


def test_dense_tensor_goes_out_as_a_column():
    words = tfops.constant([["a", "é"], ["", "b"]])
    assert pa.array(words[1]).equals(pa.array([b"", b"b"], pa.large_binary()))
    assert pa.array(words[0], pa.string()).to_pylist() == ["a", "é"]
    assert pl.Series(words[0]).cast(pl.String).to_list() == ["a", "é"]
    assert pa.array(words).type == pa.list_(pa.large_binary(), 2)
    assert pa.array(tfops.RaggedTensor.from_tensor(words)).equals(pa.array(words))
    assert pa.array(tfops.zeros([2, 0], "uint8")).to_pylist() == [[], []]
    assert pa.array(tfops.constant([], "string")).to_pylist() == []


@pytest.mark.parametrize("text", ["string", "large_string", "binary"])
def test_consumer_may_ask_for_text_and_for_short_offsets(text):
    wanted = pa.list_(pa.type_for_alias(text))
    column = pa.array(tfops.ragged.constant([[b"\xff"], *WORDS])[1:], wanted)
    column.validate(full=True)
    assert column.equals(pa.array(WORDS, wanted))


@pytest.mark.parametrize("pieces", [[b"\xff"], [b"\xc3", b"\xa9"]])
def test_bytes_that_are_no_text_are_not_offered_as_text(pieces):
    with pytest.raises(ValueError, match="not UTF-8"):
        pa.array(tfops.constant(pieces), pa.string())


def address_of(tensor):
    return np.asarray(tensor).__array_interface__["data"][0]


def test_nothing_is_copied_on_the_way_out():
    ragged, words = tfops.ragged.constant(ROWS), tfops.constant(["ash", "oak"])
    _, splits, _, values = pa.array(ragged).buffers()
    assert (splits.address, values.address) == (
        address_of(ragged.row_splits),
        address_of(ragged.values),
    )
    first, second = pa.array(words), pa.array(words[1:])
    assert first.buffers()[2].address == second.buffers()[2].address


def test_column_outlives_the_tensor_and_may_die_on_another_thread():
    ragged = tfops.ragged.constant(ROWS).with_values(tfops.cast(np.arange(5), "float16"))
    columns = [pa.array(ragged).values]
    ragged.__arrow_c_array__()  # Capsules that nobody takes.
    del ragged
    gc.collect()
    assert columns[0].to_pylist() == [0, 1, 2, 3, 4]
    thread = threading.Thread(target=columns.clear)
    thread.start()
    thread.join()


def test_column_does_not_change_when_torch_writes():
    torch = pytest.importorskip("torch")
    tensor = tfops.range(3) + 0
    column = pa.array(tensor)
    torch.from_dlpack(tensor).zero_()
    assert column.to_pylist() == [0, 1, 2]


def test_tensor_that_arrow_cannot_hold_is_refused():
    for tensor in (tfops.constant("a"), tfops.constant([1j])):
        with pytest.raises(TypeError, match="Arrow has no column"):
            tensor.__arrow_c_array__()
    for value in (tfops.constant([1]), tfops.ragged.constant(ROWS)):
        with pytest.raises(TypeError, match="being traced"):
            tfops.function(lambda x: x.__arrow_c_array__())(value)


@pytest.mark.parametrize("column", [pa.array, pl.Series])
def test_a_column_of_lists_holds_the_ids_and_weights_of_bags(column):
    nn, table = tfops.nn, tfops.constant([0.0, 10, 20, 30, 40, 50])
    assert nn.embedding_lookup(table, column(ROWS)).to_list() == [[30, 10, 40], [], [10, 50]]
    assert_tensor(nn.safe_embedding_lookup_sparse(table, column(ROWS), None, "sum"), [80, 0, 60])
    ids, weights = column([[1, 2], [3, 4]]), column([[1.0, 0.5], [2.0, 0.0]])
    assert_tensor(nn.embedding_lookup_sparse(table, ids, weights, "sum"), [20, 60])
    assert_tensor(nn.safe_embedding_lookup_sparse(table, ids, weights, "sum"), [20, 60])
