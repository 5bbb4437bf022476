"""RaggedTensorSpec and SparseTensorSpec, alone and in signatures."""

import pickle

import pytest
from support import assert_tensor

import tfops


def test_ragged_spec_describes_values(lib):
    x = lib.ragged.constant([[[1, 2]], []], ragged_rank=1)
    spec = lib.RaggedTensorSpec.from_value(x)
    assert spec == lib.RaggedTensorSpec([2, None, 2], lib.int32, 1)
    assert (spec.shape, spec.dtype, spec.ragged_rank) == ([2, None, 2], lib.int32, 1)
    assert lib.RaggedTensorSpec(None, lib.int32, 1).is_compatible_with(x)
    assert not lib.RaggedTensorSpec([2, None, 2], lib.int32).is_compatible_with(x)
    for arguments in [(None,), ([None, None], lib.int32, 2)]:
        with pytest.raises(ValueError, match="rank"):
            lib.RaggedTensorSpec(*arguments)


def test_specs_pickle():
    specs = {tfops.RaggedTensorSpec([None, None], "string"), tfops.SparseTensorSpec([2, None])}
    assert pickle.loads(pickle.dumps(specs)) == specs


def test_one_trace_serves_every_batch(lib):
    signature = [
        {"ids": lib.RaggedTensorSpec([None, None], lib.int32)},
        lib.TensorSpec([], lib.int32),
    ]
    scaled = lib.function(lambda batch, factor: batch["ids"] * factor, input_signature=signature)
    assert scaled({"ids": lib.ragged.constant([[1], []])}, 2).to_list() == [[2], []]
    assert scaled({"ids": lib.ragged.constant([[1, 2, 3]])}, 3).to_list() == [[3, 6, 9]]
    assert scaled.experimental_get_tracing_count() == 1


def test_sparse_spec_gives_the_trace_its_shape(lib):
    def dense(x):
        assert x.shape.as_list() == [None, 2]
        return lib.sparse.to_dense(x)

    traced = lib.function(dense, input_signature=[lib.SparseTensorSpec([None, 2], lib.int32)])
    assert_tensor(traced(lib.SparseTensor([[0, 1]], [5], [1, 2])), [[0, 5]])
    assert_tensor(traced(lib.SparseTensor([[1, 0]], [5], [2, 2])), [[0, 0], [5, 0]])


def test_sparse_shape_is_checked_at_the_call_or_else_in_the_graph(tf):
    width = tf.function(lambda x: x.dense_shape[1], [tf.SparseTensorSpec([None, 2])])
    outer = tf.function(lambda x: width(x) + 0, [tf.SparseTensorSpec([None, None])])
    assert_tensor(outer(tf.SparseTensor([[0, 1]], [5.0], [1, 2])), 2)
    with pytest.raises(TypeError, match="takes SparseTensorSpec"):
        width(tf.SparseTensor([[0, 1]], [5.0], [1, 3]))
    with pytest.raises(tf.errors.InvalidArgumentError, match="dense_shape"):
        outer(tf.SparseTensor([[0, 1]], [5.0], [1, 3]))


def test_value_that_does_not_fit_the_spec_is_refused(lib):
    spec = lib.RaggedTensorSpec([None, None], lib.int32)
    concrete = lib.function(lambda x: x.values).get_concrete_function(spec)
    ragged = lib.ragged.constant([[1]])
    assert_tensor(concrete(ragged), [1])
    for value in (lib.ragged.constant([[[1]]]), lib.cast(ragged, "int64"), ragged.to_sparse()):
        with pytest.raises(TypeError):
            concrete(value)


def test_length_in_a_spec_is_checked_against_the_rows(tf):
    second = tf.function(lambda x: x[:, 1], [tf.RaggedTensorSpec([None, 2], tf.int32)])
    assert_tensor(second(tf.ragged.constant([[1, 2], [3, 4]])), [2, 4])
    with pytest.raises(TypeError, match="takes RaggedTensorSpec"):
        second(tf.ragged.constant([[1, 2, 3], [4]]))


def test_uniform_axis_has_a_trace_of_its_own(tf):
    first = tf.function(lambda x: x - tf.constant([[1, 1]]))
    column = tf.RaggedTensor.from_tensor([[5], [6]])
    assert first(column).to_list() == [[4, 4], [5, 5]]
    assert first(tf.ragged.constant([[5, 6], [7, 8]])).to_list() == [[4, 5], [6, 7]]
    with pytest.raises(TypeError):
        first.get_concrete_function(column)(tf.ragged.constant([[5, 6], []]))


def test_spec_of_ragged_rank_zero_is_dense(lib):
    double = lib.function(lambda x: x * 2, input_signature=[lib.RaggedTensorSpec([None], "int32")])
    assert_tensor(double(lib.constant([1])), [2])


def test_map_fn_joins_rows_of_different_lengths(lib):
    def ranges(lengths):
        row = lib.RaggedTensorSpec([None], lib.int32)
        return lib.map_fn(lib.range, lengths, fn_output_signature=row)

    def triangles(lengths):
        row = lib.RaggedTensorSpec([None, None], lib.int32)
        return lib.map_fn(
            lambda n: lib.ragged.range(lib.range(n)), lengths, fn_output_signature=row
        )

    lengths = lib.constant([2, 0, 1])
    for wrap in (lambda function: function, lib.function):
        assert wrap(ranges)(lengths).to_list() == [[0, 1], [], [0]]
        assert wrap(triangles)(lengths).to_list() == [[[], [0]], [], [[]]]
