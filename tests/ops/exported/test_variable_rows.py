"""The ops that read or write some rows of a variable."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support import assert_tensor

import tfops

ROWS = [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize(
    ("name", "indices", "updates", "expected"),
    [
        ("ResourceScatterUpdate", [2, 0, 2], [[7, 7], [8, 8], [9, 9]], [[8, 8], [3, 4], [9, 9]]),
        ("ResourceScatterUpdate", 1, [0, 9], [[1, 2], [0, 9], [5, 6]]),
        ("ResourceScatterAdd", [[0], [0]], [[[1, 2]], [[10, 20]]], [[12, 24], [3, 4], [5, 6]]),
        ("ResourceScatterAdd", [1, 2, 1], 10, [[1, 2], [23, 24], [15, 16]]),
    ],
)
def test_scatter_changes_the_named_rows(lib, traced, name, indices, updates, expected):
    variable = lib.Variable(ROWS)

    def program():
        before = variable.read_value()
        getattr(lib.raw_ops, name)(resource=variable.handle, indices=indices, updates=updates)
        return before, variable.read_value()

    before, after = (lib.function(program) if traced else program)()
    assert_tensor(before, ROWS)
    assert_tensor(after, expected)


@pytest.mark.parametrize(
    ("indices", "updates"), [([3], [[1, 2]]), ([-1], [[1, 2]]), ([0], [1, 2]), ([0], [[1.0, 2.0]])]
)
def test_bad_scatter_changes_nothing(lib, indices, updates):
    variable = lib.Variable(ROWS)
    with pytest.raises(lib.errors.InvalidArgumentError):
        lib.raw_ops.ResourceScatterAdd(resource=variable.handle, indices=indices, updates=updates)
    assert_tensor(variable.read_value(), ROWS)


def test_threads_lose_no_addition():
    variable = tfops.Variable(tfops.zeros([10_000], tfops.int32))

    def add(_):
        tfops.raw_ops.ResourceScatterAdd(resource=variable.handle, indices=[5], updates=[1])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(400)))
    assert int(variable.read_value()[5]) == 400


def test_threads_lose_no_update_of_strings():
    variable = tfops.Variable(tfops.fill([20_000], "old"))

    def update(row):
        tfops.raw_ops.ResourceScatterUpdate(resource=variable.handle, indices=row, updates="new")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(update, range(200)))
    assert variable.numpy()[:200].tolist() == [b"new"] * 200


def test_coordinates_pick_from_a_variable(lib):
    variable = lib.Variable(ROWS)

    @lib.function
    def pick(indices):
        lib.raw_ops.DisableCopyOnRead(resource=variable.handle)
        rows = lib.raw_ops.ResourceGatherNd(
            resource=variable.handle, indices=indices, dtype="int32"
        )
        assert rows.shape.is_fully_defined()
        return rows

    assert_tensor(pick(lib.constant([[2, 1], [0, 0]])), [6, 1])
    assert_tensor(pick(lib.constant([[1]])), [[3, 4]])


def test_gradient_of_picking_by_coordinates_is_an_error():
    variable = tfops.Variable([1.0, 2.0])
    with tfops.GradientTape() as tape:
        y = tfops.raw_ops.ResourceGatherNd(resource=variable.handle, indices=[0], dtype="float32")
    with pytest.raises(LookupError, match="ResourceGatherNd runs forward only"):
        tape.gradient(y, variable)
