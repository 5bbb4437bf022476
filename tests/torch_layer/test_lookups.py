import contextlib

import numpy as np
import pytest
from support import run_script

import tfops
from tfops.errors import InvalidArgumentError

torch = pytest.importorskip("torch")

from torch_helpers import DIM, bag, new_layer, new_table, random_batch, snapshot  # noqa: E402

from tfops.torch import EmbeddingBags, Optimizer  # noqa: E402


@pytest.mark.parametrize("key_dtype", ["int32", "int64", "string"])
@pytest.mark.parametrize("form", [None, "int4"])
def test_results_are_those_of_the_tables_lookup(key_dtype, form):
    ids, offsets, weights = batch = random_batch(0, key_dtype)
    table, combiners = new_table(key_dtype), {"m": "mean", "q": "sqrtn", "s": "sum"}
    layer = EmbeddingBags(dict.fromkeys("sqmx", table), combiners)
    layer({"x": batch})
    layer = layer.freeze(form) if form else layer
    pooled = layer({"m": batch, "q": list(batch), "s": batch[:2]})
    assert list(pooled) == ["m", "q", "s"]
    for name, combiner in combiners.items():
        given = None if name == "s" else weights
        expected = layer.tables[name].lookup(ids, combiner, offsets=offsets, weights=given)
        assert pooled[name].tolist() == expected.numpy().tolist()
        assert pooled[name].any()
        assert pooled[name].requires_grad == (form is None)


def test_every_form_of_a_batch_gives_the_same_bags():
    table = new_table()
    plain = EmbeddingBags({"a": table}, padding_key={"a": -1})
    with_end = EmbeddingBags({"a": table}, include_last_offset=True)
    padded = torch.tensor([[1, 2], [3, -1]])
    expected = table.lookup([1, 2, 3], "sum", offsets=[0, 2]).numpy().tolist()
    for layer, batch in [
        (plain, padded),
        (plain, padded.int().T.contiguous().T),
        (plain, padded.numpy()),
        (plain, tfops.constant(padded.numpy())),
        (plain, (padded, None, torch.ones(2, 2, dtype=torch.bfloat16))),
        (plain, ([1, 2, 3], torch.tensor([0, 2], dtype=torch.int32), None)),
        (with_end, (np.arange(1, 4), [0, 2, 3], torch.ones(3, dtype=torch.float64))),
    ]:
        assert layer({"a": batch})["a"].tolist() == expected
    assert -1 not in table


def test_empty_batches_train():
    layer, nothing = new_layer(), torch.zeros(0, dtype=torch.int64)
    weights = torch.zeros(0, requires_grad=True)
    pooled = layer({"a": (nothing, nothing), "c": (nothing, [0, 0], weights)})
    assert (pooled["a"].shape, pooled["c"].tolist()) == ((0, DIM), [[0] * DIM] * 2)
    (pooled["a"].sum() + pooled["c"].sum()).backward()
    Optimizer(layer).step()
    assert (layer({}), weights.grad.shape) == ({}, (0,))
    assert layer({"a": (torch.tensor([]), [0])})["a"].tolist() == [[0] * DIM]


@pytest.mark.parametrize("on_evict", [None, print])
@pytest.mark.parametrize("mode", ["eval", "no_grad", "inference_mode", "requires_grad_"])
def test_outside_training_nothing_is_created_or_reordered(mode, on_evict):
    layer = new_layer(max_size=3, on_evict=on_evict)
    layer({"a": bag(1, 2, 3)})
    before, weights = snapshot(layer), torch.ones(1, 2, requires_grad=True)
    layer.train(mode != "eval").requires_grad_(mode != "requires_grad_")
    with getattr(torch, mode, contextlib.nullcontext)():
        pooled = layer({"a": (bag(1, 9), None, weights), "b": bag(2)})
    assert snapshot(layer) == before
    assert pooled["a"].tolist() == layer.tables["a"].lookup([[1, 9]], "mean").numpy().tolist()
    assert pooled["b"].requires_grad == (mode == "eval")


