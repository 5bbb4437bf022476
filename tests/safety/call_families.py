"""Calls of each family of the library, good and bad, that leave no state behind."""

import contextlib
import functools
import importlib
import pickle
from pathlib import Path

import numpy as np
from array_cases import CASES, Draw
from support import RawTable, failing
from task_runner import device

import tfops as tf
from tfops import errors, lookup, ops

LONG = "a key that is too long to lie in its slot"


def table_ops():
    keys, words, texts = np.arange(3), ["ash", "élan", LONG], tf.constant(["a", "b", LONG])
    numbers, dense = RawTable(tf, "mutable"), RawTable(tf, "dense").fill(keys, keys)
    strings, buckets = RawTable(tf, "mutable", "string", "string"), dense.export()
    return [
        lambda: numbers.insert(keys, keys),
        lambda: numbers.find(keys, -1).numpy(),
        lambda: numbers.remove(keys),
        lambda: strings.insert(words, texts),
        lambda: strings.find(words, LONG).numpy(),
        strings.export,
        lambda: strings.remove(words),
        lambda: dense.import_(*buckets),
        dense.size,
        lambda: RawTable(tf, "static", "string").initialize(words, keys),
        failing(errors.InvalidArgumentError, lambda: numbers.insert(keys, texts)),
        failing(errors.InvalidArgumentError, lambda: dense.find([-1], keys)),
        failing(TypeError, lambda: ops.lookup_table_size_v2(numbers.handle, keys=keys)),
    ]


def table_classes():
    words, ids = ["ash", "elm", LONG], np.arange(3)
    initializer = lookup.KeyValueTensorInitializer(words, ids)
    static = lookup.StaticHashTable(initializer, -1)
    vocabulary = lookup.StaticVocabularyTable(initializer, 10)
    mutable = lookup.experimental.MutableHashTable("string", "int64", -1)
    numbering, ragged = lookup.StringLookup(vocabulary=words), tf.ragged.constant([words, ["oak"]])
    arrays = [np.array(words, dtype) for dtype in ("O", "U", "T")]
    return [
        *(lambda array=array: static.lookup(array) for array in arrays),
        lambda: vocabulary.lookup(ragged),
        lambda: mutable.accumulate(words, ids),
        lambda: mutable.find(words),
        lambda: LONG in mutable,
        lambda: mutable.remove(words),
        lambda: numbering(words),
        lambda: lookup.StaticHashTable(initializer, -1),
        failing(TypeError, lambda: static.lookup(ids)),
    ]


def storage(folder):
    words, ids = ["ash", "elm", LONG], np.arange(3)
    table = lookup.StaticHashTable(lookup.KeyValueTensorInitializer(words, ids), -1)
    saved, text = str(folder / "table"), str(folder / "words")
    table.save(saved)
    (folder / "words").write_text("\n".join(words))
    return [
        lambda: pickle.loads(pickle.dumps(table)),
        lambda: lookup.load(saved),
        lambda: lookup.load(saved, mmap=True).lookup(words),
        lambda: RawTable(tf, "static", "string").load(text),
        failing(errors.InvalidArgumentError, lambda: RawTable(tf, "static").load(text, 0)),
        failing(errors.OpError, lambda: lookup.load(text)),
    ]


def hashing():
    words, numbers, key = ["ash", "élan", LONG], np.arange(3), [1, 2]
    return [
        lambda: tf.strings.to_hash_bucket(words, 1000),
        lambda: tf.strings.to_hash_bucket_fast(words, 1000),
        lambda: tf.strings.to_hash_bucket_strong(words, 1000, key),
        lambda: tf.strings.as_string(numbers, width=5),
        failing(errors.InvalidArgumentError, lambda: tf.strings.to_hash_bucket_fast(words, 0)),
    ]


def counting():
    values, weights, none = np.array([[1, 9], [1, 1]]), np.ones((2, 2), np.float32), np.zeros(0)
    ragged, sparse = tf.ragged.constant([[1, 10**6], []]), tf.SparseTensor([[0, 1]], [5], [2, 2])
    return [
        lambda: ops.dense_count_sparse_output(values, weights, False),
        lambda: ops.dense_count_sparse_output(values, none, True, maxlength=5),
        lambda: tf.sparse.bincount(ragged, axis=-1),
        lambda: tf.sparse.bincount(sparse, axis=-1),
        failing(
            errors.InvalidArgumentError, lambda: ops.dense_count_sparse_output(-values, none, True)
        ),
    ]


def low_bit():
    values, scale = np.linspace(-3, 3, 8, dtype=np.float32), np.float32(0.5)
    packed, tensor = tf.subbyte.pack(values, "int4"), tf.constant(values)
    quantized = tf.subbyte.quantize(values, "int4", scale)
    return [
        lambda: tf.subbyte.cast(values, "float8_e4m3fn"),
        lambda: tf.subbyte.pack(values, "float4_e2m1fn"),
        lambda: tf.subbyte.unpack(packed, "int4", (8,)),
        lambda: tf.subbyte.quantize(values, "int4", scale),
        lambda: tf.subbyte.dequantize(quantized, "int4", (8,), scale),
        lambda: tf.cast(tensor, tf.bfloat16),
        failing(ValueError, lambda: tf.subbyte.unpack(packed, "int4", (80,))),
    ]


def tensors():
    array, nested = np.arange(4.0), [[1, 2], [3, 4]]
    tensor, texts = tf.constant(array), tf.constant(["a", LONG])
    return [
        lambda: tf.constant(nested).numpy(),
        lambda: np.asarray(tensor + array),
        lambda: bytes(memoryview(tensor)),
        lambda: np.from_dlpack(tensor),
        tensor.__dlpack__,
        lambda: tf.gather(texts, [1]),
        lambda: float(tensor[1]),
        failing(BufferError, lambda: memoryview(texts)),
        failing(errors.InvalidArgumentError, lambda: tf.gather(texts, [2])),
    ]


