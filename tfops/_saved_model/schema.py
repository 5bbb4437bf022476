"""The protobuf messages of a SavedModel, with only the fields that the loader reads."""

from typing import Any, TypeAlias

from tfops._base.messages import Field, message_classes

Message: TypeAlias = Any


def _many(name: str, number: int, type: str) -> Field:
    return Field(name, number, type, repeated=True)


def _by_name(name: str, number: int, type: str) -> Field:
    return Field(name, number, type, keyed_by="string")


def _kind(name: str, number: int, type: str) -> Field:
    return Field(name, number, type, oneof="kind")


_TENSORS = {
    "Shape": [_many("dim", 2, "Dim"), Field("unknown_rank", 3, "bool")],
    "Dim": [Field("size", 1, "int64")],
    "Tensor": [
        Field("dtype", 1, "int32"),
        Field("tensor_shape", 2, "Shape"),
        Field("tensor_content", 4, "bytes"),
        _many("float_val", 5, "float"),
        _many("double_val", 6, "double"),
        _many("int_val", 7, "int32"),
        _many("string_val", 8, "bytes"),
        _many("scomplex_val", 9, "float"),
        _many("int64_val", 10, "int64"),
        _many("bool_val", 11, "bool"),
        _many("dcomplex_val", 12, "double"),
        _many("half_val", 13, "int32"),
        _many("uint32_val", 16, "uint32"),
        _many("uint64_val", 17, "uint64"),
        Field("float8_val", 18, "bytes"),
    ],
}

_GRAPHS = {
    "Graph": [_many("node", 1, "Node"), Field("library", 2, "Library")],
    "Node": [
        Field("name", 1, "string"),
        Field("op", 2, "string"),
        _many("input", 3, "string"),
        _by_name("attr", 5, "Attribute"),
    ],
    "Attribute": [
        _kind("list", 1, "Attributes"),
        _kind("s", 2, "bytes"),
        _kind("i", 3, "int64"),
        _kind("f", 4, "float"),
        _kind("b", 5, "bool"),
        _kind("type", 6, "int32"),
        _kind("shape", 7, "Shape"),
        _kind("tensor", 8, "Tensor"),
        _kind("func", 10, "Named"),
    ],
    "Attributes": [
        _many("s", 2, "bytes"),
        _many("i", 3, "int64"),
        _many("f", 4, "float"),
        _many("b", 5, "bool"),
        _many("type", 6, "int32"),
        _many("shape", 7, "Shape"),
        _many("tensor", 8, "Tensor"),
        _many("func", 9, "Named"),
    ],
    "Named": [Field("name", 1, "string")],
    "Library": [_many("function", 1, "Function")],
    "Function": [
        Field("signature", 1, "FunctionSignature"),
        _many("node_def", 3, "Node"),
        _by_name("ret", 4, "string"),
        _by_name("control_ret", 6, "string"),
    ],
    "FunctionSignature": [
        Field("name", 1, "string"),
        _many("input_arg", 2, "Named"),
        _many("output_arg", 3, "Named"),
    ],
}

_META_GRAPHS = {
    "SavedModel": [_many("meta_graphs", 2, "MetaGraph")],
    "MetaGraph": [
        Field("meta_info_def", 1, "MetaInfo"),
        Field("graph_def", 2, "Graph"),
        Field("saver_def", 3, "Saver"),
        _by_name("collection_def", 4, "Collection"),
        _by_name("signature_def", 5, "Signature"),
        _many("asset_file_def", 6, "AssetFile"),
        Field("object_graph_def", 7, "ObjectGraph"),
    ],
    "MetaInfo": [
        _many("tags", 4, "string"),
        Field("tensorflow_version", 5, "string"),
        Field("tensorflow_git_version", 6, "string"),
    ],
    "Saver": [Field("restore_op_name", 3, "string")],
    "Collection": [
        Field("node_list", 1, "Texts"),
        Field("bytes_list", 2, "Blobs"),
        Field("any_list", 5, "Packets"),
    ],
    "Texts": [_many("value", 1, "string")],
    "Blobs": [_many("value", 1, "bytes")],
    "Packets": [_many("value", 1, "Packet")],
    "Packet": [Field("value", 2, "bytes")],
    "CollectedVariable": [Field("variable_name", 1, "string")],
    "AssetFile": [Field("tensor_info", 1, "TensorInfo"), Field("filename", 2, "string")],
    "Signature": [
        _by_name("inputs", 1, "TensorInfo"),
        _by_name("outputs", 2, "TensorInfo"),
        _by_name("defaults", 4, "Tensor"),
    ],
    "TensorInfo": [
        _kind("name", 1, "string"),
        Field("dtype", 2, "int32"),
        Field("tensor_shape", 3, "Shape"),
        _kind("coo_sparse", 4, "SparseInfo"),
        _kind("composite_tensor", 5, "CompositeInfo"),
    ],
    "SparseInfo": [
        Field("values_tensor_name", 1, "string"),
        Field("indices_tensor_name", 2, "string"),
        Field("dense_shape_tensor_name", 3, "string"),
    ],
    "CompositeInfo": [Field("type_spec", 1, "TypeSpec"), _many("components", 2, "TensorInfo")],
}

