"""Real models: TensorFlow's answers, what the model refuses, and `show`."""

import base64
import json
import shutil

import numpy as np
import pytest
from model_support import (
    MODELS,
    assert_outputs,
    cases_of,
    const,
    meta_graph,
    node,
    placeholder,
    write_model,
)

import tfops as tf

PARSERS = ["example_ranking", "tf1_wide_and_deep"]
PAIRS = "pair_row_splits", "pair_values"
TEXT = tf.string, [None]


def batch_of(name):
    """The first case that has several rows."""
    return next(case for case in cases_of(MODELS / name) if min(map(len, case[1].values())) > 1)[1:]


def json_lines(rows):
    def encoded(value):
        return {"b64": base64.b64encode(value).decode()}

    return "".join(json.dumps(row, default=encoded) + "\n" for row in rows)


def decoded(value):
    if isinstance(value, list):
        return list(map(decoded, value))
    if isinstance(value, dict):
        return base64.b64decode(value["b64"])
    return value.encode() if isinstance(value, str) else value


def assert_rows(text, outputs):
    rows = list(map(json.loads, text.splitlines()))
    found = {key: np.array([decoded(e[key]) for e in rows], outputs[key].dtype) for key in rows[0]}
    assert_outputs(found, outputs)


@pytest.mark.parametrize("name", sorted(each.name for each in MODELS.iterdir()))
def test_rows_are_tensorflows_answers(run, name):
    inputs, outputs = batch_of(name)
    columns = [each.tolist() for each in inputs.values()]
    rows = [dict(zip(inputs, row, strict=True)) for row in zip(*columns, strict=True)]
    flags = [f"--skip-output={key}" for key in PAIRS if outputs.pop(key, None) is not None]
    result = run(MODELS / name / "model", "a.jsonl", json_lines(rows), *flags)
    assert_rows(result.out, outputs)


@pytest.mark.parametrize("name", PARSERS)
def test_model_that_parses_examples_gets_whole_records(command, name):
    inputs, outputs = batch_of(name)
    with tf.io.TFRecordWriter("a.tfrecord") as writer:
        for record in next(iter(inputs.values())):
            writer.write(record)
    assert_rows(command("run", MODELS / name / "model", "a.tfrecord").out, outputs)


@pytest.mark.parametrize("name", PARSERS)
def test_model_that_parses_examples_takes_its_features_as_columns(run, name):
    def columns_of(record):
        features = tf.train.Example.FromString(record).features.feature
        kinds = {key: features[key].WhichOneof("kind") for key in features}
        return {key: list(getattr(features[key], e).value) for key, e in kinds.items() if e}

    inputs, outputs = batch_of(name)
    content = json_lines(map(columns_of, next(iter(inputs.values()))))
    assert_rows(run(MODELS / name / "model", "a.jsonl", content).out, outputs)


def test_empty_cell_is_an_absent_feature(run):
    model = MODELS / "tf1_wide_and_deep" / "model"
    from_csv = run(model, "a.csv", 'age,genres\n,drama\n50,\n7,"[""drama"", ""x""]"\n')
    rows = [{"genres": "drama"}, {"age": 50}, {"age": 7, "genres": ["drama", "x"]}]
    assert from_csv == run(model, "a.jsonl", json_lines(rows))
    assert from_csv.status == 0
    assert "no row has a value for 'country', 'minutes', 'movie_id', 'occupation'" in from_csv.err
    assert "none of their features. It has 'x'. The features" in run(model, "a.csv", "x\n1").refusal
    assert "row 2 (line 3), column 'age'" in run(model, "a.csv", 'age\n1\n"[1, 2]"').refusal


@pytest.mark.parametrize(("header", "wrong"), [("age, genres", " genres"), ("x,Genres", "Genres")])
def test_feature_that_is_nearly_spelled_right_is_refused(run, header, wrong):
    result = run(MODELS / "tf1_wide_and_deep" / "model", "a.csv", f"{header}\n7,drama\n")
    assert f"rename {wrong!r} to 'genres'" in result.refusal


def test_outputs_that_are_not_one_per_row_are_refused_together(run):
    result = run(
        MODELS / "vocabulary_transform" / "model", "a.csv", "text\na fine film\nfar too long"
    )
    assert result.out == ""
    assert "the output 'pair_values' is not one per row" in result.refusal
    assert result.refusal.endswith("--skip-output pair_row_splits --skip-output pair_values")


def test_output_of_a_fixed_length_is_refused_even_if_the_rows_are_as_many(run, model_of):
    model = model_of(
        {"x": TEXT}, [const("labels", ["no", "yes"]), const("n", 1)], ["x", "labels", "n"]
    )
    message = run(model, "a.csv", "x\na\nb").refusal
    assert "'labels' is not one per row: it is string[2] for any number of rows" in message
    flags = "--skip-output", "labels", "--skip-output", "n"
    assert run(model, "a.csv", "x\na\nb", *flags).rows == [{"x": "a"}, {"x": "b"}]
    assert "no output left" in run(model, "a.csv", "x", *flags, "--skip-output", "x").refusal
    assert (
        "names 'y', but the outputs are" in run(model, "a.csv", "x", "--skip-output", "y").refusal
    )


