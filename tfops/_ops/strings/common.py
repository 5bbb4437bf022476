"""What the ops on text share. This declares no op."""

import functools
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from tfops._base.dtype import DType, string
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import InputOf
from tfops._dispatch.declaration import NO_GRADIENT, Native, NativeForm
from tfops._native.kernels import NativeKernel
from tfops._native.outputs import OutputLayout
from tfops._native.tensor import Tensor
from tfops._values.conversion import to_dtype


class StringInput(InputOf):
    """The kernel refuses a tensor of another dtype, with the class that TensorFlow raises."""

    def __init__(self) -> None:
        super().__init__(string)

    def convert(self, value: Any, arguments: Sequence[Any]) -> Tensor:
        return value if isinstance(value, Tensor) else to_dtype(value, string)


Strings = Annotated[Tensor, StringInput()]


def one_per_element(argument: str, dtype: DType, native: bool = True) -> dict[str, Any]:
    """The options of an op whose result has the shape of one argument."""
    return {
        "kernel": Native() if native else None,
        "shape": lambda call: TensorSpec(getattr(call, argument).shape, dtype),
        "gradients": NO_GRADIENT,
    }


class TextKernel:
    """A kernel of csrc/text with its attributes, as an op's body chooses it, built once."""

    def __init__(self, name: str, **attributes: Any) -> None:
        self.name, self.attributes = name, attributes
        kernel = NativeKernel(
            name,
            ufunc=None,
            argument_names=[*attributes, "input"],
            input_positions=[len(attributes)],
            attribute_positions=range(len(attributes)),
            outputs=OutputLayout(("output",), (False,), (None,)),
            limits=(),
            otherwise=NotImplemented,  # There are no limits to pass.
        )
        self._run: Callable[[Tensor], Tensor] = functools.partial(kernel, *attributes.values())

    def __call__(self, input: Tensor) -> Tensor:
        return self._run(input)


def form_of(kernel: Callable[[Tensor], Tensor], input: Any) -> NativeForm | None:
    """The op of chosen_kernels.py that runs this kernel, if it is one of those."""
    if not isinstance(kernel, TextKernel):
        return None
    return NativeForm(kernel.name, {"input": input, **kernel.attributes})
