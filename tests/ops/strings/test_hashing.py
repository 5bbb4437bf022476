import numpy as np
import pytest
from support import assert_tensor

import tfops

ALPHABET = "abcdefghijklmnopqrstuvwxyz" * 8


@pytest.mark.parametrize(
    ("length", "fast", "strong", "murmur"),
    [
        (0, 377723, 383377, 598820),
        (1, 291400, 332029, 789371),
        (3, 152962, 800593, 979194),
        (4, 267500, 62521, 813845),
        (7, 421967, 330372, 784299),
        (8, 229479, 19760, 41559),
        (16, 860307, 529706, 318475),
        (17, 730393, 524959, 647926),
        (32, 454901, 945151, 457388),
        (33, 209775, 599418, 775482),
        (64, 853091, 829134, 437225),
        (65, 200243, 495846, 97935),
        (128, 539591, 87995, 828773),
        (129, 127554, 898824, 357251),
        (200, 786806, 494877, 137404),
    ],
)
def test_hashes_at_every_boundary(lib, length, fast, strong, murmur):
    text = [ALPHABET[:length]]
    assert_tensor(lib.strings.to_hash_bucket_fast(text, 1000003), [fast], "int64")
    assert_tensor(lib.strings.to_hash_bucket_strong(text, 1000003, [1, 2]), [strong], "int64")
    assert_tensor(lib.strings.to_hash_bucket(text, 1000003), [murmur], "int64")


@pytest.mark.tensorflow
@pytest.mark.parametrize("buckets", [1, 2**32, 2**63 - 1])
def test_hashes_equal_tensorflows_at_every_length(every_kernel, tensorflow, buckets):
    random = np.random.default_rng(0)
    texts = [random.bytes(length) for length in range(600) for _ in range(30)]
    for name, key in [("", []), ("_fast", []), ("_strong", [[-1, 2**63 - 1]])]:
        ours, theirs = (
            getattr(lib.strings, "to_hash_bucket" + name)(texts, buckets, *key)
            for lib in (tfops, tensorflow)
        )
        np.testing.assert_array_equal(ours, theirs)


def test_shape_and_structure_are_kept(lib):
    assert_tensor(lib.strings.to_hash_bucket_fast("pear", 1000003), 782921)
    assert_tensor(lib.strings.to_hash_bucket_fast([], 3), [])
    text = lib.strings.as_string(lib.ragged.constant([[400], []]))
    assert lib.strings.to_hash_bucket_fast(text, 1000003).to_list() == [[638055], []]


@pytest.mark.parametrize(
    "call",
    [
        lambda lib: lib.strings.to_hash_bucket_fast(["a"], 0),
        lambda lib: lib.strings.to_hash_bucket(lib.constant([1]), 3),
        lambda lib: lib.strings.to_hash_bucket_strong(["a"], 3, [1]),
        lambda lib: lib.strings.as_string([1], precision=2),
        lambda lib: lib.strings.as_string([1], scientific=True),
        lambda lib: lib.strings.as_string([1], fill="x"),
        lambda lib: lib.strings.as_string([1], fill="00"),
    ],
)
def test_bad_arguments_are_refused(lib, call):
    with pytest.raises(lib.errors.InvalidArgumentError):
        call(lib)


@pytest.mark.parametrize("fill", ["", " ", "+", "-", "0"])
@pytest.mark.parametrize("width", [-1, 4, 30])
@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "int64", "uint8", "uint32", "uint64"])
def test_integers_are_written_as_printf_does(lib, dtype, width, fill):
    limits = np.iinfo(dtype)
    numbers = [limits.min, limits.max, 0, 5, max(limits.min, -5)]
    flag = "" if limits.min == 0 and fill in " +" else fill
    expected = [(f"%{flag}{width if width > 0 else ''}d" % number).encode() for number in numbers]
    assert_tensor(lib.strings.as_string(np.array(numbers, dtype), width=width, fill=fill), expected)
