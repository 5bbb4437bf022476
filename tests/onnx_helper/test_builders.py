import warnings

import numpy as np
import pytest
from low_bit_oracle import expected_cast, sample
from numpy.testing import assert_array_equal
from support import run_script

from tfops import subbyte
from tfops.onnx import helper

onnx = pytest.importorskip("onnx")
T, A = onnx.TensorProto, onnx.AttributeProto


def model_of(node, initializers, shape, **options):
    output = helper.make_tensor_value_info("y", T.FLOAT, shape)
    model = helper.make_model(helper.make_graph([node], "g", [], [output], initializers), **options)
    onnx.checker.check_model(model, full_check=True)
    return model


def run_in_onnxruntime(model):
    runtime = pytest.importorskip("onnxruntime")
    return runtime.InferenceSession(model.SerializeToString()).run(None, {})[0]


@pytest.mark.parametrize(
    "name",
    ["float16", "bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"],
)
def test_onnxruntime_reads_low_bit_tensors(name):
    x = sample((3, 111))
    tensor = helper.make_tensor("x", helper.np_dtype_to_tensor_dtype(name), x.shape, x)
    model = model_of(helper.make_node("Cast", ["x"], ["y"], to=T.FLOAT), [tensor], x.shape)
    assert_array_equal(run_in_onnxruntime(model), expected_cast(x, name).astype(np.float32))


@pytest.mark.parametrize(("number", "name"), [(T.INT4, "int4"), (T.UINT4, "uint4")])
def test_onnxruntime_dequantizes_packed_weights_alike(number, name):
    x, scale, zero_point = sample((3, 77)), np.abs(sample((3, 3))), np.arange(9).reshape(3, 3) % 7
    packed = subbyte.quantize(x, name, scale, zero_point, block_size=32)
    tensors = [
        helper.make_tensor("x", number, x.shape, packed, raw=True),
        helper.make_tensor("scale", T.FLOAT, scale.shape, scale),
        helper.make_tensor("zero", number, scale.shape, zero_point),
    ]
    node = helper.make_node("DequantizeLinear", ["x", "scale", "zero"], ["y"], block_size=32)
    expected = subbyte.dequantize(packed, name, x.shape, scale, zero_point, block_size=32)
    assert_array_equal(run_in_onnxruntime(model_of(node, tensors, x.shape)), expected)


def test_onnxs_reference_runs_an_mxfp4_model():
    pytest.importorskip("onnx", "1.24")
    from onnx.reference import ReferenceEvaluator

    tensors = [
        helper.make_tensor("x", T.FLOAT4E2M1, [1, 3], [0.5, -1.4, 100]),
        helper.make_tensor("scale", T.FLOAT8E8M0, [1, 2], [3, 0.5]),
    ]
    node = helper.make_node(
        "DequantizeLinear", ["x", "scale"], ["y"], block_size=2, output_dtype=T.FLOAT
    )
    model = model_of(node, tensors, [1, 3], opset_imports=[helper.make_opsetid("", 24)])
    assert model.ir_version == 12
    assert ReferenceEvaluator(model).run(None, {})[0].tolist() == [[2, -6, 3]]


def test_model_versions():
    graph = helper.make_graph([], "g", [], [])
    model = helper.make_model(graph, producer_name="p")
    assert (model.ir_version, model.opset_import[0].version, model.producer_name) == (10, 22, "p")
    old = [helper.make_opsetid("", 13)]
    assert helper.make_model(graph, opset_imports=old).ir_version == 10
    assert helper.make_model(graph, ir_version=8).ir_version == 8
    assert helper.make_model_gen_version(graph, opset_imports=old).ir_version == 7
    assert helper.make_model_gen_version(graph, opset_imports=old, ir_version=9).ir_version == 9


@pytest.mark.parametrize("number", helper.get_all_tensor_dtypes(), ids=T.DataType.Name)
def test_model_has_the_lowest_ir_version_that_its_element_types_allow(number):
    pytest.importorskip("onnx", "1.24")  # Its checker knows when each type was added.
    graph = helper.make_graph([], "g", [], [], [helper.make_tensor("w", number, [0], [])])
    lowest = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 9)])
    default = helper.make_model(graph)
    onnx.checker.check_model(lowest)
    onnx.checker.check_model(default)
    assert default.ir_version == max(10, lowest.ir_version)
    assert helper.make_model(graph, ir_version=8).ir_version == 8
    lowest.ir_version -= 1
    with pytest.raises(onnx.checker.ValidationError):
        onnx.checker.check_model(lowest)


