"""TFRecord and Parquet."""

import decimal
import sys

import pytest

import tfops as tf

INPUTS = {"name": (tf.string, [None]), "age": (tf.float32, [None, 1]), "ids": (tf.int32, [None, 2])}
GIVEN = [{"name": b"%d" % n, "age": n + 0.5, "ids": [n, -n]} for n in range(5)]
ROWS = [{"name": str(n), "age": [n + 0.5], "ids": [n, -n]} for n in range(5)]


def example(row):
    made = tf.train.Example()
    for name, value in row.items():
        values = value if isinstance(value, list) else [value]
        kind = {bytes: "bytes_list", float: "float_list", int: "int64_list"}[type(values[0])]
        getattr(made.features.feature[name], kind).value.extend(values)
    return made.SerializeToString()


@pytest.fixture
def records(tmp_path):
    def records(rows, compression=""):
        with tf.io.TFRecordWriter(str(tmp_path / "records"), compression) as writer:
            for row in rows:
                writer.write(example(row) if isinstance(row, dict) else row)
        return (tmp_path / "records").read_bytes()

    return records


@pytest.fixture
def parquet(tmp_path):
    arrow = pytest.importorskip("pyarrow")
    files = pytest.importorskip("pyarrow.parquet")

    def parquet(rows):
        files.write_table(arrow.Table.from_pylist(rows), tmp_path / "table", row_group_size=3)
        return (tmp_path / "table").read_bytes()

    return parquet


@pytest.mark.parametrize(
    ("name", "compression"),
    [
        ("a.tfrecord", ""),
        ("a.tfrecord.gz", "GZIP"),
        ("a.tfrecords-00000-of-00002", "GZIP"),
        ("a.tfrec", "ZLIB"),
    ],
)
def test_features_of_examples_are_columns(run, echo, records, name, compression):
    assert run(echo(**INPUTS), name, records(GIVEN, compression), "--batch-size", 2).rows == ROWS


def test_feature_may_change_its_kind_and_length(run, echo, records):
    content = records([{"x": [1, 2]}, {"x": 0.5}, {"other": 1}])
    rows = run(echo(x=(tf.float32, [None, None])), "a.tfrecord", content).rows
    assert rows == [{"x": [1, 2]}, {"x": [0.5]}, {"x": []}]


def test_only_string_input_gets_its_feature_or_else_records_that_are_no_examples(
    run, echo, records
):
    model = echo(name=INPUTS["name"])
    assert run(model, "a.tfrecord", records(GIVEN[:1])).rows == [{"name": "0"}]
    assert run(model, "a.tfrecord", records([b"a fine film"])).rows == [{"name": "a fine film"}]
    assert run(model, "a.tfrecord", b"").rows == []
    message = run(model, "a.tfrecord", records([{"title": b"x"}])).refusal
    assert message == "a.tfrecord: row 1 has no feature 'name'. It has 'title'"


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"name": b"x", "ids": [1, 2]}, "row 6, column 'age': it is missing"),
        ({**GIVEN[0], "ids": [1, 2, 3]}, "row 6, column 'ids': it has the shape [3]"),
        ({**GIVEN[0], "name": 7}, "row 6, column 'name': 7 is not a string"),
        (b"\xff", "row 6, column 'age': the record is not a tf.Example"),
    ],
)
def test_bad_record_is_named(run, echo, records, bad, message):
    assert message in run(echo(**INPUTS), "a.tfrecord", records([*GIVEN, bad, *GIVEN])).refusal


def test_records_that_are_cut_short_are_refused(run, echo, records):
    assert (
        "cannot read 'a.tfrecord'" in run(echo(**INPUTS), "a.tfrecord", records(GIVEN)[:-1]).refusal
    )


def test_parquet_columns_take_the_dtypes_of_the_inputs(run, echo, parquet):
    content = parquet([{**each, "unused": None} for each in GIVEN])
    assert run(echo(**INPUTS), "a.parquet", content, "--batch-size", 2).rows == ROWS


def test_parquet_may_hold_decimals_and_uneven_lists(run, echo, parquet):
    content = parquet([{"x": [decimal.Decimal("1.5")], "n": [1]}, {"x": [], "n": [2, 3]}])
    model = echo(x=(tf.float32, [None, None]), n=(tf.int64, [None, None]))
    assert run(model, "a.parquet", content).rows == [{"x": [1.5], "n": [1]}, {"x": [], "n": [2, 3]}]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"age": None}, "row 6, column 'age': it is missing or null"),
        ({"age": 1e300}, "row 6, column 'age': 1e+300 is out of range for float32"),
        ({"ids": [1, 2**31]}, "row 6, column 'ids': 2147483648 is out of range for int32"),
        ({"ids": [1]}, "row 6, column 'ids': it has the shape [1], and the model takes [2]"),
    ],
)
def test_bad_parquet_value_is_named(run, echo, parquet, bad, message):
    content = parquet([*GIVEN, {**GIVEN[0], **bad}, *GIVEN])
    assert run(echo(**INPUTS), "a.parquet", content).refusal == f"a.parquet: {message}"


def test_parquet_that_is_cut_short_or_lacks_a_column_is_refused(run, echo, parquet):
    model = echo(**INPUTS)
    assert "cannot be read as Parquet" in run(model, "a.parquet", parquet(GIVEN)[:-9]).refusal
    assert "no column 'age', 'ids'" in run(model, "a.parquet", parquet([{"name": "x"}])).refusal


def test_without_pyarrow_the_message_names_the_extra(run, echo, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert "pip install pyarrow" in run(echo(**INPUTS), "a.parquet", b"").refusal
