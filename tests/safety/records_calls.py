"""Calls that parse, write and read records."""

import tempfile
from pathlib import Path

from record_cases import example, file_of
from support import failing

import tfops as tf
from tfops import errors, io

LONG = b"a string that is too long to lie in a small buffer"


def parsing():
    records = tf.constant([example(a=[1], b=[LONG, b""], c=[0.5], d=[LONG], n=[0, 2]), b""])
    features = {
        "a": io.FixedLenFeature([], tf.int64, 9),
        "b": io.RaggedFeature(tf.string, partitions=[io.RaggedFeature.RowLengths("n")]),
        "c": io.VarLenFeature(tf.float32),
        "d": io.FixedLenSequenceFeature([], tf.string, allow_missing=True),
    }
    lines = [b'1,"%s""",2.5' % LONG, b",,"]
    return [
        lambda: io.parse_example(records, features),
        lambda: tf.ops.parse_single_example(example(a=[1]), [], 1, ["a"], [], [tf.int64], []),
        lambda: io.decode_csv(lines, [0, "", 0.0]),
        lambda: io.decode_raw([LONG], tf.int16, little_endian=False),
        lambda: io.decode_raw([LONG], tf.int16, fixed_length=4),
        lambda: tf.ops.string_to_number(["1.5", "0x" + "0" * 30]),
        failing(errors.InvalidArgumentError, lambda: io.parse_example([LONG], features)),
        failing(errors.InvalidArgumentError, lambda: io.decode_csv(lines, [0, 0, 0])),
    ]


def record_files():
    folder = tempfile.TemporaryDirectory()  # It lives as long as the calls do.
    Path(folder.name, "cut").write_bytes(file_of([LONG, LONG])[:-1])

    def write_and_read(compression):
        path = f"{folder.name}/whole"  # A Path would make Python's table of interned names grow.
        with io.TFRecordWriter(path, compression) as writer:
            writer.write(LONG)
        return list(io.read_tfrecords([path] * 3, 2, compression))

    return [
        lambda: write_and_read(""),
        lambda: write_and_read("GZIP"),
        failing(errors.DataLossError, lambda: list(io.read_tfrecords(f"{folder.name}/cut"))),
    ]


FAMILIES = [parsing, record_files]
