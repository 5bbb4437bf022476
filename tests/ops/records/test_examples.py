"""parse_example, and what it makes of odd and broken records."""

import pickle
from random import Random

import numpy as np
import pytest
from record_cases import example, feature, field, record_of, varint
from support import assert_tensor

import tfops


def parse(lib, records, spec):
    return lib.io.parse_example(records, {"a": spec})["a"]


def values_of(lib, record, dtype="int64"):
    return parse(lib, [record], lib.io.VarLenFeature(dtype)).values.numpy().tolist()


def test_missing_feature_or_one_of_no_kind_gives_the_default(lib):
    records = [example(a=[5]), example(b=[6]), example(a=None), b""]
    assert_tensor(parse(lib, records, lib.io.FixedLenFeature([], lib.int64, 99)), [5, 99, 99, 99])


def test_empty_list_is_not_a_missing_feature(lib):
    with pytest.raises(lib.errors.InvalidArgumentError):
        parse(lib, [example(a=feature([], "int64"))], lib.io.FixedLenFeature([], lib.int64, 99))


@pytest.mark.parametrize("packed", [True, False])
def test_packed_and_unpacked_lists_both_parse(lib, packed):
    integers = [0, -1, 2**63 - 1, -(2**63), *(2**bits - 1 for bits in range(7, 63, 7)), 2**56]
    assert values_of(lib, example(a=feature(integers, packed=packed))) == integers
    assert values_of(lib, example(a=feature([0.5, -2.0], packed=packed)), "float32") == [0.5, -2]


def test_last_of_two_joined_records_wins(lib):
    joined = example(a=[1, 2], b=[b"kept"]) + example(a=[3])
    specs = {
        "a": lib.io.FixedLenFeature([], lib.int64),
        "b": lib.io.FixedLenFeature([], lib.string),
    }
    parsed = lib.io.parse_single_example(joined, specs)
    assert (parsed["a"].numpy(), parsed["b"].numpy()) == (3, b"kept")


def test_unknown_fields_and_unwanted_features_are_passed_over(lib):
    unknown = field(2, b"lists") + b"\x18\x81\x01" + b"\x21" + bytes(8) + b"\x2d" + bytes(4)
    assert values_of(lib, unknown + example(b=b"\xff", a=[1]) + unknown) == [1]


def test_key_may_follow_its_value(lib):
    assert values_of(lib, field(1, field(1, field(2, feature([5])) + field(1, b"a")))) == [5]


def test_entry_may_leave_out_an_empty_key_or_value(tf):
    record = field(1, field(1, field(1, b"a")) + field(1, field(2, feature([5]))))
    parsed = tf.io.parse_single_example(
        record, dict.fromkeys(["a", ""], tf.io.FixedLenFeature([], "int64", 9))
    )
    assert {key: int(each) for key, each in parsed.items()} == {"a": 9, "": 5}


def test_list_in_several_runs_is_read_whole_as_protobuf_does(tf):
    record = example(a=field(3, field(1, b"\1\2") + b"\x08\3" + field(1, b"\4")))
    assert tf.train.Example.FromString(record).features.feature["a"].int64_list.value == [
        1,
        2,
        3,
        4,
    ]
    assert values_of(tf, record) == [1, 2, 3, 4]


def test_default_is_given_the_shape_of_the_feature(lib):
    spec = lib.io.FixedLenFeature([2, 1], lib.float32, [7, 8])
    assert_tensor(parse(lib, [b"", example(a=[1.0, 2.0])], spec), [[[7], [8]], [[1], [2]]])
    assert_tensor(parse(lib, [b""], lib.io.FixedLenFeature([1], lib.string, "x\0")), [[b"x\0"]])
    spec = lib.io.FixedLenSequenceFeature([], lib.string, True, ["-"])
    assert_tensor(parse(lib, [b"", example(a=[b"x"])], spec), [[b"-"], [b"x"]])


