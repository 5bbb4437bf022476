"""What a value may be for each dtype and shape, and how it is written."""

import json

import numpy as np
import pytest
from model_support import const, node

import tfops as tf
from tfops._command.json_rows import json_rows


def lines(*values):
    return "".join(f'{{"x": {each}}}\n' for each in values)


@pytest.mark.parametrize(
    ("dtype", "given", "written"),
    [
        ("float32", ["0.1", "1", '"2.5"', "true", "1e-7"], ["0.1", "1.0", "2.5", "1.0", "1e-07"]),
        (
            "float32",
            ["NaN", "Infinity", '"-inf"', "-0.0"],
            ["NaN", "Infinity", "-Infinity", "-0.0"],
        ),
        ("float64", ["0.1234567890123456", "NaN"], ["0.1234567890123456", "NaN"]),
        ("bfloat16", ["1.5"], ["1.5"]),
        ("int64", ["9007199254740993", "3.0", '"007"'], ["9007199254740993", "3", "7"]),
        ("int64", ['"9007199254740993.0"', '" -2 "'], ["9007199254740993", "-2"]),
        ("uint64", ['"18446744073709551615"'], ["18446744073709551615"]),
        ("bool", ["true", '"FALSE"', "1", '"0"'], ["true", "false", "true", "false"]),
        ("string", ['{"b64": "/wA="}', '{"b64": "w6k="}'], ['{"b64": "/wA="}', '"é"']),
        ("string", [r'"%s\n\u0000\u2028"', '""'], [r'"%s\n\u0000\u2028"', '""']),
    ],
)
@pytest.mark.parametrize("batch_size", [1, 8])
def test_value_is_read_and_written(run, echo, dtype, given, written, batch_size):
    model = echo(x=(tf.as_dtype(dtype), [None]))
    assert run(model, "a.jsonl", lines(*given), "--batch-size", batch_size).out == lines(*written)


@pytest.mark.parametrize(
    ("dtype", "bad", "message"),
    [
        ("float32", "null", "it is missing or null"),
        ("float32", '"NA"', '"NA" is not a number'),
        ("float32", '"1,5"', '"1,5" is not a number'),
        ("float32", '"1_0"', '"1_0" is not a number'),
        ("float32", '"0x10"', '"0x10" is not a number'),
        ("float32", "1e39", "1e+39 is out of range for float32"),
        ("float64", '"1e999"', '"1e999" is out of range for float64'),
        ("float32", "9" * 400, "an integer is out of range for float32"),
        ("float32", "{}", "{} is not a number"),
        ("float32", "[1, 2]", "it has the shape [2], and the model takes one value"),
        ("float32", "[" * 99 + "]" * 99, "its lists nest too deep"),
        ("int64", "1.5", "1.5 is not an exact integer"),
        ("int64", "1e17", "1e+17 is not an exact integer"),
        ("int64", '"1.23E+11"', '"1.23E+11" is not an integer'),
        ("int64", "9223372036854775808", "9223372036854775808 is out of range for int64"),
        ("int8", "128", "128 is out of range for int8"),
        ("bool", '"yes"', '"yes" is not true or false'),
        ("bool", "2", "2 is out of range for bool"),
        ("string", "7", "7 is not a string"),
        ("string", '{"b64": "*"}', '{"b64": "*"} is not valid base64'),
    ],
    ids=lambda value: value[:20],
)
def test_first_bad_value_is_named_by_its_row_and_column(run, echo, dtype, bad, message):
    content = lines(*['"1"'] * 13, bad, '"1"', "null")
    result = run(echo(x=(tf.as_dtype(dtype), [None])), "a.jsonl", content, "--batch-size", 8)
    assert result.refusal.startswith(f"a.jsonl: row 14, column 'x': {message}")


