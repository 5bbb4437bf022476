"""Fuzzes `lookup.load`, and then the table. An input is a table file."""

import contextlib
import copy
import functools
import json
import math
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from typing import Any
from unittest import mock

import numpy as np
from mutation import MutateBytes, change_elements, change_json

import tfops
from tfops import errors, lookup
from tfops._base.dtype import BY_ENUM
from tfops._storage import safetensors_file
from tfops.keras import _normalization

_STORED = Path(__file__).parents[1] / "tests" / "storage" / "stored" / "v1"
_JSON_FIELDS = ("settings", "tensors", "index")
_DTYPES = [dtype for dtype in BY_ENUM.values() if dtype.is_numpy_compatible]
_WORDS = [
    *(dtype.name for dtype in BY_ENUM.values()),
    *safetensors_file.CODES.values(),
    *("StaticHashTable", "StaticVocabularyTable", "MutableHashTable", "DenseHashTable"),
    *("StringLookup", "IntegerLookup", "EmbeddingTable", "SGD", "Adagrad", "Adam", "0", "1", "2"),
    *("int", "one_hot", "multi_hot", "count", "tf_idf", "floormod", "farmhash", "uniform"),
    *("FrozenEmbeddingTable", "utf-16", "ascii", "hex", "idna"),
]
_STRINGS = [b"", b"a", b"ash", b"a\nb", b"a key that is too long to lie in its slot", b"?" * 30]
# With these a sound table of no entries can rightly give results of any size.
_SIZE_SETTINGS = (
    "num_buckets",
    "dim",
    "num_oov_indices",
    "max_tokens",
    "num_bins",
    "num_tokens",
    "output_sequence_length",
)


def seeds() -> list[bytes]:
    return [path.read_bytes() for path in sorted(_STORED.rglob("*.safetensors"))]


