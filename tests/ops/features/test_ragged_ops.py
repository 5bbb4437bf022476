"""The raw ops on ragged tensors: written-out cases, bad input, and random twins."""

import numpy as np
import pytest
from op_twins import SEEDS, assert_same, eager_outcome, traced_outcome
from support import assert_tensor, i64

import tfops

WORDS = np.array([b"", b"a", b"\xff\xfe", b"nul\0", "été".encode(), b"long " * 9], object)


def elements(random, shape, dtype=None):
    dtype = dtype or random.choice(["int32", "int64", "float32", "float64", "bool", "object"])
    if dtype == "object":
        return WORDS[random.integers(len(WORDS), size=[*shape, 1])][..., 0]
    return np.asarray(random.integers(-3, 4, shape)).astype(dtype)


def ragged_parts(random):
    dtype, count, nested = random.choice([np.int32, np.int64]), random.integers(5), []
    for _ in range(random.integers(1, 4)):
        nested.append(np.cumsum([0, *random.integers(0, 4, count)]).astype(dtype))
        count = nested[-1][-1]
    inner = random.integers(1, 3, random.choice([0, 0, 1, 2]))
    return nested, elements(random, [count, *inner])


def to_tensor_case(random):
    nested, values = ragged_parts(random)
    tensors, types = [], []
    for splits in nested:
        by_ids = random.random() < 0.4
        if by_ids and not types:
            tensors.append(splits.dtype.type(len(splits) - 1))
            types.append("FIRST_DIM_SIZE")
        ids = np.repeat(np.arange(len(splits) - 1), np.diff(splits)).astype(splits.dtype)
        tensors.append(ids if by_ids else splits)
        types.append("VALUE_ROWIDS" if by_ids else "ROW_SPLITS")
    shape = [*random.integers(-1, 5, len(nested) + 1), *[-1] * (values.ndim - 1)]
    return {
        "shape": i64(-1 if random.random() < 0.3 else shape),
        "values": values,
        "default_value": elements(random, values.shape[1:] * random.integers(2), values.dtype.name),
        "row_partition_tensors": tensors,
        "row_partition_types": types,
    }


def to_sparse_case(random):
    nested, values = ragged_parts(random)
    return {"rt_nested_splits": nested, "rt_dense_values": values}


def gather_case(random):
    nested, values = ragged_parts(random)
    limit = max(len(nested[0]) - (random.random() < 0.9), 1)
    indices = np.asarray(random.integers(0, limit, random.integers(0, 4, random.integers(3))))
    return {
        "params_nested_splits": nested,
        "params_dense_values": values,
        "indices": indices.astype(random.choice([np.int32, np.int64])),
        "OUTPUT_RAGGED_RANK": len(nested) + indices.ndim - 1,
    }


def range_case(random):
    dtype, count = random.choice(["int32", "int64", "float32", "float64"]), random.integers(4)
    starts, limits, deltas = (
        np.asarray(random.uniform(-9, 9, [count] * random.integers(2))).astype(dtype)
        for _ in range(3)
    )
    splits = random.choice(["int32", "int64"]).item()
    return {"starts": starts, "limits": limits, "deltas": deltas, "Tsplits": splits}


def bincount_case(random):
    splits = np.cumsum([0, *random.integers(0, 6, random.integers(1, 5))])
    dtype = random.choice([np.int32, np.int64])
    weights = random.uniform(-9, 9, splits[-1] * random.integers(2))
    return {
        "splits": splits,
        "values": random.integers(-(random.random() < 0.1), 6, splits[-1]).astype(dtype),
        "size": dtype(random.integers(7)),
        "weights": weights.astype(random.choice(["int32", "int64", "float32", "float64"])),
        "binary_output": bool(random.integers(2)),
    }


CASES = {
    "RaggedTensorToTensor": to_tensor_case,
    "RaggedTensorToSparse": to_sparse_case,
    "RaggedGather": gather_case,
    "RaggedRange": range_case,
    "RaggedBincount": bincount_case,
}


def cases_of(name):
    return [CASES[name](np.random.default_rng(seed)) for seed in SEEDS]


@pytest.mark.parametrize("known", ["shape", "rank", "dtype"])
@pytest.mark.parametrize("name", CASES)
def test_graph_gives_what_an_eager_call_does(name, known):
    for case in cases_of(name):
        assert_same(traced_outcome(name, case, known), eager_outcome(tfops, name, case), case)


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", CASES)
def test_op_gives_what_tensorflow_does(tensorflow, name):
    for case in cases_of(name):
        assert_same(eager_outcome(tfops, name, case), eager_outcome(tensorflow, name, case), case)


def padded(lib, types, tensors, shape=-1, values=(1, 2, 3), default=0):
    return lib.raw_ops.RaggedTensorToTensor(
        shape=shape,
        values=list(values),
        default_value=default,
        row_partition_tensors=list(map(i64, tensors)),
        row_partition_types=types.split(),
    )


def test_rows_are_padded_and_cut(lib):
    assert_tensor(padded(lib, "ROW_SPLITS", [[0, 2, 2, 3]]), [[1, 2], [0, 0], [3, 0]])
    by_ids = padded(lib, "FIRST_DIM_SIZE VALUE_ROWIDS", [3, [0, 0, 2]], [4, 1], default=9)
    assert_tensor(by_ids, [[1], [9], [3], [9]])


@pytest.mark.parametrize(
    ("kind", "partition"),
    [("ROW_LENGTHS", [2, 0, 1]), ("ROW_STARTS", [0, 2, 2]), ("ROW_LIMITS", [2, 2, 3])],
)
def test_every_kind_of_partition_serves_on_any_axis(tf, kind, partition):
    assert_tensor(padded(tf, kind, [partition]), [[1, 2], [0, 0], [3, 0]])
    nested = padded(tf, f"{kind} {kind}", [partition, partition])
    assert_tensor(nested, [[[1, 2], [0, 0]], [[0, 0], [0, 0]], [[3, 0], [0, 0]]])


