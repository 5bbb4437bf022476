"""`nn.embedding_lookup_sparse` and `nn.safe_embedding_lookup_sparse`."""

import itertools

import numpy as np
import pytest
from support import assert_tensor

import tfops

TABLE = np.float32([[1, 0], [0, 10], [30, 40], [7, 7]])


@pytest.fixture(params=["sparse", "ragged"])
def bags(request):
    def make(lib, rows):
        ragged = lib.ragged.constant(rows)
        return ragged.to_sparse() if request.param == "sparse" else ragged

    return make


@pytest.mark.parametrize(
    ("combiner", "plain", "weighted"),
    [("sum", [2, 20], [3, 40]), (None, [0.5, 5], [3 / 7, 40 / 7]), ("sqrtn", [1, 10], [0.6, 8])],
)
def test_combiners(lib, bags, combiner, plain, weighted):
    look_up = lib.nn.embedding_lookup_sparse
    assert_tensor(look_up(TABLE, bags(lib, [[0, 1, 1, 0]]), None, combiner), [plain], "float32")
    found = look_up(TABLE, bags(lib, [[0, 1]]), bags(lib, [[3, 4]]), combiner)
    np.testing.assert_allclose(found, [weighted], 1e-6)


def test_only_the_safe_form_keeps_empty_rows_at_the_end(lib, bags):
    ids = bags(lib, [[], [3], []])
    assert_tensor(lib.nn.embedding_lookup_sparse(TABLE, ids, None), [[0, 0], [7, 7]])
    assert_tensor(lib.nn.safe_embedding_lookup_sparse(TABLE, ids), [[0, 0], [7, 7], [0, 0]])


def test_weights_that_sum_to_zero_give_zeros(lib, bags):
    ids, weights = bags(lib, [[0, 1]]), bags(lib, [[1.0, -1.0]])
    assert_tensor(lib.nn.embedding_lookup_sparse(TABLE, ids, weights), [[0, 0]])


def test_max_norm_clips_before_combining_and_shards_are_joined(lib, bags):
    shards = [lib.constant(TABLE[:2]), lib.constant(TABLE[2:])]
    found = lib.nn.embedding_lookup_sparse(shards, bags(lib, [[0, 2]]), None, "sum", 5)
    assert_tensor(found, [[4, 4]])


def test_safe_form_drops_negative_ids_and_weights(lib, bags):
    ids, weights = bags(lib, [[-1, 0, 1], [1], []]), bags(lib, [[5.0, 2.0, -1.0], [0.0], []])
    look_up = lib.nn.safe_embedding_lookup_sparse
    assert_tensor(look_up(TABLE, ids, weights), [[1, 0], [0, 0], [0, 0]])
    assert_tensor(look_up(TABLE, ids, weights, default_id=3), [[1, 0], [7, 7], [7, 7]])
    assert_tensor(look_up(TABLE, ids, weights, "sum", 3), [[2, -10], [0, 0], [7, 7]])


def test_safe_form_takes_any_rank_and_order(lib):
    ids = lib.SparseTensor([[1, 0, 1], [0, 1, 0], [1, 0, 0]], [0, 3, 1], [2, 2, 2])
    found = lib.nn.safe_embedding_lookup_sparse(TABLE, ids, combiner="sum")
    assert_tensor(found, [[[0, 0], [7, 7]], [[1, 10], [0, 0]]])
    vector = lib.SparseTensor([[0], [2]], [0, 1], [3])
    assert_tensor(lib.nn.safe_embedding_lookup_sparse(TABLE, vector), [0.5, 5])


def test_empty_row_is_zero_even_if_the_first_embedding_is_nan(lib, bags):
    found = lib.nn.safe_embedding_lookup_sparse(np.float32([[np.nan], [1]]), bags(lib, [[], [1]]))
    assert_tensor(found, [[0], [1]])


