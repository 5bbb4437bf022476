"""Makes one node of a float32 product or convolution and of what surrounds it.

A product takes in the Transposes of its factors and of its result, and a convolution the ops that
dilate it. Both take in a bias and a Relu that follow. A search for the best few scores is made as
they are computed.
"""

from typing import Any

from tfops._base.contraction import Contraction, Labels
from tfops._base.dtype import float32
from tfops._base.tensor_spec import TensorSpec
from tfops._graph.draft import Draft
from tfops._graph.draft_nodes import Node, Value
from tfops._graph.passes.transposes import known_order
from tfops._graph.shortcuts import shortcut
from tfops._values.conversion import constant

_RESHAPES = ("Reshape", "ExpandDims", "Squeeze")
_ONES = (1, 1, 1, 1)
# With fewer columns than these, it is quicker to make all the scores and then search them.
_FEWEST_SEARCHED, _COLUMNS_PER_RESULT = 32768, 2048


def _bias_of(adder: Node | None, value: Value) -> Value | None:
    """What the node adds to `value`, if it has just the last axes of `value`."""
    if adder is None or not adder.is_a("BiasAdd", "AddV2", "Add"):
        return None
    first, second = adder.operands
    bias = second if first is value else first
    ours, theirs = value.shape.dims, bias.shape.dims
    if bias is value or ours is None or theirs is None or len(theirs) > len(ours):
        return None
    if adder.is_a("BiasAdd"):
        is_valid = len(ours) >= 2 and len(theirs) == 1
        if not is_valid or bias is first or adder.data_format != b"NHWC":
            return None
    while len(theirs) > 1 and theirs[0] == 1:
        del theirs[0]
    fits = theirs and all(theirs) and theirs == ours[-len(theirs) :]
    return bias if fits else None


def _finishers(value: Value) -> tuple[list[Node], list[Value]]:
    """The addition and the Relu that follow the value, if any, and the bias."""
    nodes, biases = [], []
    if (adder := value.only_user()) and (bias := _bias_of(adder, value)):
        nodes, biases, value = [adder], [bias], adder.result
    if relu := value.only_user("Relu"):
        nodes.append(relu)
    return nodes, biases


def _finish_before_reshaping(draft: Draft, product: Value) -> None:
    """Moves a bias and a Relu ahead of the reshapes that part them from the product."""
    reshapes, value = list[Node](), product
    while (user := value.only_user(*_RESHAPES)) and user.operands[0] is value:
        reshapes.append(user)
        value = user.result
    finishers, biases = _finishers(value)
    columns = product.length(-1)
    if not reshapes or not finishers or any(e.shape.num_elements() != columns for e in biases):
        return
    last = finishers[-1]
    if draft.has_write_between(reshapes[0], last):  # A reshape that fails must still prevent it.
        return

    def add(like: Node, op: str, spec: TensorSpec, /, **arguments: Any) -> Value:
        added = draft.add(last, op, [spec], **arguments)
        added.places = like.places
        return added.result

    value = product
    for bias in biases:
        if bias.shape.rank != 1:
            flat = TensorSpec([columns], float32)
            bias = add(finishers[0], "Reshape", flat, tensor=bias, shape=constant([-1]))
        value = add(finishers[0], "AddV2", product.spec, x=value, y=bias)
    if last.is_a("Relu"):
        value = add(last, "Relu", product.spec, features=value)
    for node in reshapes:
        arguments = node.named_arguments() | {node.op.argument_names[0]: value}
        value = add(node, node.op.name, node.result.spec, **arguments)
    draft.forward(last.result, value)
    for node in [*reshapes, *finishers]:
        draft.remove(node)


def _fuse(
    draft: Draft, nodes: list[Node], op: str, factors: list[Value], /, **arguments: Any
) -> None:
    """The last of `nodes` gives the product."""
    _finish_before_reshaping(draft, nodes[-1].result)
    finishers, biases = _finishers(nodes[-1].result)
    if finishers:
        members, relu = [*nodes, *finishers], finishers[-1].is_a("Relu")
        outputs, inputs = finishers[-1].outputs, [*factors, *biases]
        if shortcut(draft, members, op, outputs, inputs=inputs, relu=relu, **arguments):
            return
    if len(nodes) > 1 or nodes[0].is_a("Einsum"):
        shortcut(draft, nodes, op, nodes[-1].outputs, inputs=factors, **arguments)


