"""Random arguments for the ops of saved networks. Most are sound, and some are not."""

import numpy as np
from array_cases import ALL_FLOATS, EVERY_DTYPE, REALS

CHANNELS = [1, 2, 3, 8, 41]


def images(draw, channels, dtype, odd=False):
    lengths = [draw.pick([0, 1, 1, 2, 2, 3]), draw.pick([1, 1, 4, 7]), draw.number(1, 12)]
    return draw.array([*lengths, channels], dtype, odd)


def per_axis(draw, most):
    return [1, draw.number(1, most), draw.slip(draw.number(1, most)), 1]


def padding(draw, kinds=("SAME", "VALID", "EXPLICIT"), most=3):
    kind = draw.pick(kinds)
    if kind != "EXPLICIT":
        return {"padding": kind}
    sides = [draw.slip(draw.number(0, most)) for _ in range(4)]
    return {"padding": kind, "explicit_paddings": [0, 0, *sides, 0, 0]}


def conv2d(draw):
    dtype, groups = draw.pick([*ALL_FLOATS, "int32"]), draw.pick([1, 1, 2, 3])
    depth, outputs = draw.pick(CHANNELS[:4]), abs(draw.slip(groups * draw.number(1, 5)))
    return {
        "input": images(draw, abs(draw.slip(groups * depth)), dtype),
        "filter": draw.array([draw.pick([1, 1, 2, 3]), draw.number(1, 4), depth, outputs], dtype),
        "strides": per_axis(draw, draw.pick([1, 3])),
        "dilations": per_axis(draw, draw.pick([1, 3])),
        **padding(draw),
    }


def depthwise(draw):
    dtype, channels, stride = draw.pick(ALL_FLOATS), draw.pick(CHANNELS), draw.number(1, 3)
    shape = [draw.number(1, 2), draw.number(1, 4), abs(draw.slip(channels)), draw.number(1, 3)]
    return {
        "input": images(draw, channels, dtype),
        "filter": draw.array(shape, dtype),
        "strides": [1, stride, stride, 1],
        **padding(draw),
    }


def max_pool(draw):
    if draw.number(0, 7) == 0:
        run = [1, 1, 1, draw.number(2, 4)]
        input = images(draw, 6, draw.pick(REALS))
        return {"input": input, "ksize": run, "strides": run, "padding": "VALID"}
    return {
        "input": images(draw, draw.pick(CHANNELS), draw.pick(REALS), odd=True),
        "ksize": per_axis(draw, 4),
        "strides": per_axis(draw, 3),
        **padding(draw, most=1),
    }


def avg_pool(draw):
    return {
        "value": images(draw, draw.pick(CHANNELS), draw.pick(ALL_FLOATS), odd=draw.flag()),
        "ksize": per_axis(draw, 4),
        "strides": per_axis(draw, 3),
        **padding(draw, ("SAME", "VALID")),
    }


def batch_norm(dtypes, formats):
    def case(draw):
        data_format = draw.pick(formats)
        shape = [draw.pick([0, *[1, 2, 3, 4] * 5]) for _ in data_format]
        channels = shape[data_format.index("C")]
        vectors = {
            name: draw.array([abs(draw.slip(channels))], "float32")
            for name in ("scale", "offset", "mean", "variance")
        }
        return {
            "x": draw.array(shape, draw.pick(dtypes)),
            **vectors,
            "variance": abs(vectors["variance"]),
            "epsilon": draw.pick([0.001, 0.5]),
            "exponential_avg_factor": draw.pick([1.0, 0.25]),
            "data_format": data_format,
            "is_training": draw.flag(),
        }

    return case


def _blocks(draw):
    blocks = [draw.number(1, 3) for _ in range(draw.pick([0, 1, 1, 1, 2, 2, 3]))]
    margins = np.array([[draw.number(0, 2), draw.number(0, 2)] for _ in blocks], np.int64)
    return blocks, margins.reshape(-1, 2)


def space_to_batch(draw):
    blocks, paddings = _blocks(draw)
    lengths = [draw.number(0, 6) for _ in blocks]
    for axis, block in enumerate(blocks):
        paddings[axis, 1] += draw.slip(-(lengths[axis] + paddings[axis].sum()) % block)
    input = draw.array([draw.number(1, 3), *lengths, *draw.shape(0, 2)], draw.pick(REALS))
    return {"input": input, "block_shape": draw.integers(blocks), "paddings": paddings}


def batch_to_space(draw):
    blocks, crops = _blocks(draw)
    batch = abs(draw.slip(draw.number(1, 2) * int(np.prod(blocks))))
    shape = [batch, *(draw.number(1, 5) for _ in blocks), *draw.shape(0, 2)]
    input = draw.array(shape, draw.pick(REALS))
    return {"input": input, "block_shape": draw.integers(blocks), "crops": crops}


def reverse_sequence(draw):
    input = draw.array(draw.shape(2, 5), draw.pick(EVERY_DTYPE))
    seq_dim, batch_dim = map(int, draw.random.permutation(input.ndim)[:2])
    lengths = draw.indices([abs(draw.slip(input.shape[batch_dim]))], input.shape[seq_dim] + 1)
    attributes = {"seq_dim": draw.slip(seq_dim), "batch_dim": batch_dim}
    return {"input": input, "seq_lengths": lengths, **attributes}


def bucketize(draw):
    features = range(draw.number(1, 3))
    return {
        "float_values": [draw.array(draw.shape(1, 1), "float32", odd=True) for _ in features],
        "bucket_boundaries": [np.sort(draw.array(draw.shape(1, 1), "float32")) for _ in features],
    }


def batch_mat_mul(draw):
    x, y, result = draw.pick([("int8", "uint8", "int32"), ("int32",) * 3, ("float32",) * 3])
    batch, inner, adj_y = draw.shape(0, 2), draw.number(1, 4), draw.flag()
    matrix = [abs(draw.slip(inner)), 3]
    return {
        "x": draw.array([*batch, 2, inner], x),
        "y": draw.array([*draw.broadcastable(batch), *matrix[:: -1 if adj_y else 1]], y),
        "Tout": result,
        "adj_y": adj_y,
    }


CASES = {
    "Conv2D": conv2d,
    "DepthwiseConv2dNative": depthwise,
    "MaxPool": max_pool,
    "AvgPool": avg_pool,
    "FusedBatchNorm": batch_norm(["float32"], ["NHWC", "NCHW"]),
    "FusedBatchNormV2": batch_norm(["float32", "float16"], ["NHWC", "NCHW"]),
    "FusedBatchNormV3": batch_norm(["float32", "float16"], ["NHWC", "NCHW", "NDHWC", "NCDHW"]),
    "SpaceToBatchND": space_to_batch,
    "BatchToSpaceND": batch_to_space,
    "ReverseSequence": reverse_sequence,
    "BoostedTreesBucketize": bucketize,
    "BatchMatMulV3": batch_mat_mul,
    "Snapshot": lambda draw: {"input": draw.any_array(dtypes=REALS)},
    "PreventGradient": lambda draw: {"input": draw.any_array(), "message": "why"},
}
