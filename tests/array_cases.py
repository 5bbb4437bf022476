"""Random arguments for the array ops. Most are sound, and some are not."""

import numpy as np

import tfops

REALS = ["float16", "float32", "float64", "int8", "int32", "int64", "uint8"]
FLOATS, INTEGERS = ["float32", "float64"], ["int8", "int32", "int64", "uint8"]
ALL_FLOATS = ["float16", *FLOATS]
NUMBERS = ["float32", "float64", "int32", "int64", "complex64"]
EVERY_DTYPE = ["bool", "uint8", "float16", "float32", "int64", "complex128", "string", "string"]
WORDS = np.array([b"", b"a", b"b", b"\0", b"a much longer word than the others"], object)
ODD_FLOATS = [0.0, -0.0, np.inf, -np.inf, np.nan]


class Draw:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def number(self, low, high):
        """From `low` up to and including `high`."""
        return int(self.random.integers(low, max(low, high) + 1))

    def pick(self, items):
        return items[self.number(0, len(items) - 1)]

    def flag(self):
        return self.pick([False, True])

    def slip(self, sound):
        """Now and then, a number that is a little off."""
        return sound + (self.pick([-7, -1, 1, 7]) if self.number(0, 24) == 0 else 0)

    def shape(self, least_rank=0, most_rank=4):
        rank = self.number(least_rank, most_rank)
        return [self.pick([0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 9]) for _ in range(rank)]

    def broadcastable(self, shape):
        return [self.pick([1, n, n]) for n in shape[self.number(0, len(shape)) :]]

    def axis(self, rank):
        return self.slip(self.number(-rank, rank - 1))

    def axes(self, rank):
        chosen = self.random.permutation(rank)[: self.number(0, rank)]
        return self.integers([self.slip(int(each) - rank * self.flag()) for each in chosen])

    def integers(self, values):
        return np.array(values, np.int32)

    def indices(self, shape, length):
        return self.random.integers(0, max(self.slip(length), 1), shape).astype(
            self.pick([np.int32, np.int64])
        )

    def array(self, shape, dtype, odd=False):
        numbers = self.random.integers(-4, 5, shape)
        if dtype == "string":
            return np.array(WORDS[numbers], object)
        if dtype == "bool":
            return np.array(numbers > 0)
        if dtype.startswith("complex"):
            return np.array(numbers + 1j * self.random.integers(-4, 5, shape), dtype)
        if odd and dtype.startswith("float"):
            is_odd = self.random.random(shape) < 0.2
            numbers = np.where(is_odd, self.random.choice(ODD_FLOATS, shape), numbers * 0.3)
        return np.array(numbers).astype(dtype)

    def any_array(self, least_rank=0, dtypes=EVERY_DTYPE):
        return self.array(self.shape(least_rank), self.pick(dtypes))


def _dtype_of(array):
    return "string" if array.dtype == object else array.dtype.name


def unary(dtypes, argument="x", scale=1):
    def case(draw):
        x = draw.array(draw.shape(), draw.pick(dtypes), odd=True)
        return {argument: x if scale == 1 else x * scale}

    return case


def halves(dtypes):
    return lambda draw: {"x": (draw.any_array(dtypes=FLOATS) / 2).astype(draw.pick(dtypes))}


def binary(dtypes, odd=True):
    def case(draw):
        shape, dtype = draw.shape(), draw.pick(dtypes)
        x, y = (draw.array(draw.broadcastable(shape), dtype, odd) for _ in "xy")
        return {"x": x, "y": y}

    return case


def reduction(dtypes):
    def case(draw):
        x = draw.any_array(dtypes=dtypes)
        return {"input": x, "axis": draw.axes(x.ndim), "keep_dims": draw.flag()}

    return case


def reshape(draw):
    x = draw.any_array()
    lengths = [draw.slip(int(n)) for n in draw.random.permutation(x.shape)]
    if lengths and x.size and draw.flag():
        lengths[: draw.number(1, 2)] = [-1]
    return {"tensor": x, "shape": draw.integers(lengths)}