_STRUCTURES = {
    "Structure": [
        _kind("none_value", 1, "Empty"),
        _kind("float64_value", 11, "double"),
        _kind("int64_value", 12, "sint64"),
        _kind("string_value", 13, "string"),
        _kind("bool_value", 14, "bool"),
        _kind("tensor_shape_value", 31, "Shape"),
        _kind("tensor_dtype_value", 32, "int32"),
        _kind("tensor_spec_value", 33, "TensorSpec"),
        _kind("type_spec_value", 34, "TypeSpec"),
        _kind("bounded_tensor_spec_value", 35, "TensorSpec"),
        _kind("list_value", 51, "Items"),
        _kind("tuple_value", 52, "Items"),
        _kind("dict_value", 53, "Entries"),
        _kind("named_tuple_value", 54, "NamedItems"),
        _kind("tensor_value", 55, "Tensor"),
        _kind("numpy_value", 56, "Tensor"),
    ],
    "Empty": [],
    "TensorSpec": [
        Field("name", 1, "string"),
        Field("shape", 2, "Shape"),
        Field("dtype", 3, "int32"),
    ],
    "TypeSpec": [
        Field("type_spec_class", 1, "int32"),
        Field("type_state", 2, "Structure"),
        Field("type_spec_class_name", 3, "string"),
    ],
    "Items": [_many("values", 1, "Structure")],
    "Entries": [_by_name("fields", 1, "Structure")],
    "NamedItems": [Field("name", 1, "string"), _many("values", 2, "NamedItem")],
    "NamedItem": [Field("key", 1, "string"), Field("value", 2, "Structure")],
}

_OBJECTS = {
    "ObjectGraph": [_many("nodes", 1, "Object"), _by_name("concrete_functions", 2, "Trace")],
    "Object": [
        _many("slot_variables", 3, "Slot"),
        _many("children", 1, "Child"),
        _kind("user_object", 4, "UserObject"),
        _kind("asset", 5, "Asset"),
        _kind("function", 6, "SavedFunction"),
        _kind("variable", 7, "Variable"),
        _kind("bare_concrete_function", 8, "BareFunction"),
        _kind("constant", 9, "Constant"),
        _kind("resource", 10, "Empty"),
    ],
    "Child": [Field("node_id", 1, "int32"), Field("local_name", 2, "string")],
    "UserObject": [Field("identifier", 1, "string")],
    "Asset": [Field("asset_file_def_index", 1, "int32")],
    "SavedFunction": [
        _many("concrete_functions", 1, "string"),
        Field("function_spec", 2, "FunctionSpec"),
    ],
    "FunctionSpec": [Field("fullargspec", 1, "Structure"), Field("is_method", 2, "bool")],
    "Variable": [
        Field("dtype", 1, "int32"),
        Field("shape", 2, "Shape"),
        Field("trainable", 3, "bool"),
        Field("name", 6, "string"),
    ],
    "BareFunction": [
        Field("concrete_function_name", 1, "string"),
        _many("argument_keywords", 2, "string"),
        Field("function_spec", 4, "FunctionSpec"),
    ],
    "Constant": [Field("operation", 1, "string")],
    "Trace": [
        _many("bound_inputs", 2, "int32"),
        Field("canonicalized_input_signature", 3, "Structure"),
        Field("output_signature", 4, "Structure"),
    ],
    # The checkpoint has an object graph of its own, which gives each object's keys.
    "StoredGraph": [_many("nodes", 1, "StoredObject")],
    "StoredObject": [
        _many("children", 1, "Child"),
        _many("attributes", 2, "StoredValue"),
        _many("slot_variables", 3, "Slot"),
    ],
    "Slot": [
        Field("original_variable_node_id", 1, "int32"),
        Field("slot_name", 2, "string"),
        Field("slot_variable_node_id", 3, "int32"),
    ],
    "StoredValue": [Field("checkpoint_key", 3, "string")],
}

CLASSES = message_classes(
    "tfops", {**_TENSORS, **_GRAPHS, **_META_GRAPHS, **_STRUCTURES, **_OBJECTS}, __name__
)
