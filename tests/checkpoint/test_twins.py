"""Checkpoints that TensorFlow wrote, and TensorFlow's reading of ours."""

import os
from pathlib import Path

import checkpoint_writer as writer
import numpy as np
import pytest
from checkpoint_writer import (
    grid,
    index_of,
    random_array,
    random_grid,
    random_part,
    same_bits,
    shape_and_slice,
)
from support import ROOT

import tfops
from tfops._base.dtype import BY_ENUM
from tfops._checkpoint.reader import Checkpoint

pytestmark = pytest.mark.tensorflow

DTYPES = [dtype.name for dtype in BY_ENUM.values() if dtype.name not in ("resource", "variant")]


def save(tensorflow, prefix, rows):
    """Each row is a key, its `shape_and_slice` and a tensor."""
    keys, slices, tensors = map(list, zip(*rows, strict=True))
    tensorflow.raw_ops.SaveV2(
        prefix=prefix, tensor_names=keys, shape_and_slices=slices, tensors=tensors
    )


def restore(tensorflow, prefix, key, text, dtype):
    return tensorflow.raw_ops.RestoreV2(
        prefix=prefix, tensor_names=[key], shape_and_slices=[text], dtypes=[dtype]
    )[0]


def assert_read_alike(tensorflow, path):
    """Returns how many tensors were compared."""
    theirs, ours = tensorflow.train.load_checkpoint(path), tfops.train.load_checkpoint(path)
    assert tfops.train.list_variables(path) == tensorflow.train.list_variables(path)
    dtypes = {key: dtype.name for key, dtype in theirs.get_variable_to_dtype_map().items()}
    assert {key: each.name for key, each in ours.get_variable_to_dtype_map().items()} == dtypes
    keys = [key for key, dtype in dtypes.items() if dtype != "variant"]
    for key in keys:
        actual, expected = ours.get_tensor(key), theirs.get_tensor(key)
        assert type(actual) is type(expected)
        assert same_bits(actual, np.array(expected, object if dtypes[key] == "string" else None))
    return len(keys)


def test_every_dtype(tensorflow, prefix):
    random = np.random.default_rng(0)
    arrays = {
        f"{dtype}/{shape}": random_array(random, dtype, shape)
        for dtype in DTYPES
        for shape in [(), (0, 2), (3, 5)]
    }
    arrays["int4/negative"] = np.arange(-8, 8).astype(tfops.int4.as_numpy_dtype)
    tensors = {key: tensorflow.constant(each, key.split("/")[0]) for key, each in arrays.items()}
    save(tensorflow, prefix, [(key, "", tensor) for key, tensor in tensors.items()])
    checkpoint = Checkpoint(prefix)
    for key, array in arrays.items():
        assert checkpoint.read(key).dtype.name == tensors[key].dtype.name
        assert same_bits(checkpoint.read(key), array), key
    theirs, ours = tensorflow.train.load_checkpoint(prefix), tfops.train.load_checkpoint(prefix)
    assert ours.debug_string() == theirs.debug_string()


def test_many_keys_in_several_blocks(tensorflow, prefix):
    keys = [f"{number:05}/é/{'layer/' * 20}kernel" for number in range(5000)]
    save(tensorflow, prefix, [(key, "", tensorflow.constant(key)) for key in keys])
    assert os.path.getsize(f"{prefix}.index") > 2 * 2**18
    assert assert_read_alike(tensorflow, prefix) == len(keys)


@pytest.mark.parametrize("dtype", ["float32", "int64", "uint8", "string"])
def test_slices_of_parts_in_several_files(tensorflow, tmp_path, dtype):
    random = np.random.default_rng(1)
    shapes = [random.integers(1, 7, random.integers(1, 4)).tolist() for _ in range(30)]
    arrays = {f"v{i}": random_array(random, dtype, shape) for i, shape in enumerate(shapes)}
    variables = {key: random_grid(random, array) for key, array in arrays.items()}
    variables["long"] = grid(random_array(random, dtype, [9000]), [63, 64, 8191, 8192])
    rows = [
        (key, shape_and_slice(array.shape, part), tensorflow.constant(array[index_of(part)]))
        for key, (array, parts) in variables.items()
        for part in parts
    ]
    *shards, prefix = (str(tmp_path / name) for name in ("a", "b", "c", "merged"))
    for number, shard in enumerate(shards):
        save(tensorflow, shard, rows[number :: len(shards)])
    tensorflow.raw_ops.MergeV2Checkpoints(checkpoint_prefixes=shards, destination_prefix=prefix)
    assert tfops.train.list_variables(prefix) == tensorflow.train.list_variables(prefix)
    checkpoint = Checkpoint(prefix)
    for key, (array, _) in variables.items():
        assert same_bits(checkpoint.read(key), array)
        for part in [random_part(random, array.shape) for _ in range(4)]:
            text = shape_and_slice(array.shape, part)
            assert same_bits(checkpoint.read(key, text), array[index_of(part)])
            if dtype != "string":  # TensorFlow cannot join strings.
                theirs = restore(tensorflow, prefix, key, text, dtype)
                assert same_bits(checkpoint.read(key, text), theirs.numpy())