def test_variable_lengths_come_as_sparse_ragged_or_padded(lib):
    records = [example(a=[b"x", b"y"]), b"", example(a=[b""])]
    sparse = parse(lib, records, lib.io.VarLenFeature(lib.string))
    assert_tensor(sparse.indices, [[0, 0], [0, 1], [2, 0]])
    assert_tensor(sparse.dense_shape, [3, 2])
    ragged = parse(lib, records, lib.io.RaggedFeature(lib.string))
    assert ragged.to_list() == [[b"x", b"y"], [], [b""]]
    padded = parse(lib, records, lib.io.FixedLenSequenceFeature([], lib.string, True, "-"))
    assert_tensor(padded, [[b"x", b"y"], [b"-", b"-"], [b"", b"-"]])


def test_results_are_in_tensorflows_order(lib):
    fixed, listed = lib.io.FixedLenFeature([], lib.int64, 0), lib.io.VarLenFeature(lib.int64)
    ragged, renamed = lib.io.RaggedFeature(lib.int64), lib.io.RaggedFeature(lib.int64, "v")
    specs = {"b": ragged, "a": renamed, "d": fixed, "c": fixed, "f": listed, "e": listed}
    assert list(lib.io.parse_example([b""], specs)) == ["e", "f", "c", "d", "b", "a"]


def test_one_record_has_no_axis_of_records(lib):
    specs = {
        "a": lib.io.VarLenFeature(lib.int64),
        "b": lib.io.RaggedFeature(lib.int64),
        "c": lib.io.FixedLenSequenceFeature([2], lib.int64, allow_missing=True),
    }
    parsed = lib.io.parse_single_example(example(a=[1, 2], b=[3], c=[4, 5, 6, 7]), specs)
    assert_tensor(parsed["a"].indices, [[0], [1]])
    assert_tensor(parsed["b"], [3])
    assert_tensor(parsed["c"], [[4, 5], [6, 7]])
    with pytest.raises(ValueError, match="scalar"):
        lib.io.parse_single_example([b""], specs)


def test_trace_knows_the_shapes_and_takes_a_traced_default(lib):
    @lib.function(input_signature=[lib.TensorSpec([None], lib.string), lib.TensorSpec([], "int64")])
    def program(records, default):
        specs = {
            "a": lib.io.FixedLenFeature([], lib.int64, default),
            "b": lib.io.FixedLenSequenceFeature([2], lib.int64, True, default),
            "c": lib.io.RaggedFeature(lib.string),
            "d": lib.io.VarLenFeature(lib.float32),
        }
        parsed = lib.io.parse_example(records, specs)
        assert [parsed[key].shape.rank for key in "abcd"] == [1, 3, 2, 2]
        return parsed

    for default in (7, 8):
        parsed = program([example(b=[1, 2], c=[b"x"]), example(a=[3], d=[0.5])], default)
        assert_tensor(parsed["a"], [default, 3])
        assert_tensor(parsed["b"], [[[1, 2]], [[default, default]]])
        assert parsed["c"].to_list() == [[b"x"], []]
        assert_tensor(parsed["d"].indices, [[1, 0]])


def test_record_of_unknown_rank_is_checked_when_the_graph_runs(tf):
    specs = {"a": tf.io.FixedLenFeature([], tf.int64)}
    signature = [tf.TensorSpec(None, tf.string)]
    program = tf.function(lambda each: tf.io.parse_single_example(each, specs)["a"], signature)
    assert int(program(example(a=[4]))) == 4
    with pytest.raises(tf.errors.InvalidArgumentError):
        program([example(a=[4])])


def test_specs_that_were_traced_serve_eager_calls_too(tf):
    specs = {"a": tf.io.FixedLenFeature([1, 1], tf.int64, 3)}
    traced = tf.function(lambda records: tf.io.parse_example(records, specs))
    assert_tensor(traced(tf.constant([b""]))["a"], [[[3]]])
    assert_tensor(tf.io.parse_example([b""], specs)["a"], [[[3]]])


