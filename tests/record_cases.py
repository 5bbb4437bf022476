"""Records written by hand, and random arguments for the ops that parse them."""

import math
import struct
from random import Random

import numpy as np

from tfops._native.records import crc32c


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def field(number, content):
    return varint(8 * number + 2) + varint(len(content)) + content


def feature(values, dtype=None, packed=True):
    """None is a Feature of no kind."""
    if values is None:
        return b""
    dtype = dtype or {int: "int64", float: "float32", bytes: "string"}[type(values[0])]
    if dtype == "string":
        return field(1, b"".join(field(1, each) for each in values))
    number, tag = (3, b"\x08") if dtype == "int64" else (2, b"\x0d")
    parts = [varint(each) if dtype == "int64" else struct.pack("<f", each) for each in values]
    if packed and parts:
        return field(number, field(1, b"".join(parts)))
    return field(number, b"".join(tag + each for each in parts))


def record_of(entries):
    """Takes pairs of a key and a serialised Feature."""
    return field(1, b"".join(field(1, field(1, key) + field(2, each)) for key, each in entries))


def example(**features):
    """Each value is a list, None, or a serialised Feature."""
    return record_of(
        (key.encode(), each if isinstance(each, bytes) else feature(each))
        for key, each in features.items()
    )


def masked_crc(content):
    crc = crc32c(content)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def header(length):
    return struct.pack("<Q", length) + masked_crc(struct.pack("<Q", length))


def file_of(records):
    return b"".join(header(len(each)) + each + masked_crc(each) for each in records)


WORDS = [b"", b"a", b"\0", b"\xff\xfe", "é".encode(), b"two words", b"x" * 17, b"long" * 40]
KEYS = [
    b"",
    b"a",
    b"b",
    b"a\0",
    b"\xff",
    b"category",
    b"long key, 1 of three",
    b"long key, 2 of three",
]
ODD_NUMBERS = [
    *(
        "",
        " ",
        "+",
        "-",
        ".",
        "-0",
        "+-1",
        "1e",
        "1e5",
        "1.",
        ".5",
        "0x10",
        "-0X1.8p1",
        "1_0",
        "1\0",
    ),
    *("inf", "-Infinity", "nan", "1e999", "-1e-999", "1e-40", "16777217", "8388608.5", "007", "é"),
    *(
        str(sign * 2**bits + step)
        for bits in (31, 32, 63, 64)
        for sign in (1, -1)
        for step in (0, -1)
    ),
]


def array(values, dtype="string", shape=-1):
    return np.array(values, object if dtype == "string" else dtype).reshape(shape)


class Draw(Random):
    def rarely(self, share=0.02):
        return self.random() < share

    def shape(self):
        return self.choice([(), (0,), (1,), (3,), (5,), (2, 2), (2, 0)])

    def strings(self, make, shape):
        return array([make() for _ in range(math.prod(shape))], shape=shape)

    def value(self, dtype):
        if dtype == "int64":
            return self.randint(-(2**63), 2**63 - 1) >> self.randrange(64)
        if dtype == "float32":
            return self.choice([self.gauss(0, 9), -0.0, math.inf, math.nan, 1e-40])
        return self.choice(WORDS)

    def values(self, dtype, count):
        return [self.value(dtype) for _ in range(count)]

    def number_text(self, dtype):
        if self.rarely(0.06):
            return self.choice(ODD_NUMBERS).encode()
        if "float" in dtype:
            number = self.gauss(0, 1) * 10 ** self.randint(-5, 12)
            text = f"{number:.{self.randrange(20)}{self.choice('ffeg')}}"
        else:
            limits = np.iinfo(dtype)
            text = str(self.randint(limits.min, limits.max) >> self.randrange(limits.bits))
        return (self.choice(["{}"] * 6 + [" {}", "{}\t "])).format(text).encode()


def string_to_number(draw):
    dtype = draw.choice(["float32", "float64", "int32", "int64", "uint32", "uint64"])
    texts = draw.strings(lambda: draw.number_text(dtype), draw.shape())
    return {"string_tensor": texts, "out_type": dtype}


RAW_TYPES = ["float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint16"]


def decode_raw(draw):
    length = draw.choice([0, 3, 16, 16, 32, 48])
    return {
        "bytes": draw.strings(lambda: draw.randbytes(length + draw.rarely()), draw.shape()),
        "out_type": draw.choice([*RAW_TYPES, "float16", "complex64", "complex128", "uint32"]),
        "little_endian": draw.rarely(0.5),
    }


def decode_padded_raw(draw):
    return {
        "input_bytes": draw.strings(lambda: draw.randbytes(draw.randrange(20)), draw.shape()),
        "fixed_length": np.int32(draw.choice([0, 3, 8, 8, 8, 16, 24])),
        "out_type": draw.choice(RAW_TYPES),
        "little_endian": draw.rarely(0.5),
    }


