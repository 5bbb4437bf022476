"""Checkpoints that are damaged, hostile, missing or of a kind that tfops does not read."""

import os
import re
import struct
from pathlib import Path

import checkpoint_writer as writer
import numpy as np
import pytest
from checkpoint_writer import PLAIN, SNAPPY, Parts, grid, same_bits, varint, write
from support import assert_tensor, peak_growth

import tfops as tf
from tfops import errors
from tfops._checkpoint.reader import Checkpoint

MATRIX = np.arange(12, dtype=np.float32).reshape(4, 3)
WORDS = np.array([b"ash", b"", b"\xff" * 130], object)
ARRAYS = {"matrix": MATRIX, "parts": MATRIX, "words": WORDS}
TENSORS = ARRAYS | {"parts": grid(MATRIX, [], [1])}
INDEX, DATA = ".index", ".data-00000-of-00001"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 999\n" % (b"0" * 64)
HEADER_BLOCK = writer.block([(b"", writer.header())])


def read_all(prefix, mmap=False):
    with Checkpoint(prefix, mmap) as checkpoint:
        return {key: checkpoint.read(key) for key in checkpoint.specs}


def refusal(error, prefix, suffix, cause):
    return pytest.raises(error, match=f"(?=.*{re.escape(prefix + suffix)}).*{cause}")


def replace(path, content):
    path.unlink()  # Some file systems would flush a file that is overwritten.
    path.write_bytes(content)


def write_changed(prefix, key, **fields):
    entries, files = writer.lay_out(TENSORS)
    entries[key] |= fields
    return writer.write_files(prefix, writer.index_file(entries), files)


def write_blocks(prefix, *blocks):
    return writer.write_files(prefix, writer.table((b"z", block) for block in blocks), [])


@pytest.mark.parametrize(
    ("suffix", "compress", "mmap"),
    [(INDEX, False, False), (INDEX, True, False), (DATA, False, False), (DATA, False, True)],
)
def test_every_cut_and_flipped_byte_is_an_error_or_harmless(prefix, suffix, compress, mmap):
    path = Path(write(prefix, TENSORS, compress=compress, per_block=3) + suffix)
    sound = path.read_bytes()
    for size in range(len(sound)):
        replace(path, sound[:size])
        with refusal(errors.DataLossError, prefix, suffix, "cut short.*Copy or download"):
            read_all(prefix, mmap)
    harmless, messages = set(), []
    for place, byte in enumerate(sound):
        for flip in (0x01, 0x80, 0xFF):
            replace(path, sound[:place] + bytes([byte ^ flip]) + sound[place + 1 :])
            try:
                tensors = read_all(prefix, mmap)
            except errors.DataLossError as error:
                messages.append(error.message)
            else:
                assert tensors.keys() == ARRAYS.keys()
                assert all(same_bits(tensors[key], array) for key, array in ARRAYS.items())
                harmless.add(place - len(sound))
    footer = range(-48, -8) if suffix == INDEX else ()  # It has padding, and no checksum.
    assert harmless <= set(footer)
    assert all(str(path) in message for message in messages)


@pytest.mark.parametrize("place", [0, 8 << 20, -1])
def test_damage_outside_the_wanted_slice_of_a_large_tensor_is_seen(prefix, place):
    entries, (data,) = writer.lay_out({"v": np.zeros(9 << 20, np.uint8)})
    data[place] = 1
    writer.write_files(prefix, writer.index_file(entries), [data])
    with refusal(errors.DataLossError, prefix, DATA, "'v'.*checksum is wrong"):
        Checkpoint(prefix).read("v", f"{len(data)} 5,5")


@pytest.mark.parametrize("mmap", [False, True])
def test_file_that_shrinks_while_open_is_an_error(prefix, mmap):
    checkpoint = Checkpoint(write(prefix, {"a": MATRIX, "b": np.ones(9999)}), mmap)
    checkpoint.read("a")
    os.truncate(prefix + DATA, 100)
    with refusal(errors.DataLossError, prefix, DATA, "cut short after it was opened"):
        checkpoint.read("b")


@pytest.mark.parametrize("suffix", [INDEX, DATA])
def test_git_lfs_pointer_is_explained(prefix, suffix):
    Path(write(prefix, TENSORS) + suffix).write_bytes(POINTER)
    with refusal(errors.DataLossError, prefix, suffix, "Git LFS pointer.*git lfs pull"):
        read_all(prefix)


@pytest.mark.parametrize(("suffix", "advice"), [(INDEX, "Pass the start"), (DATA, "Copy all")])
def test_missing_file_is_named(prefix, suffix, advice):
    os.remove(write(prefix, TENSORS) + suffix)
    with refusal(errors.NotFoundError, prefix, suffix, advice):
        read_all(prefix)


