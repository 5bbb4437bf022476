"""Tables large enough to be filled by several threads, and to grow a step at a time."""

import numpy as np
import pytest
from support import RawTable

import tfops
from tfops._native import host, tables

FIXED_SECRET = [0x243F6A8885A308D3, 0x13198A2E03707345, 0xA4093822299F31D1, 1]
KEY_DTYPES = pytest.mark.parametrize("key_dtype", ["int32", "int64", "string"])


@pytest.fixture(autouse=True)
def restore_settings():
    yield
    tables.fix_secret(None)
    host.set_thread_count(0)


def keys_of(numbers, dtype):
    """One string in twenty is too long for a slot."""
    if dtype != "string":
        return tfops.constant(numbers.astype(dtype))
    texts = tfops.strings.as_string(numbers)
    return tfops.where(numbers % 20 == 0, tfops.strings.as_string(numbers, width=30), texts)


def crowded_keys(count):
    """Makes each key its own hash, and crowds the ends of the array and the edges of its parts."""
    tables.fix_secret([0, 1, 1, 0])
    random = np.random.default_rng(0)
    edges = np.arange(16, dtype=np.uint64)[:, None] << np.uint64(60)
    crowds = (edges.view(np.int64) + np.arange(-200, 200)).ravel()  # With 0, the spare key.
    others = random.integers(-(2**63), 2**63, count - len(crowds))
    return random.permutation(np.concatenate([crowds, others]))


@KEY_DTYPES
def test_table_works_between_the_steps_of_its_growth(key_dtype):
    random, count = np.random.default_rng(1), 260_000
    keys, expected = keys_of(np.arange(count), key_dtype), np.full(count, -1)
    table = RawTable(tfops, "mutable", key_dtype)
    for turn, first in enumerate(range(0, count, 400)):
        expected[first : first + 400] = turn
        table.insert(keys[first : first + 400], np.full(400, turn))
        gone, asked = random.integers(0, count, 20), random.integers(0, count, 500)
        table.remove(tfops.gather(keys, gone))
        expected[gone] = -1
        assert np.array_equal(table.find(tfops.gather(keys, asked), -1), expected[asked])
    np.testing.assert_array_equal(table.find(keys, -1), expected)
    np.testing.assert_array_equal(np.sort(table.export()[1]), np.sort(expected[expected >= 0]))


@pytest.mark.parametrize("batch", [500, 25_000])
def test_crowded_keys_survive_growth(every_kernel, batch):
    keys = crowded_keys(300_000)
    table = RawTable(tfops, "mutable")
    for first in range(0, len(keys), batch):
        table.insert(keys[first : first + batch], ~keys[first : first + batch])
        asked = keys[: first + batch : 100]
        assert np.array_equal(table.find(asked, 0), ~asked)
    np.testing.assert_array_equal(table.find(keys, 0), ~keys)
    np.testing.assert_array_equal(np.sort(table.export()[0]), np.sort(keys))


@pytest.mark.parametrize("repeats", [0, 50_000])
def test_static_table_holds_crowded_keys(every_kernel, repeats):
    distinct = crowded_keys(100_000)
    keys = np.concatenate([distinct, distinct[:repeats], np.full(repeats, distinct[0])])
    table = RawTable(tfops, "static").fill(keys, ~keys)
    np.testing.assert_array_equal(table.find(distinct, 0), ~distinct)
    np.testing.assert_array_equal(np.sort(table.export()[0]), np.sort(distinct))
    assert table.size() == len(distinct)


@pytest.mark.parametrize("value_dtype", ["bool", "int16", "float32", "complex128"])
def test_large_static_table_keeps_values_of_every_width(value_dtype):
    keys = np.arange(70_000)
    values = (keys % 1000).astype(value_dtype)
    table = RawTable(tfops, "static", "int64", value_dtype).fill(keys, values)
    np.testing.assert_array_equal(table.find(keys, values[0]), values)