def test_complex_output_is_refused(run, echo):
    assert "'x' has no form in JSON" in run(echo(x=(tf.complex64, [None])), "a.csv", "x").refusal


@pytest.mark.parametrize("bad_row", [1, 4, 5, 11])
def test_row_and_column_that_the_model_refuses_are_named(run, model_of, bad_row):
    nodes = [node(f"{name}_number", "StringToNumber", name) for name in "ab"]
    model = model_of({"a": TEXT, "b": TEXT}, nodes, ["a_number", "b_number"])
    rows = [{"a": "1", "b": "x" if n == bad_row else "2"} for n in range(1, 12)]
    message = run(model, "a.jsonl", json_lines(rows), "--batch-size", 4).refusal
    assert message.startswith(
        f"a.jsonl: row {bad_row}, column 'b': the model refuses \"x\": String"
    )
    message = run(model, "a.jsonl", json_lines(rows[bad_row - 1 : bad_row])).refusal
    assert "row 1: the model refuses this row, in which 'a' is \"1\", 'b' is \"x\"" in message


def test_model_that_takes_one_row_at_a_time_gets_advice(run, model_of):
    nodes = [const("size", [1]), node("y", "Reshape", "x", "size")]
    model = model_of({"x": TEXT}, nodes, ["y"])
    assert "--batch-size 1" in run(model, "a.csv", "x\na\nb\nc").refusal
    assert run(model, "a.csv", "x\na\nb", "--batch-size", 1).rows == [{"y": "a"}, {"y": "b"}]


def test_rows_that_fail_only_together_are_not_blamed_singly(run, model_of):
    model = model_of({"x": TEXT}, [node("y", "DecodeRaw", "x", out_type=tf.uint8)], ["y"])
    message = run(model, "a.csv", "x\na\nb\nc\ndd").refusal
    assert "rows 3 to 4: the model fails on these rows together" in message


@pytest.fixture
def lacking(tmp_path):
    """It has two graphs, and one signature of the first needs ops that tfops lacks."""
    table = node(
        "words", "HashTableV2", key_dtype=tf.string, value_dtype=tf.int64, shared_name=b"w"
    )
    nodes = [placeholder("x"), table, node("y", "Neg", "x"), node("z", "Exotic", "x", "words")]
    signatures = {"serving_default": (["x"], ["z"]), "plain": (["x"], ["y"])}
    other = meta_graph([placeholder("x"), node("y", "Square", "x")], tags=["serve", "gpu"])
    return write_model(tmp_path / "lacking", meta_graph(nodes, signatures), other)


def test_signature_and_graph_are_chosen(run, lacking):
    assert run(lacking, "a.csv", "x\n3", "--signature", "plain").rows == [{"y": -3}]
    assert run(lacking, "a.csv", "x\n3", "--tags", "serve,gpu").rows == [{"y": 9}]
    assert run(lacking, "a.csv", "x\n3").refusal.endswith("serving_default: Exotic")
    message = run(lacking, "a.csv", "x\n3", "--signature", "other").refusal
    assert "no signature 'other'. It has 'plain', 'serving_default'" in message


def test_show_describes_a_model_that_lacks_ops(command, lacking):
    status, out, err = command("show", lacking)
    assert (status, err) == (0, "")
    assert "signature serving_default:\n  input   x  float32[?]\n  output  z  float32[...]\n" in out
    assert "missing ops:\n  serving_default:  Exotic\n" in out
    assert "tables:\n  w  string -> int64  not loaded\n" in out


def test_show_lists_signatures_tables_and_size(command):
    out = command("show", MODELS / "stateful_tables" / "model").out
    assert "signature forget:\n  input   user_id  string[?]\n  output  users    int64[]\n" in out
    assert "  tastes      string -> float32[4]  50 entries, mutable\n" in out
    assert " kB (graph " in out
    assert "missing ops: none" in out


def test_show_lists_the_features_that_a_signature_parses(command):
    lines = command("show", MODELS / "example_ranking" / "model").out.splitlines()
    assert ["feature", "genres", "string[?]"] in [each.split() for each in lines]


def test_show_prints_the_signatures_before_it_fails_on_damaged_weights(command, tmp_path):
    folder = shutil.copytree(MODELS / "stateful_tables" / "model", tmp_path / "copy")
    (folder / "variables" / "variables.index").write_bytes(b"damaged")
    result = command("show", folder)
    assert "signature record:" in result.out
    assert "variables.index" in result.refusal


def test_wrong_paths_are_refused(command, lacking, tmp_path):
    assert "'absent' is not a SavedModel" in command("show", "absent").refusal
    assert "cannot read a.csv: No such file" in command("run", lacking, "a.csv").refusal
    assert "it is a folder" in command("run", lacking, tmp_path).refusal


@pytest.mark.parametrize(
    "option", ["--batch-size=0", "--format=xlsx", "--delimiter=ab", "--encoding=hex"]
)
def test_wrong_option_is_refused(command, capfd, option):
    with pytest.raises(SystemExit, match="2"):
        command("run", "model", "a.csv", option)
    assert f"argument {option.partition('=')[0]}: '" in capfd.readouterr().err