@pytest.mark.parametrize("kind", [list, np.array])
def test_change_to_the_specs_is_seen(tf, kind):
    default = kind([1, 2])
    specs = {"a": tf.io.FixedLenFeature([2], tf.int64, default)}
    assert_tensor(tf.io.parse_example(b"", specs)["a"], [1, 2])
    default[0] = 5
    assert_tensor(tf.io.parse_example(b"", specs)["a"], [5, 2])
    specs["a"].shape.append(1)
    assert_tensor(tf.io.parse_example(b"", specs)["a"], [[5], [2]])
    specs["b"] = specs.pop("a")
    assert list(tf.io.parse_example(b"", specs)) == ["b"]


def test_many_records_with_many_keys_are_parsed_in_order(every_kernel):
    random = Random(0)
    keys = [f"a feature, number {n} of many"[-n % 20 :] + str(n) for n in range(30)]
    makers = {"int64": lambda: random.getrandbits(40), "string": lambda: random.randbytes(5)}
    makers["float32"] = lambda: float(random.randrange(99))
    dtypes = dict(zip(keys, list(makers) * 10, strict=True))
    fixed = keys[::2]

    def row():
        counts = {
            key: 2 if key in fixed else random.randrange(4) for key in random.sample(keys, 30)
        }
        return {key: [makers[dtypes[key]]() for _ in range(n)] for key, n in counts.items()}

    rows = [row() for _ in range(300)]
    records = [record_of((k.encode(), feature(v, dtypes[k])) for k, v in e.items()) for e in rows]
    specs = {key: tfops.io.RaggedFeature(dtype) for key, dtype in dtypes.items()}
    specs |= {key: tfops.io.FixedLenFeature([2], dtypes[key]) for key in fixed}
    for key, column in tfops.io.parse_example(records * 3, specs).items():
        found = column.numpy().tolist() if key in fixed else column.to_list()
        assert found == [each[key] for each in rows] * 3
    records[100] = records[250] = b""
    with pytest.raises(tfops.errors.InvalidArgumentError, match="record 100 lacks"):
        tfops.io.parse_example(records, specs)


BAD_RECORDS = {
    "lacks the feature 'a', which has no default": example(b=[1]),
    "has float32 values in the feature 'a', which is parsed as int64": example(a=[1.0, 2.0]),
    r"has 3 values in the feature 'a', but the shape \[2\] needs 2": example(a=[1, 2, 3]),
    "is cut short or malformed in the feature 'b'": example(a=[1, 2], b=[b"word"])[:-2],
    "is cut short or malformed after the feature 'a'": example(a=[1, 2], b=None)[:-4],
    "is cut short or malformed in the feature 'a'": example(a=field(3, field(1, b"\1\x80"))),
    "is not a tf.Example: 'some text'": b"some text",
}


@pytest.mark.parametrize("fault", BAD_RECORDS)
def test_error_names_the_record_and_the_feature(lib, fault):
    records, specs = (
        [example(a=[1, 2]), BAD_RECORDS[fault]],
        {"a": lib.io.FixedLenFeature([2], "int64")},
    )
    message = rf"record 1 \('second'\) {fault}" if lib is tfops else None
    with pytest.raises(lib.errors.InvalidArgumentError, match=message):
        lib.io.parse_example(records, specs, ["first", "second"])


def test_record_cut_anywhere_is_refused(tf):
    whole = example(b=[b"word"], a=[1, 300], c=[0.5])
    for length in range(1, len(whole)):
        with pytest.raises(tf.errors.InvalidArgumentError, match="record 0 is"):
            values_of(tf, whole[:length])


