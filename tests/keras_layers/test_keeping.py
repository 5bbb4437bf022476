"""Configs, pickles and files of every layer, and layers in other processes."""

import copy
import inspect
import json
import pickle

import numpy as np
import pytest
from stored_layers import SAMPLES, TEXTS
from support import ROOT, assert_tensor, run_python, run_script

import tfops
from tfops.keras import layers

STORED = ROOT / "tests" / "storage" / "stored" / "v1"
each_sample = pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)


def assert_same(found, layer, inputs):
    assert type(found) is type(layer)
    assert (found.get_config(), repr(found)) == (layer.get_config(), repr(layer))
    np.testing.assert_array_equal(found(inputs).numpy(), layer(inputs).numpy(), strict=True)


def test_lookups_are_the_classes_of_the_lookup_module():
    run_script("""
        import tfops as tf
        assert tf.keras.layers.StringLookup.__module__ == "tfops.lookup"
        assert tf.keras.layers.StringLookup is tf.lookup.StringLookup
        assert tf.keras.layers.IntegerLookup is tf.lookup.IntegerLookup
    """)


@each_sample
def test_layer_survives_a_pickle_a_copy_and_a_file(sample, tmp_path):
    layer = sample.make(name="mine")
    layer.save(tmp_path / "layer")
    pickled = pickle.dumps(layer)
    assert b"tfops.keras._" not in pickled
    loaded = [tfops.lookup.load(tmp_path / "layer", mmap) for mmap in (False, True)]
    for found in [*loaded, pickle.loads(pickled), copy.deepcopy(layer)]:
        assert_same(found, layer, sample.inputs)


@pytest.mark.parametrize("name", SAMPLES)
def test_stored_layers_open(name):
    sample, path = SAMPLES[name], STORED / "layers" / name
    pickled = path.with_suffix(".pickle").read_bytes()
    for found in (pickle.loads(pickled), tfops.lookup.load(path.with_suffix(".safetensors"))):
        assert_same(found, sample.make(), sample.inputs)


def test_lookup_from_an_older_file_has_a_config():
    lookup = tfops.lookup.load(STORED / "string_lookup.safetensors")
    tokens = ["ash", "", "oak"]
    assert_tensor(lookup.from_config(lookup.get_config())(tokens), lookup(tokens).numpy())


@each_sample
def test_layer_is_traced(sample):
    layer, inputs = sample.make(), tfops.nest.map_structure(tfops.constant, sample.inputs)
    spec = tfops.nest.map_structure(
        lambda x: tfops.TensorSpec([None, *x.shape[1:]], x.dtype), inputs
    )
    traced = tfops.function(lambda x: layer(x, training=False), input_signature=[spec])
    np.testing.assert_array_equal(traced(inputs).numpy(), layer(inputs).numpy(), strict=True)


@each_sample
def test_config_makes_the_same_layer(sample):
    layer = sample.make()
    config = layer.get_config()
    again = type(layer).from_config(config)
    assert config == layer.get_config()
    if sample.data is not None and sample.class_name != "Discretization":
        again.adapt(sample.data)
    assert_same(again, layer, sample.inputs)


def test_config_holds_plain_values():
    layer = layers.IntegerLookup(np.int64(9), mask_token=np.int8(0), vocabulary=np.arange(3, 5))
    again = layers.IntegerLookup.from_config(json.loads(json.dumps(layer.get_config())))
    assert again.get_vocabulary() == [0, -1, 3, 4]


@pytest.mark.tensorflow
@each_sample
def test_config_is_keras_s_and_works_there(tensorflow, sample):
    ours, theirs = (sample.make(lib, name="mine") for lib in (tfops, tensorflow))
    assert ours.get_config() == theirs.get_config()
    here = type(ours).from_config(theirs.get_config())
    there = type(theirs).from_config(ours.get_config())
    for layer in (here, there) if sample.data is not None else ():
        layer.adapt(sample.data)
    np.testing.assert_allclose(here(sample.inputs), there(sample.inputs), 1e-6, strict=True)


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", layers.__all__)
def test_signature_is_keras_s(tensorflow, name):
    ours, theirs = (
        [(each.name, each.default) for each in inspect.signature(cls.__init__).parameters.values()]
        for cls in (getattr(layers, name), getattr(tensorflow.keras.layers, name))
    )
    assert ours == theirs


def shout(texts):
    return tfops.strings.upper(texts)


def test_function_is_pickled_but_only_named_in_a_file(tmp_path):
    layer = layers.TextVectorization(standardize=shout, vocabulary=["RYE"])
    assert_same(pickle.loads(pickle.dumps(layer)), layer, TEXTS)
    layer.save(tmp_path / "layer")
    assert_same(
        tfops.lookup.load(tmp_path / "layer", custom_objects={"shout": shout}), layer, TEXTS
    )
    with pytest.raises(ValueError, match="the function 'shout'"):
        tfops.lookup.load(tmp_path / "layer")


class Doubled(layers.Hashing):
    def __init__(self, factor):
        super().__init__(10)
        self.factor = factor

    def call(self, inputs):
        return super().call(inputs) * self.factor


def test_subclass_keeps_its_call_and_its_attributes():
    found = pickle.loads(pickle.dumps(Doubled(2)))
    assert_tensor(found(TEXTS), layers.Hashing(10)(TEXTS).numpy() * 2)


def test_layer_that_has_not_adapted_is_kept_so():
    for layer in (
        layers.TextVectorization(),
        layers.Normalization(),
        layers.Discretization(None, 2),
    ):
        assert pickle.loads(pickle.dumps(layer)).get_config() == layer.get_config()


@pytest.mark.unsanitized("PyTorch is not built for it")
def test_layers_work_in_data_loader_workers(tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "script.py").write_text("""
import pickle, torch
from torch.utils.data import DataLoader
from stored_layers import SAMPLES
import tfops as tf

class Collate:
    def __init__(self, text):
        self.layers, self.text = {name: each.make() for name, each in SAMPLES.items()}, text

    def __call__(self, rows):
        results = [self.layers[name](each.inputs) for name, each in SAMPLES.items()]
        return [torch.from_dlpack(each) for each in [*results, self.text(rows * 9000)]]

if __name__ == "__main__":
    rows, text = ["up down up", "Down!"], tf.keras.layers.TextVectorization()
    text.adapt(DataLoader(list(zip(rows, [0, 1])), batch_size=2))
    collate = Collate(text)
    expected = collate(rows)  # Large enough to start the pool before the fork.
    for each in (collate, pickle.loads(pickle.dumps(collate))):  # As a spawned worker gets it.
        options = {"num_workers": 1, "multiprocessing_context": "fork", "collate_fn": each}
        (found,) = DataLoader(rows, batch_size=2, **options)
        assert all(map(torch.equal, found, expected))
    print(found[-1][:2].tolist())
""")
    assert run_python(tmp_path / "script.py").stdout == "[[2, 3, 2], [3, 0, 0]]\n"
