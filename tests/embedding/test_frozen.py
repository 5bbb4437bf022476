import pickle

import ml_dtypes
import numpy as np
import pytest
from embedding_helpers import KEY_DTYPES, contents, keys_for, pooled_by_numpy, random_bags
from support import assert_tensor

import tfops
from tfops import errors
from tfops._native import host
from tfops.lookup import EmbeddingTable, FrozenEmbeddingTable

FLOATS = {"float32": np.float32, "float16": np.float16, "bfloat16": ml_dtypes.bfloat16}
STEPS = {"int8": 255, "int4": 15}
FORMS = [*FLOATS, *STEPS]


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@pytest.mark.parametrize("form", STEPS)
@pytest.mark.parametrize("repeats", [1, 5])
def test_odd_rows_come_back_within_half_a_step(every_kernel, form, repeats):
    r = np.tile([1, -0.5, 0.25, 0, -1], repeats)
    rows = np.float32([0 * r, 1e-6 * r, r, 0 * r + 3, 1e7 * r, 3e38 * r, 1e-42 * r, 1000 + r])
    found = FrozenEmbeddingTable(range(8), rows, form).lookup(range(8)).numpy().astype(float)
    step = np.ptp(rows.astype(float), axis=1, keepdims=True) / STEPS[form]
    assert np.all(abs(found - rows) <= 0.51 * step + np.spacing(abs(rows)))
    assert found[[0, 3]].tolist() == rows[[0, 3]].tolist()


@pytest.mark.parametrize("form", ["float16", "bfloat16"])
@pytest.mark.filterwarnings("ignore:invalid value")
def test_every_16_bit_float_is_kept(every_kernel, form):
    rows = np.arange(2**16, dtype=np.uint16).view(FLOATS[form]).astype(np.float32).reshape(-1, 16)
    found = FrozenEmbeddingTable(range(4096), rows, form).lookup(range(4096))
    np.testing.assert_array_equal(found, rows)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("dim", "dtype"), [(1, "int32"), (27, "string"), (126, "int64")])
def test_pooling_sums_the_decoded_rows_with_the_same_bits_everywhere(form, dim, dtype):
    numbers, weights, offsets = random_bags(dim)
    rows, keys = normal(400, dim), keys_for(numbers, dtype)
    table = FrozenEmbeddingTable(keys_for(range(400), dtype), rows, form)
    decoded, known = table.lookup(keys).numpy(), numbers < 400
    assert_tensor(table.contains(keys), known, "bool")
    assert not decoded[~known].any()
    if form in FLOATS:
        assert np.array_equal(decoded[known], rows.astype(FLOATS[form])[numbers[known]])
    else:
        step = np.ptp(rows, axis=1, keepdims=True)[numbers[known]] / STEPS[form]
        assert np.all(abs(decoded[known] - rows[numbers[known]]) <= 0.501 * step)
    found = table.lookup(keys, "mean", weights=weights, offsets=offsets)
    np.testing.assert_allclose(found, pooled_by_numpy(decoded, weights, offsets, "mean"), atol=1e-5)
    was_allowed = host.uses_avx2()
    host.allow_avx2(False)
    try:
        twin = FrozenEmbeddingTable(keys_for(range(400), dtype), rows, form)
        assert np.array_equal(found, twin.lookup(keys, "mean", weights=weights, offsets=offsets))
    finally:
        host.allow_avx2(was_allowed)


@pytest.mark.parametrize("dtype", KEY_DTYPES)
def test_tables_of_any_size_know_exactly_their_keys(dtype):
    for size in [*range(70), 20_000]:
        keys = keys_for(range(size + 30), dtype)
        rows = np.arange(1.0, size + 1)[:, None]
        table = FrozenEmbeddingTable(tfops.constant(keys[:size], dtype), rows)
        assert_tensor(table.lookup(keys)[:, 0], [*range(1, size + 1), *[0] * 30])
        assert_tensor(table.contains(keys), np.arange(size + 30) < size)
        assert contents(table) == dict(zip(keys.tolist(), rows.tolist(), strict=False))


