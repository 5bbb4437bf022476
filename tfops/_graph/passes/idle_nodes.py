"""Drops the nodes that give their input back, and the checks that are sure to pass."""

from tfops._base.tensor_spec import TensorSpec
from tfops._graph.draft import Draft
from tfops._graph.draft_nodes import Node
from tfops._values.spec import covers


def _keeps_shape(node: Node) -> bool:
    """Whether a Reshape's known `shape` is that of its input, whatever the unknown length."""
    lengths, shape = node.tensor.shape.dims, node.shape.known
    if lengths is None or 0 in lengths or lengths.count(None) > 1:
        return False
    return bool(shape == [-1 if each is None else each for each in lengths])


def drop_idle_nodes(draft: Draft) -> None:
    for node in draft.nodes("Identity", "IdentityN", "Snapshot", "StopGradient", "PreventGradient"):
        draft.bypass(node, node.operands)
    for node in draft.nodes("Cast"):
        if node.x.dtype is node.DstT and node.DstT.is_numpy_compatible:
            draft.bypass(node, [node.x])
    for node in draft.nodes("Reshape"):
        if _keeps_shape(node):
            draft.bypass(node, [node.tensor])
    for node in draft.nodes("EnsureShape"):
        if covers(TensorSpec(node.shape, node.input.dtype), node.input.spec):
            draft.bypass(node, [node.input])
    for node in draft.nodes("Assert"):
        if node.condition.known is True:
            draft.remove(node)