@pytest.mark.parametrize(
    ("types", "tensors", "options", "message"),
    [
        ("ROW_SPLITS", [[0, 2, 1, 3]], {}, "element 2 is 1 after 2"),
        ("ROW_SPLITS", [[1, 3]], {}, "start with 0"),
        ("ROW_SPLITS", [[0, 4]], {}, "hold 4 values"),
        ("ROW_SPLITS", [[]], {}, "empty"),
        ("ROW_SPLITS", [[[0, 3]]], {}, "vector"),
        ("ROW_SPLITS", [[0, 3]], {"shape": [1]}, "`shape`"),
        ("ROW_SPLITS", [[0, 3]], {"shape": [1, -2]}, "`shape`"),
        ("ROW_SPLITS", [[0, 3]], {"shape": i64([2**40, 2**40])}, "elements"),
        ("ROW_SPLITS", [[0, 3]], {"default": [0, 0]}, "`default_value`"),
        ("ROW_SPLITS", [[0, 1]], {"values": [[1, 2]], "shape": [1, 1, 3]}, "not ragged"),
        ("ROW_SPLITS ROW_SPLITS", [[0, 2], [0, 3]], {}, "1 rows"),
        ("ROW_SPLITS ROW_SPLITS", [[0, 3]], {}, "2 types"),
        ("ROW_LENGTHS", [[4, -1]], {}, "negative"),
        ("ROW_LENGTHS", [[2**62] * 4], {}, "int64"),
        ("VALUE_ROWIDS", [[0, 0, 0]], {}, "FIRST_DIM_SIZE"),
        ("FIRST_DIM_SIZE", [3], {}, "FIRST_DIM_SIZE"),
        ("FIRST_DIM_SIZE VALUE_ROWIDS", [-1, [0, 0, 0]], {}, "negative"),
        ("FIRST_DIM_SIZE VALUE_ROWIDS", [2, [0, 1, 2]], {}, r"not in \[0, 2\)"),
        ("FIRST_DIM_SIZE VALUE_ROWIDS", [2, [0, 1, 0]], {}, "ascend"),
        ("ROWS", [[0, 3]], {}, "unknown type"),
        ("", [], {}, "unknown type"),
    ],
)
def test_bad_partition_is_refused(tf, types, tensors, options, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        padded(tf, types, tensors, **options)


def test_range_reaches_the_ends_of_its_dtype(tf):
    low, high = -(2**63), 2**63 - 1
    splits, values = tf.ops.ragged_range(i64([low, high]), i64([high, low]), i64([high, low]))
    assert_tensor(splits, [0, 3, 5])
    assert_tensor(values, [low, -1, high - 1, high, -1])


@pytest.mark.parametrize(
    "bounds",
    [
        (0, 5, 0),
        ([0, 0], [1, 2, 3], 1),
        ([[0]], 1, 1),
        (0.0, np.inf, 1.0),
        (0.0, np.nan, 1.0),
        (i64([0, 0]), i64([2**63 - 1] * 2), i64(1)),
        (i64(0), i64(2**31), i64(1), "int32"),
    ],
)
def test_range_that_has_no_length_is_refused(tf, bounds):
    with pytest.raises(tf.errors.InvalidArgumentError):
        tf.ops.ragged_range(*bounds)


@pytest.mark.parametrize(
    "call",
    [
        lambda ops: ops.ragged_gather([[0, 3]], [1, 2], [0], 1),
        lambda ops: ops.ragged_gather([[0, 2]], [1, 2], [-1], 1),
        lambda ops: ops.ragged_gather([[0, 2]], [1, 2], [0], 2),
        lambda ops: ops.ragged_gather([[0, 2]], 1, [0], 1),
        lambda ops: ops.ragged_tensor_to_sparse([[0, 1]], [1, 2]),
        lambda ops: ops.ragged_tensor_to_sparse([[0, 1]] * 64, [1]),
        lambda ops: ops.ragged_bincount([0, 3], [1, 2], 3, []),
        lambda ops: ops.ragged_bincount([0, 2], [1, 2], -1, []),
        lambda ops: ops.ragged_bincount([0, 2], [1, 2], 3, [1.0]),
    ],
)
def test_parts_that_do_not_fit_are_refused(tf, call):
    with pytest.raises(tf.errors.InvalidArgumentError):
        call(tf.ops)


@pytest.mark.parametrize("dtype", ["float32", "object"])
def test_large_tensor_is_split_over_threads(every_kernel, dtype):
    random = np.random.default_rng(0)
    lengths = random.integers(0, 40, 9000) * (random.random(9000) < 0.8)
    values, picks = elements(random, [lengths.sum()], dtype), random.integers(0, 9000, 9000)
    rows = tfops.RaggedTensor.from_row_lengths(values, lengths)
    is_value = np.arange(lengths.max()) < lengths[:, None]
    dense = np.full(is_value.shape, values[0], dtype)
    dense[is_value] = values
    same = np.testing.assert_array_equal
    same(rows.to_tensor(values[0]).numpy(), dense)
    same(rows.to_sparse().indices, np.argwhere(is_value))
    same(rows.value_rowids(), np.nonzero(is_value)[0])
    same(tfops.gather(rows, picks).values.numpy(), dense[picks][is_value[picks]])
    columns = tfops.ragged.range(lengths)
    same(columns.values, np.nonzero(is_value)[1])
    same(tfops.reduce_sum(columns, 1), lengths * (lengths - 1) // 2)
    same(tfops.math.bincount(columns, axis=-1), is_value)