@pytest.mark.parametrize(
    "text",
    [
        "4 3 -:-",
        "4 3 +1,2::-:",
        "04 3 3,1:2,1",
        "4 3",
        "4 3 -",
        "4 4 -:-",
        "4 3 0,0:-",
        "4 3 4,1:-",
    ],
)
def test_the_same_slices_are_refused(tensorflow, prefix, text):
    writer.write(prefix, {"m": np.arange(12).reshape(4, 3)})
    try:
        expected = restore(tensorflow, prefix, "m", text, "int64").numpy()
    except (tensorflow.errors.InvalidArgumentError, tensorflow.errors.InternalError):
        with pytest.raises(tfops.errors.InvalidArgumentError):
            Checkpoint(prefix).read("m", text)
    else:
        assert same_bits(Checkpoint(prefix).read("m", text), expected)


def test_objects_that_a_manager_saved(tensorflow, tmp_path):
    table = tensorflow.lookup.experimental.MutableHashTable("string", "int64", -1)
    table.insert(["ash", "elm"], np.array([1, 2]))
    weights = tensorflow.Variable(np.arange(600.0).reshape(20, 30))
    iterator = iter(tensorflow.data.Dataset.range(3))
    saved = tensorflow.train.Checkpoint(table=table, weights=weights, iterator=iterator)
    manager = tensorflow.train.CheckpointManager(saved, tmp_path, max_to_keep=2)
    for _ in range(3):
        weights.assign_add(weights)
        manager.save()
    assert tfops.train.latest_checkpoint(tmp_path) == manager.latest_checkpoint
    assert assert_read_alike(tensorflow, tmp_path) == 5


def test_variables_that_a_largest_shard_size_split(tensorflow, prefix):
    array = np.arange(1200, dtype=np.float32).reshape(20, 6, 10)
    policy = tensorflow.train.experimental.MaxShardSizePolicy(max_shard_size=700)
    options = tensorflow.train.CheckpointOptions(experimental_sharding_callback=policy)
    variables = {"v": tensorflow.Variable(array), "s": tensorflow.Variable("ash")}
    tensorflow.train.Checkpoint(**variables).write(prefix, options)
    assert len(list(Path(prefix).parent.glob("*.data-*"))) > 5
    assert same_bits(Checkpoint(prefix).read("v/.ATTRIBUTES/VARIABLE_VALUE"), array)
    assert assert_read_alike(tensorflow, prefix) == 3


def test_weights_of_saved_models(tensorflow):
    """Ours, and other people's if the environment names a folder of them."""
    folders = [ROOT / "tests", *filter(None, [os.environ.get("TFOPS_TEST_MODELS")])]
    indexes = [path for folder in folders for path in Path(folder).rglob("*.index")]
    assert indexes
    for path in indexes:
        assert assert_read_alike(tensorflow, str(path.with_suffix("")))


def test_v1_format_is_recognised(tensorflow, prefix):
    tensorflow.raw_ops.Save(filename=prefix, tensor_names=["v"], data=[tensorflow.ones(3)])
    with pytest.raises(tfops.errors.UnimplementedError, match="V1 format"):
        tfops.train.load_checkpoint(prefix)


@pytest.mark.parametrize("compress", [False, True])
def test_tensorflow_reads_what_the_tests_write(tensorflow, prefix, compress):
    random = np.random.default_rng(2)
    tensors = {dtype: random_array(random, dtype, (3, 2)) for dtype in ("string", "bool", "int16")}
    tensors["parts"] = grid(np.arange(400.0).reshape(200, 2), [64, 100], [1])
    writer.write(prefix, tensors, shards=2, compress=compress)
    assert assert_read_alike(tensorflow, prefix) == 4


def test_blocks_that_the_snappy_library_packed(prefix):
    import pyarrow

    random = np.random.default_rng(3)
    lengths = [1, 59, 60, 61, 300, 70_000] * 3
    arrays = {f"{random.bytes(size).hex()}{'ab' * size}": np.int32(size) for size in lengths}
    entries, files = writer.lay_out(arrays)
    packed = pyarrow.compress(writer.block(writer.index_items(entries)), "snappy", asbytes=True)
    writer.write_files(prefix, writer.table([(b"z", packed + writer.SNAPPY)]), files)
    checkpoint = Checkpoint(prefix)
    assert {key: int(checkpoint.read(key)) for key in checkpoint.specs} == arrays
