"""Convolution, pooling and their neighbours: known values, large inputs, shapes and refusals."""

import numpy as np
import pytest
from array_cases import Draw
from nn_cases import CASES
from op_twins import SEEDS, as_list, assert_same, eager_outcome, inputs_and_attributes
from support import assert_tensor, peak_growth

import tfops
from tfops import errors, raw_ops

ONES = [1, 1, 1, 1]
WINDOW_OPS = ["Conv2D", "DepthwiseConv2dNative", "MaxPool", "AvgPool"]


def floats(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype=np.float32).reshape(shape)


def small_integers(*shape):
    """Their sums are exact in any order."""
    return np.random.default_rng(len(shape)).integers(-3, 4, shape).astype(np.float32)


def windows(images, height, width, fill=0, dilation=1):
    """[batch, height, width, channels, window's height, window's width], with SAME padding."""
    spans = [(each - 1) * dilation + 1 for each in (height, width)]
    margins = [((span - 1) // 2, span // 2) for span in spans]
    padded = np.pad(images, [(0, 0), *margins, (0, 0)], constant_values=fill)
    every = np.lib.stride_tricks.sliding_window_view(padded, spans, (1, 2))
    return every[..., ::dilation, ::dilation]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"padding": "VALID"}, [14, 20, 26]),
        ({"padding": "SAME"}, [8, 14, 20, 26, 14]),
        ({"padding": "SAME", "strides": [1, 1, 2, 1]}, [8, 20, 14]),
        ({"padding": "VALID", "dilations": [1, 1, 2, 1]}, [22]),
        (
            {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 0, 0, 2, 0, 0, 0]},
            [3, 8, 14, 20, 26],
        ),
    ],
)
def test_filter_slides_along_a_text(lib, options, expected):
    options = {"strides": ONES, **options}
    result = lib.raw_ops.Conv2D(input=floats(1, 1, 5, 1), filter=floats(1, 3, 1, 1), **options)
    assert_tensor(result, np.reshape(expected, (1, 1, -1, 1)))


def test_each_group_of_channels_feeds_its_own_outputs(lib):
    options = {"input": floats(1, 1, 1, 4), "strides": ONES, "padding": "VALID"}
    assert_tensor(lib.raw_ops.Conv2D(filter=floats(1, 1, 2, 4), **options), [[[[11, 14, 37, 44]]]])
    result = lib.raw_ops.DepthwiseConv2dNative(filter=floats(1, 1, 4, 2), **options)
    assert_tensor(result, [[[[1, 2, 6, 8, 15, 18, 28, 32]]]])


def test_padding_does_not_count_in_a_pool(lib):
    options = {"ksize": [1, 1, 3, 1], "strides": ONES, "padding": "SAME"}
    x = -floats(1, 1, 3, 1)
    assert_tensor(lib.raw_ops.MaxPool(input=x, **options), [[[[-1], [-1], [-2]]]])
    assert_tensor(lib.raw_ops.AvgPool(value=x, **options), [[[[-1.5], [-2], [-2.5]]]])


def test_text_shorter_than_the_window_has_no_result(lib):
    options = {"input": floats(1, 1, 2, 1), "strides": ONES, "padding": "VALID"}
    assert lib.raw_ops.Conv2D(filter=floats(1, 3, 1, 4), **options).shape == (1, 1, 0, 4)
    with pytest.raises(lib.errors.InvalidArgumentError):
        lib.raw_ops.Conv2D(filter=floats(1, 4, 1, 4), **options)


def test_blocks_move_to_the_batch_and_back(lib):
    moved = lib.raw_ops.SpaceToBatchND(input=floats(2, 3), block_shape=[2], paddings=[[1, 0]])
    assert_tensor(moved, [[0, 2], [0, 5], [1, 3], [4, 6]])
    back = lib.raw_ops.BatchToSpaceND(input=moved, block_shape=[2], crops=[[1, 0]])
    assert_tensor(back, floats(2, 3))