def decode_csv(draw):
    dtypes = draw.choices(["string", "string", "float32", "float64", "int32", "int64"], k=4)
    delimiter, has_quotes = draw.choice([b",", b",", b"\t", b"\0", b"|"]), draw.rarely(0.8)
    selected = sorted(draw.sample(range(4), draw.randint(1, 3))) if draw.rarely(0.3) else []

    def cell(dtype):
        text = draw.choice(WORDS) if dtype == "string" else draw.number_text(dtype).strip(b"\t")
        if draw.rarely(0.1):
            return draw.choice([b"", b"NA"])
        if not has_quotes or not (draw.rarely(0.3) or delimiter in text):
            return text
        if dtype == "string":
            text += draw.choice([b"", b'"', b'",', b"\n", b'a""b'])
        return b'"%s"' % text.replace(b'"', b'""')

    def line():
        text = delimiter.join(map(cell, dtypes))
        at = draw.choice([0, len(text), draw.randint(0, len(text))])
        stray = draw.choice([b'"', b"\n", b"\r\n", delimiter]) if draw.rarely(0.06) else b""
        return text[:at] + stray + text[at:]

    def default(dtype):
        values = [] if draw.rarely(0.1) else [b"none" if dtype == "string" else -1]
        return array(values, dtype, () if values and draw.rarely(0.5) else -1)

    return {
        "records": draw.strings(line, draw.shape()),
        "record_defaults": [default(dtypes[n]) for n in selected or range(4)],
        "field_delim": delimiter,
        "use_quote_delim": has_quotes,
        "na_value": "NA",
        "select_cols": selected,
    }


class Schema:
    """Random features, and records that mostly fit them."""

    def __init__(self, draw, forms):
        self.draw = draw
        self.form = {key: draw.choice([*forms, "unread"]) for key in draw.sample(KEYS, 5)}
        self.form[b"label"] = "dense"
        self.dtype = {key: draw.choice(["int64", "float32", "string"]) for key in self.form}
        shapes = [(), (), (1,), (2,), (2, 3), (-1,), (-1, 2)]
        self.shape = {key: draw.choice(shapes) for key in self.keys("dense")}

    def keys(self, form):
        return [key for key, each in self.form.items() if each == form]

    def dtypes(self, form):
        return [self.dtype[key] for key in self.keys(form)]

    def feature(self, key):
        draw, shape = self.draw, self.shape.get(key, (-1,))
        count = math.prod(draw.randrange(4) if length < 0 else length for length in shape)
        dtype = "int64" if draw.rarely(0.005) else self.dtype[key]
        values = None if draw.rarely(0.1) else draw.values(dtype, count + draw.rarely(0.005))
        return feature(values, dtype, packed=draw.rarely(0.7))

    def record(self):
        keys = self.draw.sample(list(self.form), self.draw.choice([0, 4, 6, 6]))
        record = record_of((key, self.feature(key)) for key in keys)
        ending = self.draw.choice([b""] * 6 + [field(2, b"unknown"), None])
        return record + (self.record() if ending is None else ending)

    def default(self, key):
        shape, dtype = self.shape[key], self.dtype[key]
        shape = () if -1 in shape else (0,) if self.draw.rarely(0.05) else shape
        return array(self.draw.values(dtype, math.prod(shape)), dtype, shape)

    def arguments(self, shape):
        return {
            "serialized": self.draw.strings(self.record, shape),
            "dense_defaults": [self.default(key) for key in self.shape],
            "sparse_types": self.dtypes("sparse"),
            "dense_shapes": [[None if n < 0 else n for n in each] for each in self.shape.values()],
        }


def parse_example_v2(draw):
    schema = Schema(draw, ["sparse", "dense", "ragged"])
    shape = draw.choice([(), (), (0,), (1,), (3,), (5,), (5,), (1, 1)])
    return {
        **schema.arguments(shape),
        "names": draw.strings(lambda: b"name", draw.choice([shape, (0,)])),
        **{f"{form}_keys": array(schema.keys(form)) for form in ("sparse", "dense", "ragged")},
        "num_sparse": len(schema.keys("sparse")),
        "ragged_value_types": schema.dtypes("ragged"),
        "ragged_split_types": [draw.choice(["int32", "int64"]) for _ in schema.keys("ragged")],
    }


def parse_example(draw):
    schema = Schema(draw, ["sparse", "dense"])
    return {
        **schema.arguments(draw.choice([(), (0,), (1,), (3,), (4,), (5,), (5,)])),
        "names": array([]),
        "sparse_keys": [array(key, shape=()) for key in schema.keys("sparse")],
        "dense_keys": [array(key, shape=()) for key in schema.keys("dense")],
    }


def parse_single_example(draw):
    schema = Schema(draw, ["sparse", "dense"])
    return {
        **schema.arguments((1,) if draw.rarely(0.05) else ()),
        "num_sparse": len(schema.keys("sparse")),
        "sparse_keys": schema.keys("sparse"),
        "dense_keys": schema.keys("dense"),
    }


CASES = {
    "StringToNumber": string_to_number,
    "DecodeRaw": decode_raw,
    "DecodePaddedRaw": decode_padded_raw,
    "DecodeCSV": decode_csv,
    "ParseExample": parse_example,
    "ParseExampleV2": parse_example_v2,
    "ParseSingleExample": parse_single_example,
}