def _split(data: bytes) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The header, with the JSON within it decoded, and the bytes of each array."""
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    metadata = header["__metadata__"]
    metadata.update({key: json.loads(metadata[key]) for key in _JSON_FIELDS if key in metadata})
    names = [name for name in header if name != "__metadata__"]
    return header, {name: data[start:][slice(*header[name]["data_offsets"])] for name in names}


def _lay_out(header: dict[str, Any], arrays: dict[str, bytes]) -> None:
    arrays["checksum"] = arrays.pop("checksum")
    end = 0
    for name, content in arrays.items():
        header[name]["data_offsets"] = [end, end := end + len(content)]


def _join(header: dict[str, Any], arrays: dict[str, bytes], alignment: int) -> bytes:
    metadata = header["__metadata__"]
    metadata.update({key: json.dumps(metadata[key]) for key in _JSON_FIELDS if key in metadata})
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(8 + len(text)) % alignment)
    return b"".join([len(text).to_bytes(8, "little"), text, *arrays.values()])


def _replace_tensor(header: dict[str, Any], arrays: dict[str, bytes], random: Random) -> None:
    """Gives a tensor another dtype or shape in every place that states them."""
    tensors = header["__metadata__"]["tensors"]
    name = random.choice([*tensors, *tensors, "mask_token", "idf_weights"])
    dtype_name, shape = tensors.get(name, ("string", []))
    dtype = random.choice(_DTYPES) if random.randrange(2) else tfops.as_dtype(dtype_name)
    shape = random.choice([shape, shape, shape[1:], [*shape, 1], [*shape, 2], [0, *shape[1:]]])
    count = math.prod(shape)
    if not 0 <= count <= 1000:
        return
    tensors[name] = [dtype.name, shape]
    parts: dict[str, tuple[str, list[int], bytes]]
    if dtype is tfops.string:
        offsets = np.arange(count + 1, dtype=np.int64).tobytes()
        parts = {f"{name}.offsets": ("I64", [count + 1], offsets)}
        parts[f"{name}.bytes"] = "U8", [count], random.randbytes(count)
    else:
        code = safetensors_file.CODES.get(dtype._array_dtype.name)
        content = random.randbytes(count * dtype.size)
        parts = {name: (code, shape, content) if code else ("U8", [*shape, dtype.size], content)}
    for part, (code, lengths, content) in parts.items():
        header[part], arrays[part] = {"dtype": code, "shape": lengths}, content
    _lay_out(header, arrays)


def _resize_bytes(header: dict[str, Any], arrays: dict[str, bytes], random: Random) -> None:
    name = random.choice([name for name in arrays if header[name]["dtype"] == "U8"])
    size = max(len(arrays[name]) + random.choice([-64, -8, -1, 1, 8, 64]), 0)
    arrays[name], header[name]["shape"] = arrays[name].ljust(size, b"\0")[:size], [size]
    _lay_out(header, arrays)


def _change_structure(data: bytes, random: Random, mutate_bytes: MutateBytes) -> bytes:
    header, arrays = _split(data)
    metadata, way = header["__metadata__"], random.randrange(12)
    if way < 4:
        name = random.choices(list(arrays), [len(each) for each in arrays.values()])[0]
        arrays[name] = change_elements(arrays[name], random, mutate_bytes)
    elif way < 6:
        _replace_tensor(header, arrays, random)
    elif way < 7:
        _resize_bytes(header, arrays, random)
    else:
        change_json(random.choice([header, metadata, *[metadata["settings"]] * 3]), random, _WORDS)
    return _join(header, arrays, 64 if random.randrange(20) else 1)


def mutate(data: bytes, random: Random, mutate_bytes: MutateBytes) -> bytes:
    try:
        if random.randrange(20):
            data = _change_structure(data, random, mutate_bytes)
        else:
            data = mutate_bytes(data)
    except (ValueError, TypeError, LookupError, AttributeError):  # It has lost its structure.
        data = mutate_bytes(data)
    return data[:-4] + zlib.crc32(data[:-4]).to_bytes(4, "little")


def _read_arrays_apart(*arguments: Any, read: Any = safetensors_file.read_arrays) -> dict[str, Any]:
    """The sanitizer sees a read past an array only if that has a heap block of its own.

    Arrays whose alignment matters stay where they are.
    """
    return {
        name: array.copy() if array.flags.aligned and name != "index.buckets" else array
        for name, array in read(*arguments).items()
    }


def _keys(dtype: Any, shape: list[int]) -> Any:
    samples = _STRINGS if dtype is tfops.string else [0, 1, 2, 3, 7, 10, 20]
    keys = np.resize(np.array(samples, object), [len(samples), *shape])
    return tfops.constant(keys.tolist(), dtype)


def _uses_of_lookup(table: Any, is_small: bool) -> Iterator[Callable[[], Any]]:
    takes_strings = isinstance(table, lookup.StringLookup) and not table.invert
    keys = _keys(tfops.string if takes_strings else tfops.int64, [])
    yield lambda: keys[1] in table
    if is_small:
        yield table.get_vocabulary
    if table._vocabulary.is_set and (is_small or table.output_mode == "int"):
        yield lambda: table(keys)


def _uses_of_layer(layer: Any, is_small: bool) -> Iterator[Callable[[], Any]]:
    def call(inputs: Any) -> None:
        with contextlib.suppress(TypeError, ValueError, RuntimeError):  # It takes other inputs.
            layer(inputs)

    yield layer.get_config
    for inputs in (["a b", ""], [[1, 2]], ([1], ["a"])) if is_small else ():
        yield functools.partial(call, inputs)


def _uses_of_table(table: Any, is_small: bool) -> Iterator[Callable[[], Any]]:
    sentinel = getattr(table, "_sentinels", {}).get("empty_key")
    keys = _keys(table.key_dtype, [] if sentinel is None else sentinel.shape.as_list())
    yield lambda: (table.size(), keys[1] in table)
    if not is_small:
        return
    yield lambda: table.lookup(keys).numpy()
    if hasattr(table, "export"):
        yield lambda: [part.numpy() for part in table.export()]
    if hasattr(table, "insert"):
        yield lambda: (table.insert(keys[2:], table.lookup(keys[2:])), table.remove(keys[2:4]))
    if isinstance(table, lookup.EmbeddingTable):
        yield lambda: table.apply_gradients(tfops.IndexedSlices(table.lookup(keys), keys))


def _use(table: Any, settings: dict[str, Any]) -> None:
    sections = [settings, *(each for each in settings.values() if isinstance(each, dict))]
    sizes = [section.get(name) for section in sections for name in _SIZE_SETTINGS]
    is_small = all(size <= 4096 for size in sizes if isinstance(size, int))
    uses = _uses_of_layer if callable(table) else _uses_of_table
    if isinstance(table, lookup.StringLookup | lookup.IntegerLookup):
        uses = _uses_of_lookup
    for use in uses(table, is_small):
        with contextlib.suppress(errors.OpError):
            use()
    with contextlib.suppress(errors.DataLossError):
        twin = copy.copy(table)  # It may be smaller: a mapped table counts repeated entries.
        assert repr(copy.copy(twin)) == repr(twin)


def check(data: bytes) -> int:
    """Returns in how many of the two ways the file opened."""
    opened = 0
    with (
        tempfile.NamedTemporaryFile(buffering=0) as file,
        mock.patch.object(safetensors_file, "read_arrays", _read_arrays_apart),
        # A sound file may spread one mean over this many features.
        mock.patch.object(_normalization, "_MOST_FEATURES", 4096),
    ):
        file.write(data)
        for mmap in (False, True):
            try:
                table = lookup.load(file.name, mmap)
            except (errors.DataLossError, errors.UnimplementedError):
                continue
            except ValueError as error:
                if "`mmap` needs a static table" not in str(error):
                    raise
                continue
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            _use(table, json.loads(header["__metadata__"]["settings"]))
            opened += 1
    return opened
