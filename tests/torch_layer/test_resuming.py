import copy
import importlib.util
import io
import json
import pickle
import re
import sys
import tempfile
from pathlib import Path

import pytest
from support import ROOT, run_python

import tfops
from tfops.optimizers import SGD, Ftrl, RowwiseAdagrad

torch = pytest.importorskip("torch")

from torch_helpers import (  # noqa: E402
    bag,
    new_layer,
    new_table,
    random_batch,
    snapshot,
    train,
)

from tfops.torch import EmbeddingBags, Optimizer  # noqa: E402


def trained(key_dtype="int64", steps=2, **options):
    layer = new_layer(key_dtype, **options)
    train(layer, Optimizer(layer), range(steps))
    return layer


def nested(layer):
    return torch.nn.ModuleDict({"bags": layer, "bags2": torch.nn.Linear(1, 1)})


def through_a_file(value):
    torch.save(value, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


def run_with(layer):
    optimizer = Optimizer(layer)
    return nested(layer), optimizer, torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)


LIFETIMES = [{"admit_after": 3}, {"admit_after": 2, "steps_to_live": 2, "max_size": 12}]
SETTINGS = [
    *LIFETIMES,
    {"steps_to_live": 2},
    {},
    {"max_size": 20},
    *({"optimizer": r(0.1)} for r in (SGD, RowwiseAdagrad, Ftrl)),
]


@pytest.mark.parametrize("key_dtype", ["int32", "int64", "string"])
@pytest.mark.parametrize("options", SETTINGS, ids=str)
def test_training_resumes_exactly(key_dtype, options):
    first = run_with(new_layer(key_dtype, seed=1, **options))
    train(first[0].bags, first[1], range(2), first[2])
    states = [each.state_dict() for each in first]
    train(first[0].bags, first[1], range(2, 6), first[2])

    rule = {name: options[name] for name in options.keys() & {"optimizer"}}
    second = run_with(new_layer(key_dtype, seed=2, **rule))
    train(second[0].bags, second[1], [9])
    for each, state in zip(second, through_a_file(states), strict=True):
        each.load_state_dict(state)
    train(second[0].bags, second[1], range(2, 6), second[2])
    assert snapshot(second[0]) == snapshot(first[0])
    assert second[0].bags.tables["a"].steps == 6


def test_load_fills_the_very_tables_and_keeps_their_handler_and_rate():
    source, left = new_table(optimizer=SGD(1), max_size=1), []
    source.insert([1], [[7] * 5])
    table = new_table(optimizer=SGD(2), on_evict=lambda keys, _: left.extend(keys.numpy()))
    table.insert([2], [[0] * 5])
    traced = tfops.function(table.lookup).get_concrete_function(tfops.TensorSpec([], "int64"))
    state = EmbeddingBags({"a": source}).state_dict()
    EmbeddingBags({"a": table}).load_state_dict(state)
    state["tables.a.values"].zero_()
    assert traced(tfops.constant(1, "int64")).numpy().tolist() == [7] * 5
    assert (2 in table, table.optimizer, source.lookup(1).numpy()[0]) == (False, SGD(2), 7)
    table.insert([3], [[0] * 5])
    assert left == [1]


def test_load_drops_the_lifetime_that_the_checkpoint_lacks():
    layer, source = trained(admit_after=2, steps_to_live=3), trained()
    layer.load_state_dict(source.state_dict())
    assert snapshot(layer) == snapshot(source)


def test_shared_table_is_stored_once_whatever_the_order_of_its_features():
    state, table = trained().state_dict(), new_table()
    assert {key.split(".")[1] for key in state} == {"a", "c"}
    EmbeddingBags({"c": new_table(), "a": table, "b": table}).load_state_dict(state)
    assert table.steps == 2


def test_empty_tables_and_halved_checkpoints_load():
    layer = trained("string")
    halved = {
        k: v.bfloat16() if v.is_floating_point() else v for k, v in layer.state_dict().items()
    }
    layer.load_state_dict(halved)
    assert torch.equal(layer.state_dict()["tables.a.values"], halved["tables.a.values"].float())
    layer.load_state_dict(through_a_file(new_layer("string").state_dict()))
    assert int(layer.tables["a"].size()) == 0


@pytest.mark.parametrize("key_dtype", ["int64", "string"])
@pytest.mark.parametrize("mapped", [False, True])
def test_frozen_tables_are_stored_in_their_form(key_dtype, mapped, tmp_path):
    source, target = trained(key_dtype).freeze("int4"), new_layer(key_dtype).freeze()
    assert source.tables["a"] is source.tables["b"] is source.freeze().tables["a"]
    if mapped:
        for name, table in source.tables.items():
            table.save(tmp_path / name)
        opened = {name: tfops.lookup.load(tmp_path / name, mmap=True) for name in "ac"}
        source = EmbeddingBags(opened, "mean")
    features = {"a": random_batch(0, key_dtype)}
    expected, state = source(features)["a"], source.state_dict()
    target.load_state_dict(state)
    for tensor in state.values():
        tensor.zero_()
    assert (target.tables["a"].form, expected.any()) == ("int4", True)
    assert torch.equal(target(features)["a"], expected)
    assert torch.equal(source(features)["a"], expected)


