"""The op that puts a function of the user's in the place of a gradient."""

from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Inputs
from tfops._dispatch.registry import op
from tfops._graph.bodies import FunctionArgument, traced
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, alias
from tfops._ops.arrays.recipes import with_zeros
from tfops._values.spec import spec_of


def _result_specs(call: Call) -> list[TensorSpec]:
    return list(map(spec_of, call.results))


@op(
    prepare=lambda call: call.replace(backward=traced(call.backward, _result_specs(call))),
    shape=_result_specs,
    gradients={"inputs": lambda call, g: call.backward(*with_zeros(g, call.outputs))},
)
def _CustomGradient(results: Inputs, inputs: Inputs, backward: FunctionArgument) -> list[Tensor]:
    """Returns `results`. `backward` takes their gradients, and gives those of `inputs`."""
    return list(map(alias, results))
