"""Makes a graph of ours from a program, or says which ops it lacks."""

from collections.abc import Collection, Mapping, Sequence

from tfops._base.errors import UnimplementedError
from tfops._base.name_scope import name_scope
from tfops._base.tensor_spec import TensorSpec
from tfops._graph.tracing import init_scope, tracing
from tfops._native.plan import Closure
from tfops._native.tape import is_continuous
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._saved_model.model import Model
from tfops._saved_model.nodes import Node
from tfops._saved_model.ordering import V1_LOOP_OPS
from tfops._saved_model.programs import Program
from tfops._saved_model.translation import Translator


def refuse_missing_ops(missing: Mapping[str, Collection[str]], advice: str = "") -> None:
    """`missing` has the names of the ops, by what needs them."""
    lines = [f"  {user}: {', '.join(sorted(names))}" for user, names in missing.items() if names]
    if not lines:
        return
    if any(V1_LOOP_OPS.intersection(names) for names in missing.values()):
        lines.append(
            "Enter, Exit and NextIteration are a loop of TensorFlow 1. Export the model with "
            "TensorFlow 2, or after tf.compat.v1.enable_control_flow_v2()."
        )
    message = "\n".join(["the model needs ops that tfops does not run in a model:", *lines, advice])
    raise UnimplementedError(None, None, message.rstrip())


def traced(
    model: Model,
    name: str,
    program: Program,
    inputs: Sequence[tuple[Node, TensorSpec]],
    given: Mapping[Node, Tensor],
) -> Closure:
    with init_scope(), tracing(name) as trace, name_scope(""):
        trace.add_literals(list(given.values()))
        symbols = {node: trace.add_input(spec) for node, spec in inputs}
        results = Translator(model, {**given, **symbols}).run(program)
        # Tapes tell tensors by identity, so two calls must not return the same one.
        return trace.finish([ops.Identity(e) if is_continuous(e) else e for e in results])
