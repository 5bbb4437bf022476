import copy
import pickle
import threading

import numpy as np
import pytest
from embedding_helpers import KEY_DTYPES, contents, create, keys_for, train
from support import ROOT, assert_tensor, run_script

import tfops
from tfops.lookup import EmbeddingTable
from tfops.optimizers import SGD, Adagrad, Adam


def test_rows_are_inserted_replaced_and_removed(tf):
    table = EmbeddingTable(tf.int64, 2, initializer="zeros")
    table.insert([7, 8, 7], [[0, 0], [3, 4], [1, 2]])
    assert_tensor(table.lookup([[8], [7]]), [[[3, 4]], [[1, 2]]], "float32")
    assert_tensor(table[7], [1, 2])
    table.remove([8, 9])
    assert_tensor(table.size(), 1, "int64")
    assert (contents(table), 7 in table, 8 in table, "7" in table) == (
        {7: [1, 2]},
        True,
        False,
        False,
    )
    assert repr(table) == "<EmbeddingTable: int64 to float32[2], 1 rows, optimizer None>"


@pytest.mark.parametrize("dtype", KEY_DTYPES)
def test_empty_batches_change_nothing(tf, dtype):
    table = EmbeddingTable(dtype, 3, optimizer=SGD(1), max_size=2)
    table.insert([], [])
    table.remove([])
    with tf.GradientTape() as tape:
        rows = table.lookup([])
    table.apply_gradients(tape.gradient(rows, table))
    assert (rows.shape, [each.shape for each in table.export()]) == ([0, 3], [[0], [0, 3]])


def test_only_a_lookup_under_a_tape_creates_rows(tf):
    table = EmbeddingTable(tf.string, 4)
    outside = table.lookup(["ash", "elm", "ash"]).numpy().tolist()
    with tf.GradientTape() as tape, tape.stop_recording():
        table.lookup(["oak"])
    assert int(table.size()) == 0
    assert create(table, ["ash", "elm", "ash"]).numpy().tolist() == outside
    assert contents(table) == {b"ash": outside[0], b"elm": outside[1]}


@pytest.mark.parametrize("initializer", ["uniform", "normal"])
@pytest.mark.parametrize("dtype", KEY_DTYPES)
def test_first_row_depends_on_the_seed_and_the_key_alone(every_kernel, dtype, initializer):
    keys = keys_for(range(3000), dtype)
    one, other, reseeded = (
        EmbeddingTable(dtype, 9, initializer=initializer, seed=seed) for seed in (5, 5, 6)
    )
    rows = create(one, keys).numpy()
    np.testing.assert_array_equal(other.lookup(keys[::-1]), rows[::-1])
    assert len(np.unique(np.concatenate([rows, reseeded.lookup(keys)]), axis=0)) == 6000


def test_first_rows_follow_the_documented_recipe():
    def scramble(bits):
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        return bits ^ bits >> 31

    def pairs(key, seed, gamma=0x9E3779B97F4A7C15):
        start = scramble(scramble((key + gamma) % 2**64) ^ scramble(seed))
        words = np.array([scramble((start + n * gamma) % 2**64) for n in range(1, 99)], np.uint64)
        return (words.view(np.int32) >> 7 | 1).reshape(-1, 2) / 2**24

    for dtype, key, seed in [("int64", -(2**63), 0), ("int64", -7, 3), ("int32", -7, 3)]:
        uniform, normal = (
            EmbeddingTable(dtype, 41, initializer=(name, 2), seed=seed)[key]
            for name in ("uniform", "normal")
        )
        drawn = pairs(key, seed)
        np.testing.assert_array_equal(uniform, 2 * drawn.ravel()[:41])
        inside = drawn[(drawn**2).sum(1) < 1]
        square = (inside**2).sum(1, keepdims=True)
        expected = 2 * inside * np.sqrt(-2 * np.log(square) / square)
        np.testing.assert_allclose(normal, expected.ravel()[:41], rtol=3e-7)


@pytest.mark.parametrize(
    ("initializer", "mean", "deviation", "kurtosis"),
    [("uniform", 0, 0.05 / 3**0.5, 1.8), (("normal", 2), 0, 2, 3), ("normal", 0, 0.05, 3)],
)
def test_first_rows_have_their_distribution(initializer, mean, deviation, kurtosis):
    rows = EmbeddingTable("int64", 5, initializer=initializer).lookup(np.arange(100_000)).numpy()
    scores = (rows.astype(float) - mean) / deviation
    assert np.abs(scores.mean(0)).max() < 0.015
    np.testing.assert_allclose(np.cov(scores.T), np.eye(5), atol=0.02)
    assert (scores**4).mean() == pytest.approx(kurtosis, abs=0.05)


def test_a_number_is_a_constant_row():
    assert_tensor(EmbeddingTable("int32", 2, initializer=-1.5)[3], [-1.5, -1.5])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"key_dtype": "float32"}, TypeError, "`key_dtype`.*float32"),
        ({"dim": 0}, ValueError, "`dim`.* 0"),
        ({"dim": 2**40}, ValueError, "`dim`"),
        ({"dim": 2.5}, TypeError, "`dim`.*2.5"),
        ({"max_size": 0}, ValueError, "`max_size`.* 0"),
        ({"seed": -1}, ValueError, "`seed`.*-1"),
        ({"optimizer": "adam"}, TypeError, "`optimizer`.*'adam'"),
        ({"optimizer": Adam}, TypeError, "`optimizer`"),
        ({"initializer": "glorot"}, ValueError, "`initializer`.*'glorot'"),
        ({"initializer": ("normal", -1)}, ValueError, "`initializer`"),
        ({"initializer": float("nan")}, ValueError, "`initializer`.*nan"),
        ({"initializer": np.float16("inf")}, ValueError, "`initializer`.*inf"),
        ({"initializer": 10**400}, ValueError, "`initializer`"),
        ({"initializer": np.zeros}, ValueError, "`initializer`"),
        ({"on_evict": []}, TypeError, "`on_evict`"),
    ],
)
def test_bad_settings_are_refused(options, error, message):
    with pytest.raises(error, match=f"EmbeddingTable: {message}"):
        EmbeddingTable(**{"key_dtype": "int64", "dim": 2, **options})