def strided_slice(draw):
    x = draw.any_array()
    count = draw.number(0, x.ndim + 1)
    begin, end = (draw.integers([draw.number(-4, 4) for _ in range(count)]) for _ in range(2))
    steps = draw.integers([draw.slip(draw.pick([1, 1, 1, -1, 2, -3])) for _ in range(count)])
    masks = {
        f"{name}_mask": draw.number(0, 2**count - 1) & draw.number(0, 2**count - 1)
        for name in ("begin", "end", "new_axis", "shrink_axis")
    }
    masks["ellipsis_mask"] = draw.flag() * 2 ** draw.number(0, count - 1) * (count > 0)
    return {"input": x, "begin": begin, "end": end, "strides": steps, **masks}


def strided_slice_back(draw):
    case = strided_slice(draw)
    try:
        picked = tfops.raw_ops.StridedSlice(**case).shape
    except tfops.errors.InvalidArgumentError:
        picked = ()
    shape = draw.integers(case.pop("input").shape)
    return {"dy": draw.array(list(picked), draw.pick(NUMBERS)), "shape": shape, **case}


def block(draw):
    x = draw.any_array()
    begin = [draw.number(0, n) for n in x.shape]
    size = [draw.slip(draw.number(-1, n - b)) for n, b in zip(x.shape, begin, strict=True)]
    return {"input": x, "begin": draw.integers(begin), "size": draw.integers(size)}


def concat(draw):
    shape, dtype = draw.shape(1), draw.pick(EVERY_DTYPE)
    axis, values = draw.number(-len(shape), len(shape) - 1), []
    for _ in range(draw.number(2, 4)):
        shape[axis] = draw.number(0, 3)
        values.append(draw.array(shape, dtype))
    return {"values": values, "axis": draw.integers(draw.slip(axis))}


def pack(draw, dtypes=EVERY_DTYPE):
    shape, dtype = draw.shape(), draw.pick(dtypes)
    values = [draw.array(shape, dtype) for _ in range(draw.number(1, 3))]
    return {"values": values, "axis": draw.axis(len(shape) + 1)}


def _along_an_axis(draw):
    x = draw.any_array(1)
    axis = draw.number(-x.ndim, x.ndim - 1)
    return x, axis, x.shape[axis]


def unpack(draw):
    x, axis, length = _along_an_axis(draw)
    return {"value": x, "num": max(draw.slip(length), 1), "axis": axis}


def split(draw):
    x, axis, _ = _along_an_axis(draw)
    return {"axis": draw.integers(axis), "value": x, "num_split": draw.number(1, 3)}


def split_by_sizes(draw):
    x, axis, length = _along_an_axis(draw)
    first = draw.number(0, length)
    sizes = draw.integers([first, draw.slip(draw.pick([-1, length - first])), 0])
    return {"value": x, "size_splits": sizes, "axis": draw.integers(axis), "num_split": 3}


def gather(draw):
    x = draw.any_array(1)
    axis = draw.number(0, x.ndim - 1)
    shared = draw.number(0, axis)
    indices = draw.indices([*x.shape[:shared], *draw.shape(0, 2)], x.shape[axis])
    return {"params": x, "indices": indices, "axis": draw.integers(axis), "batch_dims": shared}


def gather_rows(draw):
    x = draw.any_array(1)
    return {"params": x, "indices": draw.indices(draw.shape(0, 2), len(x))}


def unsorted_segments(dtypes):
    def case(draw):
        x, count = draw.array(draw.shape(1), draw.pick(dtypes), odd=True), draw.number(1, 4)
        ids = draw.indices(x.shape[: draw.number(1, x.ndim)], count + 1) - 1
        return {"data": x, "segment_ids": ids, "num_segments": draw.integers(count)}

    return case


def sorted_segments(dtypes):
    def case(draw):
        x = draw.any_array(1, dtypes)
        ids = [draw.slip(int(n)) for n in np.sort(draw.indices(len(x), 5))]
        return {"data": x, "segment_ids": draw.integers(ids)}

    return case


def along_axis(argument, axis, dtypes, odd=True, **makers):
    def case(draw):
        x = draw.array(draw.shape(1), draw.pick(dtypes), odd)
        more = {name: make(draw) for name, make in makers.items()}
        return {argument: x, axis: draw.integers(draw.axis(x.ndim)), **more}

    return case


def index_type(draw):
    return draw.pick(["int32", "int64"])


