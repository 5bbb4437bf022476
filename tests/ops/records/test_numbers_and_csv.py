import csv
import io
import math
from random import Random

import numpy as np
import pytest
from support import assert_tensor

import tfops


def to_number(lib, texts, dtype):
    return lib.raw_ops.StringToNumber(string_tensor=texts, out_type=dtype)


def test_floats_may_be_spelled_as_in_c(lib):
    texts = [" 1.5\t", "+2", "-.5", "3.", "1E2", "0x1.8p1", "-Infinity", "1e999", "1e-999"]
    expected = [1.5, 2, -0.5, 3, 100, 3, -math.inf, math.inf, 0]
    assert_tensor(to_number(lib, texts, "float32"), expected, "float32")


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint32", "uint64"])
def test_integers_reach_their_limits_and_no_further(lib, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    assert_tensor(to_number(lib, [str(low), f" +{high} ", "0" * 30], dtype), [low, high, 0], dtype)
    for text in (str(low - 1), str(high + 1), "1.0", "0x1", "1e1"):
        with pytest.raises(lib.errors.InvalidArgumentError):
            to_number(lib, text, dtype)


@pytest.mark.parametrize("text", ["", " ", "-", "+-1", "1,5", "1 000", "1\0", "1e", "\xa01"])
def test_other_text_is_no_number(lib, text):
    with pytest.raises(lib.errors.InvalidArgumentError):
        to_number(lib, text, "float64")


def test_float32_is_rounded_once(lib):
    # The nearest double of each lies halfway between two floats, but the number itself does not.
    texts = ["1.00000005960464477540", "16777217.000000001", "8.0000004768371583"]
    assert_tensor(to_number(lib, texts, "float32"), [1 + 2**-23, 2**24 + 2, 8 + 2**-20])


def test_many_numbers_are_pythons_and_the_first_bad_one_is_named(every_kernel):
    random = Random(0)
    texts = [f"{random.gauss(0, 1e4):.{random.randrange(14)}f}" for _ in range(30_000)]
    assert to_number(tfops, texts, "float64").numpy().tolist() == list(map(float, texts))
    texts[9000] = texts[29_000] = "n/a"
    with pytest.raises(tfops.errors.InvalidArgumentError, match=r"element 9000 .* float64: 'n/a'"):
        to_number(tfops, texts, "float64")


def test_raw_bytes_are_read_in_either_order(lib):
    assert_tensor(lib.io.decode_raw([b"\1\0\0\1"], lib.int16), [[1, 256]], "int16")
    assert_tensor(lib.io.decode_raw(b"\1\0\0\1", lib.int16, little_endian=False), [256, 1])
    assert_tensor(
        lib.io.decode_raw([b"\1", b"\1\2\3"], lib.uint8, fixed_length=2), [[1, 0], [1, 2]]
    )


def test_any_byte_but_zero_is_a_true_like_any_other(tf):
    assert tf.io.decode_raw(b"\0\1\7", tf.bool).numpy().view(np.uint8).tolist() == [0, 1, 1]


def test_many_raw_strings_are_numpys(every_kernel):
    numbers = np.random.default_rng(0).normal(size=(3000, 100)).astype(">f4")
    decoded = tfops.io.decode_raw([row.tobytes() for row in numbers], "float32", False)
    np.testing.assert_array_equal(decoded.numpy(), numbers)


def test_raw_strings_of_two_lengths_are_named(tf):
    with pytest.raises(tf.errors.InvalidArgumentError, match="has 2 bytes and element 1 has 4"):
        tf.io.decode_raw(["ab", "abcd"], tf.int16)


def test_columns_take_the_dtypes_of_their_defaults(lib):
    lines = ['1,2.5,"a, ""b"""', ",NA,", '" 7",1e1, c']
    ids, prices, names = lib.io.decode_csv(lines, [-1, [0.5], "none"], na_value="NA")
    assert_tensor(ids, [1, -1, 7], "int32")
    assert_tensor(prices, [2.5, 0.5, 10], "float32")
    assert_tensor(names, [b'a, "b"', b"none", b" c"])


def test_selected_columns_are_read_and_the_rest_of_the_line_is_not(lib):
    columns = lib.io.decode_csv('a;1;b;2;stray"', [0, 0], ";", select_cols=[1, 3])
    assert [int(each) for each in columns] == [1, 2]


def test_quotes_can_be_plain_bytes(lib):
    columns = lib.io.decode_csv(['"a,b"'], ["", ""], use_quote_delim=False)
    assert [each.numpy().tolist() for each in columns] == [[b'"a'], [b'b"']]


BAD_LINES = {
    "": "record 1 has 0 fields, but `record_defaults` has 2",
    "1;a": "field 0 of record 1 is not a valid int64: '1;a'",
    "1,a,b": "record 1 has 3 fields, but `record_defaults` has 2: '1,a,b'",
    ",a": "field 0 of record 1 is missing, and has no default",
    "\ufeff1,a": "starts with a byte order mark",
    "1,a\r": "field 1 of record 1 has a line break, but is not quoted",
    '1,5" disk': "field 1 of record 1 has a quote, but is not quoted",
    '1,"a': "field 1 of record 1 has no closing quote",
    '1,"a"b"': "field 1 of record 1 has a quote that neither ends it nor is doubled",
}


@pytest.mark.parametrize("line", BAD_LINES)
def test_bad_line_is_named_with_its_field(lib, line):
    message = BAD_LINES[line] if lib is tfops else None
    with pytest.raises(lib.errors.InvalidArgumentError, match=message):
        lib.io.decode_csv(["1,a", line], [lib.constant([], lib.int64), ""])


@pytest.mark.parametrize("columns", [[1, 0], [0, 0], [-1, 0], [0]])
def test_selection_must_rise_and_match_the_defaults(lib, columns):
    with pytest.raises(ValueError, match="select_cols"):
        lib.io.decode_csv("1,2", [0, 0], select_cols=columns)
    with pytest.raises(lib.errors.InvalidArgumentError, match="select_cols"):
        lib.raw_ops.DecodeCSV(records="1,2", record_defaults=[0, 0], select_cols=columns)


@pytest.mark.parametrize(
    "arguments", [([],), ([True],), ([[1, 2]],), ([[[1]]],), ([0], ""), ([0], "é")], ids=str
)
def test_bad_default_or_delimiter_is_refused(lib, arguments):
    with pytest.raises(lib.errors.InvalidArgumentError):
        lib.io.decode_csv("1", *arguments)


def test_many_lines_are_read_as_python_wrote_them(every_kernel):
    random = Random(1)

    def line_of(row):
        csv.writer(text := io.StringIO()).writerow(row)
        return text.getvalue().removesuffix("\r\n")

    def words():
        return "".join(random.choices(["a", "é", "b" * 30, '"', ",", "\n"], k=random.randrange(5)))

    rows = [(words(), random.getrandbits(40), words(), random.random()) for _ in range(5000)]
    columns = tfops.io.decode_csv(list(map(line_of, rows)), ["", np.int64(0), "", np.float64(0)])
    found = zip(*(each.numpy().tolist() for each in columns), strict=True)
    assert [(a.decode(), b, c.decode(), d) for a, b, c, d in found] == rows