def test_bad_calls_change_nothing(tf):
    table = EmbeddingTable(tf.int32, 2, optimizer=Adam())
    with pytest.raises(
        tf.errors.InvalidArgumentError, match=r"Insert: `values`.*\[2, 2\].*\[2, 3\]"
    ):
        table.insert([1, 2], np.ones((2, 3)))
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"`gradient.values`.*\[1, 2\]"):
        table.apply_gradients(tf.IndexedSlices([[1.0]], [1]))
    with pytest.raises(ValueError, match=r"`gradient\.indices`"):
        table.apply_gradients(tf.IndexedSlices([[1.0, 1.0]], [2**40]))
    with pytest.raises(TypeError, match=r"`gradient`.*None; the loss used no lookup"):
        table.apply_gradients(None)
    with pytest.raises(TypeError, match="EmbeddingTable: `keys`"):
        create(table, ["ash"])
    with pytest.raises(tf.errors.FailedPreconditionError, match="`optimizer`"):
        EmbeddingTable(tf.int32, 1).apply_gradients(tf.IndexedSlices([[1.0]], [1]))
    assert (contents(table), table.steps) == ({}, 0)


@pytest.mark.parametrize("max_size", [None, 25])
@pytest.mark.parametrize("optimizer", [SGD(0.1), Adagrad(0.1, 0.5), Adam(0.1, 0.8)], ids=repr)
@pytest.mark.parametrize("dtype", KEY_DTYPES)
def test_training_resumes_exactly(dtype, optimizer, max_size, tmp_path):
    table = EmbeddingTable(dtype, 3, optimizer=optimizer, max_size=max_size, seed=9)
    train(table, 10)
    table.save(tmp_path / "table")
    twins = [
        tfops.lookup.load(tmp_path / "table"),
        copy.copy(table),
        pickle.loads(pickle.dumps(table)),
    ]
    losses = train(table, 10, first=10)
    for twin in twins:
        assert (twin.steps, twin.optimizer, twin.max_size) == (10, optimizer, max_size)
        assert train(twin, 10, first=10) == losses
        assert contents(twin) == contents(table)


def test_version_1_file_keeps_its_state_order_and_first_rows():
    table = tfops.lookup.load(ROOT / "tests/storage/stored/v1/embedding.safetensors")
    assert (table.steps, table.optimizer) == (1, Adam(0.5))
    assert table.export()[0].numpy().tolist()[1:] == [b"elm\r", b"a\nb", b"ash", b""]
    assert table["oak"].numpy().tobytes().hex() == "4b7eafbf7f3f1c40"
    table.apply_gradients(tfops.IndexedSlices([[0.0, 0.0]], ["ash"]))
    momentum = 0.5 * (0.09 / 0.19) / (0.000999 / 0.001999) ** 0.5
    np.testing.assert_allclose(table["ash"], [6 - momentum, 7 + momentum], rtol=1e-6)


def test_threads_lose_no_step_and_see_none_half_done():
    table = EmbeddingTable("int64", 8, initializer="zeros", optimizer=SGD(1))
    keys, torn = np.arange(5000), []

    def work():
        for _ in range(50):
            table.apply_gradients(tfops.IndexedSlices(np.ones((5000, 8), np.float32), keys))
            torn.append(np.ptp(table.lookup(keys).numpy()))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (torn, table.steps) == ([0] * 200, 200)
    assert_tensor(table[4999], [-200] * 8)


@pytest.mark.parametrize("max_size", [None, 2])
@pytest.mark.unsanitized("limits the address space, which a sanitizer fills")
def test_running_out_of_memory_leaves_the_table_as_it_was(max_size):
    run_script(f"""
        import resource, numpy as np, pytest, tfops as tf
        from support import memory_bytes
        adam = tf.optimizers.Adam()
        table = tf.lookup.EmbeddingTable("int64", 256, optimizer=adam, max_size={max_size})
        table.insert([1, 0], np.ones((2, 256)))
        before = [each.numpy() for each in table.export()]
        keys = np.arange(100_000)
        gradient = tf.IndexedSlices(np.ones((100_000, 256), np.float32), keys)
        limit = memory_bytes("VmSize") + 250 * 2**20
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        with pytest.raises(tf.errors.ResourceExhaustedError):
            table.apply_gradients(gradient)
        with pytest.raises(tf.errors.ResourceExhaustedError):
            table.insert(keys, gradient.values)
        with pytest.raises(tf.errors.ResourceExhaustedError), tf.GradientTape():
            table.lookup(keys)
        np.testing.assert_equal([each.numpy() for each in table.export()], before)
        assert table.steps == 0
        table.insert([5], np.ones((1, 256)))
        assert 5 in table
    """)


def test_in_takes_an_int32_tensor_as_lookup_does():
    table = EmbeddingTable("int64", 1)
    table.insert([7], [[1.0]])
    assert [tfops.constant(key) in table for key in (7, 8)] == [True, False]