def test_only_the_start_of_a_sequence_is_reversed(lib):
    words = [["a", "b", "c"], ["d", "e", "f"]]
    result = lib.raw_ops.ReverseSequence(input=words, seq_lengths=[2, 3], seq_dim=1)
    assert_tensor(result, [[b"b", b"a", b"c"], [b"f", b"e", b"d"]])


def test_batch_norm_trains_on_its_input_and_infers_from_its_statistics(lib):
    x = np.float32([1, 5]).reshape(2, 1, 1, 1)
    options = {"x": x, "scale": [2.0], "offset": [1.0], "mean": [1.0], "variance": [16.0]}
    trained = lib.raw_ops.FusedBatchNormV3(**options, epsilon=0.0, exponential_avg_factor=0.5)
    np.testing.assert_allclose(trained.y.numpy().ravel(), [-1, 3], 1e-6)
    assert_tensor(trained.batch_mean, [2])
    assert_tensor(trained.batch_variance, [12])
    inferred = lib.raw_ops.FusedBatchNorm(**options, epsilon=0.0, is_training=False)
    np.testing.assert_allclose(inferred.y.numpy().ravel(), [1, 3], 1e-6)


def test_quantile_is_the_first_boundary_that_is_not_less(tf):
    values = [np.nan, -np.inf, 1, 1.5, 2, 3, 9]
    buckets = tf.raw_ops.BoostedTreesBucketize(
        float_values=[values, [[1.0], [2.0]]], bucket_boundaries=[[1.0, 2.0, 3.0], []]
    )
    assert_tensor(buckets[0], [0, 0, 0, 1, 1, 2, 2], "int32")
    assert_tensor(buckets[1], [0, 0], "int32")