@pytest.mark.parametrize("traced", [False, True])
def test_gradient_of_a_variable_has_each_id_once(lib, bags, traced):
    table, ids = lib.Variable(TABLE), bags(lib, [[3, 1], [3]])

    def gradient(weights):
        with lib.GradientTape() as tape:
            found = lib.nn.embedding_lookup_sparse(table, ids, weights, "sum")
        return tape.gradient(found, table)

    run = lib.function(gradient) if traced else gradient
    plain, weighted = run(None), run(ids.with_values([1.0, 2.0, 4.0]))
    assert isinstance(plain, lib.IndexedSlices)
    assert_tensor(plain.indices, [3, 1])
    assert_tensor(plain.values, [[2, 2], [1, 1]])
    assert_tensor(weighted.indices, [3, 1])
    assert_tensor(weighted.values, [[5, 5], [2, 2]])


def test_bad_arguments_are_refused(lib, bags):
    look_up, ids = lib.nn.embedding_lookup_sparse, bags(lib, [[0, 1]])
    with pytest.raises(ValueError, match="combiner"):
        look_up(TABLE, ids, None, "max")
    with pytest.raises(ValueError, match=r"[Ss]hapes"):
        look_up(TABLE, ids, bags(lib, [[1.0]]))
    for arguments in [([[0, 1]], None), (ids, [[1.0, 1.0]])]:
        with pytest.raises(TypeError):
            look_up(TABLE, *arguments)
    unordered = lib.SparseTensor([[1, 0], [0, 0]], [0, 1], [2, 1])
    for bad in (bags(lib, [[4]]), bags(lib, [[-1]]), unordered):
        for weights in (None, bad):
            with pytest.raises(lib.errors.InvalidArgumentError):
                look_up(TABLE, bad, weights, "sum")


@pytest.mark.parametrize("name", ["embedding_lookup_sparse", "safe_embedding_lookup_sparse"])
def test_trace_knows_the_width(bags, name):
    @tfops.function
    def program(ids):
        found = getattr(tfops.nn, name)(TABLE, ids, ids)
        assert found.shape[1:] == [2]
        return found

    assert_tensor(program(bags(tfops, [[3], [1]])), [[7, 7], [0, 10]])


@pytest.mark.tensorflow
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("name", ["embedding_lookup_sparse", "safe_embedding_lookup_sparse"])
def test_random_bags_and_their_gradients_are_tensorflows(tensorflow, bags, name, dtype):
    random = np.random.default_rng(0)
    table, lengths = random.normal(size=(20, 19)).astype(dtype), [3, 0, 1, 25, 9, 10, 0]
    rows = [random.integers(-2 if "safe" in name else 0, 20, n).tolist() for n in lengths]
    factors = random.normal(1, 0.7, sum(lengths)).astype(dtype)

    def run(lib, combiner, is_weighted, max_norm):
        variable, ids, weights = lib.Variable(table), bags(lib, rows), lib.constant(factors)
        with lib.GradientTape() as tape:
            tape.watch(weights)
            given = ids.with_values(weights) if is_weighted else None
            found = getattr(lib.nn, name)(variable, ids, given, combiner, max_norm=max_norm)
            loss = lib.square(found)
        slices, slopes = tape.gradient(loss, [variable, weights])
        return (
            found,
            slices.indices,
            slices.values,
            *([lib.convert_to_tensor(slopes)] if is_weighted else []),
        )

    for options in itertools.product(["sum", "mean", "sqrtn"], [False, True], [None, 4.0]):
        ours, theirs = run(tfops, *options), run(tensorflow, *options)
        if options[1:] == (False, None):
            np.testing.assert_array_equal(ours[0], theirs[0])
        for a, b in zip(ours, theirs, strict=True):
            bound = 20 * np.finfo(dtype).eps * np.abs(b).max()
            assert a.dtype.name == b.dtype.name
            np.testing.assert_allclose(a, b, 0, bound, err_msg=str(options))
