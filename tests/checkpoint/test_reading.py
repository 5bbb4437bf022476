"""Sound checkpoints, from the tests' own writer."""

import ctypes
import gc
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from checkpoint_writer import (
    Parts,
    grid,
    index_of,
    random_array,
    random_grid,
    random_part,
    same_bits,
    shape_and_slice,
    write,
)
from support import assert_tensor, peak_growth, run_script

import tfops as tf
from tfops._base.dtype import BY_ENUM
from tfops._checkpoint.reader import Checkpoint

DTYPES = [dtype for dtype in BY_ENUM.values() if dtype not in (tf.resource, tf.variant)]
MATRIX = np.arange(40, dtype=np.float32).reshape(10, 4)
DATA = ".data-00000-of-00001"
either_way = pytest.mark.parametrize("mmap", [False, True], ids=["read", "mapped"])


def address_of(tensor):
    return np.asarray(tensor).ctypes.data


def is_mapped(tensor, prefix):
    lines = [line for line in Path("/proc/self/maps").read_text().splitlines() if prefix in line]
    spans = [range(*(int(end, 16) for end in line.split()[0].split("-"))) for line in lines]
    return any(address_of(tensor) in span for span in spans)


def open_files(prefix):
    links = [f"/proc/self/fd/{name}" for name in os.listdir("/proc/self/fd")]
    return [link for link in links if os.path.exists(link) and prefix in os.readlink(link)]


@either_way
@pytest.mark.parametrize("compress", [False, True], ids=["plain", "snappy"])
def test_every_dtype_and_shape_comes_back_bit_for_bit(prefix, compress, mmap):
    random = np.random.default_rng(0)
    arrays = {
        f"{dtype.name}/{shape}": random_array(random, dtype, shape)
        for dtype in DTYPES
        for shape in [(), (0,), (3, 0, 2), (5,), (2, 1, 3), (1,) * 8]
    }
    with Checkpoint(write(prefix, arrays, shards=3, compress=compress), mmap) as checkpoint:
        assert list(checkpoint.specs) == sorted(arrays)
        for key, array in arrays.items():
            tensor, dtype = checkpoint.read(key), key.partition("/")[0]
            assert checkpoint.specs[key] == tf.TensorSpec(array.shape, dtype)
            assert tensor.dtype.name == dtype
            assert same_bits(tensor, array), key


def test_partitioned_variable_is_listed_once_and_whole(prefix):
    checkpoint = Checkpoint(Path(write(prefix, {"m": grid(MATRIX, [3, 7], [1])}, shards=2)))
    assert dict(checkpoint.specs) == {"m": tf.TensorSpec([10, 4])}
    assert "" not in checkpoint.specs
    assert_tensor(checkpoint.read("m"), MATRIX)
    assert_tensor(checkpoint.read("m", "10 4 2,2:0,2"), [[8, 9], [12, 13]])
    assert_tensor(checkpoint.read("m", "10 4 3,4:1,3"), MATRIX[3:7, 1:])


@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex128", "string"])
def test_any_slice_of_any_partition(prefix, dtype):
    random = np.random.default_rng(1)
    for _ in range(40):
        shape = random.integers(1, 6, random.integers(1, 5)).tolist()
        array = random_array(random, dtype, shape)
        tensors = {"whole": array, "parts": random_grid(random, array)}
        checkpoint = Checkpoint(write(prefix, tensors, shards=2))
        for part in [random_part(random, shape) for _ in range(5)]:
            for key in tensors:
                tensor = checkpoint.read(key, shape_and_slice(shape, part))
                assert same_bits(tensor, array[index_of(part)]), (key, shape, part)


def test_parts_need_not_form_a_grid(prefix):
    array = np.arange(9).reshape(3, 3)
    arms = [[(0, 1), (0, 2)], [(0, 2), (2, 1)], [(2, 1), (1, 2)], [(1, 2), (0, 1)]]
    write(prefix, {"wheel": Parts(array, [*arms, [(1, 1), (1, 1)]])})
    assert_tensor(Checkpoint(prefix).read("wheel"), array)