def _contraction_of(node: Node) -> Contraction | None:
    ranks = [each.shape.rank for each in node.operands]
    if node.is_a("Einsum"):
        return Contraction.of_equation(node.equation, ranks)
    _, _, transposes_x, transposes_y, *_ = node.arguments
    x, y = "ki" if transposes_x else "ik", "jk" if transposes_y else "kj"
    if node.is_a("MatMul"):
        return Contraction(tuple(x), tuple(y), tuple("ij")) if set(ranks) <= {2, None} else None
    if node.is_a("BatchMatMulV2"):
        return Contraction.of_equation(f"...{x},...{y}->...ij".encode(), ranks)
    batch_rank = max((ranks[0] or 0) - 2, 0)
    batch = "ABCDEFGH"[:batch_rank]
    return Contraction.of_equation(f"{batch}{x},{batch}{y}->{batch}ij".encode(), ranks)


def _fuse_search(draft: Draft, node: Node) -> bool:
    """Joins a MatMul to the TopKV2 that keeps a few of its many columns."""
    top, columns = node.result.only_user("TopKV2"), node.result.length(-1)
    if top is None or not node.is_a("MatMul") or node.transpose_a or columns is None:
        return False
    k = top.k.known
    if type(k) is not int or k < 1 or columns < max(_FEWEST_SEARCHED, _COLUMNS_PER_RESULT * k):
        return False
    arguments = {"k": k, "transpose_b": node.transpose_b, "index_type": top.index_type}
    return bool(
        draft.fuse([node, top], "_TopOfProduct", top.outputs, a=node.a, b=node.b, **arguments)
    )


def _fuse_product(draft: Draft, node: Node) -> None:
    contraction = _contraction_of(node)
    if contraction is None:
        return
    # A Transpose stays if without it a batch axis would be last: no row would then be in one piece.
    nodes, factors, terms = list[Node](), node.operands, list[Labels](contraction)
    for side, factor in enumerate(node.operands):
        transpose = factor.made_by("Transpose") if factor.only_user() else None
        if transpose and (order := known_order(transpose)):
            labels = tuple(terms[side][order.index(axis)] for axis in range(len(order)))
            if not contraction.is_batch(labels[-1]):
                nodes.append(transpose)
                factors[side], terms[side] = transpose.x, labels
    # The two factors may be one value, of which only one side could do without the Transpose.
    nodes = [each for each in nodes if each.result not in factors] + [node]
    transpose = node.result.only_user("Transpose")
    if transpose and (order := known_order(transpose)) and len(order) == len(terms[2]):
        labels = tuple(terms[2][axis] for axis in order)
        if not contraction.is_batch(labels[-1]):
            nodes.append(transpose)
            terms[2] = labels
    _fuse(draft, nodes, "_Contract", factors, **Contraction(*terms).attributes())


def _dilating_nodes(conv: Node) -> list[Node] | None:
    """From a SpaceToBatchND to its BatchToSpaceND, if they dilate the convolution between them.

    Other convolutions may share those before it, as the two of a gated layer do.
    """
    if (conv.padding, conv.strides, conv.dilations) != (b"VALID", _ONES, _ONES):
        return None
    nodes = [conv]
    widen, narrow = conv.input.made_by("ExpandDims"), conv.result.only_user("Squeeze")
    if widen and narrow and widen.axis.known in (1, -3) and narrow.axis in ((1,), (-3,)):
        nodes = [widen, conv, narrow]
    spread = nodes[0].input.made_by("SpaceToBatchND")
    gather = nodes[-1].result.only_user("BatchToSpaceND")
    if not spread or not gather or gather.input is not nodes[-1].result:
        return None
    block = spread.block_shape.known
    is_spatial = spread.block_shape.shape.dims == [2 if len(nodes) == 1 else 1]
    if block is None or not is_spatial or gather.block_shape.known != block:
        return None
    return [spread, *nodes, gather]


def _fuse_convolution(draft: Draft, node: Node) -> None:
    if node.data_format != b"NHWC":
        return
    names = "strides", "padding", "explicit_paddings", "dilations"
    window = {name: getattr(node, name) for name in names}
    nodes = _dilating_nodes(node)
    if nodes is None:
        _fuse(draft, [node], "_Convolve", node.operands, **window)
        return
    images, block_shape, paddings = nodes[0].operands
    blocks = {"block_shape": block_shape, "paddings": paddings, "crops": nodes[-1].crops}
    _fuse(draft, nodes, "_ConvolveInBlocks", [images, node.filter], **blocks, **window)


def fuse_products(draft: Draft) -> None:
    for node in draft.nodes("MatMul", "BatchMatMul", "BatchMatMulV2", "Einsum"):
        if node.result.dtype is float32 and not _fuse_search(draft, node):
            _fuse_product(draft, node)
    for node in draft.nodes("Conv2D"):
        if node.result.dtype is float32:
            _fuse_convolution(draft, node)