@pytest.mark.skipif(not hasattr(T, "INT2"), reason="the installed onnx has no INT2")
def test_element_type_raises_the_ir_version_from_anywhere_in_the_model():
    tensor = helper.make_tensor("w", T.INT2, [1], [1])
    sparse = helper.make_sparse_tensor(tensor, helper.make_tensor("i", T.INT64, [1], [0]), [2])
    plain = helper.make_tensor_type_proto(T.INT2, [1])
    nested = helper.make_optional_type_proto(
        helper.make_sequence_type_proto(helper.make_map_type_proto(T.INT64, plain))
    )
    inner = onnx.GraphProto(initializer=[tensor])
    held = [tensor, sparse, plain, inner]
    nodes = [helper.make_node("X", [], [], a=each) for one in held for each in (one, [one])]
    types = [plain, nested, helper.make_sparse_tensor_type_proto(T.INT2, [1])]
    values = [helper.make_value_info("v", each) for each in types]

    graphs = [onnx.GraphProto(node=[node]) for node in nodes]
    graphs += [onnx.GraphProto(sparse_initializer=[sparse])]
    for field in ("input", "output", "value_info"):
        graphs += [onnx.GraphProto(**{field: [value]}) for value in values]
    for graph in graphs:
        assert helper.make_model(graph).ir_version == 13, graph
    for part in ({"node": nodes}, {"value_info": values}, {"attribute_proto": nodes[0].attribute}):
        model = helper.make_model(onnx.GraphProto(), functions=[onnx.FunctionProto(**part)])
        assert model.ir_version == 13, part


def test_lowest_ir_version():
    def lowest(*pairs, **options):
        opsets = [helper.make_opsetid(*pair) for pair in pairs]
        return helper.find_min_ir_version_for(opsets, **options)

    assert [lowest(("", version)) for version in range(1, 10)] == [3] * 8 + [4]
    assert lowest(("", 10), ("ai.onnx.ml", 3)) == 8
    assert lowest() == lowest(("custom", 2), ignore_unknown=True) == 3
    with pytest.raises(ValueError, match="version 2 of the domain 'custom'"):
        lowest(("custom", 2))
    versions = helper.create_op_set_id_version_map(helper.VERSION_TABLE)
    assert versions["ai.onnx.preview.training", 1] == 7
    assert versions.items() <= helper.OP_SET_ID_VERSION_MAP.items()


@pytest.mark.parametrize(
    ("value", "attr_type", "read_back"),
    [
        (True, A.INT, 1),
        (np.True_, A.INT, 1),
        (np.array(3), A.INT, 3),
        (np.float16(0.5), A.FLOAT, 0.5),
        ("é", A.STRING, b"\xc3\xa9"),
        (np.str_("a\0"), A.STRING, b"a\0"),
        ([True, np.False_], A.INTS, [1, 0]),
        (np.arange(2), A.INTS, [0, 1]),
        ([1, 2.5], A.FLOATS, [1, 2.5]),
        (("a", b"b"), A.STRINGS, [b"a", b"b"]),
    ],
)
def test_attribute_types(value, attr_type, read_back):
    (in_node,) = helper.make_node("Op", [], [], a=value).attribute
    assert in_node == helper.make_attribute("a", value)
    assert (in_node.type, helper.get_attribute_value(in_node)) == (attr_type, read_back)


def test_node_attributes_are_sorted_and_none_is_skipped():
    node = helper.make_node("Op", "x", ("y",), "n", domain="d", b=1, c=None, a=2)
    assert [attribute.name for attribute in node.attribute] == ["a", "b"]
    assert (node.input, node.output, node.name, node.domain) == (["x"], ["y"], "n", "d")


def test_an_attribute_reference_refers():
    reference = helper.make_attribute_ref("a", A.FLOAT)
    assert reference == A(name="a", ref_attr_name="a", type=A.FLOAT)


ONE_TENSOR = helper.make_sequence("s", onnx.SequenceProto.TENSOR, [T(data_type=T.FLOAT)])


