"""Random arguments for the sparse ops, the crosses and Bucketize. A few of each are invalid."""

import math

import array_cases
import numpy as np
from support import i64

WORDS = [b"", b"a", b"red", b"\0", b"a\0b", b"\xff\xfe", "é".encode(), b"_X_", b"long" * 20]
ELEMENTS = ["float32", "int64", "bool", "uint8", "complex128", "string"]
FLOATS = ["float32", "float64", "float16"]


class Draw(array_cases.Draw):
    def one_of(self, *choices):
        return self.pick(choices)

    def below(self, limit):
        return int(self.random.integers(limit))

    def rarely(self):
        return self.below(10) == 0

    def dense_shape(self, rank=None):
        rank = self.one_of(1, 2, 2, 3, 4) if rank is None else rank
        return [self.one_of(0, 1, 2, 3, 3, 4, 5, 5, 7, 7) for _ in range(rank)]

    def values(self, dtype, *shape):
        if dtype == "string":
            return np.array(WORDS, object)[self.random.integers(len(WORDS), size=shape), ...]
        numbers = self.random.normal(0, 30, shape)
        if dtype.startswith("complex"):
            return np.asarray(numbers + 1j * self.random.normal(0, 30, shape), dtype)
        return np.asarray(numbers if "float" in dtype else numbers.astype("int64")).astype(dtype)

    def entries(self, shape, is_ordered=True):
        indices = np.argwhere(self.random.random(shape) < self.one_of(0.1, 0.4, 0.9))
        return indices if is_ordered else self.random.permutation(indices)

    def sparse(self, dtype, shape, is_ordered=True):
        indices = self.entries(shape, is_ordered)
        return indices, self.values(dtype, len(indices)), i64(shape)

    def feature_values(self, *shape):
        if self.flag():
            return self.values("string", *shape)
        return self.values("int64", *shape) * self.one_of(1, 2**40 + 1)


def named(names, *values):
    return dict(zip(names.split(), values, strict=True))


def to_dense(draw):
    dtype = draw.one_of(*ELEMENTS)
    indices, values, shape = draw.sparse(dtype, draw.dense_shape(), is_ordered=draw.below(4) > 0)
    if len(shape) == 1 and draw.flag():
        indices = indices[:, 0]
    index_type = draw.one_of("int32", "int64")
    return {
        "sparse_indices": (indices + draw.rarely()).astype(index_type),
        "output_shape": shape.astype(index_type),
        "sparse_values": draw.values(dtype) if draw.rarely() else values,
        "default_value": draw.values(dtype),
        "validate_indices": draw.flag(),
    }


def reshape(draw):
    shape = draw.dense_shape()
    cut = draw.below(len(shape) + 1)
    new = draw.random.permutation([math.prod(shape[:cut]), *shape[cut:]]) + draw.rarely()
    if draw.flag():
        new[draw.below(len(new))] = -1
    return named("input_indices input_shape new_shape", draw.entries(shape, False), i64(shape), new)


def reorder(draw):
    indices, values, shape = draw.sparse(draw.one_of(*ELEMENTS), draw.dense_shape(), draw.rarely())
    spread = draw.one_of(1, 1, 1000)
    return named("input_indices input_values input_shape", indices * spread, values, shape * spread)


def concat(draw):
    dtype, shape, parts = draw.one_of(*ELEMENTS), draw.dense_shape(), []
    axis = draw.below(2 * len(shape)) - len(shape)
    for _ in range(2 + draw.below(3)):
        shape[0 if draw.rarely() else axis] = draw.below(5)
        parts.append(draw.sparse(dtype, shape, draw.flag()))
    return named("indices values shapes concat_dim", *map(list, zip(*parts, strict=True)), axis)


def window(draw):
    sparse = draw.sparse(draw.one_of(*ELEMENTS), draw.dense_shape(), draw.flag())
    start = draw.random.integers(-1, 3, len(sparse[2]))
    size = draw.random.integers(0, 9, len(sparse[2]) + draw.rarely())
    return named("indices values shape start size", *sparse, start, size)


def fill_empty_rows(draw):
    dtype = draw.one_of(*ELEMENTS)
    indices, values, shape = draw.sparse(dtype, draw.dense_shape(), draw.flag())
    indices[:, 0] += draw.rarely()
    return named(
        "indices values dense_shape default_value", indices, values, shape, draw.values(dtype)
    )


def bincount(draw):
    indices, _, shape = draw.sparse("int64", draw.dense_shape(draw.one_of(1, 2, 2)), draw.flag())
    dtype = draw.one_of("int32", "int64")
    values = draw.random.integers(-draw.rarely(), 8, len(indices)).astype(dtype)
    weights = draw.values(
        draw.one_of("int32", "int64", "float32", "float64"), len(values) * draw.flag()
    )
    size = np.array(draw.below(10) - 1, dtype)
    names = "indices values dense_shape size weights binary_output"
    return named(names, indices, values, shape, size, weights, draw.rarely())


def reduce_sum(draw):
    dtype = draw.one_of("float32", "float64", "int32", "int8", "complex64")
    sparse = draw.sparse(dtype, draw.dense_shape(), draw.flag())
    rank = len(sparse[2])
    axes = draw.random.integers(-rank, rank + draw.rarely(), draw.below(3)).astype("int32")
    names = "input_indices input_values input_shape reduction_axes keep_dims"
    return named(names, *sparse, axes, draw.flag())


