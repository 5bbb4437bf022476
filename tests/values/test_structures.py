"""`tfops.nest`."""

import collections
import types

import pytest
from support import assert_tensor

import tfops

Point = collections.namedtuple("Point", "x y")


class Span:
    """As attrs would make it."""

    __attrs_attrs__ = (types.SimpleNamespace(name="stop"), types.SimpleNamespace(name="start"))

    def __init__(self, stop, start):
        self.stop, self.start = stop, start


def test_leaves_of_a_mapping_are_in_key_order(lib):
    structure = [collections.OrderedDict(b=1, a=(2, None)), Point("xy", {3}), Span(4, 5), []]
    assert lib.nest.flatten(structure) == [2, None, 1, "xy", {3}, 4, 5]
    assert lib.nest.flatten(None) == [None]


def test_only_containers_are_nested(lib):
    assert all(map(lib.nest.is_nested, [[], (), {}, range(2), {1: 2}.keys(), Span(1, 2)]))
    tensors = [lib.ones([2]), lib.ragged.constant([[1], []]), lib.TensorArray("bool", 1)]
    assert not any(map(lib.nest.is_nested, ["ab", b"ab", {1}, None, Span, *tensors]))


def test_packing_keeps_the_classes_and_the_order_of_keys(lib):
    like = ({"b": 0, "a": 0}, Point(0, 0), collections.defaultdict(list, k=0), range(1), Span(0, 0))
    plain, point, lists, numbers, span = lib.nest.pack_sequence_as(like, range(8))
    assert list(plain.items()) == [("b", 1), ("a", 0)]
    assert (point.y, lists["k"], lists["new"], numbers, span.start) == (3, 4, [], [5], 7)
    assert lib.nest.pack_sequence_as("leaf", [1]) == 1


def test_mapping_pairs_the_leaves_of_several_structures(lib):
    first, second = {"a": 1, "b": [2]}, collections.OrderedDict(b=[20], a=10)
    assert lib.nest.map_structure(max, first, second) == {"a": 10, "b": [20]}
    assert lib.nest.map_structure(max, [1], (2,), check_types=False) == [2]
    assert lib.nest.map_structure(abs, -1) == 1


def test_composite_tensors_open_on_request(lib):
    ragged, array = lib.ragged.constant([[1, 2], []]), lib.TensorArray("bool", 1)
    assert lib.nest.flatten([ragged])[0] is ragged
    values, splits, leaf = lib.nest.flatten([ragged, array], expand_composites=True)
    assert_tensor(splits, [0, 2, 2])
    assert leaf is array
    packed = lib.nest.pack_sequence_as(ragged, [-values, splits], expand_composites=True)
    assert packed.to_list() == [[-1, -2], []]
    sparse = lib.nest.map_structure(abs, lib.SparseTensor([[1]], [-3], [2]), expand_composites=True)
    assert_tensor(lib.sparse.to_dense(sparse), [0, 3])


@pytest.mark.parametrize(
    ("first", "second", "error", "error_without_types"),
    [
        (Point(1, 2), collections.namedtuple("Point", "x y")("a", "b"), None, None),
        ([[1]], [(1,)], TypeError, None),
        (Point(1, 2), (1, 2), TypeError, None),
        ({"a": 1}, {"b": 1}, ValueError, None),
        ([1], [1, 2], ValueError, ValueError),
        ([1], [[1]], ValueError, ValueError),
    ],
)
def test_structures_are_compared_by_nesting_and_class(
    lib, first, second, error, error_without_types
):
    def outcome(check_types):
        try:
            lib.nest.assert_same_structure(first, second, check_types)
        except (TypeError, ValueError) as raised:
            return type(raised)

    assert (outcome(True), outcome(False)) == (error, error_without_types)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda nest: nest.flatten({1: 0, "a": 0}), TypeError),
        (lambda nest: nest.pack_sequence_as([0, 0], [1]), ValueError),
        (lambda nest: nest.pack_sequence_as(0, [1, 2]), ValueError),
        (lambda nest: nest.pack_sequence_as([0, 0], "ab"), TypeError),
        (lambda nest: nest.map_structure(abs), ValueError),
        (lambda nest: nest.map_structure(1, [1]), TypeError),
        (lambda nest: nest.map_structure(abs, [1], colour=True), ValueError),
        (lambda nest: nest.map_structure(max, [1], [1, 2]), ValueError),
    ],
)
def test_bad_call_raises_tensorflows_error(lib, call, error):
    with pytest.raises(error):
        call(lib.nest)


def test_structure_that_holds_its_parts_too_often_is_refused():
    huge = [0]
    for _ in range(40):
        huge = [huge, huge]
    with pytest.raises(ValueError, match="over the limit"):
        tfops.nest.map_structure(abs, huge)