@pytest.mark.parametrize("strict", [False, True])
def test_frozen_and_live_tables_do_not_load_each_other(strict):
    live = trained("int64")
    with pytest.raises(RuntimeError, match=r"tables\.a.*Load into the layer's `freeze\(\)`"):
        live.load_state_dict(live.freeze().state_dict(), strict)
    with pytest.raises(RuntimeError, match=r"tables\.a.*Load before you freeze"):
        live.freeze().load_state_dict(live.state_dict(), strict)


def other_settings(**changes):
    def change(tensor):
        text = json.dumps({**json.loads(bytes(tensor.tolist())), **changes})
        return torch.tensor(list(text.encode()), dtype=torch.uint8)

    return change


@pytest.mark.parametrize(
    ("part", "damage"),
    [
        ("values", lambda tensor: tensor[1:]),
        ("values", lambda tensor: tensor.long()),
        ("values", lambda tensor: tensor.tolist()),
        ("values", lambda tensor: tensor.to("meta")),
        ("state", lambda tensor: tensor[:, :3]),
        ("keys.bytes", torch.zeros_like),
        ("keys.bytes", lambda tensor: tensor[:3]),
        ("keys.offsets", lambda tensor: tensor.flip(0)),
        ("keys.offsets", lambda tensor: tensor[:0]),
        ("settings", lambda tensor: tensor[:-1]),
        ("settings", other_settings(version=2)),
        ("settings", other_settings(**{"class": "FrozenEmbeddingTable"})),
        ("settings", other_settings(steps=-1)),
        ("settings", other_settings(optimizer="Adam")),
    ],
)
def test_damaged_entry_changes_no_table(part, damage):
    model, state = nested(trained("string", 1)), nested(trained("string")).state_dict()
    before = snapshot(model.bags)
    state[f"bags.tables.c.{part}"] = damage(state[f"bags.tables.c.{part}"])
    with pytest.raises(RuntimeError, match=r'Cannot load the table "bags\.tables\.c"'):
        model.load_state_dict(state, strict=False)
    assert snapshot(model.bags) == before


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: new_table("int32"), "it has int32 keys"),
        (lambda: new_table(optimizer=SGD()), "for SGD, but the model's has .* for Adam"),
        (lambda: tfops.lookup.EmbeddingTable("int64", 3), "rows of 3"),
    ],
)
def test_table_of_another_layout_is_refused(make, message):
    with pytest.raises(RuntimeError, match=message):
        EmbeddingBags({"a": new_table()}).load_state_dict(EmbeddingBags({"a": make()}).state_dict())


def test_missing_and_unexpected_keys_are_reported_as_torch_does():
    layer, state = new_layer(), trained().state_dict()
    state["tables.z.keys"] = state.pop("tables.c.keys")
    with pytest.raises(RuntimeError, match=r'(?s)Missing.*"tables.c.keys".*Unexp.*"tables.z.keys"'):
        layer.load_state_dict(state)
    assert layer.tables["a"].steps == 0

    result = nested(layer).load_state_dict({f"bags.{k}": v for k, v in state.items()}, strict=False)
    assert result.missing_keys == ["bags.tables.c.keys", "bags2.weight", "bags2.bias"]
    assert result.unexpected_keys == ["bags.tables.z.keys"]
    assert (layer.tables["a"].steps, layer.tables["c"].steps) == (2, 0)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copy_of_a_layer_and_its_optimizer_trains_by_itself(clone):
    layer = EmbeddingBags(trained().tables, "sqrtn", padding_key=3)
    optimizer = Optimizer(layer)
    optimizer.param_groups[0]["lr"] = 0.3
    layer({"a": bag(1)})["a"].sum().backward()
    before, (twin, twin_optimizer) = snapshot(layer), clone((layer, optimizer))
    twin_optimizer.step()
    train(twin, twin_optimizer, [5, 6])
    assert (snapshot(layer), twin.tables["a"]) == (before, twin.tables["b"])
    train(layer, optimizer, [5, 6])
    assert snapshot(layer) == snapshot(twin) != before
    assert b"tfops.torch._" not in pickle.dumps(optimizer)


def test_example_learns_resumes_and_serves():
    output = run_python(ROOT / "examples" / "train_dlrm.py", "--steps", 160).stdout
    first, half, last, resumed, served = map(float, re.findall(r"loss ([\d.]+)", output))
    assert resumed == last < half < first
    assert served == pytest.approx(last, abs=0.01)
    assert last < 0.75 * first


@pytest.mark.skipif(importlib.util.find_spec("ray") is None, reason="Ray is not installed")
def test_sharded_tables_train_and_resume():
    command = (
        ROOT / "tools" / "loopback_only.py",
        sys.executable,
        Path(__file__).parent / "on_ray.py",
    )
    with tempfile.TemporaryDirectory() as logs:  # Sockets need a shorter path than tmp_path.
        result = run_python(*command, check=False, timeout=600, RAY_TMPDIR=logs)
    if result.returncode == 77:
        pytest.skip(result.stderr.strip())
    assert result.returncode == 0, result.stdout + result.stderr
