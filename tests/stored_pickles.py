"""Objects that are kept only by pickling, as tests/storage/stored/pickles holds them.

`python tests/stored_pickles.py FOLDER` writes those that FOLDER lacks. Never replace a fixture.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
from model_support import MODELS

import tfops as tf

# Every scheme holds these exactly.
WEIGHTS = np.float32([[0, 0], [-6, 0], [0, 3]])


def ragged():
    pairs = tf.RaggedTensor.from_uniform_row_length(["a", "b", "c", "d"], 2)
    return pairs, tf.RaggedTensor.from_row_lengths(pairs, [0, 2])


def specs():
    return (
        tf.RaggedTensorSpec([2, None, 3], tf.string, 1, tf.int32),
        tf.RaggedTensorSpec(None, tf.float16, 2),
        tf.SparseTensorSpec([None, 5], tf.int64),
    )


def features():
    lengths = tf.io.RaggedFeature.RowLengths("lengths")
    others = [
        tf.io.RaggedFeature.RowSplits("a"),
        tf.io.RaggedFeature.RowStarts("b"),
        tf.io.RaggedFeature.RowLimits("c"),
        tf.io.RaggedFeature.ValueRowIds("d"),
        tf.io.RaggedFeature.UniformRowLength(2),
    ]
    return (
        tf.io.FixedLenFeature([2], tf.int64, [7, 8]),
        tf.io.FixedLenSequenceFeature([], tf.float32, True, 0.5),
        tf.io.VarLenFeature(tf.string),
        tf.io.SparseFeature("places", "counts", tf.int64, 9, True),
        tf.io.RaggedFeature(tf.int64, "ids", [lengths, *others], tf.int64, True),
    )


def messages():
    lists = {
        "bytes_list": tf.train.BytesList(value=[b"ash"]),
        "float_list": tf.train.FloatList(value=[0.5]),
        "int64_list": tf.train.Int64List(value=[-1, 2**40]),
    }
    each = {kind: tf.train.Feature(**{kind: items}) for kind, items in lists.items()}
    together = tf.train.Features(feature=each)
    return *lists.values(), each["float_list"], together, tf.train.Example(features=together)


def optimizers():
    return tf.optimizers.Ftrl(0.5, -0.25, 7, 1, 2, 3, 4), tf.optimizers.RowwiseAdagrad(0.5, 1, 0.25)


def results():
    return tf.math.top_k([4, 9, 6], 2), tf.unique_with_counts([5, 5, 2])


def op_time():
    return tf.profiler.OpTime("_Chain", ("Mul", "Tanh"), 3, 0.25)


def record_options():
    return tf.io.TFRecordOptions("GZIP", compression_level=1)


def text_file_initializer():
    return tf.lookup.TextFileInitializer("words.txt", tf.string, -2, tf.int64, -1, skip_lines=1)


def module():
    """With a reference to one of its variables."""
    outer = tf.Module("outer")
    with outer.name_scope:
        outer.inner = tf.Module("inner")
        outer.words = tf.Variable(["ash"], False, name="words")
    with outer.inner.name_scope:
        outer.inner.scale = tf.Variable(1.5, name="scale")
    return outer, outer.inner.scale.ref()


def blocks():
    return {
        scheme: tf.subbyte.quantize_blocks(WEIGHTS, scheme, 0, 2)
        for scheme in ("int4", "uint4", "int8", "mxfp4", "mxfp8", "nvfp4")
    }


def checkpoint_reader():
    reader = tf.train.load_checkpoint(Path(__file__).parent / "checkpoint" / "stored")
    reader._checkpoint.prefix = "model-7"  # So that it opens from that folder on any machine.
    return reader


def loaded_model():
    """One that can be called, with its asset, one of its tables, and an attribute of the user's."""
    model = tf.saved_model.load(MODELS / "vocabulary_transform" / "model")
    # The fixture is to hold no path of the machine that wrote it.
    shared = model._tfops_origin[0]
    shared.folder = Path("vocabulary_transform")
    asset_variable = shared.resources.handles[b"localhost", b"Variable"]
    tf.raw_ops.AssignVariableOp(resource=asset_variable, value="tokens.txt")
    model.note = "mine"
    return model, model.vocabulary, model.ids


def torch_layer(frozen_row):
    """A live table with string keys that two features share, a bounded one and a frozen one."""
    words = tf.lookup.EmbeddingTable("string", 2, optimizer=tf.optimizers.RowwiseAdagrad(0.5))
    lifetime = {"max_size": 4, "admit_after": 2, "steps_to_live": 9}
    items = tf.lookup.EmbeddingTable("int64", 2, optimizer=tf.optimizers.SGD(0.25), **lifetime)
    frozen = tf.lookup.FrozenEmbeddingTable([7], [frozen_row], "float16")
    tables = {"query": words, "title": words, "item": items, "user": frozen}
    combiners = {"query": "mean", "title": "sqrtn"}
    return tf.torch.EmbeddingBags(
        tables, combiners, padding_key={"item": 0}, include_last_offset=True
    )


def torch_training():
    """The layer with some rows, and its optimizer."""
    layer = torch_layer([1, 2])
    words, items = layer.tables["query"], layer.tables["item"]
    words.apply_gradients(tf.IndexedSlices([[3.0, 3.0]], ["ash"]))
    words.insert(["ash", "elm"], [[1, 2], [3, 6]])
    items.insert([0, 5], [[9, 9], [4, 5]])
    items.apply_gradients(tf.IndexedSlices([[1.0, 1.0]], [6]))  # It waits for a second step.
    optimizer = tf.torch.Optimizer(layer)
    optimizer.param_groups[0]["lr"] = 0.125
    return layer, optimizer


# Those whose `repr` shows all that they hold.
PLAIN = ragged, specs, features, optimizers, results, op_time, record_options
OTHERS = messages, text_file_initializer, module, blocks, checkpoint_reader, loaded_model


def write_missing(folder):
    import torch

    folder.mkdir(exist_ok=True)
    for make in (*PLAIN, *OTHERS, torch_training):
        if not (path := folder / f"{make.__name__}.pickle").exists():
            path.write_bytes(pickle.dumps(make(), 4))
    if not (path := folder / "torch_state.pt").exists():
        torch.save([each.state_dict() for each in torch_training()], path)


if __name__ == "__main__":
    write_missing(Path(sys.argv[1]))