def test_slices_of_empty_tensors_are_empty(prefix):
    numbers, strings = np.zeros((4, 0)), np.zeros((4, 0), object)
    checkpoint = Checkpoint(
        write(prefix, {"a": numbers, "b": grid(numbers, [1], []), "c": strings})
    )
    for key in "abc":
        assert checkpoint.read(key).shape == [4, 0]
        assert checkpoint.read(key, "4 0 1,2:-").shape == [2, 0]


@pytest.mark.parametrize("key", ["é/ü", "a\0b", "\udcff\udc80", "x" * 5000])
def test_odd_keys_find_their_parts(prefix, key):
    values = np.arange(20_000, dtype=np.int16)
    write(prefix, {key: grid(values, [63, 64, 8191, 8192])}, compress=True)
    assert list(Checkpoint(prefix).specs) == [key]
    assert same_bits(Checkpoint(prefix).read(key), values)


def test_large_tensors_are_read_in_pieces(prefix, every_kernel):
    array = random_array(np.random.default_rng(2), "int32", (1201, 3, 1207))
    checkpoint = Checkpoint(write(prefix, {"whole": array, "parts": grid(array, [], [], [600])}))
    for key in checkpoint.specs:
        assert same_bits(checkpoint.read(key), array)
        for part in [(5, 1190), (1, 2), (7, 1100)], [None, None, (600, 1)]:
            tensor = checkpoint.read(key, shape_and_slice(array.shape, part))
            assert same_bits(tensor, array[index_of(part)])


def test_many_strings_and_long_ones(prefix):
    # Lengths of two bytes, after one of one byte, so that a chunk ends within a length.
    strings = np.array([b"", *[b"x" * 128] * 140_000, b"\xff" * 2**21], object)
    assert same_bits(Checkpoint(write(prefix, {"s": strings})).read("s"), strings)


def test_only_the_files_that_are_asked_for_are_opened(prefix):
    write(prefix, {"m": grid(MATRIX, [5], [])}, shards=2)
    os.remove(f"{prefix}.data-00001-of-00002")
    assert_tensor(Checkpoint(prefix).read("m", "10 4 1,2:-"), MATRIX[1:3])


def test_few_of_many_data_files_are_open_at_once_and_none_after_close(prefix):
    values = np.arange(200)
    write(prefix, {"v": grid(values, list(range(1, 200)))}, shards=200)
    with Checkpoint(prefix) as checkpoint:
        assert_tensor(checkpoint.read("v"), values)
        assert 0 < len(open_files(prefix)) <= 64
    assert open_files(prefix) == []
    with pytest.raises(ValueError, match=r"ckpt' is closed"):
        checkpoint.read("v")


def test_relative_prefix_survives_a_change_of_folder(prefix, monkeypatch):
    monkeypatch.chdir(Path(write(prefix, {"m": MATRIX})).parent)
    checkpoint = Checkpoint("ckpt")
    monkeypatch.chdir("/")
    assert_tensor(checkpoint.read("m"), MATRIX)


def test_tensors_survive_their_files_being_rewritten(prefix):
    checkpoint = Checkpoint(write(prefix, {"m": MATRIX, "s": np.array([b"ash"], object)}))
    matrix, strings = checkpoint.read("m"), checkpoint.read("s")
    Path(prefix + DATA).write_bytes(b"")
    assert_tensor(matrix, MATRIX)
    assert_tensor(strings, [b"ash"])


@either_way
def test_variable_takes_a_tensor_without_a_copy(prefix, mmap):
    tensor = Checkpoint(write(prefix, {"m": MATRIX}), mmap).read("m")
    assert address_of(tf.Variable(tensor).read_value()) == address_of(tensor)


