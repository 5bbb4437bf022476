import numpy as np
import pytest
from embedding_helpers import KEY_DTYPES, contents, create, keys_for
from hypothesis import given
from hypothesis import strategies as st
from support import IS_LINUX_BUILD, assert_tensor, memory_bytes, run_script

import tfops
from tfops.lookup import EmbeddingTable
from tfops.optimizers import SGD, Adagrad


def bounded(dtype, dim, max_size, **options):
    left = []

    def collect(keys, values):
        left.extend(zip(keys.numpy().tolist(), values.numpy().tolist(), strict=True))

    return EmbeddingTable(dtype, dim, max_size=max_size, on_evict=collect, **options), left


def test_least_recently_used_row_leaves_and_is_reported(tf):
    table, left = bounded(tf.int64, 1, 2)
    table.insert([1], [[10]])
    table.insert([2], [[20]])
    table.lookup([1])
    assert 2 in table
    table.insert([3], [[30]])
    assert (contents(table), left) == ({1: [10], 3: [30]}, [(2, [20])])


def test_batch_beyond_the_bound_gets_every_row_and_keeps_the_last():
    table, left = bounded("int64", 2, 2)
    expected = table.lookup([1, 2, 3, 1, 4]).numpy().tolist()
    assert_tensor(create(table, [1, 2, 3, 1, 4]), expected)
    assert (list(contents(table)), left) == ([1, 4], [(2, expected[1]), (3, expected[2])])


def test_key_that_returns_starts_afresh():
    table, _ = bounded("int64", 1, 1, initializer="zeros", optimizer=Adagrad(1))
    for key in (1, 2, 1):
        table.apply_gradients(tfops.IndexedSlices([[4.0]], [key]))
    assert contents(table) == {1: [-1]}


def test_handler_may_use_the_table_and_its_error_reaches_the_caller():
    table = EmbeddingTable("int64", 1, max_size=1)
    table.on_evict = lambda keys, _: table.lookup(keys) + 1 // 0
    with pytest.raises(ZeroDivisionError):
        create(table, [1, 2])
    table.on_evict = None
    assert list(contents(table)) == [2]


CALLS = st.tuples(
    st.sampled_from(["insert", "read", "create", "apply", "remove"]),
    st.lists(st.integers(0, 40), max_size=40),
)


@pytest.mark.parametrize("dtype", KEY_DTYPES)
@given(st.none() | st.integers(1, 30), st.lists(CALLS, max_size=25))
def test_table_agrees_with_an_ordered_dict(dtype, max_size, calls):
    table, left = bounded(dtype, 1, max_size, initializer=0.5, optimizer=SGD(1))
    model, model_left = {}, []
    for serial, (call, numbers) in enumerate(calls):
        array = keys_for(numbers, dtype)
        keys, rows = array.tolist(), np.arange(len(array), dtype=np.float32)[:, None] + serial
        if call == "insert":
            table.insert(array, rows)
            for key, row in zip(keys, rows.tolist(), strict=True):
                model.pop(key, None)
                model[key] = row
        elif call == "apply":
            table.apply_gradients(tfops.IndexedSlices(rows, tfops.constant(array, dtype)))
            for key, [change] in zip(keys, rows.tolist(), strict=True):
                model[key] = [model.get(key, [0.5])[0] - change]
        elif call == "remove":
            table.remove(array)
            model = {key: row for key, row in model.items() if key not in keys}
        else:
            found = create(table, array) if call == "create" else table.lookup(array)
            assert found.numpy().tolist() == [model.get(key, [0.5]) for key in keys]
            for key in keys:
                if key in model or call == "create":
                    model[key] = model.pop(key, [0.5])
        while max_size and len(model) > max_size:
            model_left.append((oldest := next(iter(model)), model.pop(oldest)))
        assert (contents(table), left) == (model, model_left)
        assert max_size is None or list(contents(table)) == list(model)


@pytest.mark.parametrize("dtype", ["int64", "string"])
@pytest.mark.unsanitized("measures resident memory, which a sanitizer holds back")
def test_memory_stays_flat_under_a_stream_of_new_keys(dtype):
    table = EmbeddingTable(dtype, 16, max_size=20_000)
    sizes = []
    for batch in range(120):
        keys = np.arange(10_000) + (batch + 100) * 10_000
        create(table, keys if dtype == "int64" else tfops.strings.as_string(keys, width=40))
        sizes.append(memory_bytes("VmRSS"))
    assert int(table.size()) == 20_000
    assert sizes[-1] - sizes[20] < 8 * 2**20  # The rows that left took 64 MB.


@pytest.mark.parametrize("dtype", ["int64", "string"])
@pytest.mark.parametrize("way", ["evict", "remove"])
@pytest.mark.unsanitized("measures resident memory, which a sanitizer holds back")
@pytest.mark.skipif(not IS_LINUX_BUILD, reason="other systems take memory back when they need it")
def test_memory_is_given_back_once_most_rows_have_left(dtype, way):
    max_size = 1000 if way == "evict" else None
    run_script(f"""
        import numpy as np, tfops
        from support import memory_bytes
        keys, rows = np.arange(300_000), np.ones((300_000, 64), np.float32)
        keys = keys.astype({dtype!r}.replace("string", "S"))
        table = tfops.lookup.EmbeddingTable({dtype!r}, 64, max_size={max_size})
        before = memory_bytes("VmRSS")
        table.insert(keys, rows)
        if {way == "remove"}:
            for batch in np.split(keys[:-1000], 100):
                table.remove(batch)
        assert int(table.size()) == 1000
        assert memory_bytes("VmRSS") - before < 20 * 2**20  # The rows took 77 MB.
    """)


@pytest.mark.parametrize("dtype", KEY_DTYPES)
@pytest.mark.parametrize("max_size", [None, 10_000])
def test_rows_keep_their_state_and_age_when_memory_is_given_back(dtype, max_size):
    keys = keys_for(range(6000), dtype)
    gradients = np.random.default_rng(0).standard_normal((6000, 129), np.float32)
    kept = np.arange(0, 6000, 50)
    results = []
    for chosen in (np.arange(6000), kept):
        table = EmbeddingTable(dtype, 129, optimizer=Adagrad(1), max_size=max_size)
        table.apply_gradients(tfops.IndexedSlices(gradients[chosen], keys[chosen]))
        table.lookup(keys[kept[::-3]])
        table.remove(np.delete(keys, kept))
        table.apply_gradients(tfops.IndexedSlices(gradients[:200], keys[:200]))
        results.append(contents(table))
    assert results[0] == results[1]
    assert max_size is None or list(results[0]) == list(results[1])