@pytest.mark.parametrize(
    ("shape", "given", "taken"),
    [
        ([None], [1, [2]], [1, 2]),
        ([None, 1], [1, [2]], [[1], [2]]),
        ([None, 2], [[1, 2], [3, 4]], [[1, 2], [3, 4]]),
        ([None, 1, 2], [[1, 2], [3, 4]], [[[1, 2]], [[3, 4]]]),
        ([None, 2, 1], [[[1], [2]]], [[[1], [2]]]),
        ([None, None], [[1], [2], [], [3, 4], 5], [[1], [2], [], [3, 4], [5]]),
        ([None, None, 2], [[1, 2, 3, 4], []], [[[1, 2], [3, 4]], []]),
        ((), [1, 2, 2], [1, 2, 2]),
    ],
)
def test_row_takes_the_shape_of_the_input(run, echo, shape, given, taken):
    rows = run(echo(x=(tf.int32, shape)), "a.jsonl", lines(*given)).rows
    assert rows == [{"x": each} for each in taken]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("[1]", "it has the shape [1], and the model takes [2]"),
        ("1", "it has a single value, and the model takes [2]"),
        ("[1, null]", "its list holds a null"),
        ("[1, [2]]", "its lists are uneven"),
    ],
)
def test_list_that_does_not_fit_is_refused(run, echo, bad, message):
    result = run(echo(x=(tf.int32, [None, 2])), "a.jsonl", lines([1, 2], bad, [3, 4]))
    assert result.refusal == f"a.jsonl: row 2, column 'x': {message}"


def test_scalar_input_may_differ_between_rows(run, model_of):
    inputs = {"x": (tf.int32, [None]), "k": (tf.int32, ())}
    model = model_of(inputs, [node("y", "Mul", "x", "k")], ["y"])
    assert run(model, "a.csv", "x,k\n1,2\n2,2\n3,10\n").rows == [{"y": 2}, {"y": 4}, {"y": 30}]


def test_model_that_was_saved_for_one_size_of_batch_gets_that_size(run, model_of):
    nodes = [const("size", [3]), node("y", "Reshape", "x", "size")]
    model = model_of({"x": (tf.int32, [3])}, nodes, ["y"])
    assert run(model, "a.jsonl", lines(*range(7))).rows == [{"y": n} for n in range(7)]


def test_input_with_a_default_may_be_absent(run, model_of):
    def add_default(signature):
        signature["defaults"] = {"k": const("", 5)["attr"]["value"]["tensor"]}

    inputs = {"x": (tf.int32, [None]), "k": (tf.int32, ())}
    model = model_of(inputs, [node("y", "Mul", "x", "k")], ["y"], add_default)
    assert run(model, "a.csv", "x,k\n1,\n1,2\n").rows == [{"y": 5}, {"y": 2}]
    warning = "tfops: warning: no row has a value for 'k', so the model ran without\n"
    assert run(model, "a.csv", "x,j\n1,2\n") == (0, '{"y": 5}\n', warning)
    assert "rename 'K' to 'k'" in run(model, "a.csv", "x,K\n1,2\n").refusal


def test_sparse_input_is_a_column_of_lists(run, model_of):
    def make_sparse(signature):
        names = {f"{each}_tensor_name": f"{each}:0" for each in inputs}
        info = {"coo_sparse": names, "dtype": 1, "tensor_shape": {"dim": [{"size": -1}] * 2}}
        signature.update(inputs={"x": info}, outputs={"x": info})

    inputs = {
        "indices": (tf.int64, [None, 2]),
        "values": (tf.float32, [None]),
        "dense_shape": (tf.int64, [2]),
    }
    rows = run(model_of(inputs, edit=make_sparse), "a.jsonl", lines([5, 6], "null", 7)).rows
    assert [row["x"] for row in rows] == [
        {"indices": [[0], [1]], "values": [5, 6]},
        {"indices": [], "values": []},
        {"indices": [[0]], "values": [7]},
    ]


def test_ragged_output_is_written_as_lists():
    rows = [[["a"], []], [], [["b", "c"]]]
    assert json_rows({"x": tf.ragged.constant(rows)}, 3).decode() == lines(*map(json.dumps, rows))


def test_every_float_reads_back_as_itself():
    numbers = np.random.default_rng(0).integers(2**32, size=(200, 50), dtype="u4").view("f4")
    rows = json_rows({"%": tf.constant(numbers)}, 200).splitlines()
    found = [json.loads(each)["%"] for each in rows]
    assert {type(each) for row in found for each in row} == {float}
    np.testing.assert_array_equal(np.array(found, np.float32), numbers)