def top_k(draw):
    length = draw.pick([0, 1, 5, 70, 300])
    x = draw.array([*draw.shape(0, 2), length], draw.pick(REALS))
    k = draw.slip(draw.pick([min(length, 3), draw.number(0, length)]))
    return {"input": x, "k": draw.integers(k), "index_type": index_type(draw)}


def bounds(draw):
    (rows, length, count), dtype = draw.shape(3, 3), draw.pick(REALS)
    return {
        "sorted_inputs": np.sort(draw.array([rows, length], dtype)),
        "values": draw.array([abs(draw.slip(rows)), count], dtype, odd=True),
        "out_type": index_type(draw),
    }


def bins(argument, most_rank, **makers):
    def case(draw):
        values = draw.integers(draw.indices(draw.shape(1, most_rank), 6) + min(draw.slip(0), 0))
        weights = draw.array(draw.pick([[0], values.shape]), draw.pick(NUMBERS[:4]))
        size = draw.integers(draw.slip(draw.number(1, 7)))
        more = {name: make(draw) for name, make in makers.items()}
        return {argument: values, "size": size, "weights": weights, **more}

    return case


def clip(draw):
    x = draw.array(draw.shape(), draw.pick([*REALS, "complex64"]))
    low, high = (draw.array(draw.pick([(), (), x.shape, x.shape, [2]]), x.dtype.name) for _ in "lh")
    return {"t": x, "clip_value_min": low, "clip_value_max": high}


def bias(draw):
    x, layout = draw.any_array(1, NUMBERS), draw.pick(["NHWC", "NCHW"])
    length = abs(draw.slip(x.shape[-1 if layout == "NHWC" else 1 % x.ndim]))
    return {"value": x, "bias": draw.array([length], x.dtype.name), "data_format": layout}


def one_hot(draw):
    shape, dtype = draw.shape(0, 3), draw.pick(EVERY_DTYPE)
    return {
        "indices": draw.array(shape, draw.pick(["uint8", "int32", "int64"])),
        "depth": draw.integers(draw.slip(draw.number(0, 4))),
        "on_value": draw.array((), dtype),
        "off_value": draw.array((), dtype),
        "axis": draw.slip(draw.number(-1, len(shape))),
    }


def band(draw):
    lower, upper = (draw.integers(draw.number(-1, 2)) for _ in "lu")
    x = draw.any_array(1, ["bool", "float16", *NUMBERS])
    return {"input": x, "num_lower": lower, "num_upper": upper}


def _coordinates(draw, dtypes):
    x = draw.array([n or 2 for n in draw.shape(1)], draw.pick(dtypes))
    picks, depth = draw.shape(1, 2), draw.number(1, x.ndim)
    columns = [draw.indices(picks, n + (draw.number(0, 9) == 0)) for n in x.shape[:depth]]
    updates = draw.array([*picks, *x.shape[depth:]], _dtype_of(x))
    policy = draw.pick(["", "ERROR", "IGNORE"])
    return x, {"indices": np.stack(columns, -1), "bad_indices_policy": policy}, updates


def gather_by_coordinates(draw):
    x, case, _ = _coordinates(draw, EVERY_DTYPE)
    return {"params": x, **case}


def scatter(draw):
    x, case, updates = _coordinates(draw, EVERY_DTYPE)
    return {"updates": updates, "shape": np.array(x.shape, case["indices"].dtype), **case}


def scatter_onto(dtypes):
    def case(draw):
        x, more, updates = _coordinates(draw, dtypes)
        return {"tensor": x, "updates": updates, **more}

    return case


def partition(draw):
    x, count = draw.any_array(), draw.number(1, 3)
    numbers = draw.integers(draw.indices(x.shape[: draw.number(0, x.ndim)], count))
    return {"data": x, "partitions": numbers, "num_partitions": count}


def stitch(repeats):
    def case(draw):
        shapes = [draw.shape(0, 2) for _ in range(draw.number(1, 3))]
        sizes = [int(np.prod(shape)) for shape in shapes]
        numbers = draw.random.permutation(sum(sizes)) // (2 if repeats else 1) + min(
            draw.slip(0), 0
        )
        runs = np.split(numbers, np.cumsum(sizes)[:-1])
        row, dtype = draw.shape(0, 2), draw.pick(EVERY_DTYPE)
        return {
            "data": [draw.array(shape + row, dtype) for shape in shapes],
            "indices": [draw.integers(r).reshape(s) for r, s in zip(runs, shapes, strict=True)],
        }

    return case


