"""tf.train.Example and its parts."""

import copy
import pickle

import pytest
from google.protobuf import json_format, text_format
from record_cases import example
from support import run_script

import tfops
from tfops._base.messages import Field, message_classes


def build(lib):
    train = lib.train
    features = {
        "age": train.Feature(int64_list=train.Int64List(value=[-3, 2**40])),
        "name": train.Feature(bytes_list=train.BytesList(value=[b"\xff", b""])),
        "price": train.Feature(float_list=train.FloatList(value=[2.5])),
    }
    return train.Example(features=train.Features(feature=features))


def test_example_has_the_bytes_that_the_parser_reads(lib):
    expected = example(age=[-3, 2**40], name=[b"\xff", b""], price=[2.5])
    assert build(lib).SerializeToString(deterministic=True) == expected
    assert lib.train.Example.FromString(expected) == build(lib)


def test_feature_has_one_kind_at_a_time(lib):
    feature = build(lib).features.feature["age"]
    feature.float_list.value.append(1)
    assert (feature.WhichOneof("kind"), list(feature.int64_list.value)) == ("float_list", [])


def test_messages_pickle_and_copy():
    whole = build(tfops)
    parts = whole.features.feature
    lists = parts["age"].int64_list, parts["name"].bytes_list, parts["price"].float_list
    for message in (whole, whole.features, parts["age"], *lists):
        assert pickle.loads(pickle.dumps(message)) == copy.deepcopy(message) == message
        assert b"tfops.train" in pickle.dumps(message)


@pytest.mark.parametrize("implementation", ["upb", "python"])
def test_pickle_opens_in_a_new_process_on_either_protobuf(implementation):
    script = f"""
        import pickle, sys, tfops
        tfops.io.parse_example, tfops.io.TFRecordWriter, tfops.train
        assert "google.protobuf" not in sys.modules
        example = pickle.loads(pickle.dumps(pickle.loads({pickle.dumps(build(tfops))})))
        print(example.features.feature["price"].float_list.value)
    """
    result = run_script(script, PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION=implementation)
    assert result.stdout + result.stderr == "[2.5]\n"


@pytest.mark.tensorflow
def test_text_and_json_are_tensorflows_in_one_process(tensorflow):
    ours, theirs = build(tfops), build(tensorflow)
    assert ours.DESCRIPTOR.full_name == theirs.DESCRIPTOR.full_name
    assert text_format.Parse(str(theirs), tfops.train.Example()) == ours
    assert json_format.MessageToDict(ours) == json_format.MessageToDict(theirs)


def test_messages_may_nest_in_a_circle_and_be_described_in_part():
    name = Field("name", 1, "string")
    children = Field("child_by_id", 2, "Node", keyed_by="int32")
    whole = message_classes("trees", {"Node": [name, children]}, __name__)["Node"]
    part = message_classes("trees", {"Node": [name]}, __name__)["Node"]
    tree = whole(name="root", child_by_id={4: whole(name="leaf")})
    read = part.FromString(tree.SerializeToString())
    assert read.name == "root"
    assert whole.FromString(read.SerializeToString()) == tree
