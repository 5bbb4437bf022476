import math
import os
import pickle
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import RawTable, assert_tensor, unique_name

import tfops
from tfops._ops.tables import text_lines


@pytest.fixture
def load(tmp_path):
    def load(lib, content, *indices, keys="string", values="int64", **attrs):
        path = tmp_path / f"{unique_name()}.txt"
        path.write_bytes(content)
        return RawTable(lib, "static", keys, values).load(str(path), *indices, **attrs).as_dict()

    return load


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (b"ash\nelm\n", [b"ash", b"elm"]),
        (b"ash\r\nelm\r\nfir", [b"ash", b"elm", b"fir"]),
        (b"a\r\r\nb\r", [b"a\r", b"b"]),
        (b" \n a\tb \na\rb\n\0\x0c\xc2\x85\n", [b" ", b" a\tb ", b"a\rb", b"\0\x0c\xc2\x85"]),
        (b"caf\xe9\ncaf\xc3\xa9\n\xff\xfe\n", [b"caf\xe9", b"caf\xc3\xa9", b"\xff\xfe"]),
        pytest.param(b"x" * 3_000_000 + b"\ny", [b"x" * 3_000_000, b"y"], id="3 MB"),
    ],
)
@pytest.mark.filterwarnings("ignore:line . of")
def test_lines_are_bytes_numbered_from_zero(lib, load, content, lines):
    assert load(lib, content) == {line: number for number, line in enumerate(lines)}


def test_columns_offset_and_vocab_size(lib, load):
    assert load(lib, b"a\t1\tx\nb\t2\n", 0, 1) == {b"a": 1, b"b": 2}
    assert load(lib, b"a,,c\n", 2, 1, values="string", delimiter=",") == {b"c": b""}
    assert load(lib, b"a\nb\n", -1, -2, keys="int64", values="string", offset=-1)[-1] == b"a"
    assert load(lib, b"7\n", keys="int32", values="string", value_index=0) == {7: b"7"}
    assert load(lib, b"a\nb\n\n\tbad\n", vocab_size=2) == {b"a": 0, b"b": 1}


@pytest.mark.parametrize(
    ("text", "dtype", "value"),
    [
        (" +007 ", "int64", 7),
        ("-2147483648", "int32", -(2**31)),
        (".5", "float32", 0.5),
        ("5.", "float64", 5),
        (" 1e3 ", "float32", 1000),
        ("0x10", "float32", 16),
        ("-Infinity", "float64", -math.inf),
        ("1e50", "float32", math.inf),
        ("1e-60", "float32", 0),
        ("1.00000005960464478", "float32", 1 + 2**-23),
    ],
)
def test_numbers(lib, load, text, dtype, value):
    assert load(lib, f"a\t{text}\n".encode(), 0, 1, values=dtype) == {b"a": value}


@pytest.mark.parametrize(
    ("text", "dtype"),
    [(text, "int32") for text in ("1.0", "1e3", "0x10", "1_0", "", "2147483648", "+-1", "1 2")]
    + [(text, "float32") for text in ("1_0", "1,5", "1f", "")],
)
def test_bad_numbers_are_refused(lib, load, text, dtype):
    with pytest.raises(lib.errors.InvalidArgumentError):
        load(lib, f"a\t{text}\n".encode(), 0, 1, values=dtype)


@pytest.mark.parametrize(
    ("content", "options", "error"),
    [
        (b"a\n\nb\n", {}, "InvalidArgumentError"),
        (b"a\n", {"value_index": 1}, "InvalidArgumentError"),
        (b"a\n", {"key_index": -3}, "InvalidArgumentError"),
        (b"a\n", {"values": "int32"}, "InvalidArgumentError"),
        (b"1\n", {"values": "float32", "value_index": -2}, "InvalidArgumentError"),
        (b"a\n", {"vocab_size": 2}, "InvalidArgumentError"),
        (b"a\n", {"vocab_size": -2}, "InvalidArgumentError"),
        (b"a\n", {"delimiter": ""}, "InvalidArgumentError"),
        (b"a\n", {"delimiter": "é"}, "InvalidArgumentError"),
        (b"", {"vocab_size": 2}, "InvalidArgumentError"),
        (b"a\na\n", {}, "FailedPreconditionError"),
        (b"", {}, "OutOfRangeError"),
        (b"a\n", {"vocab_size": 0}, "OutOfRangeError"),
    ],
)
def test_bad_content_or_settings(lib, load, content, options, error):
    with pytest.raises(getattr(lib.errors, error)):
        load(lib, content, **options)


def test_bad_file_or_table(lib, tmp_path):
    table = RawTable(lib, "static", "string")
    (tmp_path / "a").write_bytes(b"a\n")
    with pytest.raises(lib.errors.FailedPreconditionError):
        table.load(str(tmp_path))
    for filename in ("", [str(tmp_path / "a")]):
        with pytest.raises(lib.errors.InvalidArgumentError):
            table.load(filename)
    with pytest.raises(lib.errors.InvalidArgumentError):
        RawTable(lib, "mutable", "string").load(str(tmp_path / "a"))
    with pytest.raises(lib.errors.NotFoundError, match="missing"):
        table.load(str(tmp_path / "a")).load(str(tmp_path / "missing"))