def test_maps():
    assert helper.make_map("m", T.INT64, [7], ONE_TENSOR).keys == [7]
    assert helper.make_map("m", T.STRING, ["é"], ONE_TENSOR).string_keys == [b"\xc3\xa9"]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: helper.make_node("X", "ab", "y"), TypeError, "`inputs` .* 'ab'"),
        (lambda: helper.make_node("X", [], "out"), TypeError, "`outputs` .* 'out'"),
        (lambda: helper.make_node("X", [], [], a={"k": 1}), TypeError, "'a' cannot be a mapping"),
        (lambda: helper.make_attribute("a", None), TypeError, "None"),
        (lambda: helper.make_attribute("a", 1.5, attr_type=A.INT), TypeError, "FLOAT"),
        (lambda: helper.make_attribute("a", [1], attr_type=A.INT), TypeError, "'a' is a list"),
        (lambda: helper.make_attribute("a", []), ValueError, "empty"),
        (lambda: helper.make_attribute("a", [1, "b"]), ValueError, "infer"),
        (lambda: helper.make_map("m", T.INT64, [1, 2], ONE_TENSOR), ValueError, "2 `keys` but 1"),
        (lambda: helper.make_map("m", T.FLOAT, [1.0], ONE_TENSOR), TypeError, "`key_type` .*FLOAT"),
        (lambda: helper.strip_doc_string("text"), TypeError, "'text'"),
    ],
)
def test_mistakes_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("make_tensor_type_proto", []),
        ("make_sparse_tensor_type_proto", []),
        ("make_tensor_value_info", ["v"]),
        ("make_sparse_tensor_value_info", ["v"]),
        ("make_tensor_sequence_value_info", ["v"]),
    ],
)
def test_shapes_take_numpy_integers(name, first):
    ours, theirs = getattr(helper, name), getattr(onnx.helper, name)
    last = [*["doc"] * len(first), ["N", "C", "H"]]
    expected = theirs(*first, T.FLOAT, [2, "n", None], *last)
    assert ours(*first, T.FLOAT, [np.int64(2), "n", None], *last) == expected
    for shape in (None, []):
        assert ours(*first, T.FLOAT, shape) == theirs(*first, T.FLOAT, shape)


def test_a_graph_prints_without_a_warning():
    x = helper.make_tensor_value_info("x", T.FLOAT, [2, "n", None])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        text = helper.printable_graph(helper.make_graph([], "g", [x], [x]))
    assert text == "graph g (\n  %x[FLOAT, 2xnx?]\n) {\n  return %x\n}"


def test_doc_strings_are_stripped_at_any_depth():
    def build(doc):
        inner = helper.make_graph([], "inner", [], [], doc_string=doc)
        node = helper.make_node("If", [], [], doc_string=doc, then_branch=inner)
        return helper.make_model(helper.make_graph([node], "g", [], [], doc_string=doc))

    model = build("text")
    helper.strip_doc_string(model)
    assert model == build(None)


def test_removed_names_come_back_only_when_asked():
    run_script("""
        import numpy as np
        import onnx
        before = dict(vars(onnx.helper)), dict(vars(onnx.numpy_helper))
        import tfops.onnx
        assert before == (vars(onnx.helper), vars(onnx.numpy_helper))

        tfops.onnx.restore_removed_names()
        tfops.onnx.restore_removed_names()
        assert all(vars(onnx.helper)[name] is value for name, value in before[0].items())
        from onnx import mapping
        from onnx.helper import float32_to_bfloat16, split_complex_to_pairs
        from onnx.mapping import TENSOR_TYPE_TO_NP_TYPE
        from onnx.numpy_helper import unpack_int4
        from onnx.subbyte import float32x2_to_4bitx2, unpack_single_4bitx2

        assert float32_to_bfloat16(-2.0) == 0xC000
        assert mapping.NP_TYPE_TO_TENSOR_TYPE[np.dtype("float32")] == onnx.TensorProto.FLOAT
        assert TENSOR_TYPE_TO_NP_TYPE[onnx.TensorProto.INT64] == np.int64
        assert float32x2_to_4bitx2(1.2, 20, False) == 0xF1
        assert unpack_single_4bitx2(np.uint8(0xF1), True) == (1, -1)
    """)
