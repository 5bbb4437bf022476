import numpy as np
import pytest
from support import RawTable, assert_tensor, i64

import tfops

NONE = np.int64(-1)


def buckets(table):
    return table.export().keys.shape[0]


@pytest.mark.parametrize(
    "attrs",
    [
        {"deleted_key": NONE},
        {"deleted_key": i64([-2])},
        {"empty_key": i64([[0]]), "deleted_key": i64([[1]])},
        {"value_shape": [2, 2]},
        {"initial_num_buckets": 2},
        {"initial_num_buckets": 12},
        {"max_load_factor": 0.0},
        {"max_load_factor": 1.0},
    ],
    ids=str,
)
def test_bad_settings_are_refused(lib, attrs):
    with pytest.raises(lib.errors.InvalidArgumentError):
        RawTable(lib, "dense", **attrs)


@pytest.mark.parametrize(("empty", "deleted"), [(0, np.int64(1)), (np.int64(0), 1)])
def test_literal_sentinel_adopts_the_others_dtype(lib, empty, deleted):
    empty, deleted = (key if type(key) is int else lib.constant(key) for key in (empty, deleted))
    table = RawTable(lib, "dense", empty_key=empty, deleted_key=deleted)
    assert table.export().keys.dtype == lib.int64


def test_scalar_key_shapes(lib):
    table = RawTable(lib, "dense").fill(i64([1]), i64([10]))
    assert_tensor(table.find(i64([[1], [2]]), NONE), [[10], [-1]])
    with pytest.raises(lib.errors.InvalidArgumentError):
        table.find(i64([[1, 2]]), NONE)


def test_vector_keys_and_values(lib):
    sentinels = {"empty_key": i64([0, 0]), "deleted_key": i64([0, 1])}
    table = RawTable(lib, "dense", value_shape=[3], **sentinels)
    table.insert(i64([[0, 2]]), i64([[1, 2, 3]]))
    assert_tensor(table.find(i64([[2, 0], [0, 2]]), i64([7, 8, 9])), [[7, 8, 9], [1, 2, 3]])
    for keys in ([0, 2], [[0, 1]]):
        with pytest.raises(lib.errors.InvalidArgumentError):
            table.find(i64(keys), i64([7, 8, 9]))


@pytest.mark.parametrize("sentinel", [-1, -2])
def test_sentinel_is_no_key(lib, sentinel):
    table, keys = RawTable(lib, "dense"), i64([sentinel])
    for call in (
        lambda: table.find(keys, NONE),
        lambda: table.insert(keys, keys),
        lambda: table.remove(keys),
    ):
        with pytest.raises(lib.errors.InvalidArgumentError, match="_key"):
            call()


def test_export_is_the_bucket_layout(lib):
    keys, values = RawTable(lib, "dense").fill(i64([1, 2, 12]), i64([10, 20, 30])).export()
    assert_tensor(keys, [[-1], [1], [2], [-1], [12], [-1], [-1], [-1]])
    assert_tensor(values, [[0], [10], [20], [0], [30], [0], [0], [0]])
    keys, _ = RawTable(lib, "dense").fill(i64([1, 9, 17]), i64([1, 2, 3])).export()
    assert np.flatnonzero(keys.numpy() != -1).tolist() == [1, 2, 4]
    keys, _ = RawTable(lib, "dense", "string").fill(["a", "b", "pear"], i64([1, 2, 3])).export()
    assert keys.numpy()[[4, 2, 5], 0].tolist() == [b"a", b"b", b"pear"]


def test_bucket_count_doubles_for_the_whole_batch_and_never_shrinks(lib):
    table = RawTable(lib, "dense").fill(np.arange(6), np.arange(6))
    assert buckets(table) == 8
    assert buckets(table.fill(i64([0]), i64([0]))) == 16
    table.remove(np.arange(6))
    assert buckets(table) == 16


@pytest.mark.parametrize("shape", [(8,), (6, 1), (2, 1)])
def test_import_takes_only_a_bucket_layout(lib, shape):
    with pytest.raises(lib.errors.InvalidArgumentError):
        RawTable(lib, "dense").import_(np.full(shape, -1), np.zeros(shape, np.int64))


def test_refused_batch_changes_nothing(tf):
    table = RawTable(tf, "dense", empty_key=np.int64(0)).fill([3], [30])
    with pytest.raises(tf.errors.InvalidArgumentError, match="key 1 is 0"):
        table.insert([5] + [0] * 1000, [1] * 1001)
    with pytest.raises(tf.errors.InvalidArgumentError):
        table.remove([3, 0])
    assert (table.size(), buckets(table)) == (1, 8)


def test_removed_keys_stay_removed_through_churn(tf):
    table = RawTable(tf, "dense").fill([1, 9], [1, 2])
    table.remove([1])
    table.insert([9], [3])
    table.remove([9])
    for key in range(8):
        table.fill([key], [key]).remove([key])
    assert table.size() == 0
    assert_tensor(table.find([9, 100], -1), [-1, -1])


def test_export_and_import_copy(tf):
    first, second = RawTable(tf, "dense").fill([1], [10]), RawTable(tf, "dense")
    exported = first.export()
    second.import_(*exported)
    first.insert([2], [20])
    second.insert([3], [30])
    assert np.count_nonzero(exported.values) == 1
    assert_tensor(first.find([1, 2, 3], 0), [10, 20, 0])
    assert_tensor(second.find([1, 2, 3], 0), [10, 0, 30])


def test_import_places_every_row_afresh(tf):
    table = RawTable(tf, "dense")
    table.import_([[5], [6], [5], [-2]], [[1], [2], [3], [4]])
    assert_tensor(table.find([5, 6], -1), [3, 2])
    assert (table.size(), buckets(table)) == (2, 4)


def test_keys_that_share_a_home_export_in_linear_time():
    keys = np.arange(1, 300_000) << 32
    exported = RawTable(tfops, "dense").fill(keys, keys).export().keys.numpy()
    np.testing.assert_array_equal(np.sort(exported[exported > 0]), keys)


@pytest.mark.tensorflow
@pytest.mark.parametrize("width", [None, 1, 3])
@pytest.mark.parametrize("dtype", ["int32", "int64", "string"])
def test_exports_move_between_the_libraries(tensorflow, dtype, width):
    shape = () if width is None else (width,)
    numbers = np.random.default_rng(0).permutation(10**5)[: 502 * (width or 1)] - 50_000
    keys = numbers.reshape(502, *shape).astype("S" if dtype == "string" else dtype)
    sentinels = {"empty_key": keys[0], "deleted_key": keys[1]}
    for source, target in [(tfops, tensorflow), (tensorflow, tfops)]:
        first, second = (
            RawTable(lib, "dense", dtype, "int32", **sentinels) for lib in (source, target)
        )
        first.fill(keys[2:], np.arange(500, dtype=np.int32)).remove(keys[2:12])
        second.import_(*(part.numpy() for part in first.export()))
        assert (second.size(), buckets(second)) == (490, 1024)
        assert_tensor(second.find(keys[2:], -1), [-1] * 10 + list(range(10, 500)))
