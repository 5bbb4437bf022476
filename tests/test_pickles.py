"""Pickles of what is not a table. They outlive a release, so they name no private module."""

import pickle
import pickletools

import pytest
import stored_objects
from support import ROOT, assert_tensor

import tfops as tf

STORED = ROOT / "tests" / "lookup" / "stored" / "v1" / "objects.pickle"


class Model:
    @tf.function
    def double(self, x):
        return x * 2


def rounded(x):
    return x // 1, lambda upstream: upstream


class Rounder:
    __call__ = staticmethod(rounded)


def private_modules_in(data):
    texts = [argument for _, argument, _ in pickletools.genops(data) if type(argument) is str]
    return [text for text in texts if text.startswith("tfops") and "._" in text]


@pytest.mark.parametrize("is_stored", [True, False], ids=["version 1", "new"])
def test_objects_come_back_whole(is_stored):
    data = STORED.read_bytes() if is_stored else pickle.dumps(stored_objects.make())
    assert private_modules_in(data) == []
    found, expected = pickle.loads(data), stored_objects.make()
    assert {name: repr(each) for name, each in found.items() if name != "initializer"} == {
        name: repr(each) for name, each in expected.items() if name != "initializer"
    }
    assert list(map(type, found.values())) == list(map(type, expected.values()))
    assert not found["variable"].trainable
    assert (found["error"].op, found["error"].error_code) == ("Mine", tf.errors.NOT_FOUND)
    assert_tensor(found["function"](3), 9, "float32")
    assert_tensor(tf.lookup.StaticHashTable(found["initializer"], -1)["ash"], 4)


def test_object_whose_method_was_traced_pickles():
    model = Model()
    model.double(tf.constant(1))
    data = pickle.dumps(model)
    assert private_modules_in(data) == []
    assert_tensor(pickle.loads(data).double(tf.constant(2)), 4)


def test_custom_gradient_of_a_callable_object_pickles():
    data = pickle.dumps(tf.custom_gradient(Rounder()))
    assert private_modules_in(data) == []
    assert_tensor(pickle.loads(data)(tf.constant(2.5)), 2)


def test_base_error_keeps_its_code():
    assert pickle.loads(pickle.dumps(tf.errors.OpError(None, None, "why", 7))).error_code == 7