def segments(dtypes, is_counted=False):
    def case(draw):
        row = draw.one_of((), (1,), (3,), (2, 6), (16,), (45,), (0,))
        count = draw.one_of(0, 1, 5, 30, 30, 90, 90)
        indices = draw.random.integers(12 + draw.rarely(), size=count)
        ids = np.sort(draw.random.integers(-draw.rarely(), 6, size=count))
        arguments = {
            "data": draw.values(draw.one_of(*dtypes), 12, *row),
            "indices": indices.astype(draw.one_of("int32", "int64")),
            "segment_ids": (ids[::-1] if draw.rarely() else ids).astype(
                draw.one_of("int32", "int64")
            ),
        }
        counted = {"num_segments": np.int32(draw.one_of(4, 6, 6, 9, 9))} if is_counted else {}
        return arguments | counted

    return case


def matmul(draw):
    dtype = draw.one_of(*FLOATS, "float32", "int32", "complex64")
    shape, adjoint_a, adjoint_b = draw.dense_shape(2), draw.flag(), draw.flag()
    indices, values, _ = draw.sparse(dtype, shape, draw.flag())
    lengths = shape[not adjoint_a] + draw.rarely(), draw.one_of(1, 3, 12, 45)
    b = draw.values(dtype, *(lengths[::-1] if adjoint_b else lengths))
    indices = (indices + draw.rarely()).astype(draw.one_of("int32", "int64"))
    names = "a_indices a_values a_shape b adjoint_a adjoint_b"
    return named(names, indices, values, i64(shape), b, adjoint_a, adjoint_b)


def features(draw, rows, fewest_dense=0):
    """The indices, values and shapes of some sparse features, and some dense ones."""
    shapes = [i64([rows, 1 + draw.below(4)]) for _ in range(draw.below(3))]
    indices = [draw.entries(each) for each in shapes]
    dense = [
        draw.feature_values(rows + (draw.below(30) == 0), draw.one_of(0, 1, 1, 1, 2, 2, 3))
        for _ in range(max(draw.below(3), fewest_dense))
    ]
    return indices, [draw.feature_values(len(each)) for each in indices], shapes, dense


def sparse_features(draw):
    return named("indices values shapes dense_inputs", *features(draw, draw.below(6)))


def hashing(draw, is_hashed):
    return {
        "hashed_output": is_hashed,
        "num_buckets": draw.one_of(0, 1, 1000, 2**40 + 1, 2**63 - 1),
        "hash_key": draw.one_of(0, 956888297470, -5),
    }


def cross(draw):
    is_hashed = draw.flag()
    types = {"out_type": "int64" if is_hashed else "string", "internal_type": "int64"}
    return sparse_features(draw) | hashing(draw, is_hashed) | types


def cross_hashed(draw):
    arguments, is_strong = sparse_features(draw), draw.flag()
    if is_strong:  # TensorFlow crashes on dense integers.
        arguments["dense_inputs"] = [
            draw.values("string", *e.shape) for e in arguments["dense_inputs"]
        ]
    return arguments | {
        "num_buckets": i64(draw.one_of(0, -3, 1000, 2**62)),
        "strong_hash": np.array(is_strong),
        "salt": draw.values("int64", 2 + draw.rarely()),
    }


def ragged_cross(draw):
    rows, is_hashed, splits_type = draw.below(6), draw.flag(), draw.one_of("int32", "int64")
    lengths = [draw.random.integers(4, size=rows) for _ in range(draw.below(3))]
    others = features(draw, rows, fewest_dense=not lengths)
    letters = "R" * len(lengths) + "S" * len(others[0]) + "D" * len(others[3])
    return {
        "ragged_values": [draw.feature_values(each.sum()) for each in lengths],
        "ragged_row_splits": [np.cumsum([0, *each]).astype(splits_type) for each in lengths],
        **named("sparse_indices sparse_values sparse_shape dense_inputs", *others),
        "input_order": "".join(draw.random.permutation(list(letters))),
        **hashing(draw, is_hashed),
        "out_values_type": "int64" if is_hashed else "string",
        "out_row_splits_type": splits_type,
    }


def bucketize(draw):
    dtype = draw.one_of("float32", "float64", "int32", "int64")
    count = draw.one_of(0, 1, 2, 7, 32, 33, 64, 65, 100, 257)
    boundaries = np.sort(draw.values("float64", count).round(draw.one_of(0, 1)))
    numbers = draw.values(dtype, *draw.one_of((), (0,), (5, 3), (131,), (131,)))
    if numbers.size > 100 and "float" in dtype:
        numbers[:4] = np.nan, np.inf, -np.inf, -0.0
        numbers[4 : 4 + min(count, 100)] = boundaries[:100]
    if count and draw.rarely():
        boundaries[draw.below(count)] = draw.one_of(np.nan, np.inf)
    return {"input": numbers, "boundaries": boundaries.tolist()}


CASES = {
    "SparseToDense": to_dense,
    "SparseReshape": reshape,
    "SparseReorder": reorder,
    "SparseConcat": concat,
    "SparseSlice": window,
    "SparseFillEmptyRows": fill_empty_rows,
    "SparseBincount": bincount,
    "SparseReduceSum": reduce_sum,
    "SparseSegmentSum": segments([*FLOATS, "int32", "uint8"]),
    "SparseSegmentMean": segments(FLOATS),
    "SparseSegmentSqrtN": segments(FLOATS),
    "SparseSegmentSumWithNumSegments": segments([*FLOATS, "int64"], is_counted=True),
    "SparseSegmentMeanWithNumSegments": segments(FLOATS, is_counted=True),
    "SparseSegmentSqrtNWithNumSegments": segments(FLOATS, is_counted=True),
    "SparseTensorDenseMatMul": matmul,
    "SparseCross": cross,
    "SparseCrossV2": lambda draw: sparse_features(draw) | {"sep": draw.values("string")},
    "SparseCrossHashed": cross_hashed,
    "RaggedCross": ragged_cross,
    "Bucketize": bucketize,
}