@pytest.mark.parametrize("suffix", [INDEX, DATA])
@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: os.symlink(os.devnull, path)])
def test_what_is_not_a_regular_file_is_refused_at_once(prefix, suffix, make):
    os.remove(write(prefix, TENSORS) + suffix)
    make(prefix + suffix)
    with refusal(errors.FailedPreconditionError, prefix, suffix, "Put a regular file"):
        read_all(prefix)


@pytest.mark.parametrize("key", ["", "\0", "oak"])
def test_missing_key_is_named(prefix, key):
    with refusal(errors.NotFoundError, prefix, INDEX, "list_variables"):
        Checkpoint(write(prefix, TENSORS)).read(key)


def test_part_of_a_key_gets_a_suggestion(prefix):
    write(prefix, {"step/.ATTRIBUTES/VARIABLE_VALUE": 1})
    with pytest.raises(errors.NotFoundError, match=r"'step' is not.*mean 'step/\.ATTRIBUTES"):
        Checkpoint(prefix).read("step")


@pytest.mark.parametrize("suffix", [INDEX, DATA, ".meta"])
def test_one_file_in_place_of_the_prefix_is_explained(prefix, suffix):
    with pytest.raises(errors.NotFoundError, match=f"Pass the prefix '{re.escape(prefix)}'"):
        Checkpoint(write(prefix, TENSORS) + suffix)


@pytest.mark.parametrize("name", ["", "a\0b"])
def test_impossible_name_is_refused(name):
    with pytest.raises(errors.InvalidArgumentError, match="not a file name"):
        Checkpoint(name)


@pytest.mark.parametrize(
    ("stored", "asked"), [("", ""), ("-00000-of-00002", ""), ("-00000-of-00002", "-?????-of-00002")]
)
def test_v1_format_is_refused_by_name(prefix, stored, asked):
    Path(prefix + stored).write_bytes(writer.table([]))
    with refusal(errors.UnimplementedError, prefix, stored, "V1 format.*save it again"):
        Checkpoint(prefix + asked)


@pytest.mark.parametrize(
    ("head", "cause"), [({"endianness": 1}, "big-endian"), ({"min_consumer": 2}, "newer format")]
)
def test_foreign_header_is_refused(prefix, head, cause):
    with refusal(errors.UnimplementedError, prefix, INDEX, cause):
        Checkpoint(write(prefix, TENSORS, **head))


@pytest.mark.parametrize(("dtype", "cause"), [(21, "a variant"), (20, "a resource"), (99, "99")])
def test_unreadable_dtype_spoils_only_its_own_tensor(prefix, dtype, cause):
    checkpoint = Checkpoint(write_changed(prefix, b"words", dtype=dtype))
    assert list(checkpoint.specs) == list(TENSORS)
    assert_tensor(checkpoint.read("matrix"), MATRIX)
    with refusal(errors.UnimplementedError, prefix, INDEX, f"'words'.*{cause}"):
        checkpoint.read("words")


@pytest.mark.parametrize(
    ("key", "fields", "cause"),
    [
        (b"matrix", {"shape": [-4, -3]}, "impossible shape"),
        (b"matrix", {"shape": [2**62, 4, 0]}, "impossible shape"),
        (b"matrix", {"shape": [12] + [1] * 64}, "impossible shape"),
        (b"matrix", {"shape": [2**40]}, "does not fit its shape"),
        (b"matrix", {"shape": [2**40], "size": 2**42}, "cut short"),
        (b"matrix", {"offset": 2**63 - 1}, "cut short"),
        (b"matrix", {"offset": -1}, "impossible place"),
        (b"matrix", {"size": -48}, "impossible place"),
        (b"matrix", {"shard": 1}, "impossible place"),
        (b"words", {"shape": [2**40]}, "does not fit its shape"),
        (b"words", {"shape": [2]}, "lengths of its strings"),
        (b"words", {"shape": [100]}, "lengths of its strings"),
        (b"parts", {"parts": [[None]]}, "does not fit its shape"),
        (b"parts", {"parts": [[None, (2, 2)]]}, "does not fit its shape"),
        (b"parts", {"parts": [[None, (0, 2)], [None, (2, 1)]]}, "missing or malformed"),
        (b"parts", {"shape": [2**40, 3]}, "wrong dtype or shape"),
        (b"parts", {"dtype": 3}, "wrong dtype or shape"),
    ],
)
def test_entry_is_checked_before_it_is_trusted(prefix, key, fields, cause):
    with refusal(errors.DataLossError, prefix, "", cause):
        read_all(write_changed(prefix, key, **fields))


