import numpy as np
import pytest
from embedding_helpers import contents
from support import assert_tensor, run_script

import tfops
from tfops._native import host
from tfops.lookup import EmbeddingTable
from tfops.optimizers import SGD, Adagrad, Adam, Ftrl, RowwiseAdagrad


def batches(dim, size=30):
    random = np.random.default_rng(0)
    for count in (size, 1, 0, size, size):
        yield random.integers(size, size=count), random.standard_normal((count, dim), np.float32)


def trained(optimizer, dim, size=30):
    """The rows before and after."""
    table = EmbeddingTable("int64", dim, optimizer=optimizer)
    before = table.lookup(np.arange(size)).numpy()
    for keys, gradients in batches(dim, size):
        table.apply_gradients(tfops.IndexedSlices(gradients, keys))
    return before, table.lookup(np.arange(size)).numpy()


@pytest.mark.parametrize("dim", [1, 11, 32, 300])
@pytest.mark.parametrize(
    "optimizer", [SGD(0.1), Adagrad(0.1, 0.2, 0.01), Adam(0.1, 0.7, 0.9, 0.01)], ids=repr
)
def test_steps_follow_the_formulas(every_kernel, optimizer, dim):
    before, after = trained(optimizer, dim)
    rows, means, squares = before.astype(float), np.zeros((30, dim)), np.zeros((30, dim))
    for step, (keys, gradients) in enumerate(batches(dim), 1):
        for key in set(keys):
            change = gradients[keys == key].astype(float).sum(0)
            if isinstance(optimizer, Adagrad):
                squares[key] += change**2
                change /= np.sqrt(0.2 + squares[key]) + 0.01
            elif isinstance(optimizer, Adam):
                means[key] = 0.7 * means[key] + 0.3 * change
                squares[key] = 0.9 * squares[key] + 0.1 * change**2
                change = means[key] / (np.sqrt(squares[key]) + 0.01)
                change *= np.sqrt(1 - 0.9**step) / (1 - 0.7**step)
            rows[key] -= 0.1 * change
    np.testing.assert_allclose(after, rows, atol=2e-6)


@pytest.mark.parametrize(
    "optimizer", [SGD(), Adagrad(), Adam(), RowwiseAdagrad(), Ftrl(0.1), Ftrl(0.1, -0.3)], ids=repr
)
def test_bits_depend_on_neither_threads_nor_instructions(every_kernel, optimizer):
    ours = trained(optimizer, 19, 20_000)[1]
    host.allow_avx2(False)
    host.set_thread_count(1)
    np.testing.assert_array_equal(ours, trained(optimizer, 19, 20_000)[1])


@pytest.mark.parametrize("rate", [(), (0.3,)])
@pytest.mark.parametrize(
    ("ours", "theirs"), [(SGD, "SGD"), (Adagrad, "Adagrad"), (Adam, "SparseAdam")]
)
@pytest.mark.filterwarnings("ignore:Sparse invariant checks")
def test_numbers_are_torchs_at_its_defaults(ours, theirs, rate):
    torch = pytest.importorskip("torch")
    before, after = trained(ours(*rate), 12)
    layer = torch.nn.Embedding.from_pretrained(torch.tensor(before), freeze=False, sparse=True)
    optimizer = getattr(torch.optim, theirs)(layer.parameters(), *rate)
    for keys, gradients in batches(12):
        optimizer.zero_grad()
        layer(torch.tensor(keys)).backward(torch.tensor(gradients))
        optimizer.step()
    tolerance = 2e-5 * ours(*rate).learning_rate
    np.testing.assert_allclose(after, layer.weight.detach(), rtol=1e-6, atol=tolerance)