def einsum(draw):
    lengths, batch = dict(zip("abXY", draw.shape(4, 4), strict=True)), draw.shape(0, 2)
    dtype, terms, inputs = draw.pick([*NUMBERS, "float16"]), [], []
    for _ in range(draw.number(1, 2)):
        term = [draw.pick("abXY") for _ in range(draw.number(0, 3))]
        shape = [abs(draw.slip(lengths[label])) for label in term]
        if draw.flag():
            place = draw.number(0, len(term))
            term.insert(place, "...")
            shape[place:place] = draw.broadcastable(batch)
        terms.append(term)
        inputs.append(draw.array(shape, dtype))
    labels = sorted({label for term in terms for label in term})
    output = [label for label in draw.random.permutation(labels) if label == "..." or draw.flag()]
    output += [label for label in output[:1] if label != "..." and draw.number(0, 5) == 0]
    return {"inputs": inputs, "equation": f"{','.join(map(''.join, terms))}->{''.join(output)}"}


def bitcast(draw):
    dtypes = ["uint8", "int16", "int32", "int64"]
    x = draw.array([*draw.shape(0, 2), draw.pick([2, 2, 4, 8])], draw.pick([*dtypes, "float32"]))
    return {"input": x, "type": draw.pick(dtypes)}


def broadcast_shapes(draw):
    shape = draw.shape()
    first, second = ([abs(draw.slip(n)) for n in draw.broadcastable(shape)] for _ in "01")
    return {"s0": draw.integers(first), "s1": draw.integers(second)}


def select(draw):
    shape, dtype = draw.shape(), draw.pick(EVERY_DTYPE)
    return {
        name: draw.array(draw.broadcastable(shape), "bool" if name == "condition" else dtype)
        for name in ("condition", "t", "e")
    }


def select_rows(draw):
    x = draw.any_array()
    condition = draw.array(draw.pick([x.shape, x.shape[:1], ()]), "bool")
    return {"condition": condition, "x": x, "y": draw.array(x.shape, _dtype_of(x))}


def pad(draw):
    x = draw.any_array()
    widths = [draw.slip(draw.number(0, 2)) for _ in range(2 * x.ndim)]
    return {"input": x, "paddings": draw.integers(widths).reshape(-1, 2)}


def pad_with_value(draw):
    case = pad(draw)
    return {**case, "constant_values": draw.array((), _dtype_of(case["input"]))}


def product(names, batched, broadcasts=True):
    def case(draw):
        (rows, inner, columns), dtype = draw.shape(3, 3), draw.pick([*NUMBERS, "float16"])
        batch, flags = draw.shape(0, 2) * batched, [draw.flag(), draw.flag()]
        shapes = [rows, inner], [abs(draw.slip(inner)), columns]

        def batch_of_factor():
            return draw.broadcastable(batch) if broadcasts else [abs(draw.slip(n)) for n in batch]

        factors = [
            draw.array(batch_of_factor() + (shape[::-1] if flag else shape), dtype)
            for shape, flag in zip(shapes, flags, strict=True)
        ]
        return dict(zip(names, factors + flags, strict=True))

    return case


def with_more(argument, **makers):
    """One array of any dtype, and other arguments that are made from it."""

    def case(draw):
        x = draw.any_array()
        return {argument: x, **{name: make(draw, x) for name, make in makers.items()}}

    return case


def broadcast_to(draw):
    shape = draw.shape()
    x = draw.array(draw.broadcastable(shape), draw.pick(EVERY_DTYPE))
    return {"input": x, "shape": draw.integers([draw.slip(n) for n in shape])}


def distinct(draw):
    dtype = draw.pick(["int8", "int32", "int64", "float32", "float64", "bool", "string"])
    x = draw.array([draw.number(0, 40)], dtype, odd=True)
    return {"x": x, "out_idx": draw.pick(["int32", "int64"])}


