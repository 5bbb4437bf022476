"""Records."""

import functools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import polars
import pyarrow.csv
import tensorflow
from harness import Call, Row, benchmark, race, short
from inputs import zipf_ids

import tfops

COUNTS = [f"I{n}" for n in range(1, 14)]
CATEGORIES = [f"C{n}" for n in range(1, 27)]


@functools.cache
def click_log(count: int) -> list[dict[str, Any]]:
    """As in Criteo's logs: a label, 13 counts and 26 hashed categories. A tenth are missing."""
    random = np.random.default_rng(7)
    labels = (random.random(count) < 0.25).astype(int).tolist()
    counts = random.lognormal(2, 2, (count, 13)).astype(int).tolist()
    hashes = zipf_ids(count * 26, 10**6).reshape(count, 26) * 2654435761 % 2**32
    rows = []
    for label, numbers, words in zip(labels, counts, hashes.tolist(), strict=True):
        values = zip(COUNTS + CATEGORIES, [*numbers, *(b"%08x" % e for e in words)], strict=True)
        rows.append({"label": label} | {k: v for k, v in values if random.random() >= 0.1})
    return rows


@functools.cache
def examples(count: int) -> list[bytes]:
    def serialized(row: dict[str, Any]) -> bytes:
        example = tfops.train.Example()
        for key, value in row.items():
            feature = example.features.feature[key]
            numbers = feature.int64_list if key == "label" else feature.float_list
            (feature.bytes_list if key in CATEGORIES else numbers).value.append(value)
        return example.SerializeToString()

    return list(map(serialized, click_log(count)))


def features_of(lib: Any) -> dict[str, Any]:
    return {
        "label": lib.io.FixedLenFeature([], lib.int64),
        **{key: lib.io.FixedLenFeature([], lib.float32, -1.0) for key in COUNTS},
        **{key: lib.io.FixedLenFeature([], lib.string, "") for key in CATEGORIES},
    }


def in_graph(lib: Any, function: Any, strings: list[bytes]) -> Call:
    tensor = lib.constant(strings)
    return functools.partial(lib.function(function).get_concrete_function(tensor), tensor)


def parse_examples(count: int) -> Row:
    def parser(lib: Any) -> Call:
        features = features_of(lib)
        return in_graph(lib, lambda each: lib.io.parse_example(each, features), examples(count))

    return race(
        f"Parse {count:,} Examples of 40 features, in a graph",
        parser(tfops),
        {"TensorFlow": parser(tensorflow)},
        speedup=2,
        items=count,
        view=lambda columns: {key: each.numpy() for key, each in columns.items()},
    )


@benchmark
def parse_a_batch_of_examples(scale: int) -> Row:
    return parse_examples(1024 * scale)


@benchmark
def parse_many_examples(scale: int) -> Row:
    return parse_examples(20_000 * scale)


def read_files(count: int, compression: str, speedup: float) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "clicks.tfrecord"))
        with tfops.io.TFRecordWriter(path, compression) as writer:
            for record in examples(count):
                writer.write(record)
        dataset = tensorflow.data.TFRecordDataset(path, compression).batch(1024)
        return race(
            f"Read {short(count)} such records from a {compression.lower() or 'plain'} file",
            lambda: list(tfops.io.read_tfrecords(path, 1024, compression)),
            {"TensorFlow": lambda: list(dataset)},
            speedup=speedup,
            items=count,
            view=lambda batches: np.concatenate([each.numpy() for each in batches]),
        )


@benchmark
def read_plain_records(scale: int) -> Row:
    return read_files(20_000 * scale, "", speedup=2)


@benchmark
def read_gzip_records(scale: int) -> Row:
    """Both spend most of their time in zlib."""
    return read_files(20_000 * scale, "GZIP", speedup=1)


@benchmark
def decode_csv(scale: int) -> Row:
    keys, defaults = ["label", *COUNTS, *CATEGORIES], [0] + [-1.0] * 13 + [b""] * 26
    rows = ([row.get(key, b"") for key in keys] for row in click_log(20_000 * scale))
    lines = [b",".join(e if type(e) is bytes else b"%d" % e for e in row) for row in rows]
    text = b"\n".join([",".join(keys).encode(), *lines])

    def decoder(lib: Any) -> Call:
        return in_graph(lib, lambda each: lib.io.decode_csv(each, defaults), lines)

    def as_lists(result: Any) -> list[list[Any]]:
        if isinstance(result, list):
            return [each.numpy().tolist() for each in result]
        columns = zip(
            polars.DataFrame(result).cast({polars.String: polars.Binary}), defaults, strict=True
        )
        return [column.fill_null(default).to_list() for column, default in columns]

    names = dict(zip(keys, ["Int32"] + ["Float32"] * 13 + ["String"] * 26, strict=True))
    schema = {key: getattr(polars, name) for key, name in names.items()}
    options = pyarrow.csv.ConvertOptions(column_types={k: v.lower() for k, v in names.items()})
    return race(
        f"Decode {short(len(lines))} CSV lines of 40 fields",
        decoder(tfops),
        {
            "Polars": lambda: polars.read_csv(text, schema=schema),
            "pyarrow": lambda: pyarrow.csv.read_csv(
                pyarrow.py_buffer(text), convert_options=options
            ),
            "TensorFlow": decoder(tensorflow),
        },
        speedup=1,
        items=len(lines),
        view=as_lists,
    )
