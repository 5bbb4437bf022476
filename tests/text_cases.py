"""Random arguments for each op on text. Some are faulty on purpose."""

import random

import numpy as np

KERAS_PUNCTUATION = r'[!"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\']'
MALFORMED = [
    *(b"\xff", b"\x80", b"\xc3", b"\xe2\x82", b"\xf0\x9f\x98", b"\xc0\x80", b"\xe0\x80\x80"),
    *(b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xf0\x80\x80\x80", b"\xa0", b"\x85"),
]
PIECES = [
    *(
        each.encode()
        for each in [*"aabbxAZ7_  \t\n\v\0,,::.!-[]\\\x1c\x7f", "ab", "word", "Two Words"]
    ),
    *(each.encode() for each in "éÉßİΣΣσŉǅﬃ¿“\u0301\u00a0\u2003\ufeff\ufffd漢😀𐐀"),
    *MALFORMED,
]
# Those that our own kernel runs, and then those that RE2 does.
SIMPLE_PATTERNS = [
    *(
        "a",
        " ",
        r"\.",
        "ab",
        "::",
        "é",
        "é+",
        r"a\n",
        r"\\",
        "a+",
        ".",
        ".+",
        r"\w",
        r"\W+",
        r"\s+",
    ),
    *(r"\d", KERAS_PUNCTUATION, "[^a-z ]", "[^a-z]+", "[[:punct:]]", "[]a]", r"[^\]]", "([.,])"),
    *("[.?!,¿]", "[^ a-z¿]+", r"\p{P}", r"\PL+", r"[\x80-\xff]", r"[^\x00-\x7f]", r"[\x00-\x1f]"),
    *("(ab)", r"[\x{d800}-\x{dfff}]", r"[^\s\S]", r"[\s\S]", r"[\351]", r"[\x{80}-\x{10ffff}]"),
]
GENERAL_PATTERNS = [
    *("", "x*", "a*", "a|", "|a", "^", "$", r"\b", "b$", "^a", "(?m)^", "(?i)é", "a+?", "a++b"),
    *(r"(\w)(\W)", "(a)|(b)", "(a)(b)?", "(a)b", "(a)+", r"\C", ".*", "[ab][ab]", "a{2}", "(?s)."),
    *("[!-[:digit:]]", r"\Qa.\E", "(?P<n>a)", "(?<=a)b", "(", "[a", r"\8", b"\xff", "a\0"),
]
REWRITES = ["", "", "-", " ", "é", r"\0", r" \0 ", r"\0\0", r"<\1>", r"\2\1", r"\\", r"a\qb", "a\\"]
ENCODINGS = ["UTF-8"] * 5 + ["utf8", "UTF-16-BE", "UTF-16LE", "UTF-16", "UTF-32-BE", "UTF-32-LE"]
ENCODINGS += ["UTF-32", "latin1", "US-ASCII", "no such"]
ERRORS = ["replace", "replace", "ignore", "strict"]


def array_of(items, shape):
    return np.array([*items, None], object)[:-1].reshape(shape)


class Draw(random.Random):
    def text(self):
        return b"".join(self.choices(PIECES, k=self.choice([0, 0, 1, 2, 3, 6, 12, 70])))

    def shape(self, lowest=0, highest=3):
        return [self.choice([0, 1, 2, 2, 3, 3, 5]) for _ in range(self.randint(lowest, highest))]

    def texts(self, shape=None, make=None):
        shape = self.shape() if shape is None else shape
        return array_of([(make or self.text)() for _ in range(int(np.prod(shape)))], shape)

    def vector(self):
        return self.texts(self.shape(0, 2) if self.rarely() else [self.randrange(8)])

    def integers(self, shape, choices, dtype):
        return np.array(self.choices(choices, k=int(np.prod(shape))), dtype).reshape(shape)

    def index_dtype(self):
        return self.choice(["int32", "int64"])

    def splits(self, count):
        inner = sorted(self.randint(0, count) for _ in range(self.randrange(5)))
        return np.array([0, *inner, count + self.rarely()], self.index_dtype())

    def rarely(self):
        return self.random() < 0.06

    def flag(self):
        return self.random() < 0.5

    def separator(self):
        return self.choice(
            [b"", b"", b" ", b" ", b",", b"::", b"ab", b"\0", b" ,\xff", "é".encode()]
        )

    def unit(self):
        return "CHAR" if self.rarely() else self.choice(["BYTE", "UTF8_CHAR"])

    def pattern(self):
        pattern = self.choice(self.choice([SIMPLE_PATTERNS, GENERAL_PATTERNS]))
        return pattern if isinstance(pattern, bytes) else pattern.encode()


def scalar(text):
    return array_of([text], ())


def change_case(draw):
    return {
        "input": draw.texts(),
        "encoding": "UTF-8" if draw.rarely() else draw.choice(["", "utf-8"]),
    }


def substr(draw):
    shape, dtype = draw.shape(0, 2), draw.index_dtype()
    ranges = draw.choice([[], shape, shape[-1:], [3, 1] if len(shape) == 1 else []])
    return {
        "input": draw.texts(shape, lambda: draw.text() + draw.text() + draw.choice(PIECES) * 2),
        "pos": draw.integers(ranges, [0, 0, 1, 1, 2, -1, -1, -2, -2, 4, -4], dtype),
        "len": draw.integers([7] if draw.rarely() else ranges, [*range(-1, 6), 1000], dtype),
        "unit": draw.unit(),
    }


def string_join(draw):
    shape = draw.shape()
    shapes = [None if draw.rarely() else draw.choice([shape, shape, []]) for _ in range(4)]
    return {
        "inputs": list(map(draw.texts, shapes[draw.randrange(4) :])),
        "separator": draw.separator(),
    }


def reduce_join(draw):
    inputs = draw.texts()
    axes = draw.sample(range(inputs.ndim), draw.randint(0, inputs.ndim))
    axes = [axis - inputs.ndim * draw.flag() for axis in axes] + [0] * draw.rarely()
    return {
        "inputs": inputs,
        "reduction_indices": np.array(axes[0] if len(axes) == 1 and draw.flag() else axes, "int32"),
        "keep_dims": draw.flag(),
        "separator": draw.separator(),
    }


def segment_join(draw):
    inputs, count = draw.texts(draw.shape(1, 3)), draw.randint(1, 4)
    ids = [*range(count), *[draw.choice([-1, count])] * draw.rarely()]
    shape = inputs.shape[: draw.randint(1, inputs.ndim)]
    return {
        "inputs": inputs,
        "segment_ids": draw.integers([7] if draw.rarely() else shape, ids, draw.index_dtype()),
        "num_segments": np.array(count, draw.index_dtype()),
        "separator": draw.separator(),
    }


def ngrams(draw):
    data = draw.texts([draw.randrange(10)])
    return {
        "data": data,
        "data_splits": draw.splits(len(data)),
        "separator": draw.separator(),
        "ngram_widths": draw.choices([1, 2, 2, 3, 5, 9], k=draw.choice([0, 1, 1, 1, 2, 3])),
        "left_pad": draw.choice([b"", b"<s>"]),
        "right_pad": draw.choice([b"", b"\0$"]),
        "pad_width": draw.choice([-1, 0, 0, 1, 2, 7]),
        "preserve_short_sequences": draw.flag(),
    }


def replace(wrap):
    return lambda draw: {
        "input": draw.texts([6] if draw.flag() else None),
        "pattern": wrap(draw.pattern()),
        "rewrite": wrap(draw.choice(REWRITES).encode()),
        "replace_global": draw.random() < 0.8,
    }


def full_match(wrap):
    return lambda draw: {
        "input": draw.texts([4, 8], lambda: b"".join(draw.choices(PIECES, k=draw.randrange(3)))),
        "pattern": wrap(draw.pattern()),
    }


def replacement(draw):
    return draw.choice([-1, 0x110000] if draw.rarely() else [0xFFFD, 0, 63, 0xD800, 0x1F600])


def decode(draw):
    encoding = draw.choice(ENCODINGS)

    def encoded():
        if "UTF-16" not in encoding and "UTF-32" not in encoding:
            return draw.text()
        characters = "\ufeff" * draw.flag() + draw.text().decode(errors="surrogateescape")
        order = draw.choice(["be", "le"])
        text = f"{characters}\ud83d"[: -1 if draw.flag() else None]
        return text.encode(f"{encoding[:6]}-{order}", "surrogatepass")[
            : draw.choice([None, None, -1])
        ]

    return {
        "input": draw.texts(make=encoded),
        "input_encoding": encoding,
        "errors": draw.choice(ERRORS),
        "replacement_char": replacement(draw),
        "replace_control_characters": draw.flag(),
        "Tsplits": draw.index_dtype(),
    }


def encode(draw):
    edges = [0, 0x7F, 0x80, 0x7FF, 0x800, 0xD7FF, 0xD800, 0xDFFF, 0xE000, 0xFFFF, 0x10000, 0x10FFFF]
    points = draw.integers([draw.randrange(12)], [*edges, *b"abcdef", -1, 0x110000], "int32")
    return {
        "input_values": points,
        "input_splits": draw.splits(len(points)),
        "output_encoding": draw.choice(["UTF-8", "UTF-8", "UTF-16-BE", "UTF-32-BE"]),
        "errors": draw.choice(ERRORS),
        "replacement_char": replacement(draw),
    }


def as_string(draw):
    dtype = draw.choice([*["float32", "float64"] * 3, "float16", "complex64", "int32", "bool", "O"])
    special = [0.0, -0.0, np.inf, -np.inf, np.nan, 0.5, 2.5, 999999.5, 1e-4, 9.9999e-5, 100, 1e300]
    numbers = [draw.uniform(-1, 1) * 10 ** draw.randint(-8, 12) for _ in range(6)]
    with np.errstate(all="ignore"):
        values = np.array([*numbers, *draw.sample(special, 4)]).astype(dtype)
    style = draw.choice(["", "", "scientific", "shortest"])
    is_plain = dtype in ("int32", "bool") and not draw.rarely()
    return {
        "input": draw.texts() if dtype == "O" else values.reshape(2, 5),
        "precision": -1 if is_plain else draw.choice([-1, -1, 0, 1, 3, 17, 60]),
        "scientific": not is_plain and style == "scientific",
        "shortest": not is_plain and (style == "shortest" or draw.rarely()),
        "width": draw.choice([-1, -1, 0, 3, 12, 30]),
        "fill": "x" if draw.rarely() else draw.choice(["", "", " ", "+", "-", "0", "#"]),
    }


CASES = {
    "StringLower": change_case,
    "StringUpper": change_case,
    "StringStrip": lambda draw: {"input": draw.texts()},
    "StringLength": lambda draw: {"input": draw.texts(), "unit": draw.unit()},
    "Substr": substr,
    "StringJoin": string_join,
    "ReduceJoin": reduce_join,
    "UnsortedSegmentJoin": segment_join,
    "StringSplit": lambda draw: {
        "input": draw.vector(),
        "delimiter": scalar(draw.separator()),
        "skip_empty": draw.flag(),
    },
    "StringSplitV2": lambda draw: {
        "input": draw.vector(),
        "sep": draw.texts([1]) if draw.rarely() else scalar(draw.separator()),
        "maxsplit": draw.choice([-1, -1, -1, -2, 0, 1, 2]),
    },
    "StringNGrams": ngrams,
    "RegexReplace": replace(scalar),
    "StaticRegexReplace": replace(bytes),
    "RegexFullMatch": full_match(scalar),
    "StaticRegexFullMatch": full_match(bytes),
    "UnicodeDecode": decode,
    "UnicodeDecodeWithOffsets": decode,
    "UnicodeEncode": encode,
    "AsString": as_string,
}
