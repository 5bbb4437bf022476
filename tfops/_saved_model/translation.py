"""Calls our op for each node of a program. While tracing that builds a graph; otherwise it runs."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tfops._base.dtype import DType
from tfops._base.errors import OpError, invalid_argument
from tfops._base.shape import TensorShape
from tfops._dispatch.registry import find
from tfops._graph.bodies import Body
from tfops._graph.tracing import current_trace, init_scope
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._saved_model.arguments import arguments_of
from tfops._saved_model.decoding import damaged
from tfops._saved_model.library import CASES, FUNCTION_ARGUMENTS, IFS, WHILES
from tfops._saved_model.model import Model
from tfops._saved_model.nodes import Node, Port
from tfops._saved_model.programs import Program, branch_taken
from tfops._saved_model.resources import ANONYMOUS_TABLES, MAKERS, V1_VARIABLES, Recipe, name_of
from tfops._saved_model.switches import MERGES, SWITCHES, refusal_of

_TEXT_READERS = "InitializeTableFromTextFile", "InitializeTableFromTextFileV2"
_NAMING_ARGUMENTS = "container", "shared_name", "use_node_name_sharing", "name"
_ASSIGNERS = {
    "Assign": "AssignVariableOp",
    "AssignAdd": "AssignAddVariableOp",
    "AssignSub": "AssignSubVariableOp",
}


class _Reference(NamedTuple):
    """A variable of TensorFlow 1, which is read by each node that takes it as a tensor."""

    handle: Tensor
    dtype: DType


class Translator:
    """`given` has the value of each input node."""

    # The functions whose nameless tables last as long as the model. "" is the graph.
    lasting_scopes: Sequence[str] = ("",)

    def __init__(self, model: Model, given: Mapping[Node, Tensor]) -> None:
        self._model = model
        self._results: dict[Node, list[Any]] = {node: [value] for node, value in given.items()}
        # For an op with several outputs, the tensors of each. Functions refer to them by name.
        self._named_results: dict[Node, dict[str, Sequence[Tensor]]] = {}

    def run(self, program: Program, state: Sequence[Tensor] = ()) -> list[Tensor]:
        trace = current_trace()
        self._results.update((node, [e]) for node, e in zip(program.state, state, strict=True))
        for node in program.nodes:
            if node.op == "_Input":
                continue
            node.frame.spend()
            if trace is not None:
                trace.origin = f"saved_model.pb, in {node.frame.scope or 'its graph'}"
            try:
                self._results[node] = self.translate(node)
            except (TypeError, ValueError, OverflowError) as error:
                raise invalid_argument(f"{error}\n  in {node}") from None
            except OpError as error:
                error._add_place(repr(node))
                raise
        return [self.tensor(port) for port in program.outputs]

    def _value(self, port: Port) -> Any:
        results: Sequence[Any]
        if port.output is not None and port.node in self._named_results:
            results = self._named_results[port.node].get(port.output, ())
        else:
            results = self._results.get(port.node, ())
        if port.index >= len(results):
            raise damaged(f"{port.node} has no output {port.output or ''}:{port.index}")
        return results[port.index]

    def tensor(self, port: Port) -> Tensor:
        value = self._value(port)
        tensor: Tensor = ops.ReadVariableOp(*value) if type(value) is _Reference else value
        return tensor

    def translate(self, node: Node) -> list[Any]:
        """Returns the tensors of all its outputs."""
        if node.op in ("_Call", "NoOp"):
            return []
        if node.op in ("Identity", "_Returned", "PlaceholderWithDefault"):
            return [self.tensor(node.input(0))]
        if node.op == "RefIdentity":
            return [self._value(node.input(0))]
        if node.op == "Const":
            return [self._constant(node)]
        if node.op.startswith("Placeholder"):
            raise invalid_argument("a placeholder is needed that is not among the inputs")
        if node.op in SWITCHES or node.op in MERGES:  # The plan found no branch that it is part of.
            raise refusal_of(node)
        if node.op in _ASSIGNERS or node.op == "IsVariableInitialized":
            return [self._on_reference(node)]
        if node.op in IFS or node.op in CASES:
            return self._branch(node)
        if node.op in WHILES:
            return self._loop(node)
        if node.op == "IdentityN" and "_gradient_op_type" in node.definition.attr:
            # From tf.custom_gradient. The gradient of the ops before it would be another one.
            return [ops.PreventGradient(self.tensor(each), name=node.name) for each in node.inputs]
        is_fresh = node.op in ANONYMOUS_TABLES and node.frame.scope not in self.lasting_scopes
        if node.op in MAKERS and not is_fresh:
            return [self.resource(node)]
        return self._call(node)

    def _constant(self, node: Node) -> Tensor:
        value, trace = self._model.constants.value_of(node), current_trace()
        if trace is not None:
            trace.add_literals([value])
        return value

    def _arguments(self, node: Node, op: str) -> dict[str, Any]:
        return arguments_of(node, find(op).declaration, [self.tensor(e) for e in node.inputs])

    def _call(self, node: Node) -> list[Any]:
        # The V1 table ops get handles as the V2 ones do, so that those can stand in.
        op = node.op if find(node.op).op.is_eager else f"{node.op}V2"
        call = functools.partial(find(op).positional, **self._arguments(node, op))
        if node.op in _TEXT_READERS:
            return self._read_text(call)
        if node.bodies:
            call.keywords[FUNCTION_ARGUMENTS[op]] = self._body(node, node.bodies[0])
        result, layout = call(name=node.name), find(op).op.outputs
        if len(layout.names) > 1:
            outputs = zip(layout.names, layout.are_lists, result, strict=True)
            self._named_results[node] = {
                name: output if is_list else [output] for name, is_list, output in outputs
            }
        return layout.flatten(result)

    def _read_text(self, call: "functools.partial[Any]") -> list[Tensor]:
        """Runs now, even in a trace, since the files may be gone when a signature is called."""
        is_traced = current_trace() is not None
        with init_scope():
            if not (is_traced and ops.LookupTableSizeV2(call.keywords["table_handle"]) > 0):
                call(filename=self._model.readable_path(call.keywords["filename"]))
        return []

    def resource(self, node: Node) -> Any:
        """Makes or finds it now, so that a graph captures its handle."""
        if node.op in V1_VARIABLES:
            dtype, shape = node.attribute("dtype"), node.attribute("shape", TensorShape(None))
            recipe = Recipe("VarHandleOp", {"dtype": dtype, "shape": shape})
            return _Reference(self._model.resources.share(name_of(node), recipe), dtype)
        op = node.op
        if not find(op).op.is_eager and op != "MutableDenseHashTable":
            op = f"{op}V2"
        given = self._arguments(node, op)
        if any(isinstance(each, Tensor) and type(each) is not Tensor for each in given.values()):
            raise invalid_argument("a table's `empty_key` and `deleted_key` must be constants")
        recipe = Recipe(op, {key: e for key, e in given.items() if key not in _NAMING_ARGUMENTS})
        return self._model.resources.share(name_of(node), recipe)

    def _on_reference(self, node: Node) -> Any:
        variable = self._value(node.input(0))
        if type(variable) is not _Reference:
            raise invalid_argument(f"{node.op} needs a variable of TensorFlow 1")
        if node.op not in _ASSIGNERS:
            return ops.VarIsInitializedOp(variable.handle)
        find(_ASSIGNERS[node.op]).positional(variable.handle, self.tensor(node.input(1)))
        return variable

    def _body(self, node: Node, program: Program) -> Body:
        return Body(lambda *state: self.run(program, state), node.name)

    def _branch(self, node: Node) -> list[Tensor | None]:
        selector, bodies = self.tensor(node.input(0)), node.bodies
        if None in bodies:
            results = self.run(next(filter(None, bodies)))
        elif type(selector) is Tensor:
            results = self.run(bodies[branch_taken(node, selector)])
        else:
            traced = [self._body(node, each).trace([]) for each in bodies]
            dtypes = [spec.dtype for spec in traced[0].graph.output_specs]
            if node.op in IFS:
                results = ops.If(selector, [], dtypes, traced[0], traced[1], name=node.name)
            else:
                results = ops.Case(selector, [], dtypes, traced, name=node.name)
        return _placed([None] * (max(node.used, default=-1) + 1), node.used, results)

    def _loop(self, node: Node) -> list[Tensor | None]:
        starts: list[Any] = [self.tensor(each) for each in node.inputs]
        condition, body = (self._body(node, each) for each in node.bodies)
        results = ops.While([starts[n] for n in node.used], condition, body, name=node.name)
        return _placed(starts, node.used, results)


def _placed(items: list[Any], places: Sequence[int], values: Sequence[Tensor]) -> list[Any]:
    for place, value in zip(places, values, strict=True):
        items[place] = value
    return items
