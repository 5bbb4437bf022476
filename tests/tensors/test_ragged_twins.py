"""Functions on random ragged tensors: eagerly, in graphs that know little, and on TensorFlow."""

import numpy as np
import pytest
from op_twins import SEEDS

import tfops

FEWER_SEEDS = range(len(SEEDS) // 4)


class Draw:
    """Gives each library the same arguments."""

    def __init__(self, lib, seed):
        self.lib, self.random = lib, np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def axis(self, rank):
        return int(self.random.integers(-rank, rank))

    def dense(self, shape, dtype="float32"):
        numbers = np.asarray(self.random.integers(-4, 5, shape))
        return self.lib.constant((numbers > 0 if dtype == "bool" else numbers).astype(dtype))

    def ragged(self, dtype="float32", kinds=None, rows=None, inner=None):
        """`kinds` has None for each ragged axis, and the length of each uniform one."""
        kinds = kinds or self.pick([None], [None], [None, None], [2, None], [None, 2], [3])
        counts, levels = [self.random.integers(1, 4) if rows is None else rows], []
        for kind in kinds:
            levels.append(self.random.integers(0, 4, counts[-1]) if kind is None else kind)
            counts.append(levels[-1].sum() if kind is None else kind * counts[-1])
        inner = self.pick([], [], [2]) if inner is None else inner
        result, cls = self.dense([counts[-1], *inner], dtype), self.lib.RaggedTensor
        for level, count in zip(levels[::-1], counts[-2::-1], strict=True):
            if isinstance(level, int):
                result = cls.from_uniform_row_length(result, level, int(count))
            else:
                result = cls.from_row_lengths(result, level)
        return result

    def like(self, ragged, dtype="float32"):
        return ragged.with_flat_values(self.dense(ragged.flat_values.shape.as_list(), dtype))

    def partner(self, ragged):
        """Something that broadcasts with it."""
        shape = [self.pick(1, each or 1) for each in ragged.shape]
        kind = self.pick("like", "dense", "dense", "suffix", "prefix", "reduced")
        if kind == "like":
            return self.like(ragged)
        if kind == "reduced":
            return self.lib.reduce_sum(self.like(ragged), ragged.ragged_rank, keepdims=True)
        shapes = {"suffix": shape[self.random.integers(len(shape) + 1) :], "prefix": [2, *shape]}
        return self.dense(shapes.get(kind, shape))

    def slice(self):
        return slice(
            *(self.pick(None, None, -3, -1, 0, 1, 2, 9) for _ in "ab"),
            self.pick(None, None, 2, -1, -2),
        )


def rank_of(value):
    return value.shape.rank


def reduction(name, dtype="float32"):
    def case(draw):
        x = draw.ragged(dtype)
        axis = draw.pick(draw.axis(rank_of(x)), draw.axis(rank_of(x)), [0, -1], None)
        keeps = axis is not None and draw.pick(False, True)
        return lambda x: getattr(draw.lib.math, name)(x, axis, keeps), x

    return case


def segments(name):
    def case(draw):
        x = draw.ragged()
        ids = draw.lib.constant(draw.random.integers(0, 3, x.shape[0]))
        return lambda x, ids: getattr(draw.lib.math, name)(x, ids, 4), x, ids

    return case


def broadcasting(function):
    def case(draw):
        x = draw.ragged()
        return lambda *pair: function(draw.lib, *pair), *draw.pick(
            (x, y := draw.partner(x)), (y, x)
        )

    return case


def unary(function, dtype="float32"):
    return lambda draw: (lambda x: function(draw.lib, x), draw.ragged(dtype))


def along(function, extra=0):
    def case(draw):
        x = draw.ragged()
        axis = draw.axis(rank_of(x) + extra)
        return lambda x: function(draw.lib, x, axis), x

    return case


def joining(function, extra):
    def case(draw):
        x = draw.ragged(kinds=draw.pick([None], [None, None]))
        axis = draw.axis(rank_of(x) + extra) % (rank_of(x) + extra)
        inner = x.flat_values.shape.as_list()[1:]
        other = draw.ragged(kinds=[None] * x.ragged_rank, rows=x.shape[0], inner=inner)
        y = draw.like(x) if axis > 1 else draw.pick(other, other.to_tensor())
        return lambda x, y: function(draw.lib)([x, y, x], axis), x, y

    return case


def slicing(draw):
    x = draw.ragged()
    key = [draw.slice()]
    for length in x.shape[1 : draw.random.integers(1, rank_of(x) + 1)]:
        key.append(draw.pick(draw.slice(), draw.slice(), -1 if length else slice(None)))
    if draw.pick(False, False, True):
        key.insert(draw.random.integers(len(key) + 1), None)
    return lambda x: x[tuple(key)], x


def gathering(draw):
    x = draw.pick(draw.ragged(), draw.dense([3, 2]))
    shaped = draw.pick(
        draw.ragged("int32", inner=[]), draw.dense(draw.pick([], [3], [2, 2]), "int32")
    )
    return draw.lib.gather, x, shaped % x.shape[0]


def gathering_in_rows(draw):
    x = draw.ragged(kinds=[None])
    x = draw.lib.concat([x, x.to_tensor(shape=[None, 2, *x.shape[2:]])], 1)
    shared = draw.pick(0, 1)
    shaped = draw.pick(
        draw.ragged("int32", [None], x.shape[0], []), draw.dense([x.shape[0], 3], "int32")
    )
    shaped = shaped if shared else draw.dense([3], "int32")
    return lambda x, i: draw.lib.gather(x, i, axis=1, batch_dims=shared), x, shaped % 2


def masking(draw):
    x = draw.pick(draw.ragged(inner=[]), draw.dense([2, 3, 2]))
    whole = draw.like(x, "bool") if hasattr(x, "values") else draw.dense([2, 3], "bool")
    return draw.lib.ragged.boolean_mask, x, draw.pick(whole, draw.dense([x.shape[0]], "bool"))


def selecting(draw):
    x = draw.ragged(kinds=draw.pick([None], [None, None]))
    return draw.lib.where, draw.like(x, "bool"), x, draw.pick(draw.like(x), draw.dense([]))


def merging(draw):
    x = draw.ragged()
    axes = sorted(draw.random.integers(0, rank_of(x), 2).tolist())
    return lambda x: x.merge_dims(*axes), x


def padding(draw):
    x = draw.ragged()
    outer = [draw.pick(None, 0, 1, 4) for _ in range(x.ragged_rank + 1)]
    shape = [*outer, *x.shape[len(outer) :]]
    return lambda x, filler: x.to_tensor(filler, shape=shape), x, draw.dense([])


def unpadding(draw):
    x, depth = draw.dense([2, 3, 2]) % 2, draw.pick(1, 2)
    lengths = draw.random.integers(-1, 5, [2, 6][depth - 1]).tolist()
    options = draw.pick({}, {"lengths": lengths}, {"padding": [[0.0, 0.0], 0.0][depth - 1]})
    return lambda x: draw.lib.RaggedTensor.from_tensor(x, ragged_rank=depth, **options), x


def tiling(draw):
    x = draw.ragged(kinds=draw.pick([None], [None, None]))
    multiples = draw.random.integers(1, 3, rank_of(x)).tolist()
    return lambda x: draw.lib.tile(x, multiples), x


CASES = {
    **{name: reduction(f"reduce_{name}") for name in ("sum", "prod", "max", "min", "mean", "std")},
    "mean of integers": reduction("reduce_mean", "int32"),
    "max of halves": reduction("reduce_max", "float16"),
    "any": reduction("reduce_any", "bool"),
    "all": reduction("reduce_all", "bool"),
    "segment sum": segments("unsorted_segment_sum"),
    "segment max": segments("unsorted_segment_max"),
    "segment mean": segments("unsorted_segment_mean"),
    "subtract": broadcasting(lambda lib, x, y: x - y),
    "maximum": broadcasting(lambda lib, x, y: lib.maximum(x, y)),
    "less": broadcasting(lambda lib, x, y: x < y),
    "equal": broadcasting(lambda lib, x, y: x == y),
    "operators": unary(lambda lib, x: (-abs(x) // 2 + 7 % (x * x + 1)) ** 2 / 4, "int32"),
    "logic": unary(lambda lib, x: (~x | False) ^ (True & x), "bool"),
    "functions": unary(lambda lib, x: lib.clip_by_value(lib.nn.relu(x), 1, 2) + lib.ones_like(x)),
    "cast": unary(lambda lib, x: lib.cast(x, "int8")),
    "add_n": unary(lambda lib, x: lib.add_n([x, x * 2])),
    "coordinates": unary(lambda lib, x: lib.where(x), "bool"),
    "sizes": unary(lambda lib, x: [lib.size(x), lib.rank(x), x.bounding_shape(), x.nrows()]),
    "parts": unary(lambda lib, x: [*x.nested_value_rowids(), x.row_starts(), x.row_limits()]),
    "sparse": unary(lambda lib, x: lib.sparse.to_dense(x.to_sparse())),
    "row lengths": along(lambda lib, x, axis: x.row_lengths(axis)),
    "expand_dims": along(lambda lib, x, axis: lib.expand_dims(x, axis), extra=1),
    "squeeze": along(lambda lib, x, axis: lib.squeeze(lib.expand_dims(x, axis), [axis]), extra=1),
    "reverse": along(lambda lib, x, axis: lib.reverse(x, [axis])),
    "cumsum": along(lambda lib, x, axis: lib.cumsum(x, axis, axis < 0, axis % 2 == 0)),
    "concat": joining(lambda lib: lib.concat, 0),
    "stack": joining(lambda lib: lib.stack, 1),
    **{each.__name__: each for each in (slicing, gathering, gathering_in_rows, masking, selecting)},
    **{each.__name__: each for each in (merging, padding, unpadding, tiling)},
}


def plain(value):
    """With the dtype and the rank, and as text so that NaN equals itself."""
    if isinstance(value, list):
        return list(map(plain, value))
    items = value.to_list() if hasattr(value, "to_list") else value.numpy().tolist()
    return value.dtype.name, value.shape.rank, str(items).replace("-0.0", "0.0")


def spec_of(value, knows_lengths):
    shape = value.shape if knows_lengths else [None] * rank_of(value)
    if not isinstance(value, tfops.RaggedTensor):
        return tfops.TensorSpec(shape, value.dtype)
    # The lengths of uniform axes are part of the type.
    return tfops.RaggedTensorSpec([shape[0], *value.shape[1:]], value.dtype, value.ragged_rank)


def traced_result(function, arguments, knows_lengths):
    """Also checks that what the trace says of the shapes is true."""
    shapes = []

    def program(*symbols):
        result = function(*symbols)
        shapes[:] = [each.shape for each in tfops.nest.flatten(result)]
        return result

    specs = [spec_of(each, knows_lengths) for each in arguments]
    result = tfops.function(program, specs)(*arguments)
    for shape, each in zip(shapes, tfops.nest.flatten(result), strict=True):
        assert shape.is_compatible_with(each.shape)
    return result


@pytest.mark.parametrize("name", CASES)
def test_graph_gives_what_an_eager_call_does(name):
    for seed in FEWER_SEEDS:
        function, *arguments = CASES[name](Draw(tfops, seed))
        found = traced_result(function, arguments, knows_lengths=seed % 2)
        assert plain(found) == plain(function(*arguments)), seed


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", CASES)
def test_function_gives_what_tensorflow_does(tensorflow, name):
    refused = []
    for seed in FEWER_SEEDS:
        (ours, *mine), (theirs, *given) = (
            CASES[name](Draw(lib, seed)) for lib in (tfops, tensorflow)
        )
        found = ours(*mine)
        try:
            expected = theirs(*given)
        except (ValueError, tensorflow.errors.InvalidArgumentError):
            refused.append(seed)  # It fails on some empty rows and uniform axes.
            continue
        assert plain(found) == plain(expected), (seed, mine)
        assert getattr(found, "ragged_rank", 0) == getattr(expected, "ragged_rank", 0), (seed, mine)
    assert len(refused) <= len(FEWER_SEEDS) // 4


def test_slices_are_those_of_python_lists():
    for seed in SEEDS:
        draw = Draw(tfops, seed)
        x, outer, middle, inner = draw.ragged(kinds=[None, None]), *(draw.slice() for _ in "abc")
        expected = [[part[inner] for part in row[middle]] for row in x.to_list()[outer]]
        assert x[outer, middle, inner].to_list() == expected


def subtract_lists(x, y):
    if not isinstance(x, list):
        return x - y
    return [subtract_lists(each, y[place if len(y) > 1 else 0]) for place, each in enumerate(x)]


def test_broadcasting_repeats_axes_of_length_one():
    for seed in SEEDS:
        draw = Draw(tfops, seed)
        x = draw.ragged()
        y = draw.dense([draw.pick(1, each or 1) for each in x.shape])
        assert (x - y).to_list() == subtract_lists(x.to_list(), y.numpy().tolist())
