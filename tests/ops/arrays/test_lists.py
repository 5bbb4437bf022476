"""Variants, which carry a list of tensors or a ragged tensor."""

import pickle

import numpy as np
import pytest
from support import assert_tensor, i64

import tfops


@pytest.fixture(params=["eager", "traced"])
def run(request):
    return lambda lib, body: body() if request.param == "eager" else lib.function(body)()


def reserve(lib, count, shape=(2,), dtype="float32"):
    return lib.raw_ops.TensorListReserve(
        element_shape=lib.constant(shape, lib.int32), num_elements=count, element_dtype=dtype
    )


def stack(lib, items, shape=-1, dtype="float32"):
    return lib.raw_ops.TensorListStack(input_handle=items, element_shape=shape, element_dtype=dtype)


def set_item(lib, items, index, item):
    return lib.raw_ops.TensorListSetItem(input_handle=items, index=index, item=item)


def test_setting_an_item_leaves_the_old_list_as_it_was(lib, run):
    def both():
        old = set_item(lib, reserve(lib, 2), 0, [1.0, 2.0])
        return stack(lib, set_item(lib, old, 1, [3.0, 4.0])), stack(lib, old)

    new, old = run(lib, both)
    assert_tensor(new, [[1, 2], [3, 4]])
    assert_tensor(old, [[1, 2], [0, 0]])


def test_scatter_lengthens_a_list_and_gather_picks_from_it(lib, run):
    def gathered(indices):
        items = lib.raw_ops.TensorListScatterIntoExistingList(
            input_handle=reserve(lib, 1), tensor=[[1.0, 2.0], [3.0, 4.0]], indices=[2, 0]
        )
        return lib.raw_ops.TensorListGather(
            input_handle=items, indices=indices, element_shape=-1, element_dtype="float32"
        )

    assert_tensor(run(lib, lambda: gathered([2, 0, 2])), [[1, 2], [3, 4], [1, 2]])
    assert run(lib, lambda: gathered(np.zeros(0, np.int32))).shape == [0, 2]
    with pytest.raises(lib.errors.InvalidArgumentError, match="3"):
        run(lib, lambda: gathered([3]))


def test_every_version_of_a_long_list_keeps_its_own_items():
    versions = [reserve(tfops, 1100, (), "int64")]
    expected = [np.zeros(1100, np.int64)]
    for value, index in enumerate(np.random.default_rng(0).integers(1100, size=300).tolist(), 1):
        versions.append(set_item(tfops, versions[-1], index, i64(value)))
        expected.append(expected[-1].copy())
        expected[-1][index] = value
    for version, elements in zip(versions, expected, strict=True):
        assert_tensor(stack(tfops, version, dtype="int64"), elements)


def test_list_grows_and_shrinks(lib, run):
    def body():
        ops = lib.raw_ops
        items = ops.EmptyTensorList(element_shape=-1, max_num_elements=-1, element_dtype="string")
        for word in ("ash", "elm", "oak"):
            items = ops.TensorListPushBack(input_handle=items, tensor=word)
        short = ops.TensorListResize(input_handle=items, size=2)
        return ops.TensorListLength(input_handle=items), stack(lib, short, dtype="string")

    length, words = run(lib, body)
    assert_tensor(length, 3, "int32")
    assert_tensor(words, [b"ash", b"elm"])


def test_pieces_of_a_tensor_join_again(lib, run):
    def body():
        ops = lib.raw_ops
        pieces = ops.TensorListSplit(tensor=[1, 2, 3], element_shape=[-1], lengths=i64([2, 0, 1]))
        return ops.TensorListConcatV2(
            input_handle=pieces, element_shape=[-1], leading_dims=i64([]), element_dtype="int32"
        )

    joined, lengths = run(lib, body)
    assert_tensor(joined, [1, 2, 3])
    assert_tensor(lengths, [2, 0, 1], "int64")


def test_loop_fills_a_list_and_has_a_gradient(lib, run):
    x = lib.constant([2.0, 3.0])

    def body():
        def turn(i, items):
            return i + 1, set_item(lib, items, i, x ** lib.cast(i, "float32"))

        with lib.GradientTape() as tape:
            tape.watch(x)
            start = lib.constant(0), reserve(lib, 3)
            powers = stack(lib, lib.while_loop(lambda i, _: i < 3, turn, start)[1], [2])
        return powers, tape.gradient(powers, x)

    powers, gradient = run(lib, body)
    assert_tensor(powers, [[1, 1], [2, 3], [4, 9]])
    assert_tensor(gradient, [5, 7])