@pytest.mark.parametrize(
    ("taps", "groups", "dilation"), [(1, 1, 1), (3, 1, 1), (3, 2, 2), (2, 44, 2)]
)
def test_convolution_is_right_across_blocks(every_kernel, taps, groups, dilation):
    images, filter = small_integers(23, 5, 101, 44), small_integers(taps, taps, 44 // groups, 44)
    patches = np.split(windows(images, taps, taps, dilation=dilation), groups, 3)
    products = [
        np.tensordot(group, weights, [(4, 5, 3), (0, 1, 2)])
        for group, weights in zip(patches, np.split(filter, groups, 3), strict=True)
    ]
    dilations = [1, dilation, dilation, 1]
    result = raw_ops.Conv2D(
        input=images, filter=filter, strides=ONES, padding="SAME", dilations=dilations
    )
    np.testing.assert_array_equal(result, np.concatenate(products, 3))


def test_pools_and_moves_are_right_across_threads(every_kernel):
    x = small_integers(7, 5, 101, 43)
    options = {"ksize": [1, 2, 3, 1], "strides": ONES, "padding": "SAME"}
    under = windows(x, 2, 3, np.nan)
    np.testing.assert_array_equal(raw_ops.MaxPool(input=x, **options), np.nanmax(under, (4, 5)))
    np.testing.assert_allclose(raw_ops.AvgPool(value=x, **options), np.nanmean(under, (4, 5)), 1e-6)
    margins = [[1, 0], [0, 1]]
    moved = raw_ops.SpaceToBatchND(input=x, block_shape=[2, 3], paddings=margins)
    np.testing.assert_array_equal(moved[28:35], x[:, ::2, 1::3])
    back = raw_ops.BatchToSpaceND(input=moved, block_shape=[2, 3], crops=margins)
    np.testing.assert_array_equal(back, x)


@pytest.mark.unsanitized("measures memory")
@pytest.mark.unemulated("measures memory")
def test_patches_are_not_all_held_at_once():
    images, filter = tfops.ones([1, 1, 20_000, 16]), tfops.ones([1, 128, 16, 2])  # 160 MB of them.
    growth, _ = peak_growth(
        lambda: raw_ops.Conv2D(input=images, filter=filter, strides=ONES, padding="SAME")
    )
    assert growth < 40e6


@pytest.mark.parametrize("name", WINDOW_OPS)
def test_channels_may_come_first(name):
    def moved(per_axis, each=1):
        return np.reshape(per_axis, (4, each))[[0, 3, 1, 2]].ravel().tolist()

    for seed in SEEDS:
        case = CASES[name](Draw(seed))
        argument, images = next(iter(case.items()))
        other = {**case, argument: images.transpose(0, 3, 1, 2), "data_format": "NCHW"}
        for key in case.keys() & {"ksize", "strides", "dilations", "explicit_paddings"}:
            other[key] = moved(case[key], len(case[key]) // 4)
        expected = eager_outcome(tfops, name, case)
        if not isinstance(expected, str):
            expected = [tfops.transpose(expected[0], [0, 3, 1, 2])]
            assert traced_shapes(name, other) == [expected[0].shape]
        assert_same(eager_outcome(tfops, name, other), expected, case)


def traced_shapes(name, case):
    inputs, attributes = inputs_and_attributes(tfops, case)
    first, shapes = next(iter(inputs)), []

    def program(tensor):
        result = getattr(raw_ops, name)(**{**inputs, first: tensor}, **attributes)
        shapes.extend(each.shape for each in as_list(result))

    tfops.function(program)(inputs[first])
    return shapes


@pytest.mark.parametrize("name", CASES)
def test_known_shapes_give_known_shapes(name):
    for seed in SEEDS:
        case = CASES[name](Draw(seed))
        if not isinstance(results := eager_outcome(tfops, name, case), str):
            assert traced_shapes(name, case) == [each.shape for each in results], case


@pytest.mark.parametrize("wrap", [lambda f: f, tfops.function], ids=["eager", "traced"])
@pytest.mark.parametrize("name", [name for name in CASES if name != "BoostedTreesBucketize"])
def test_gradient_is_an_error_that_names_the_op(name, wrap):
    def is_usable(case):
        is_float = next(iter(case.values())).dtype == np.float32
        return is_float and not isinstance(eager_outcome(tfops, name, case), str)

    case = next(filter(is_usable, (CASES[name](Draw(seed)) for seed in range(200))))
    inputs, attributes = inputs_and_attributes(tfops, case)

    def gradient(inputs):
        x = next(inputs[key] for key in case)
        with tfops.GradientTape() as tape:
            tape.watch(x)
            y = as_list(getattr(raw_ops, name)(**inputs, **attributes))[0]
        return tape.gradient(y, x)

    with pytest.raises(LookupError, match=f"{name} runs forward only"):
        wrap(gradient)(inputs)


INVALID, UNIMPLEMENTED = errors.InvalidArgumentError, errors.UnimplementedError
IMAGES = floats(2, 1, 4, 4)
SOUND = {
    "Conv2D": {"input": IMAGES, "filter": floats(1, 2, 2, 2), "strides": ONES, "padding": "SAME"},
    "MaxPool": {"input": IMAGES, "ksize": ONES, "strides": ONES, "padding": "SAME"},
    "AvgPool": {"value": IMAGES, "ksize": ONES, "strides": ONES, "padding": "SAME"},
    "SpaceToBatchND": {"input": IMAGES, "block_shape": [1, 2], "paddings": [[0, 0], [0, 0]]},
    "BatchToSpaceND": {"input": IMAGES, "block_shape": [1, 2], "crops": [[0, 0], [0, 0]]},
    "ReverseSequence": {"input": IMAGES, "seq_lengths": [1, 2], "seq_dim": 2},
    "BoostedTreesBucketize": {"float_values": [[1.0]], "bucket_boundaries": [[1.0]]},
}


def tiles(*size):
    return {"ksize": list(size), "strides": list(size)}


def explicit(*paddings):
    return {"padding": "EXPLICIT", "explicit_paddings": list(paddings)}


@pytest.mark.parametrize(
    ("name", "changes", "error", "words"),
    [
        ("Conv2D", {"input": floats(4, 4)}, INVALID, r"`input` must have rank 4.*\[4, 4\]"),
        ("Conv2D", {"filter": floats(1, 0, 4, 1)}, INVALID, "a height and a width"),
        ("Conv2D", {"filter": floats(1, 1, 3, 1)}, INVALID, "4 channels.*no multiple of the 3"),
        ("Conv2D", {"filter": floats(1, 1, 2, 3)}, INVALID, "3 outputs.*2 groups"),
        ("Conv2D", {"filter": np.zeros((2**40, 1, 4, 0), "f")}, INVALID, "window's height"),
        ("Conv2D", {"strides": [1, 1]}, INVALID, r"`strides`.*\[1, 1\]"),
        ("Conv2D", {"strides": [2, 1, 1, 1]}, UNIMPLEMENTED, "`strides` must be 1 along"),
        ("Conv2D", {"dilations": [1, 1, 1, 2]}, UNIMPLEMENTED, "`dilations` must be 1 along"),
        ("Conv2D", {"dilations": [1, 1, 2**62, 1]}, INVALID, "`dilations`.*int32"),
        ("Conv2D", {"explicit_paddings": [0] * 8}, INVALID, "empty unless"),
        ("Conv2D", explicit(*[1] * 8), INVALID, "only the height and the width"),
        ("Conv2D", explicit(0, 0, *[2**27] * 4, 0, 0), errors.ResourceExhaustedError, None),
        ("MaxPool", {"ksize": [2, 1, 1, 1]}, UNIMPLEMENTED, "along the batch"),
        ("MaxPool", tiles(1, 1, 1, 3), UNIMPLEMENTED, "3 channels"),
        ("MaxPool", tiles(1, 1, 2, 2), UNIMPLEMENTED, "other axes"),
        ("MaxPool", explicit(0, 0, 0, 0, 1, 0, 0, 0), INVALID, "smaller than `ksize`"),
        ("AvgPool", tiles(1, 1, 1, 2), UNIMPLEMENTED, "channels"),
        ("SpaceToBatchND", {"block_shape": [1, 3]}, INVALID, "length of 4.*no multiple"),
        ("SpaceToBatchND", {"block_shape": [2**62, 4]}, INVALID, "fits in int64"),
        ("SpaceToBatchND", {"block_shape": [2**62, 1]}, INVALID, "beyond int64"),
        ("SpaceToBatchND", {"paddings": [[0, 0]]}, INVALID, r"shape \[2, 2\]"),
        ("BatchToSpaceND", {"block_shape": [0, 1]}, INVALID, "must be positive"),
        ("BatchToSpaceND", {"crops": [[0, 0], [4, 5]]}, INVALID, "takes 9 from axis 2"),
        ("ReverseSequence", {"seq_lengths": [1, 5]}, INVALID, "element 1 of `seq_lengths` is 5"),
        ("ReverseSequence", {"seq_dim": 0}, INVALID, "two axes"),
        ("BoostedTreesBucketize", {"float_values": [[[1.0, 2.0]]]}, INVALID, "vectors or columns"),
        ("BoostedTreesBucketize", {"bucket_boundaries": []}, INVALID, "1 features.*has 0"),
    ],
)
def test_bad_argument_is_named(tf, name, changes, error, words):
    with pytest.raises(error, match=words):
        getattr(tf.raw_ops, name)(**{**SOUND[name], **changes})


def test_window_far_larger_than_the_image_costs_only_its_pixels():
    most = 2**31 - 1
    result = raw_ops.MaxPool(**{**SOUND["MaxPool"], "ksize": [1, most, most, 1]})
    assert_tensor(result, np.broadcast_to(IMAGES[:, :, -1:], IMAGES.shape))