@pytest.mark.parametrize("dim", [1, 11, 64, 300])
def test_rowwise_adagrad_follows_its_formula(every_kernel, dim):
    before, after = trained(RowwiseAdagrad(0.1, 0.2, 0.01), dim)
    rows, squares = before.astype(float), np.full(30, 0.2)
    for keys, gradients in batches(dim):
        for key in set(keys):
            total = gradients[keys == key].astype(float).sum(0)
            squares[key] += np.mean(total**2)
            rows[key] -= 0.1 * total / (np.sqrt(squares[key]) + 0.01)
    np.testing.assert_allclose(after, rows, atol=2e-6)


@pytest.mark.filterwarnings("ignore")
def test_rowwise_adagrad_gives_fbgemms_numbers_at_its_defaults():
    torch = pytest.importorskip("torch")
    fbgemm = pytest.importorskip("fbgemm_gpu.split_table_batched_embeddings_ops_training")
    before, after = trained(RowwiseAdagrad(), 12)
    layer = fbgemm.SplitTableBatchedEmbeddingBagsCodegen(
        [(30, 12, fbgemm.EmbeddingLocation.HOST, fbgemm.ComputeDevice.CPU)],
        optimizer=fbgemm.OptimType.EXACT_ROWWISE_ADAGRAD,
    )
    (weights,) = layer.split_embedding_weights()
    weights.copy_(torch.tensor(before))
    for keys, gradients in batches(12):
        if len(keys):
            layer(torch.tensor(keys), torch.arange(len(keys) + 1)).backward(torch.tensor(gradients))
    np.testing.assert_allclose(after, weights, rtol=1e-6, atol=2e-8)


FTRL_SETTINGS = [(), (0.1, -0.5, 0.2, 0.5, 0.3, 0.2, 1.5), (0.1, -0.3, 0, 0.5), (0.1, 0)]


@pytest.mark.parametrize("settings", FTRL_SETTINGS)
def test_ftrl_follows_its_formula(every_kernel, settings):
    rate, power, start, l1, l2, shrinkage, beta = vars(Ftrl(*settings)).values()
    before, after = trained(Ftrl(*settings), 75)
    rows, squares, linear = before.astype(float), np.full((30, 75), start), np.zeros((30, 75))
    for keys, gradients in batches(75):
        for key in set(keys):
            total, old = gradients[keys == key].astype(float).sum(0), squares[key] ** -power
            squares[key] += total**2
            new = squares[key] ** -power
            linear[key] += total + (2 * shrinkage - (new - old) / rate) * rows[key]
            excess = np.sign(linear[key]) * np.maximum(abs(linear[key]) - l1, 0)
            rows[key] = -excess / ((new + beta) / rate + 2 * l2)
    np.testing.assert_allclose(after, rows, atol=2e-6)
    assert (after == 0).any() == (l1 > 0)


@pytest.mark.parametrize("settings", FTRL_SETTINGS)
@pytest.mark.tensorflow
def test_ftrl_gives_the_numbers_of_keras(tensorflow, settings):
    tf, keras = tensorflow, tensorflow.keras
    gradients = np.random.default_rng(0).standard_normal((4, 3, 11), np.float32)
    table = EmbeddingTable("int64", 11, optimizer=Ftrl(*settings))
    variable, theirs = keras.Variable(table[[0, 1, 2]].numpy()), keras.optimizers.Ftrl(*settings)
    for gradient in gradients:
        table.apply_gradients(tfops.IndexedSlices(gradient, [0, 1, 2]))
        theirs.apply([tf.constant(gradient)], [variable])
    np.testing.assert_allclose(table[[0, 1, 2]], variable.numpy(), rtol=1e-5, atol=1e-7)


def test_ftrl_without_any_squares_gives_zero_and_not_nan():
    table = EmbeddingTable("int64", 2, initializer="zeros", optimizer=Ftrl(1, -0.5, 0))
    table.apply_gradients(tfops.IndexedSlices([[0, 2]], [1]))
    assert contents(table) == {1: [0, -1]}