@pytest.mark.parametrize(
    "content", [b"\xef\xbb\xbf7\n8\n", b"7\n8\n\n\n", b"\xef\xbb\xbf7\r\n8\r\n\r\n\r"]
)
def test_file_as_editors_save_it_equals_a_clean_one(tf, load, content):
    assert load(tf, content) == {b"7": 0, b"8": 1}
    assert load(tf, content, keys="int64") == {7: 0, 8: 1}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"ash\nelm\n\nfir\n", {}, r"line 3 of '.*\.txt' is empty"),
        (b"ash\n\r\nfir\n", {}, r"line 2 of '.*\.txt' is empty"),
        (b"a\t1\nb\t\xff\n", {"value_index": 1}, r"line 2 of .* has '\\xff'"),
        (b"a\n", {"vocab_size": 2**40}, "only 1 line"),
        (b"a\nb\n", {"offset": 2**63 - 1}, "line 2 .* beyond int64"),
        ("\ufeffa\n".encode("utf-16-le"), {}, "UTF-16.*UTF-8"),
        ("\ufeffa\n".encode("utf-16-be"), {}, "UTF-16.*UTF-8"),
    ],
)
def test_error_names_its_cause(tf, load, content, options, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        load(tf, content, **options)


@pytest.mark.parametrize("end", [b"", b"\r", b"\n", b"\r\n\r\n"])
def test_bare_carriage_returns_end_no_line_but_get_a_warning(tf, load, end):
    with pytest.warns(UserWarning, match=r"\.txt' end in a bare carriage return.*LF or CRLF"):
        assert load(tf, b"ash\relm" + end) == {b"ash\relm": 0}


def test_bare_carriage_returns_are_named_before_the_error_that_they_cause(tf, load):
    with pytest.warns(UserWarning, match="bare carriage"), pytest.raises(tf.errors.OpError):
        load(tf, b"ash\t1\relm\t2\r", 0, 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("content", "count"), [(b"ash\r", 1), (b"a\r\n\r\n", 1), (b"a\rb\nc", 2)])
def test_other_carriage_returns_get_no_warning(tf, load, content, count):
    assert len(load(tf, content)) == count


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ash\ncafé\nnaïve\n".encode("cp1252"), r"line 2 .*caf\\xe9' is not UTF-8.*Windows-1252"),
        (b"ash\r\r\nelm\r\r\nfir\r\r\n", r"line 1 .*ash\\r' ends in a carriage return"),
        ("\ufeffash\nelm\n\ufefffir\n".encode(), "line 3 .* byte-order mark.*joined"),
        ("ash\nelm\nfir".encode("utf-16-le"), "line 1 .* NUL.*UTF-16"),
        (b"ash\ncaf\xc3\n\xa9lm\n", "line 2 .* is not UTF-8"),
    ],
)
@pytest.mark.parametrize("keys_per_check", [2, 100])
def test_keys_that_no_text_equals_load_with_one_warning(
    tf, load, monkeypatch, content, message, keys_per_check
):
    monkeypatch.setattr(text_lines, "_KEYS_PER_CHECK", keys_per_check)
    with pytest.warns(UserWarning, match=message) as caught:
        assert len(load(tf, content)) == 3
    assert len(caught) == 1
    with pytest.warns(UserWarning, match=message):
        load(tf, content, -1, -2, keys="int64", values="string")


@pytest.mark.filterwarnings("error")
def test_sound_keys_get_no_warning(tf, load):
    assert len(load(tf, "\ufeffcafé\r\n木\r\n🌲\r\n".encode())) == 3
    assert load(tf, b"\t1\tcaf\xe9\n", 0, 1) == {b"": 1}
    assert load(tf, b"ash\ncaf\xe9\n", vocab_size=1) == {b"ash": 0}


def skipping(path, content, count, *indices, **options):
    path.write_bytes(content)
    key_index, value_index = indices or (-2, -1)
    initializer = tfops.lookup.TextFileInitializer(
        path, "string", key_index, "int64", value_index, skip_lines=count, **options
    )
    keys, values = tfops.lookup.StaticHashTable(
        pickle.loads(pickle.dumps(initializer)), -1
    ).export()
    return dict(zip(keys.numpy().tolist(), values.numpy().tolist(), strict=True))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("piece_bytes", [1, 4, 1000])
def test_line_numbers_count_from_the_first_line_kept(tf, tmp_path, monkeypatch, piece_bytes):
    monkeypatch.setattr(text_lines, "_PIECE_BYTES", piece_bytes)
    path, word2vec = tmp_path / "words", b"3 1\nash 0.5\n3 0.25\nelm 1\n"
    assert skipping(path, word2vec, 1, 0, -1, delimiter=" ") == {b"ash": 0, b"3": 1, b"elm": 2}
    titled = b"\xef\xbb\xbfcaf\xe9\n\nash\nelm\nfir"
    assert skipping(path, titled, 2, vocab_size=2, value_index_offset=5) == {b"ash": 5, b"elm": 6}
    assert skipping(path, b"word\tid\r\nash\t7\r\n", 1, 0, 1) == {b"ash": 7}


