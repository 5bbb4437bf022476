"""Writes checkpoints without TensorFlow, sound or not. A twin test has TensorFlow read them."""

import itertools
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tfops
from tfops._native.records import crc32c

MAGIC = struct.pack("<Q", 0xDB4775248B80FB57)
PLAIN, SNAPPY = b"\0", b"\1"


class Parts(NamedTuple):
    """An array to be stored in parts. Each has, by axis, a (start, length) or None for all."""

    array: np.ndarray
    parts: list


def grid(array, *cuts):
    """The array in parts, cut on each axis at these indices."""
    axes = [
        [(start, stop - start) for start, stop in itertools.pairwise([0, *places, length])]
        if places
        else [None]
        for places, length in zip(cuts, array.shape, strict=True)
    ]
    return Parts(array, [list(part) for part in itertools.product(*axes)])


def index_of(part):
    return tuple(slice(None) if each is None else slice(each[0], sum(each)) for each in part)


def shape_and_slice(shape, part):
    ranges = ":".join("-" if each is None else f"{each[0]},{each[1]}" for each in part)
    return " ".join([*map(str, shape), ranges])


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def masked(crc):
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32


def field(number, value):
    if isinstance(value, bytes):
        return varint(number << 3 | 2) + varint(len(value)) + value
    return varint(number << 3) + varint(value)


def header(shards=1, endianness=0, min_consumer=0):
    return field(1, shards) + field(2, endianness) + field(3, field(1, 1) + field(2, min_consumer))


def entry(dtype, shape, shard=0, offset=0, size=0, crc=0, parts=()):
    def extent(pair):
        return field(1, b"" if pair is None else field(1, pair[0]) + field(2, pair[1]))

    dims = b"".join(field(2, field(1, length)) for length in shape)
    place = field(3, shard) + field(4, offset) + field(5, size) + b"\x35" + struct.pack("<I", crc)
    listed = b"".join(field(7, b"".join(map(extent, part))) for part in parts)
    return field(1, dtype) + field(2, dims) + place + listed


def part_key(key, part):
    def signed(number):
        if number < 0:
            return bytes(byte ^ 255 for byte in signed(~number))
        size = number.bit_length() // 7 + 1
        return int("1" * size + format(number, f"0{7 * size}b"), 2).to_bytes(size, "big")

    name = b"".join({0: b"\0\xff", 255: b"\xff\0"}.get(byte, bytes([byte])) for byte in key)
    numbers = [number for pair in part for number in pair or (0, -1)]
    return b"\0" + name + b"\0\1" + bytes([1, len(part)]) + b"".join(map(signed, numbers))


def stored_strings(lengths, text):
    """The bytes in the data file, and their masked CRC."""
    words = b"".join(struct.pack("<I" if length < 2**32 else "<Q", length) for length in lengths)
    rest = struct.pack("<I", masked(crc32c(words))) + text
    return b"".join(map(varint, lengths)) + rest, masked(crc32c(words + rest))


def stored(array):
    if array.dtype == object:
        return stored_strings([len(each) for each in array.flat], b"".join(array.flat))
    content = array.tobytes()
    return content, masked(crc32c(content))


def shared_start(left, right):
    differing = (i for i, (one, other) in enumerate(zip(left, right, strict=False)) if one != other)
    return next(differing, min(len(left), len(right)))


def snappy(data):
    """Repeats whatever four bytes it has seen before, in turn by each kind of step that can."""
    steps, seen, at, literal_start = [varint(len(data))], {}, 0, 0

    def add_literal():
        last = at - literal_start - 1
        if last >= 0:
            start = bytes([last << 2]) if last < 60 else struct.pack("<BI", 63 << 2, last)
            steps.append(start + data[literal_start:at])

    while at < len(data):
        word = data[at : at + 4]
        earlier, seen[word] = seen.get(word), at
        if earlier is None:
            at += 1
            continue
        add_literal()
        distance = at - earlier
        length = shared_start(data[earlier : earlier + 64], data[at : at + 64])
        if length < 12 and distance < 2048 and at % 3:
            steps.append(bytes([1 | length - 4 << 2 | distance >> 8 << 5, distance % 256]))
        elif distance < 65536 and at % 2:
            steps.append(struct.pack("<BH", 2 | length - 1 << 2, distance))
        else:
            steps.append(struct.pack("<BI", 3 | length - 1 << 2, distance))
        literal_start = at = at + length
    add_literal()
    return b"".join(steps)


