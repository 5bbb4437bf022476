"""The pickles that tests/stored_pickles.py once wrote keep opening."""

import pickle

import numpy as np
import pytest
import stored_pickles
from model_support import MODELS, cases_of, replay
from support import ROOT, assert_tensor, private_modules_in, run_script

import tfops as tf

STORED = ROOT / "tests" / "storage" / "stored"


def stored(name):
    return pickle.loads((STORED / "pickles" / f"{name}.pickle").read_bytes())


def test_no_stored_pickle_names_a_private_module():
    found = {path.name: private_modules_in(path.read_bytes()) for path in STORED.rglob("*.pickle")}
    assert "module.pickle" in found
    assert {name: modules for name, modules in found.items() if modules} == {}


@pytest.mark.parametrize("make", [*stored_pickles.PLAIN, *stored_pickles.OTHERS])
def test_new_pickle_names_no_private_module(make):
    assert private_modules_in(pickle.dumps(make(), 5)) == []


@pytest.mark.parametrize("make", stored_pickles.PLAIN)
def test_plain_objects(make):
    assert repr(stored(make.__name__)) == repr(make())


def test_ragged_tensors_keep_their_uniform_axes():
    assert [each.shape for each in stored("ragged")] == [[2, 2], [2, None, 2]]


def test_example_messages():
    assert stored("messages") == stored_pickles.messages()


def test_text_file_initializer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "words.txt").write_text("title\nash\nelm\n")
    table = tf.lookup.StaticHashTable(stored("text_file_initializer"), -1)
    assert_tensor(table.lookup(["title", "elm"]), [-1, 1])


def test_module_and_reference():
    module, reference = stored("module")
    assert [each.name for each in module.variables] == ["outer/words:0", "outer/inner/scale:0"]
    assert module.trainable_variables[0] is module.inner.scale is reference.deref()
    assert (module.name, module.inner.name_scope.name) == ("outer", "outer/inner/")
    assert_tensor(module.words.read_value(), [b"ash"])
    assert_tensor(module.inner.scale.assign_add(1).read_value(), 2.5, "float32")


def test_quantized_blocks():
    """In a process of its own, since NumPy's pickle of a low-bit array sets its dtype's state."""
    run_script(f"""
        import pickle, numpy as np, stored_pickles
        found = pickle.load(open({str(STORED / "pickles" / "blocks.pickle")!r}, "rb"))
        assert len(found) == 6
        for scheme, blocks in found.items():
            assert (blocks.scheme, blocks.axis, blocks.block_size) == (scheme, 0, 2)
            np.testing.assert_allclose(blocks.dequantize(), stored_pickles.WEIGHTS, 1e-6)
    """)


def test_checkpoint_reader(monkeypatch):
    monkeypatch.chdir(ROOT / "tests" / "checkpoint" / "stored")
    found, expected = stored("checkpoint_reader"), tf.train.load_variable(".", "embedding")
    np.testing.assert_array_equal(found.get_tensor("embedding"), expected)


def test_loaded_model_and_its_parts():
    model, asset, table = stored("loaded_model")
    folder = MODELS / "vocabulary_transform"
    replay(model, cases_of(folder))
    assert (callable(model), model.note) == (True, "mine")
    assert asset.asset_path.numpy().startswith(b"vocabulary_transform/assets/")
    keys, ids = tf.saved_model.load(folder / "model").ids.export()
    assert_tensor(table.lookup(keys, -1), ids.numpy())


def assert_is_the_trained_layer(layer, optimizer):
    assert [(each["name"], each["lr"]) for each in optimizer.param_groups] == [
        ("item", 0.125),
        ("query", 0.5),
    ]
    batch = {
        "query": (["ash", "elm"], [0, 2]),
        "title": (["ash"] * 4, [0, 4]),
        "item": ([0, 5, 6], [0, 2, 3]),
        "user": ([7, 8], [0, 2]),
    }
    pooled = layer(batch)
    rows = [each[0].tolist() for each in pooled.values()]
    assert rows == [[2, 4], [2, 4], [4, 5], [1, 2]]
    (2 * pooled["title"].sum() + pooled["item"].sum()).backward()
    optimizer.step()
    # The gradients were 3 and 4, so the step is 0.5 * 4 / 5.
    np.testing.assert_allclose(layer.tables["query"]["ash"], [0.6, 1.6], 1e-6)
    assert_tensor(layer.tables["item"][5], [3.875, 4.875])
    assert 6 in layer.tables["item"]


def test_torch_layer_and_its_optimizer():
    pytest.importorskip("torch")
    assert_is_the_trained_layer(*stored("torch_training"))


def test_torch_state_dicts():
    torch = pytest.importorskip("torch")
    layer = stored_pickles.torch_layer([0, 0])
    optimizer = tf.torch.Optimizer(layer)
    states = torch.load(STORED / "pickles" / "torch_state.pt", weights_only=True)
    layer.load_state_dict(states[0])
    optimizer.load_state_dict(states[1])
    assert_is_the_trained_layer(layer, optimizer)