@pytest.mark.parametrize(
    ("content", "options", "error", "message"),
    [
        (b"t\nt\nash\n\nelm\n", {}, "InvalidArgumentError", "line 4 .* is empty"),
        (b"t\nt\nash\nash\n", {}, "FailedPreconditionError", "line 3 and line 4"),
        (b"t\nt\nash\n", {"vocab_size": 2}, "InvalidArgumentError", "1 lines after the 2 skipped"),
        (b"t\n", {}, "OutOfRangeError", "no line after the 2 skipped"),
        ("t\nt\nash".encode("utf-16"), {}, "InvalidArgumentError", "line 1 .* UTF-16"),
    ],
)
def test_errors_count_skipped_lines(tf, tmp_path, content, options, error, message):
    with pytest.raises(getattr(tf.errors, error), match=message):
        skipping(tmp_path / "words", content, 2, **options)


def test_warning_counts_skipped_lines(tmp_path):
    with pytest.warns(UserWarning, match="line 3 of"):
        skipping(tmp_path / "words", b"title\nash\ncaf\xe9\n", 1)


@pytest.mark.parametrize("count", [-1, 1.5, "1", None])
def test_skip_lines_must_be_a_count(tmp_path, count):
    with pytest.raises((TypeError, ValueError), match="TextFileInitializer: `skip_lines`"):
        skipping(tmp_path / "words", b"ash\n", count)


@pytest.mark.filterwarnings("ignore:line . of")
def test_repeated_word_names_both_lines_and_leaves_nothing(tf, tmp_path):
    path, table = tmp_path / "words.txt", RawTable(tf, "static", "string")
    path.write_bytes(b"caf\xe9\nelm\ncaf\xe9\n")
    message = r"'caf\\xe9' .* line 1 and line 3 of '.*words.txt'"
    with pytest.raises(tf.errors.FailedPreconditionError, match=message):
        table.load(path)
    path.write_bytes(b"fir\n")
    assert table.load(path).load(path).as_dict() == {b"fir": 0}
    path.write_bytes(b"oak\n")
    with pytest.raises(tf.errors.FailedPreconditionError, match=r"words\.txt"):
        table.load(path)


def test_offset_moves_line_numbers_only(tf, load):
    assert load(tf, b"a\t1\n", 0, 1, values="int32", offset=10) == {b"a": 1}


def test_file_name_is_taken_as_it_is(tf, tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9 *$HOME'.txt")
    path.write_bytes(b"a\n")
    assert_tensor(RawTable(tf, "static", "string").load(str(path)).find("a", -1), 0)
    with pytest.raises(tf.errors.InvalidArgumentError, match="not a file name"):
        RawTable(tf, "static", "string").load(f"{path}\0")


def test_line_without_end_is_refused_at_the_limit(tmp_path):
    with open(tmp_path / "sparse", "wb") as file:
        file.truncate(2**34)
    with pytest.raises(tfops.errors.InvalidArgumentError, match="limit of 256 MiB"):
        RawTable(tfops, "static", "string").load(tmp_path / "sparse")


words = st.binary(min_size=1, max_size=30).filter(lambda w: not set(w) & set(b"\r\n\xfe\xef"))


@pytest.mark.filterwarnings("ignore:line .* of")
@given(st.lists(words, min_size=1, unique=True), st.booleans(), st.integers(1, 9))
def test_result_does_not_depend_on_where_reads_end(load, monkeypatch, lines, crlf, piece_bytes):
    monkeypatch.setattr(text_lines, "_PIECE_BYTES", piece_bytes)
    content = b"\xef\xbb\xbf" + (b"\r\n" if crlf else b"\n").join(lines)
    assert load(tfops, content) == {line: number for number, line in enumerate(lines)}


def test_quick_check_of_keys_agrees_with_decoding_them(every_kernel):
    edges = bytes.fromhex("000d417f808f909fa0bbbfc0c1c2dfe0e1edeff0f1f4f5ff")
    random = np.random.default_rng(0)
    odd = [bytes(random.choice(list(edges), n).tolist()) for n in random.integers(0, 5, 20_000)]
    odd += [each.encode() for each in "\x80\u07ff\u0800\ud7ff\ue000\ufeff\U00010000\U0010ffff"]
    for padding in (b"", "é".encode() * 40):
        keys = [padding + each + padding for each in odd]
        texts = [each.decode(errors="surrogateescape") for each in keys]
        expected = [bool(re.search("[\0\r\ufeff\udc80-\udcff]", each)) for each in texts]
        assert text_lines._SuspectBlocks(keys, 1).numpy().tolist() == expected
    assert text_lines._SuspectBlocks([b"a\xc3", b"\xa9", b"a", b"", b"b"], 2).numpy().tolist() == [
        1,
        0,
        0,
    ]