MALFORMED = {
    "a length past any memory": b"\x0a" + varint(2**64 - 1),
    "a varint of eleven bytes": example(a=field(3, field(1, b"\x80" * 10 + b"\1"))),
    "zeros": bytes(8),
    "a cut unknown field": example(a=[1]) + field(2, b"lists")[:-1],
    "two lists in a feature": example(a=feature([1]) + feature([2])),
    "an unknown kind": example(a=field(4, b"")),
    "a list of another layout": example(a=field(3, b"\x0d" + bytes(4))),
}


@pytest.mark.parametrize("name", MALFORMED)
def test_malformed_record_is_refused(tf, name):
    with pytest.raises(tf.errors.InvalidArgumentError, match="record 0 is"):
        values_of(tf, MALFORMED[name])


def test_part_of_a_float_is_refused(tf):
    with pytest.raises(tf.errors.InvalidArgumentError, match="malformed in the feature 'a'"):
        values_of(tf, example(a=field(2, field(1, bytes(6)))), "float32")


def test_sequence_must_have_whole_items(lib):
    with pytest.raises(lib.errors.InvalidArgumentError, match="multiple of"):
        parse(lib, [example(a=[1, 2, 3])], lib.io.FixedLenSequenceFeature([2], lib.int64, True))


def test_bad_specs_are_refused(lib):
    io = lib.io
    for specs in (
        {},
        {"a": lib.int64},
        {"a": io.VarLenFeature(None)},
        {"a": io.FixedLenFeature([None], lib.int64)},
        {"a": io.FixedLenFeature(None, lib.int64)},
        {"a": io.FixedLenSequenceFeature([], lib.int64)},
        {"a": io.VarLenFeature(lib.int64), "b": io.RaggedFeature(lib.int64, "a")},
        {"a": io.RaggedFeature(lib.string), "b": io.RaggedFeature(lib.int64, "a")},
    ):
        with pytest.raises(ValueError, match=r"(?i)feature|key"):
            io.parse_example([b""], specs)
    for spec in ([], lib.int32, 1), ([2], lib.int64, 1), ([0], lib.int64), ([2**40] * 2, lib.int64):
        with pytest.raises(lib.errors.InvalidArgumentError):
            parse(lib, [b""], io.FixedLenFeature(*spec))


@pytest.mark.parametrize(
    "change",
    [
        {"dense_keys": ["a"]},
        {"dense_keys": []},
        {"sparse_keys": []},
        {"sparse_types": []},
        {"sparse_types": ["int32"]},
        {"dense_defaults": []},
        {"dense_defaults": [[1.0]]},
        {"dense_shapes": []},
        {"dense_shapes": [None]},
        {"dense_shapes": [[1, None]]},
    ],
    ids=str,
)
def test_raw_arguments_that_disagree_are_refused(tf, change):
    arguments = {"sparse_keys": ["a"], "sparse_types": ["int64"], "dense_keys": ["b"]}
    arguments |= {"dense_defaults": [1.0], "dense_shapes": [[]], **change}
    ragged = {"ragged_keys": [], "ragged_value_types": [], "ragged_split_types": []}
    for call in (
        lambda: tf.raw_ops.ParseExample(serialized=[b""], names=[], **arguments),
        lambda: tf.raw_ops.ParseSingleExample(serialized=b"", num_sparse=1, **arguments),
        lambda: tf.ops.parse_example_v2(b"", [], num_sparse=1, **ragged, **arguments),
    ):
        for run in (call, tf.function(call)):
            with pytest.raises(tf.errors.InvalidArgumentError):
                run()


def test_specs_pickle():
    io = tfops.io
    specs = [
        io.FixedLenFeature([2], tfops.int64, [1, 2]),
        io.FixedLenSequenceFeature([], tfops.string, True),
        io.VarLenFeature(tfops.float32),
        io.SparseFeature("i", "v", tfops.float32, 9),
        io.RaggedFeature(tfops.int64, "v", [io.RaggedFeature.RowLengths("n")]),
    ]
    assert repr(pickle.loads(pickle.dumps(specs))) == repr(specs)
    assert b"tfops._" not in pickle.dumps(specs)