def cast(draw):
    dtypes = ["bool", *REALS]
    return {"x": np.abs(draw.any_array(dtypes=dtypes)), "DstT": draw.pick(dtypes)}


def count_up(draw):
    bounds = draw.array([3], draw.pick(["int32", "int64", "float32", "float64"]))
    return {name: bounds[n, ...] for n, name in enumerate(["start", "limit", "delta"])}


def sparse_to_dense(draw):
    shape, dtype = [n + 1 for n in draw.shape(1, 3)], draw.pick(["float32", "int64", "string"])
    indices = draw.integers(np.argwhere(draw.array(shape, "bool")))
    return {
        "sparse_indices": indices[:, 0] if len(shape) == 1 and draw.flag() else indices,
        "output_shape": draw.integers([draw.slip(n) for n in shape]),
        "sparse_values": draw.array(draw.pick([(), (len(indices),)]), dtype),
        "default_value": draw.array((), dtype),
    }


COMPARISONS = ["Less", "LessEqual", "Greater", "GreaterEqual"]
CASES = {
    **dict.fromkeys(["AddV2", "Sub", "Mul", *COMPARISONS], binary(REALS)),
    **dict.fromkeys(["FloorDiv", "FloorMod"], binary([*FLOATS, "int32", "int64"])),
    **dict.fromkeys(["Maximum", "Minimum"], binary(REALS, odd=False)),
    **dict.fromkeys(["RealDiv", "DivNoNan", "MulNoNan"], binary(FLOATS)),
    **dict.fromkeys(["Equal", "NotEqual"], binary(EVERY_DTYPE)),
    **dict.fromkeys(["LogicalAnd", "LogicalOr"], binary(["bool"])),
    **dict.fromkeys(["BitwiseAnd", "BitwiseOr", "BitwiseXor"], binary(INTEGERS)),
    **dict.fromkeys(["Neg", "Abs", "Sign", "Square"], unary([*FLOATS, "int32", "float16"])),
    **dict.fromkeys(["Sqrt", "Exp", "Log", "Tanh", "Sigmoid"], unary(FLOATS)),
    **dict.fromkeys(["Sum", "Mean"], reduction([*NUMBERS, "float16"])),
    **dict.fromkeys(["Max", "Min"], reduction(REALS)),
    **dict.fromkeys(["Any", "All"], reduction(["bool"])),
    **dict.fromkeys(["Identity", "StopGradient", "Shape", "Size", "Rank"], with_more("input")),
    **dict.fromkeys(["Unique", "UniqueWithCounts"], distinct),
    "Add": binary(["string", "float32"]),
    "Pow": binary([*FLOATS, "int32"], odd=False),
    "Softplus": unary(FLOATS, "features"),
    "LogicalNot": unary(["bool"]),
    "Invert": unary(INTEGERS),
    "ZerosLike": with_more("x"),
    "Where": unary(["bool", "float32", "int64"], "condition"),
    "ShapeN": lambda draw: {"input": pack(draw)["values"], "out_type": "int64"},
    "ExpandDims": with_more("input", axis=lambda draw, x: draw.integers(draw.axis(x.ndim + 1))),
    "Squeeze": with_more("input", axis=lambda draw, x: draw.axes(x.ndim)[:1].tolist()),
    "ReverseV2": with_more("tensor", axis=lambda draw, x: draw.axes(x.ndim)),
    "Transpose": with_more("x", perm=lambda draw, x: draw.random.permutation(x.ndim)),
    "Tile": with_more(
        "input", multiples=lambda draw, x: draw.integers([draw.number(0, 3) for _ in x.shape])
    ),
    "Fill": lambda draw: {
        "dims": draw.integers([draw.slip(n) for n in draw.shape()]),
        "value": draw.array((), draw.pick(EVERY_DTYPE)),
    },
    "MatMul": product(["a", "b", "transpose_a", "transpose_b"], batched=False),
    "BatchMatMulV2": product(["x", "y", "adj_x", "adj_y"], batched=True),
    "BroadcastTo": broadcast_to,
    "Cast": cast,
    "ConcatV2": concat,
    "Gather": gather_rows,
    "GatherV2": gather,
    "Pack": pack,
    "Pad": pad,
    "PadV2": pad_with_value,
    "Range": count_up,
    "Reshape": reshape,
    "Select": select_rows,
    "SelectV2": select,
    "Slice": block,
    "SparseToDense": sparse_to_dense,
    "Split": split,
    "SplitV": split_by_sizes,
    "StridedSlice": strided_slice,
    "StridedSliceGrad": strided_slice_back,
    "Unpack": unpack,
    "UnsortedSegmentSum": unsorted_segments(NUMBERS),
    **dict.fromkeys(["UnsortedSegmentMax", "UnsortedSegmentMin"], unsorted_segments(REALS)),
    **dict.fromkeys(["SegmentSum", "SegmentMean"], sorted_segments([*NUMBERS, "float16"])),
    **dict.fromkeys(["SegmentMax", "SegmentMin"], sorted_segments(REALS)),
    **dict.fromkeys(["Rsqrt", "Reciprocal", "Expm1", "Log1p", "Sin", "Cos"], unary(ALL_FLOATS)),
    **dict.fromkeys(["Erf", "Erfc", "IsNan", "IsInf", "IsFinite"], unary(ALL_FLOATS)),
    **dict.fromkeys(["Floor", "Ceil", "Rint"], halves(FLOATS)),
    **dict.fromkeys(["Relu", "Relu6"], unary(REALS, "features", scale=7)),
    **dict.fromkeys(["Elu", "Selu", "Softsign"], unary(ALL_FLOATS, "features")),
    **dict.fromkeys(["Softmax", "LogSoftmax"], lambda draw: {"logits": draw.any_array(1, FLOATS)}),
    **dict.fromkeys(["Div", "SquaredDifference"], binary([*FLOATS, "int32", "int64"])),
    **dict.fromkeys(["LeftShift", "RightShift"], binary(INTEGERS)),
    **dict.fromkeys(["LowerBound", "UpperBound"], bounds),
    **dict.fromkeys(
        ["ArgMax", "ArgMin"],
        along_axis("input", "dimension", ["bool", *REALS], output_type=index_type),
    ),
    **dict.fromkeys(
        ["Cumsum", "Cumprod"],
        along_axis("x", "axis", NUMBERS, odd=False, exclusive=Draw.flag, reverse=Draw.flag),
    ),
    "Round": halves([*ALL_FLOATS, "int32"]),
    "LeakyRelu": lambda draw: {**unary(FLOATS, "features")(draw), "alpha": draw.pick([0.1, 2.0])},
    "Prod": reduction(["float64", "int32", "int64"]),
    "AddN": lambda draw: {"inputs": pack(draw, NUMBERS)["values"]},
    "IdentityN": lambda draw: {"input": [draw.any_array() for _ in range(draw.number(1, 3))]},
    "OnesLike": unary(["bool", *NUMBERS]),
    "EnsureShape": with_more(
        "input", shape=lambda draw, x: [draw.pick([None, abs(draw.slip(n))]) for n in x.shape]
    ),
    "CheckNumerics": lambda draw: {**unary(ALL_FLOATS, "tensor")(draw), "message": "here"},
    "Assert": lambda draw: {"condition": np.bool_(draw.number(0, 2)), "data": [draw.any_array()]},
    "MirrorPad": lambda draw: {**pad(draw), "mode": draw.pick(["REFLECT", "SYMMETRIC"])},
    "BatchMatMul": product(["x", "y", "adj_x", "adj_y"], batched=True, broadcasts=False),
    "Bincount": bins("arr", 3),
    "DenseBincount": bins("input", 2, binary_output=Draw.flag),
    "TensorScatterAdd": scatter_onto([*NUMBERS, "float16"]),
    "TensorScatterUpdate": scatter_onto(EVERY_DTYPE),
    "DynamicStitch": stitch(repeats=True),
    "ParallelDynamicStitch": stitch(repeats=False),
    "BiasAdd": bias,
    "Bitcast": bitcast,
    "BroadcastArgs": broadcast_shapes,
    "ClipByValue": clip,
    "DynamicPartition": partition,
    "Einsum": einsum,
    "GatherNd": gather_by_coordinates,
    "MatrixBandPart": band,
    "OneHot": one_hot,
    "ScatterNd": scatter,
    "TopKV2": top_k,
}
