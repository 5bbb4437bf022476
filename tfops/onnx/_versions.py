"""Models, and the IR versions that their operator sets and element types need."""

from collections.abc import Iterable, Sequence
from typing import Any

from onnx import GraphProto, ModelProto, OperatorSetIdProto
from onnx import helper as onnx_helper

from tfops.onnx._element_types import ELEMENT_TYPES
from tfops.onnx._used_types import element_types_in

# onnx 1.17's defaults. A newer onnx's are often more than the installed runtime accepts.
IR_VERSION = 10
_OPSET_VERSION = 22

_OLDEST_IR_VERSION = 3
# The domains of a version table's columns, from the third on.
_COLUMN_DOMAINS = (("ai.onnx",), ("ai.onnx.ml",), ("ai.onnx.training", "ai.onnx.preview.training"))
# The IR version that added each element type, as onnx.proto lists them.
_IR_VERSION_OF_TYPE = {
    "BFLOAT16": 4,
    "FLOAT8E4M3FN": 9,
    "FLOAT8E4M3FNUZ": 9,
    "FLOAT8E5M2": 9,
    "FLOAT8E5M2FNUZ": 9,
    "UINT4": 10,
    "INT4": 10,
    "FLOAT4E2M1": 11,
    "FLOAT8E8M0": 12,
    "UINT2": 13,
    "INT2": 13,
    "FLOAT6E2M3": 14,
    "FLOAT6E3M2": 14,
}


def create_op_set_id_version_map(table: Sequence[Sequence[Any]]) -> dict[tuple[str, int], int]:
    """Maps each (domain, opset version) in a `VERSION_TABLE` to the first IR version with it."""
    first_ir_versions: dict[tuple[str, int], int] = {}
    for _, ir_version, *opset_versions in table:
        for domains, opset_version in zip(_COLUMN_DOMAINS, opset_versions, strict=False):
            for domain in domains:
                first_ir_versions.setdefault((domain, opset_version), ir_version)
    return first_ir_versions


def find_min_ir_version_for(
    opsetidlist: Iterable[OperatorSetIdProto], ignore_unknown: bool = False
) -> int:
    """Returns the lowest IR version that has all these operator sets."""
    needed = _OLDEST_IR_VERSION
    for opset in opsetidlist or ():
        domain = opset.domain or "ai.onnx"
        if (domain, opset.version) in onnx_helper.OP_SET_ID_VERSION_MAP:
            needed = max(needed, onnx_helper.OP_SET_ID_VERSION_MAP[domain, opset.version])
        # Opsets 2 to 4 came between two releases, so the table lacks them.
        elif not ignore_unknown and not (domain == "ai.onnx" and 2 <= opset.version <= 4):
            raise ValueError(
                f"find_min_ir_version_for: the installed onnx does not know version "
                f"{opset.version} of the domain {domain!r}"
            )
    return needed


def _ir_version_for_types(model: ModelProto) -> int:
    used = set(element_types_in(model))
    names = [element.name for number, element in ELEMENT_TYPES.items() if number in used]
    return max((_IR_VERSION_OF_TYPE.get(name, 0) for name in names), default=0)


def make_model(graph: GraphProto, **kwargs: Any) -> ModelProto:
    """Returns a model of `graph`. Keywords give `opset_imports`, `functions` and other fields.

    The defaults are opset 22, and IR version 10 or whatever higher one the opsets or the element
    types need.
    """
    if kwargs.get("opset_imports") is None:
        kwargs["opset_imports"] = [OperatorSetIdProto(version=_OPSET_VERSION)]
    model = onnx_helper.make_model(graph, **kwargs)
    if "ir_version" not in kwargs:
        needed = find_min_ir_version_for(model.opset_import, ignore_unknown=True)
        model.ir_version = max(IR_VERSION, needed, _ir_version_for_types(model))
    return model


def make_model_gen_version(graph: GraphProto, **kwargs: Any) -> ModelProto:
    """As `make_model`, by default with the lowest IR version that its opsets and types allow."""
    model = make_model(graph, **kwargs)
    if "ir_version" not in kwargs:
        given = kwargs.get("opset_imports") is not None
        needed = find_min_ir_version_for(model.opset_import if given else ())
        model.ir_version = max(needed, _ir_version_for_types(model))
    return model