@KEY_DTYPES
@pytest.mark.parametrize("first_conflict", [(41, 70_000), (40, 70_000)], ids=["short", "long"])
def test_large_static_table_names_its_first_conflict(key_dtype, first_conflict):
    numbers = np.arange(100_000)
    earlier, later = first_conflict
    numbers[later] = earlier
    numbers[90_000::20] = numbers[:10_000:20]
    with pytest.raises(tfops.errors.FailedPreconditionError, match=f"{earlier} and {later} "):
        RawTable(tfops, "static", key_dtype).fill(keys_of(numbers, key_dtype), np.arange(100_000))


def test_large_static_table_compares_repeated_values_as_numbers():
    keys, values = np.arange(100_000) % 99_999 + 1, np.zeros(100_000, np.float32)
    values[0] = -0.0
    table = RawTable(tfops, "static", "int64", "float32").fill(keys, values)
    assert np.signbit(table.find(keys[:2], values[1])).tolist() == [True, False]
    values[[0, -1]] = np.nan
    with pytest.raises(tfops.errors.FailedPreconditionError, match="0 and 99999 "):
        RawTable(tfops, "static", "int64", "float32").fill(keys, values)


@KEY_DTYPES
def test_equal_keys_of_a_large_batch_apply_in_order(key_dtype):
    random = np.random.default_rng(2)
    numbers, terms = random.integers(0, 150_000, 300_000), random.random(300_000, np.float32)
    keys, last, sums = keys_of(numbers, key_dtype), *np.zeros((2, 150_000), np.float32)
    last[numbers] = terms
    np.add.at(sums, numbers, terms)
    for method, expected in [("insert", last), ("accumulate", sums)]:
        table = tfops.lookup.experimental.MutableHashTable(key_dtype, "float32", 0.0)
        getattr(table, method)(keys, terms)
        np.testing.assert_array_equal(table.lookup(keys), expected[numbers])
        assert int(table.size()) == len(set(numbers.tolist()))


@KEY_DTYPES
def test_order_of_export_does_not_depend_on_the_thread_count(key_dtype):
    tables.fix_secret(FIXED_SECRET)
    numbers = np.arange(300_000)
    keys = keys_of(numbers, key_dtype)

    def orders(threads):
        host.set_thread_count(threads)
        grown = RawTable(tfops, "mutable", key_dtype)
        for first in range(0, len(numbers), 50_000):
            grown.insert(keys[first : first + 50_000], numbers[first : first + 50_000])
        static = RawTable(tfops, "static", key_dtype).fill(keys, numbers)
        return [table.export()[1].numpy() for table in (grown, static)]

    np.testing.assert_array_equal(orders(1), orders(3))


def test_bounded_embedding_table_keeps_its_rows_as_its_index_grows_by_a_little():
    keys = np.arange(140_000)
    table = tfops.lookup.EmbeddingTable("int64", 1, max_size=120_500)
    for batch in np.split(keys, range(120_000, len(keys), 200)):
        table.insert(batch, batch[:, None].astype(np.float32))
    np.testing.assert_array_equal(table.lookup(keys[-120_500:])[:, 0], keys[-120_500:])


@pytest.mark.parametrize("ends", [[b"\n"], [b"\r\n"], [b"\n", b"\r\n", b"\n"]])
def test_threads_share_the_lines_of_a_large_vocabulary(every_kernel, tmp_path, ends):
    words = [b"%0*d" % (n % 90, n) for n in range(110_000)]
    path = tmp_path / "words"
    path.write_bytes(b"".join(word + ends[n % len(ends)] for n, word in enumerate(words)))
    ids = RawTable(tfops, "static", "string").load(path, offset=3)
    np.testing.assert_array_equal(ids.find(words, -1), np.arange(len(words)) + 3)
    texts = RawTable(tfops, "static", "int64", "string").load(path, -1, -2, vocab_size=109_000)
    assert texts.find(np.arange(109_001), "").numpy().tolist() == [*words[:109_000], b""]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("position", [1, 2, 9_000, 29_999])
def test_empty_line_is_found_anywhere_in_a_large_vocabulary(tmp_path, end, position):
    words = [f"word{n}" for n in range(30_000)]
    words.insert(position, "")
    path = tmp_path / "words"
    path.write_bytes(end.join([*words, ""]).encode())
    with pytest.raises(tfops.errors.InvalidArgumentError, match=f"line {position + 1} .* is empty"):
        RawTable(tfops, "static", "string").load(path)