@pytest.mark.unsanitized("sanitizers hold on to memory")
@pytest.mark.unemulated("qemu's own memory counts too")
@pytest.mark.parametrize("cuts", [([], []), ([1000], []), ([], [1000])], ids=str)
def test_peak_memory_is_about_the_tensor(prefix, cuts):
    array = np.ones((4096, 2560), np.float32)
    checkpoint = Checkpoint(write(prefix, {"m": grid(array, *cuts)}))
    growth, _ = peak_growth(lambda: checkpoint.read("m"))
    assert growth < 1.2 * array.nbytes


def test_aligned_numbers_in_one_piece_are_mapped(prefix):
    tensors = {"m": MATRIX, "parts": grid(MATRIX, [5], []), "byte": np.int8(1), "askew": MATRIX}
    checkpoint = Checkpoint(write(prefix, tensors), mmap=True)
    mapped = [("m",), ("m", "10 4 -:-"), ("byte",), ("parts", "10 4 5,5:-")]
    copied = [("askew",), ("parts",), ("m", "10 4 5,5:-")]
    assert all(is_mapped(checkpoint.read(*asked), prefix) for asked in mapped)
    assert not any(is_mapped(checkpoint.read(*asked), prefix) for asked in copied)
    assert not is_mapped(Checkpoint(prefix).read("m"), prefix)
    assert not np.asarray(checkpoint.read("m")).flags.writeable


def test_mapping_lives_as_long_as_its_tensors(prefix):
    with Checkpoint(write(prefix, {"m": MATRIX}), mmap=True) as checkpoint:
        view = tf.reshape(checkpoint.read("m"), [-1])
    shutil.rmtree(Path(prefix).parent)
    assert_tensor(view, MATRIX.ravel())
    assert is_mapped(view, prefix)
    del view
    gc.collect()
    assert prefix not in Path("/proc/self/maps").read_text()


def test_library_that_borrows_a_mapped_tensor_may_write_to_it_without_harm(prefix):
    def scribble(tensor):  # As PyTorch may, which ignores that DLPack says read-only.
        borrowed = np.from_dlpack(tensor)
        ctypes.memset(borrowed.ctypes.data, 0, borrowed.nbytes)

    write(prefix, {"m": MATRIX})
    with Checkpoint(prefix, mmap=True) as checkpoint:
        tensor = checkpoint.read("m")
        scribble(tensor)
        assert_tensor(checkpoint.read("m"), MATRIX)
    scribble(tensor)
    assert_tensor(Checkpoint(prefix).read("m"), MATRIX)


@either_way
def test_threads_share_a_checkpoint(prefix, mmap):
    arrays = {f"v{number}": np.full(5000, number) for number in range(80)}
    checkpoint = Checkpoint(write(prefix, arrays, shards=70), mmap)
    keys = [key for key in arrays for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        tensors = list(pool.map(checkpoint.read, keys))
    assert all(same_bits(tensor, arrays[key]) for key, tensor in zip(keys, tensors, strict=True))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        *((text, "is not a shape and a slice") for text in ["-:-", "10 x -:-", "10 4 0:-"]),
        *((text, "is not a shape and a slice") for text in ["10 4 -1,2:-", "10 4 0,-1:-"]),
        (f"10 4 0,{'9' * 5000}:-", "is not a shape and a slice"),
        ("10 5 -:-", r"another shape than 'm', \[10, 4\]"),
        *((text, "for each axis of 'm'") for text in ["10 4 -", "10 4 8,3:-", "10 4 2,0:-"]),
    ],
    ids=lambda text: text[:16],
)
def test_bad_slice_is_named(prefix, text, complaint):
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"`shape_and_slice`.*{complaint}"):
        Checkpoint(write(prefix, {"m": MATRIX})).read("m", text)


def test_reading_loads_no_op_and_little_else(prefix):
    script = f"""
        import sys
        from tfops._checkpoint.reader import Checkpoint
        Checkpoint({write(prefix, {"m": grid(MATRIX, [5], [])})!r}).read("m")
        unused = ("tfops._ops", "tfops._storage", "ml_dtypes")
        print([name for name in sys.modules if name.startswith(unused)])
    """
    assert run_script(script).stdout == "[]\n"
