"""One native call over many tables."""

import os
import threading

import numpy as np
import pytest
from embedding_helpers import contents, keys_for, random_bags

import tfops
from tfops import errors
from tfops._embedding.features import pool_features, step_features
from tfops._native.embedding import Bags
from tfops._native.readers import from_array
from tfops._ops.tables.bags import COMBINERS
from tfops._ops.tables.embedding_rows import Access
from tfops.lookup import EmbeddingTable, FrozenEmbeddingTable
from tfops.optimizers import SGD, Adagrad, Adam


def rows_of(*tables):
    return [table._rows for table in tables]


def one_bag(*keys):
    return Bags(tfops.constant([keys], tfops.int64), 0)


def several_tables(left):
    def on_evict(keys, _):
        left.extend(keys.numpy().tolist())

    return [
        EmbeddingTable("int64", 12, optimizer=Adam(0.1)),
        EmbeddingTable("string", 5, optimizer=Adagrad(0.1)),
        EmbeddingTable("int32", 64, optimizer=SGD(0.1), max_size=600),
        EmbeddingTable("int64", 8, optimizer=SGD(0.1), max_size=600, on_evict=on_evict),
    ]


def test_steps_over_shared_tables_are_those_of_the_tape(every_kernel):
    left, expected_left = [], []
    ours, taped, uses = several_tables(left), several_tables(expected_left), [0, 1, 2, 0, 3, 1]
    for step in range(3):
        bags, upstreams, expected = [], [], []
        with tfops.GradientTape() as tape:
            for f, table in enumerate(taped[use] for use in uses):
                numbers, weights, offsets = random_bags(f + 10 * step)
                keys = keys_for(numbers + 300 * step, table.key_dtype.name)
                options = {"offsets": offsets, "weights": weights, "padding_key": keys[0]}
                expected.append(table.lookup(keys, COMBINERS[f % 3], **options))
                keys, offsets, weights = map(tfops.constant, (keys, offsets, weights))
                bags.append(Bags(keys, f % 3, offsets, weights, keys[0]))
                upstreams.append(tfops.constant(np.cos(expected[-1])))
        for table, gradient in zip(taped, tape.gradient(expected, taped, upstreams), strict=True):
            table.apply_gradients(gradient)

        tables = rows_of(*(ours[use] for use in uses))
        for found, wanted in zip(pool_features(tables, bags, Access.CREATE), expected, strict=True):
            np.testing.assert_allclose(found, wanted, 1e-4, 1e-4)
        step_features(tables, bags, upstreams)
    assert left == expected_left != []
    for table, twin in zip(ours, taped, strict=True):
        keys, rows = twin.export()
        assert (table.steps, set(contents(table))) == (3, set(contents(twin)))
        np.testing.assert_allclose(table.lookup(keys), rows, 1e-4, 1e-4)


def test_each_kind_of_access_changes_only_what_it_says():
    table, frozen = EmbeddingTable("int64", 1, initializer=5, max_size=3), frozen_table()
    table.insert([1, 2], [[10], [20]])
    for access, order in {
        Access.PEEK: [1, 2],
        Access.USE: [2, 1],
        Access.CREATE: [2, 1, 3],
    }.items():
        pooled = pool_features(rows_of(table, frozen), [one_bag(1, 3)] * 2, access)
        assert ([float(each[0, 0]) for each in pooled], list(contents(table))) == ([15, 7], order)


def frozen_table():
    return FrozenEmbeddingTable([1], [[7]], "int4")


def test_one_bad_feature_changes_no_table():
    good, other = (EmbeddingTable("int64", 1, optimizer=SGD()) for _ in range(2))
    bags, ones = [one_bag(1), one_bag(2)], tfops.ones([1, 1])
    refused = [
        (other, tfops.ones([2, 1]), r"must be float32\[1, 1\], but is float32\[2, 1\]"),
        (EmbeddingTable("int64", 1), ones, "no optimizer"),
        (EmbeddingTable("int32", 1, optimizer=SGD()), ones, "must be int32"),
        (frozen_table(), ones, "frozen"),
    ]
    for bad, gradient, message in refused:
        with pytest.raises(errors.OpError, match=message):
            step_features(rows_of(good, bad), bags, [ones, gradient])
    with pytest.raises(errors.InvalidArgumentError, match="must be string"):
        pool_features(rows_of(good, EmbeddingTable("string", 1)), bags, Access.CREATE)
    assert (int(good.size()), good.steps) == (0, 0)


def test_kept_bags_outlive_a_change_of_the_callers_array():
    table, keys = EmbeddingTable("int64", 1, initializer=0, optimizer=SGD(1)), np.array([[4, 4]])
    bags = Bags(from_array(keys, tfops.int64), 0, keep=True)
    keys[:] = 9
    step_features(rows_of(table), [bags], [tfops.ones([1, 1])])
    assert contents(table) == {4: [-2]}


@pytest.mark.parametrize("change", ["none", "removed", "evicted", "other table"])
def test_step_trusts_the_slots_of_its_lookup_only_while_they_hold(change):
    table, other = (
        EmbeddingTable("int64", 1, initializer=0, optimizer=SGD(1), max_size=3) for _ in range(2)
    )
    other.insert([7, 8], [[0], [0]])
    bags = [Bags(tfops.constant([keys], tfops.int64), 0, keep=True) for keys in ([1], [2, 2])]
    pool_features(rows_of(table, table), bags, Access.CREATE)
    if change == "removed":
        table.remove([1, 2])
    elif change == "evicted":
        table.insert([7, 8, 9], np.zeros((3, 1)))
    elif change == "other table":
        table = other
    step_features(rows_of(table, table), bags, [tfops.ones([1, 1])] * 2)
    assert {key: row for key, row in contents(table).items() if any(row)} == {1: [-1], 2: [-2]}


def test_very_wide_rows_step():
    table = EmbeddingTable("int64", 5000, initializer=0, optimizer=SGD(1))
    gradient = np.arange(5000, dtype=np.float32)[None]
    step_features(rows_of(table), [one_bag(*range(20), 3)], [tfops.constant(gradient)])
    np.testing.assert_array_equal(table.lookup([3, 19]), gradient * [[-2], [-1]])


@pytest.mark.unsanitized("forks while other threads run")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_forks_see_all_tables_of_a_step_or_none():
    tables = rows_of(*(EmbeddingTable("int64", 1, initializer=0, optimizer=SGD(1)) for _ in "abc"))
    bags, ones = [one_bag(*range(2000))] * 3, [tfops.ones([1, 1])] * 3

    def train(order):
        for _ in range(100):
            step_features(order, bags, ones)

    def are_level():
        return len({float(each[0, 0]) for each in pool_features(tables, bags, Access.PEEK)}) == 1

    threads = [threading.Thread(target=train, args=[order]) for order in (tables, tables[::-1])]
    for thread in threads:
        thread.start()
    for _ in range(5):
        assert are_level()
        if (child := os.fork()) == 0:
            os._exit(not are_level())
        assert os.waitpid(child, 0)[1] == 0
    for thread in threads:
        thread.join()
    assert [rows.engine.steps() for rows in tables] == [200] * 3