def block(items, restart_every=16):
    content, restarts, last = bytearray(), [0], b""
    for number, (key, value) in enumerate(items):
        if number and number % restart_every == 0:
            restarts.append(len(content))
            last = b""
        shared = shared_start(last, key)
        content += varint(shared) + varint(len(key) - shared) + varint(len(value))
        content += key[shared:] + value
        last = key
    return bytes(content) + struct.pack(f"<{len(restarts) + 1}I", *restarts, len(restarts))


def table(blocks):
    """Each block is (its last key, its bytes and then its kind of compression)."""
    file = bytearray()

    def add(content):
        place = varint(len(file)) + varint(len(content) - 1)
        file.extend(content + struct.pack("<I", masked(crc32c(content))))
        return place

    places = [(key, add(content)) for key, content in blocks]
    footer = add(block([]) + PLAIN) + add(block(places, 1) + PLAIN)
    return bytes(file) + footer.ljust(40, b"\0") + MAGIC


def index_items(entries, **head):
    return sorted({b"": header(**head), **{k: entry(**v) for k, v in entries.items()}}.items())


def index_file(entries, compress=False, per_block=5, **head):
    items = index_items(entries, **head)
    groups = [items[start : start + per_block] for start in range(0, len(items), per_block)]
    return table(
        (group[-1][0], snappy(block(group)) + SNAPPY if compress else block(group) + PLAIN)
        for group in groups
    )


def lay_out(tensors, shards=1):
    """The fields of each entry by key, and the bytes of each data file."""
    entries, files = {}, [bytearray() for _ in range(shards)]
    turns = itertools.cycle(range(shards))

    def describe(array):
        return {"dtype": tfops.as_dtype(array.dtype).as_datatype_enum, "shape": list(array.shape)}

    def add(key, array):
        shard, (content, crc) = next(turns), stored(array)
        place = {"shard": shard, "offset": len(files[shard]), "size": len(content), "crc": crc}
        entries[key] = describe(array) | place
        files[shard] += content

    for name, value in tensors.items():
        key = name.encode(errors="surrogateescape")
        if isinstance(value, Parts):
            entries[key] = describe(value.array) | {"parts": value.parts}
            for part in value.parts:
                add(part_key(key, part), value.array[index_of(part)])
        else:
            add(key, np.asarray(value))
    return entries, files


def write_files(prefix, index, files):
    Path(f"{prefix}.index").write_bytes(index)
    for shard, content in enumerate(files):
        Path(f"{prefix}.data-{shard:05}-of-{len(files):05}").write_bytes(content)
    return str(prefix)


def write(prefix, tensors, shards=1, **options):
    """Returns the prefix. Each value is an array or Parts."""
    entries, files = lay_out(tensors, shards)
    return write_files(prefix, index_file(entries, shards=shards, **options), files)


def random_array(random, dtype, shape):
    dtype = tfops.as_dtype(dtype)
    count = int(np.prod(shape))
    if dtype is tfops.string:
        lengths = random.choice([0, 1, 2, 5, 127, 128, 300], count)
        return np.array([random.bytes(each) for each in lengths], object).reshape(shape)
    if dtype.is_bool or dtype._bits < 8:
        return random.integers(0, 2, shape).astype(dtype.as_numpy_dtype)
    return np.frombuffer(random.bytes(count * dtype.size), dtype.as_numpy_dtype).reshape(shape)


def random_part(random, shape):
    def extent(length):
        start = int(random.integers(length))
        return start, int(random.integers(1, length - start + 1))

    return [None if random.integers(3) == 0 else extent(length) for length in shape]


def random_grid(random, array):
    cuts = [random.integers(0, length, random.integers(3)) for length in array.shape]
    return grid(array, *(sorted(set(places.tolist()) - {0}) for places in cuts))


def same_bits(actual, expected):
    """`actual` is a tensor of either library, or what its `numpy` gives."""
    actual = actual.numpy() if hasattr(actual, "numpy") else actual
    if expected.dtype == object:
        actual = np.array(actual, object)
        return actual.shape == expected.shape and actual.tolist() == expected.tolist()
    described = (actual.shape, actual.itemsize) == (expected.shape, expected.itemsize)
    return described and actual.tobytes() == expected.tobytes()