def test_state_outlives_an_insert_and_a_new_rate_but_not_a_removal():
    table = EmbeddingTable("int64", 1, initializer="zeros", optimizer=Adagrad(1))
    table.apply_gradients(tfops.IndexedSlices([[3], [3]], [1, 2]))
    table.remove([2])
    table.insert([1, 2], [[0], [0]])
    table.optimizer = Adagrad(10)
    table.apply_gradients(tfops.IndexedSlices([[4], [4]], [1, 2]))
    assert contents(table) == {1: [-8], 2: [-10]}
    with pytest.raises(TypeError, match=r"for Adagrad, so `optimizer` cannot become Adam"):
        table.optimizer = Adam()


def test_traced_step_sees_a_new_rate():
    table = EmbeddingTable("int32", 1, initializer="zeros", optimizer=SGD(1))
    step = tfops.function(lambda: table.apply_gradients(tfops.IndexedSlices([[1.0]], [5])))
    step()
    table.optimizer = SGD(10)
    step()
    assert_tensor(table[5], [-11])


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: SGD(-0.1), ValueError, "SGD: `learning_rate`.*-0.1"),
        (lambda: SGD(10**400), ValueError, "SGD: `learning_rate`"),
        (lambda: SGD("0.1"), TypeError, "SGD: `learning_rate`.*'0.1'"),
        (lambda: Adagrad(float("nan")), ValueError, "Adagrad: `learning_rate`.*nan"),
        (lambda: Adagrad(epsilon=0), ValueError, "Adagrad: `epsilon`"),
        (lambda: Adagrad(epsilon=np.float16(0)), ValueError, "Adagrad: `epsilon`"),
        (lambda: RowwiseAdagrad(epsilon=0), ValueError, "RowwiseAdagrad: `epsilon`"),
        (lambda: Ftrl(0), ValueError, "Ftrl: `learning_rate`.* 0"),
        (lambda: Ftrl(1, 0.5), ValueError, "Ftrl: `learning_rate_power`.* 0.5"),
        (lambda: Ftrl(beta=-1), ValueError, "Ftrl: `beta`.* -1"),
        (lambda: Adam(beta_2=1), ValueError, "Adam: `beta_2`.* 1"),
    ],
)
def test_bad_settings_are_refused(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_optimizers_are_values():
    assert len({SGD(1), SGD(1.0), SGD(2), Adagrad(1), Adagrad(1, 0.5)}) == 4
    assert repr(Adam(1)) == "Adam(learning_rate=1.0, beta_1=0.9, beta_2=0.999, epsilon=1e-08)"
    with pytest.raises(AttributeError, match="SGD: `learning_rate`"):
        SGD().learning_rate = 1
    with pytest.raises(AttributeError, match="SGD: `learning_rate`"):
        del SGD().learning_rate


def test_subnormal_state_is_kept_when_the_caller_flushes_subnormals():
    """The pool's workers inherit the mode of the thread that starts them."""
    pytest.importorskip("torch")
    run_script("""
        import numpy as np, torch, tfops
        keys = np.arange(40_000) % 20_000
        gradients = np.full((len(keys), 8), 1e-20, np.float32)
        gradients[:, 0] = 1e-40
        def state_after_a_step(threads):
            tfops._native.host.set_thread_count(threads)
            table = tfops.lookup.EmbeddingTable("int64", 8, optimizer=tfops.optimizers.Adam())
            table.apply_gradients(tfops.IndexedSlices(gradients, keys))
            return table._rows.engine.export(True)[2].numpy().view(np.uint32)
        expected = state_after_a_step(1)
        assert (expected[:, [0, 9]] > 0).all() and (expected[:, [0, 9]] < 2**23).all()
        if torch.set_flush_denormal(True):
            for threads in (1, 3):
                np.testing.assert_array_equal(state_after_a_step(threads), expected)
            assert gradients[0, 0] * np.float32(1) == 0, "the caller keeps its mode"
    """)


def test_use_as_a_keras_optimizer_says_what_to_do():
    with pytest.raises(AttributeError, match=r"'apply_gradients'.*`assign_sub`"):
        Adagrad(0.3).apply_gradients([])