@pytest.mark.parametrize(
    "lengths", [[2**63, 2**63, 3], [2**64 - 1, 4, 0], [2**32, 0, 3], [1, 1, 0]]
)
def test_lengths_must_add_up_whatever_their_checksum(prefix, lengths):
    data, crc = writer.stored_strings(lengths, b"abc")
    entries = {b"s": {"dtype": 7, "shape": [3], "size": len(data), "crc": crc}}
    with refusal(errors.DataLossError, prefix, DATA, "lengths of its strings"):
        read_all(writer.write_files(prefix, writer.index_file(entries), [data]))


def test_gap_between_parts_spoils_only_the_slices_that_reach_it(prefix):
    checkpoint = Checkpoint(write(prefix, {"m": Parts(MATRIX, [[(0, 2), None], [(3, 1), None]])}))
    assert_tensor(checkpoint.read("m", "4 3 1,1:-"), MATRIX[1:2])
    with refusal(errors.InvalidArgumentError, prefix, INDEX, "only 9 of the 12 elements"):
        checkpoint.read("m")


@pytest.mark.parametrize("second", [(1, 2), (1, 3)], ids=["hiding a gap", "covering all"])
def test_overlapping_parts_are_refused(prefix, second):
    write(prefix, {"m": Parts(MATRIX, [[(0, 2), None], [second, None]])})
    with refusal(errors.DataLossError, prefix, INDEX, "parts of 'm' overlap"):
        read_all(prefix)


def test_tensors_cannot_multiply_a_file_by_sharing_its_bytes(prefix):
    entries, files = writer.lay_out({"a": MATRIX})
    writer.write_files(prefix, writer.index_file(entries | {b"b": entries[b"a"]}), files)
    with refusal(errors.DataLossError, prefix, INDEX, "same bytes to several tensors"):
        read_all(prefix)


def test_many_parts_take_no_quadratic_work(prefix):
    values = np.arange(10_000, dtype=np.int16)
    write(prefix, {"v": grid(values, list(range(1, len(values))))}, per_block=1000)
    assert same_bits(Checkpoint(prefix).read("v"), values)


@pytest.mark.parametrize(
    "packed",
    [
        b"",
        varint(2**40) + b"\0a",  # Far too long.
        b"\2\0a",  # Shorter than it says.
        b"\1\4ab",  # Longer than it says.
        b"\5\x10ab",  # A cut literal.
        b"\5\xfc\xff\xff\xff\xffab",  # A huge literal.
        b"\5\0a\1\0",  # A repeat from no distance.
        b"\5\0a\1\2",  # A repeat from before the start.
        b"\4\0a\1\1",  # A repeat past the end.
        b"\5\0a\x0f\1",  # A cut distance.
    ],
)
def test_malformed_snappy_is_refused(prefix, packed):
    with refusal(errors.DataLossError, prefix, INDEX, "compressed block is malformed"):
        Checkpoint(write_blocks(prefix, packed + SNAPPY))


@pytest.mark.parametrize(
    ("blocks", "cause"),
    [
        ([], "header is missing"),
        ([writer.block([(b"", b"\xff")]) + PLAIN], "header is missing or malformed"),
        ([HEADER_BLOCK + b"\2"], "unknown kind of compression"),
        ([HEADER_BLOCK + PLAIN] * 2, "out of order"),
        ([b"abc" + PLAIN], "block is malformed"),
        ([struct.pack("<I", 2**32 - 1) + PLAIN], "block is malformed"),
        ([b"\1\0\0" + bytes(4) + PLAIN], "block is malformed"),  # It shares with no key.
        ([b"\0\0\x7f" + bytes(4) + PLAIN], "block is malformed"),
    ],
)
def test_malformed_table_is_refused(prefix, blocks, cause):
    with refusal(errors.DataLossError, prefix, INDEX, cause):
        Checkpoint(write_blocks(prefix, *blocks))


def test_keys_cannot_multiply_an_index_by_sharing_their_starts(prefix):
    longer = b"".join(varint(50_000 + number) + b"\1\0k" for number in range(5000))
    first = b"\0" + varint(50_000) + b"\0" + b"k" * 50_000
    with refusal(errors.DataLossError, prefix, INDEX, "more than the limit"):
        Checkpoint(write_blocks(prefix, first + longer + bytes(4) + PLAIN))


def test_parts_cannot_multiply_a_long_key(prefix):
    parts = [[(start, 1)] for start in range(5000)]
    entries = {b"k" * 100_000: {"dtype": 1, "shape": [5000], "parts": parts}}
    checkpoint = Checkpoint(writer.write_files(prefix, writer.index_file(entries), []))
    growth, specs = peak_growth(lambda: list(checkpoint.specs.values()))
    assert specs == [tf.TensorSpec([5000])]
    assert growth < 100 << 20


def test_huge_index_is_refused_unread(prefix):
    os.truncate(write(prefix, TENSORS) + INDEX, 2**30 + 1)
    with refusal(errors.DataLossError, prefix, INDEX, "the limit is 1073741824"):
        tf.train.load_checkpoint(prefix)