def array_ops():
    """Each op on two sets of random arguments, of which some are refused."""

    def attempt(op, case):
        with contextlib.suppress(errors.InvalidArgumentError):
            op(**case)

    return [
        functools.partial(attempt, getattr(tf.raw_ops, name), make(Draw(seed)))
        for name, make in CASES.items()
        for seed in (1, 2)
    ]


def tensor_arrays():
    rows, words = tf.constant([[1.0], [2.0]]), tf.constant(["a", LONG])
    mapped = tf.function(lambda rows: tf.map_fn(lambda row: row * row, rows))
    handle = ops.tensor_list_from_tensor(words, [])
    return [
        lambda: mapped(rows),
        lambda: tf.TensorArray(tf.string, 2).unstack(words).stack(),
        lambda: ops.tensor_list_stack(ops.tensor_list_push_back(handle, LONG), [], tf.string),
        lambda: ops.tensor_list_set_item(handle, 0, LONG),
        failing(errors.InvalidArgumentError, lambda: ops.tensor_list_set_item(handle, 2, LONG)),
    ]


def traced_functions():
    x, table = tf.constant([1.0, 2.0]), RawTable(tf, "dense")
    keys, reserved = tf.constant([5], tf.int64), tf.constant([-1], tf.int64)
    find = tf.function(lambda keys: table.find(keys, -1))
    branch = tf.function(lambda x: tf.cond(x[0] > 0, lambda: x * x, lambda: -x))
    loop = tf.function(lambda x: tf.while_loop(lambda x: x[0] < 3, lambda x: [x + x], [x]))
    return [
        lambda: find(keys),
        lambda: branch(x),
        lambda: loop(x),
        lambda: tf.function(lambda x: x + x)(x),
        failing(errors.InvalidArgumentError, lambda: find(reserved)),
    ]


def tape():
    x, variable = tf.constant([1.0, 2.0]), tf.Variable([3.0, 4.0])
    square = tf.function(lambda x: x * x)

    def record(compute, **options):
        with tf.GradientTape(**options) as recording:
            recording.watch(x)
            return recording, compute()

    def gradient(compute, **options):
        recording, y = record(compute, **options)
        return recording.gradient(y, [x, variable])

    return [
        lambda: gradient(lambda: x * variable),
        lambda: gradient(lambda: square(x), persistent=True),
        lambda: record(lambda: x + x),
        failing(errors.InvalidArgumentError, lambda: record(lambda: tf.gather(x * x, [2]))),
    ]


def embeddings():
    def evicted(keys, rows):
        assert len(keys) == len(rows)

    first, second, rows = ["ash", LONG], ["elm", LONG + "s"], np.ones((2, 4), np.float32)
    adam, ids = tf.optimizers.Adam(), np.arange(2)
    bounded = lookup.EmbeddingTable("string", 4, optimizer=adam, max_size=3, on_evict=evicted)
    table, gradient = lookup.EmbeddingTable("int64", 4), tf.IndexedSlices(rows, second)

    def create():
        with tf.GradientTape() as recording:
            found = table.lookup(ids)
        return recording.gradient(found, table)

    return [
        lambda: bounded.insert(first, rows),
        lambda: bounded.lookup(first),
        lambda: bounded.apply_gradients(gradient),
        create,
        table.export,
        lambda: table.remove(ids),
        lambda: lookup.EmbeddingTable("int64", 4),
        failing(errors.InvalidArgumentError, lambda: table.insert(ids, rows[:1])),
    ]


def send_and_recv():
    array, texts, here, names = np.arange(3), tf.constant([LONG]), device(0), iter(range(10**9))

    def under_a_new_name():
        name = str(next(names))
        ops.send(texts, name, here, 0, here)
        ops.recv(tf.string, name, here, 0, here)

    return [
        lambda: ops.send(array, "x", here, 0, here),
        failing(errors.OpError, lambda: ops.recv(tf.string, "x", here, 0, here)),
        lambda: ops.recv(tf.int64, "x", here, 0, here),
        under_a_new_name,
    ]


def between_tasks(task):
    """Both tasks make these calls. Messages go in bursts, so that few calls wait."""
    here, there = device(task), device(1 - task)
    values = [np.arange(3), tf.constant([LONG])] * 6 + [np.zeros(1 << 18, np.uint8)]
    double, x = tf.function(lambda x: x + x), tf.constant(1)
    return [
        *(lambda value=value: ops.send(value, "x", here, 0, there) for value in values),
        *(lambda value=value: ops.recv(value.dtype, "x", there, 0, here) for value in values),
        lambda: ops.remote_call(there, [x], [tf.int32], double),
        failing(errors.OpError, lambda: ops.send(x, "x", here, 0, device(7))),
    ]


IN_PROCESS = [
    table_ops,
    table_classes,
    hashing,
    counting,
    low_bit,
    tensors,
    array_ops,
    tensor_arrays,
    traced_functions,
    tape,
    embeddings,
    send_and_recv,
]
for path in sorted(Path(__file__).parent.glob("*_calls.py")):
    IN_PROCESS += importlib.import_module(f"safety.{path.stem}").FAMILIES


def by_both_paths(calls):
    def take(fallback):
        return lambda: setattr(tf.context.context(), "force_fallback", fallback)

    return [take(True), *calls, take(False), *calls]