def test_freezing_copies_the_rows_and_leaves_the_table():
    table = EmbeddingTable("int64", 2, max_size=5)
    assert int(table.freeze("int4").size()) == 0
    table.insert([2**63 - 1, 0], [[1, 2], [3, 4]])
    frozen = table.freeze("float16")
    assert list(contents(table)) == [2**63 - 1, 0]
    table.remove([0])
    assert contents(frozen) == {2**63 - 1: [1, 2], 0: [3, 4]}
    assert (0 in frozen, 1 in frozen, "a" in frozen) == (True, False, False)
    assert repr(frozen) == "<FrozenEmbeddingTable: int64 to float16[2], 2 rows>"
    assert (frozen.form, frozen.dim, frozen.key_dtype) == ("float16", 2, tfops.int64)


def test_it_traces_and_passes_gradients_to_weights_only(tf):
    table, weights = FrozenEmbeddingTable(["a", "b"], [[1, 2], [3, 4]]), tf.Variable([1.0, 2, 3])
    model = tf.function(lambda keys: table.lookup(keys, "sum", weights=weights))
    with tf.GradientTape() as tape:
        pooled = model(tf.constant(["b", "?", "a"]))
    assert_tensor(pooled, [6, 10])
    assert_tensor(tape.gradient(pooled, weights), [7, 0, 3])
    assert int(table.size()) == 2
    with pytest.raises(ValueError, match="tables that train"):
        tf.GradientTape().watch(table)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", KEY_DTYPES)
def test_files_and_pickles_keep_every_bit(form, dtype, tmp_path):
    for size in (0, 37):
        keys, path = keys_for(range(40), dtype), tmp_path / "table"
        table = FrozenEmbeddingTable(tfops.constant(keys[:size], dtype), normal(size, 9), form)
        table.save(path)
        twins = [tfops.lookup.load(path, mmap) for mmap in (False, True)]
        for twin in [*twins, pickle.loads(pickle.dumps(twins[1]))]:
            assert repr(twin) == repr(table)
            np.testing.assert_array_equal(twin.lookup(keys), table.lookup(keys))


@pytest.mark.parametrize(
    ("keys", "values", "form", "message"),
    [
        ([4, 5, 4], [[1], [2], [3]], "int8", "has 4 at positions 0 and 2"),
        (["a"] * 999, [[1]] * 999, "float32", "must not repeat"),
        ([4, 5], [[1, 2], [np.nan, 0]], "int8", "key 5 is not finite"),
        ([4], [[-np.inf, 0]], "int4", "key 4 is not finite"),
        ([4], [[-3.4e38, 3.4e38]], "int4", "nearly all of float32"),
        ([4, 5], [[1], [1e7]], "float16", "key 5 holds 1.*too large for float16"),
        ([4], [[1]], "int2", "`form` must be one of .*'int2'"),
        ([4], [[1], [2]], "int8", "a row for each"),
        ([4], [1], "int8", "a matrix"),
        ([4], [[]], "int8", r"values.shape\[1\]"),
        ([0.5], [[1]], "int8", "int32, int64 or string, but is float32"),
    ],
)
def test_what_cannot_be_frozen_is_refused(keys, values, form, message):
    with pytest.raises((TypeError, ValueError, errors.InvalidArgumentError), match=message):
        FrozenEmbeddingTable(keys, values, form)


@pytest.mark.parametrize(("form", "name"), [("int8", "byte"), ("int4", "4bit")])
def test_error_is_no_greater_than_torchs(form, name):
    torch, rows = pytest.importorskip("torch"), normal(2000, 64)
    packed = getattr(torch.ops.quantized, f"embedding_bag_{name}_prepack")(torch.tensor(rows))
    theirs = getattr(torch.ops.quantized, f"embedding_bag_{name}_unpack")(packed).numpy()
    ours = FrozenEmbeddingTable(range(2000), rows, form).lookup(range(2000)).numpy()
    assert np.linalg.norm(ours - rows) <= 1.0001 * np.linalg.norm(theirs - rows)
