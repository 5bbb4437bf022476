"""How keys are split between shards, which needs no Ray."""

import numpy as np
import pytest
from embedding_helpers import KEY_DTYPES, keys_for
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

import tfops
from tfops._native import embedding


@pytest.mark.parametrize("dtype", KEY_DTYPES)
@given(st.lists(st.integers(0, 90), max_size=700), st.integers(1, 9))
def test_each_key_goes_once_to_its_shard_in_order_of_last_use(dtype, numbers, shards):
    keys = keys_for(numbers, dtype).tolist()
    parts, places, last_uses, bounds = embedding.partition_keys(tfops.constant(keys, dtype), shards)
    parts, last = [part.numpy().tolist() for part in parts], {k: i for i, k in enumerate(keys)}
    joined = [key for part in parts for key in part]
    assert [joined[place] for place in places.numpy()] == keys
    assert (len(joined), np.diff(bounds).tolist()) == (len(last), list(map(len, parts)))
    assert last_uses.numpy().tolist() == [last[key] for key in joined]
    for shard, part in enumerate(parts):
        assert part == sorted(part, key=last.get)
        assert embedding.partition_keys(tfops.constant(part, dtype), shards)[3][
            shard : shard + 2
        ] == [0, len(part)]


@pytest.mark.parametrize("dtype", KEY_DTYPES)
@given(st.lists(st.integers(0, 300), max_size=700), st.integers(1, 9))
def test_quick_partition_differs_only_by_earlier_repeats(dtype, numbers, shards):
    keys = tfops.constant(keys_for(numbers, dtype), dtype)
    parts, places, _, _ = embedding.partition_keys(keys, shards, exactly_once=False)
    parts = [part.numpy().tolist() for part in parts]
    joined = [key for part in parts for key in part]
    assert [joined[place] for place in places.numpy()] == keys.numpy().tolist()
    for part, exact in zip(parts, embedding.partition_keys(keys, shards)[0], strict=True):
        assert list(dict.fromkeys(reversed(part)))[::-1] == exact.numpy().tolist()


def test_quick_partition_drops_most_repeats():
    numbers = np.random.default_rng(0).zipf(1.1, 100_000)
    bounds = embedding.partition_keys(tfops.constant(numbers), 2, exactly_once=False)[3]
    assert bounds[-1] < 1.1 * len(np.unique(numbers)) < 60_000


def test_quick_partition_drops_repeats_that_are_far_apart():
    numbers = np.tile(np.arange(50_000), 2)
    assert embedding.partition_keys(tfops.constant(numbers), 2, exactly_once=False)[3][-1] < 75_000


def test_quick_partition_does_not_look_for_rare_repeats():
    numbers = np.concatenate([np.arange(100_000), np.full(1000, 7)])
    assert embedding.partition_keys(tfops.constant(numbers), 2, False)[3][-1] == len(numbers)


@pytest.mark.parametrize("dtype", KEY_DTYPES)
@pytest.mark.parametrize(("limit", "shards"), [(20_000, 3), (2**30, 3), (2**30, 300)])
@pytest.mark.parametrize("exactly_once", [False, True])
def test_large_batch_keeps_each_shards_order_of_last_use(dtype, limit, shards, exactly_once):
    numbers = np.random.default_rng(0).integers(limit, size=70_001)
    keys = tfops.constant(numbers.astype("S") if dtype == "string" else numbers, dtype)
    parts, places, last_uses, bounds = embedding.partition_keys(keys, shards, exactly_once)
    listed, uses = np.concatenate([part.numpy() for part in parts]), last_uses.numpy()
    np.testing.assert_array_equal(listed[places], keys.numpy())
    np.testing.assert_array_equal(listed, keys.numpy()[uses])
    assert (uses[places] >= np.arange(len(numbers))).all()
    assert set(np.flatnonzero(np.diff(uses) <= 0) + 1) <= set(bounds)


@pytest.mark.parametrize("count", [2**17 - 1, 2**17, 2**17 - 2])
def test_large_batches_are_grouped_in_order_of_first_use(count):
    numbers = np.random.default_rng(count).integers(count, size=count)
    keys, places = tfops.unique(numbers)
    assert keys.numpy().tolist() == list(dict.fromkeys(numbers.tolist()))
    np.testing.assert_array_equal(keys.numpy()[places], numbers)


@pytest.mark.parametrize("stride", [1, 8, 2**32])
def test_patterned_keys_spread_evenly(stride):
    bounds = embedding.partition_keys(tfops.constant(np.arange(400_000) * stride), 8)[3]
    np.testing.assert_allclose(np.diff(bounds), 50_000, rtol=0.02)


def test_keys_belong_to_the_shards_that_version_1_stored_them_in():
    parts = embedding.partition_keys(tfops.constant(np.arange(12)), 2)[0]
    files = sorted((ROOT / "tests/storage/stored/v1/sharded").glob("shard-*"))
    stored = [sorted(tfops.lookup.load(path).export()[0].numpy()) for path in files]
    assert stored == [part.numpy().tolist() for part in parts]
