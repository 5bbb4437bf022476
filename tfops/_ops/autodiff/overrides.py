"""The op that puts a function of the user's in the place of a gradient."""

from typing import Any

from tfops._dispatch.arguments import Inputs
from tfops._dispatch.registry import op
from tfops._graph.bodies import FunctionArgument, traced
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, alias
from tfops._ops.arrays.filling import zeros_like
from tfops._values.spec import TensorSpec, spec_of


def _specs(call: Call) -> list[TensorSpec]:
    specs = list(map(spec_of, call.results))
    call.replace(backward=traced(call.backward, specs))
    return specs


def _run_backward(call: Call, upstreams: list[Any]) -> Any:
    pairs = zip(upstreams, call.outputs, strict=True)
    return call.backward(*[zeros_like(output) if each is None else each for each, output in pairs])


@op(shape=_specs, gradients={"inputs": _run_backward})
def _CustomGradient(results: Inputs, inputs: Inputs, backward: FunctionArgument) -> list[Tensor]:
    """Returns `results`. `backward` takes their gradients, and gives those of `inputs`."""
    return list(map(alias, results))
