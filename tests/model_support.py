"""Replays a model's recorded cases, and writes small SavedModels by hand."""

import json

import numpy as np
from support import ROOT

import tfops as tf
from tfops._saved_model.schema import CLASSES

# Made by saved_model/make_saved_models.py, which also describes cases.json.
MODELS = ROOT / "tests" / "saved_model" / "models"


def _array(encoded):
    if encoded["dtype"] != "string":
        return np.array(encoded["values"], encoded["dtype"]).reshape(encoded["shape"])
    texts = [each.encode("latin-1") for each in encoded["values"]]
    return np.array(texts, object).reshape(encoded["shape"])


def cases_of(folder):
    """Each case's signature, inputs and outputs."""
    return [
        (
            case["signature"],
            {key: _array(value) for key, value in case["inputs"].items()},
            {key: _array(value) for key, value in case["outputs"].items()},
        )
        for case in json.loads((folder / "cases.json").read_text("ascii"))
    ]


def assert_outputs(found, expected):
    assert found.keys() == expected.keys()
    for key, wanted in expected.items():
        value = np.asarray(found[key])
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(value, wanted, 1e-4, 1e-5, err_msg=key, strict=True)
        else:
            np.testing.assert_array_equal(value, wanted, key, strict=True)


def replay(model, cases):
    assert cases
    for signature, inputs, outputs in cases:
        assert_outputs(model.signatures[signature](**inputs), outputs)


class Function(str):
    """As an attribute, the name of a function."""


def _attribute(value):
    if isinstance(value, tf.DType):
        return {"type": value.as_datatype_enum}
    if isinstance(value, tf.TensorShape):
        return {"shape": {"dim": [{"size": -1 if n is None else n} for n in value]}}
    if isinstance(value, Function):
        return {"func": {"name": value}}
    if isinstance(value, dict):
        return value
    return {{bool: "b", int: "i", float: "f", bytes: "s"}[type(value)]: value}


def node(name, op, /, *inputs, **attributes):
    attr = {key: _attribute(value) for key, value in attributes.items()}
    return {"name": name, "op": op, "input": inputs, "attr": attr}


def const(name, value, *controls, dtype=None):
    tensor = tf.constant(value, dtype)
    stored = {"dtype": tensor.dtype.as_datatype_enum}
    stored["tensor_shape"] = _attribute(tensor.shape)["shape"]
    if tensor.dtype is tf.string:
        stored["string_val"] = np.asarray(tensor).ravel().tolist()
    else:
        stored["tensor_content"] = np.asarray(tensor).tobytes()
    return node(name, "Const", *controls, value={"tensor": stored})


def placeholder(name, dtype=tf.float32, shape=(None,)):
    return node(name, "Placeholder", dtype=dtype, shape=tf.TensorShape(shape))


def function(name, inputs, results, *nodes, effects=()):
    outputs = {f"result{n}": each for n, each in enumerate(results)}
    signature = {
        "name": name,
        "input_arg": [{"name": each} for each in inputs],
        "output_arg": [{"name": each} for each in outputs],
    }
    control_ret = {each: each for each in effects}
    return {"signature": signature, "node_def": nodes, "ret": outputs, "control_ret": control_ret}


def meta_graph(nodes, signatures=None, functions=(), init=None, assets=(), tags=("serve",)):
    """A signature is its inputs and its outputs, as names of tensors. Outputs are float32."""

    def described(inputs, outputs):
        return {
            "inputs": {each: {"name": f"{each}:0"} for each in inputs},
            "outputs": {each.partition(":")[0]: {"name": each, "dtype": 1} for each in outputs},
        }

    signatures = signatures or {"serving_default": (["x"], ["y"])}
    return {
        "meta_info_def": {"tags": tags},
        "graph_def": {"node": nodes, "library": {"function": functions}},
        "signature_def": {name: described(*ends) for name, ends in signatures.items()},
        "collection_def": {"legacy_init_op": {"node_list": {"value": [init]}}} if init else {},
        "asset_file_def": [{"tensor_info": {"name": n}, "filename": file} for n, file in assets],
    }


def write_model(folder, *meta_graphs):
    folder.mkdir(exist_ok=True)
    data = CLASSES["SavedModel"](meta_graphs=meta_graphs).SerializeToString()
    (folder / "saved_model.pb").write_bytes(data)
    return folder