@pytest.mark.parametrize(
    ("batch", "error", "message"),
    [
        (([1, 2, 3], [0, 2, 1]), InvalidArgumentError, "offsets"),
        (([1, 2, 3], [0], torch.ones(2)), InvalidArgumentError, "weights"),
        (torch.tensor([1, 2]), ValueError, "need `offsets`"),
        ((torch.tensor([1.5]), [0]), (TypeError, ValueError), "ids"),
        (torch.tensor([[2.0**24 + 1]]), TypeError, "`ids` must be int64, but is torch.float32"),
        (torch.ones(1, 1, dtype=torch.bfloat16), TypeError, "`ids` must be int64"),
        (torch.tensor([[True]]), TypeError, "`ids` must be int64, but is torch.bool"),
        (np.ones((1, 1)), TypeError, "`ids` must be int64, but is float64"),
        (([1], np.array([False])), TypeError, "`offsets` must be int64, but is bool"),
        (([1], torch.zeros(1)), TypeError, "`offsets` must be int64"),
        ((["ash"], [0]), (TypeError, ValueError), "ids"),
        (([1], [0], [1.0], None), TypeError, "a batch must be"),
        (None, TypeError, "a batch must be"),
    ],
)
def test_bad_batch_names_its_feature_and_changes_nothing(batch, error, message):
    layer = new_layer()
    with pytest.raises(error, match=rf"EmbeddingBags\['c'\].*{message}"):
        layer({"a": bag(1), "c": batch})
    assert int(layer.tables["a"].size()) == 0


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: new_layer()({"z": bag(1)}), KeyError, r"has \['z'\]"),
        (lambda: new_layer()(bag(1)), TypeError, "`features` must be a dict"),
        (lambda: new_layer().freeze("int3"), ValueError, "`form`"),
        (lambda: EmbeddingBags([new_table()]), TypeError, "`tables` must be a dict"),
        (lambda: EmbeddingBags({1: new_table()}), TypeError, "must be a str"),
        (lambda: EmbeddingBags({"a": torch.ones(2, 2)}), TypeError, "must be an EmbeddingTable"),
        (lambda: EmbeddingBags({"a": new_table()}, "max"), ValueError, "`combiner`"),
        (lambda: EmbeddingBags({"a": new_table()}, {"z": "sum"}), ValueError, "no table"),
        (lambda: EmbeddingBags({"a": new_table()}, padding_key=[0]), ValueError, "one key"),
        (lambda: Optimizer(torch.nn.Linear(1, 1).parameters()), TypeError, "`bags` must be"),
        (lambda: Optimizer(new_layer(optimizer=None)), ValueError, "no table"),
        (lambda: Optimizer(new_layer()).add_param_group({"params": []}), TypeError, "only tables"),
    ],
)
def test_misuse_is_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_results_follow_the_dtype_of_the_model(dtype):
    layer = new_layer(optimizer=tfops.optimizers.SGD(1), initializer="zeros")
    model = torch.nn.ModuleList([layer]).to(dtype)
    pooled = layer({"a": bag(1)})["a"]
    pooled.sum().backward()
    Optimizer(model).step()
    assert pooled.dtype == dtype
    assert layer.tables["a"].lookup(1).numpy().tolist() == [-1] * DIM
    assert layer.to("meta")({"a": bag(1)})["a"].is_meta


def test_result_may_be_changed_in_place():
    layer = new_layer(initializer=1.0)
    pooled = layer({"a": bag(1), "c": (bag(1), None, torch.ones(1, 1, requires_grad=True))})
    sum(each.mul_(3).sum() for each in pooled.values()).backward()
    assert layer({"a": bag(1)})["a"].tolist() == [[1] * DIM]


@pytest.mark.filterwarnings("ignore")
def test_compiled_model_trains_and_a_trace_is_refused():
    layer = new_layer(optimizer=tfops.optimizers.SGD(1), initializer="zeros")
    optimizer = Optimizer(layer)

    def loss_of(ids):
        return 2 * layer({"a": ids})["a"].sum()

    compiled = torch.compile(loss_of, backend="eager")
    for key in (1, 2, 1):
        compiled(bag(key)).backward()
        optimizer.step()
    assert layer.tables["a"].lookup([1, 2]).numpy()[:, 0].tolist() == [-4, -2]
    with pytest.raises(RuntimeError, match="constant"):
        torch.jit.trace(loss_of, bag(1))


def test_without_torch_the_error_names_the_extra():
    source = "import sys; sys.modules['torch'] = None; from tfops import *; import tfops.torch"
    assert "tfops[torch]" in run_script(source, check=False).stderr


@pytest.mark.parametrize("include_last_offset", [False, True])
def test_a_ragged_tensor_has_a_bag_in_each_row(include_last_offset):
    table, words = new_table("string"), tfops.strings.split(["red shoes", "", "hat", ""])
    layer = EmbeddingBags({"a": table}, include_last_offset=include_last_offset)
    assert layer({"a": words})["a"].tolist() == table.lookup(words, "sum").numpy().tolist()
