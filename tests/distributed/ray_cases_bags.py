"""Pooling, freezing and the life of rows on shards, on the local Ray that ShardedTable starts."""

import numpy as np
import pytest
import ray
from embedding_helpers import contents, keys_for, random_bags, train, version_2_table, whole_state
from support import ROOT

import tfops
from tfops._embedding.features import pool_features, step_features
from tfops._native.embedding import Bags
from tfops._ops.tables.embedding_rows import Access
from tfops.distributed import ShardedTable
from tfops.lookup import EmbeddingTable
from tfops.optimizers import Adam, Ftrl


@pytest.fixture(scope="module", autouse=True)
def _end_ray():
    yield
    ray.shutdown()


def outcomes(table):
    numbers, weights, offsets = random_bags(0)
    keys, weights = keys_for(numbers % 40, "string"), tfops.Variable(weights)
    with tfops.GradientTape() as tape:
        pooled = table.lookup(keys, "sqrtn", weights=weights, offsets=offsets, padding_key=b"")
    of_table, of_weights = tape.gradient(pooled, [table, weights])
    table.apply_gradients(of_table)

    beside = EmbeddingTable("string", 9, optimizer=Adam(0.1))
    tables = [each._rows for each in (table, beside, table)]
    bags = [Bags(tfops.constant(keys[n:]), n, tfops.constant(offsets[:9])) for n in range(3)]
    found = pool_features(tables, bags, Access.CREATE)
    step_features(tables, bags, found)

    asked = keys_for(range(36, 44), "string").reshape(2, 4)
    tensors = pooled, of_weights, *found, table.lookup(asked, "mean"), table.contains(asked)
    listed = [each.numpy().tolist() for each in tensors]
    return listed, table.steps, contents(table), contents(table.freeze("int8"))


def test_shards_pool_step_and_freeze_as_one_table_does():
    local = EmbeddingTable("string", 9, optimizer=Adam(0.1))
    with ShardedTable(local, 2) as sharded:
        found, expected = outcomes(sharded), outcomes(local)
        assert sharded.contains([]).shape == [0]
    assert found[0][:-2] == expected[0][:-2]
    assert (found[0][-1], found[1]) == ([[True] * 4, [False] * 4], 2)
    # A shared table's gradients are added feature by feature on the way to shards.
    for ours, theirs in zip(found[2:], expected[2:], strict=True):
        np.testing.assert_allclose([ours[key] for key in theirs], [*theirs.values()], atol=2e-3)
    np.testing.assert_allclose(found[0][-2], expected[0][-2], atol=1e-5)


def test_peeking_creates_and_reorders_nothing_on_shards():
    local = EmbeddingTable("int64", 3, max_size=100)
    local.insert(np.arange(20), np.arange(60).reshape(20, 3))
    bags = [Bags(tfops.constant(np.array([[3, 0, 77], [1, 3, 2]])), 0)]
    with ShardedTable(local, 2) as sharded:
        order = list(contents(sharded))
        found, expected = (pool_features([t._rows], bags, Access.PEEK)[0] for t in (sharded, local))
        np.testing.assert_array_equal(found, expected)
        assert (3 in sharded, 77 in sharded, sharded.contains(3).shape) == (True, False, [])
        assert list(contents(sharded)) == order


def test_rows_wait_and_expire_as_in_one_table_also_after_resharding(tmp_path):
    local = EmbeddingTable("string", 3, optimizer=Ftrl(0.1), admit_after=3, steps_to_live=4)
    train(local, 6)
    left, expected = {}, {}

    def collect_into(found, table):
        table.on_evict = lambda keys, rows: found.update(
            zip(keys.numpy().tolist(), rows.numpy().tolist(), strict=True)
        )

    collect_into(expected, local)
    with ShardedTable(local, 2) as sharded:
        collect_into(left, sharded)
        assert train(sharded, 10, first=6) == train(local, 10, first=6)
        assert whole_state(sharded.to_local()) == whole_state(local)
        sharded.save(tmp_path)
    with ShardedTable.load(tmp_path, num_shards=3) as resumed:
        collect_into(left, resumed)
        assert whole_state(resumed.to_local()) == whole_state(local)
        assert train(resumed, 15, first=16) == train(local, 15, first=16)
        assert whole_state(resumed.to_local()) == whole_state(local)
    assert left == expected != {}


def test_version_2_folder_keeps_opening():
    with ShardedTable.load(ROOT / "tests/storage/stored/v2/sharded", num_shards=1) as table:
        assert whole_state(table.to_local()) == whole_state(version_2_table())