@pytest.mark.parametrize(
    "misuse",
    [
        lambda lib: set_item(lib, reserve(lib, 2), 2, [1.0, 2.0]),
        lambda lib: set_item(lib, reserve(lib, 2), 0, [1.0]),
        lambda lib: set_item(lib, reserve(lib, 2), 0, [1, 2]),
        lambda lib: stack(lib, reserve(lib, 2), dtype="int32"),
        lambda lib: stack(lib, reserve(lib, 2, [-1])),
        lambda lib: reserve(lib, -1),
    ],
)
def test_misuse_of_a_list_is_refused(lib, misuse):
    with pytest.raises(lib.errors.InvalidArgumentError, match="TensorList"):
        misuse(lib)


def test_list_holds_ragged_rows(lib):
    raw, ragged = lib.raw_ops, {"input_ragged_rank": 0, "output_ragged_rank": 1}
    rows = raw.RaggedTensorToVariant(
        rt_nested_splits=[lib.constant([0, 2, 3])], rt_dense_values=[1, 2, 3], batched_input=True
    )
    items = raw.TensorListFromTensor(tensor=raw.Reshape(tensor=rows, shape=[-1]), element_shape=-1)
    turned = raw.TensorListGather(
        input_handle=items, indices=[1, 0], element_shape=-1, element_dtype=lib.variant
    )
    splits, values = raw.RaggedTensorFromVariant(encoded_ragged=turned, Tvalues=lib.int32, **ragged)
    assert (splits[0].numpy().tolist(), values.numpy().tolist()) == ([0, 1, 3], [3, 1, 2])


def test_list_holds_no_lists():
    """A long chain of them would overflow the stack when it is freed."""
    items = tfops.ops.tensor_list_reserve(-1, 1, tfops.variant)
    with pytest.raises(tfops.errors.InvalidArgumentError, match="cannot hold lists"):
        tfops.ops.tensor_list_push_back(items, items)
    with pytest.raises(tfops.errors.InvalidArgumentError, match="cannot hold lists"):
        tfops.ops.tensor_list_from_tensor(tfops.reshape(items, [1, 1]), -1)
    with pytest.raises(tfops.errors.InvalidArgumentError, match="no zeros of variant"):
        tfops.ops.tensor_list_stack(items, [], tfops.variant)


def test_variant_has_no_elements_to_give_out():
    items = reserve(tfops, 1)
    assert "dtype=variant" in repr(items)
    with pytest.raises(tfops.errors.InvalidArgumentError, match="input_handle"):
        stack(tfops, 1.0)
    with pytest.raises(tfops.errors.InvalidArgumentError, match="variant"):
        items.numpy()
    with pytest.raises(TypeError, match="variant"):
        pickle.dumps(items)


@pytest.mark.parametrize("batched", [False, True])
def test_ragged_tensor_passes_through_a_variant(lib, run, batched):
    splits = [i64([0, 2, 2, 3]), i64([0, 1, 1, 3])]

    def body():
        encoded = lib.raw_ops.RaggedTensorToVariant(
            rt_nested_splits=splits, rt_dense_values=["a", "b", "c"], batched_input=batched
        )
        assert list(encoded.shape) == [3] * batched
        return lib.raw_ops.RaggedTensorFromVariant(
            encoded_ragged=encoded, input_ragged_rank=-1, output_ragged_rank=2, Tvalues="string"
        )

    decoded = run(lib, body)
    assert_tensor(decoded.output_dense_values, [b"a", b"b", b"c"])
    for found, expected in zip(decoded.output_nested_splits, splits, strict=True):
        assert_tensor(found, expected)


@pytest.mark.parametrize("splits", [[0, 4], [1, 3], [0, 2, 1, 3], []])
def test_splits_that_do_not_fit_their_values_are_refused(tf, splits):
    with pytest.raises(tf.errors.InvalidArgumentError, match="rt_nested_splits"):
        tf.ops.ragged_tensor_to_variant([i64(splits)], [1, 2, 3], True)
