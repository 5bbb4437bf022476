"""Update rules for embedding tables. They give the numbers of torch's SGD, Adagrad and SparseAdam.

An optimizer is only its settings. The table keeps the state, beside each row.
"""

import dataclasses as _dataclasses
import numbers as _numbers

from tfops._public import publish

__all__ = ["SGD", "Adagrad", "Adam", "Optimizer"]

_FLOAT32_LIMIT = 3.4e38


@_dataclasses.dataclass(frozen=True)
class Optimizer:
    """The base of the three rules. It cannot be extended, since each rule is a native kernel."""

    learning_rate: float

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            argument = f"{type(self).__name__}: `{name}`"
            if not isinstance(value, _numbers.Real) or isinstance(value, bool):
                raise TypeError(f"{argument} must be a number, but is {value!r}")
            limit = 1 if name.startswith("beta") else _FLOAT32_LIMIT
            # With no epsilon, a gradient of 0 would give 0 / 0.
            lowest = 1e-37 if name == "epsilon" else 0
            # A NumPy scalar would round the bounds to its own precision.
            number = value if isinstance(value, int) else float(value)
            if not lowest <= number < limit:
                raise ValueError(f"{argument} must be in [{lowest}, {limit}), but is {value!r}")
            object.__setattr__(self, name, float(value))


@_dataclasses.dataclass(frozen=True)
class SGD(Optimizer):
    """Subtracts `learning_rate * gradient`. It has no state."""

    learning_rate: float = 0.001


@_dataclasses.dataclass(frozen=True)
class Adagrad(Optimizer):
    """Divides each step by the root of the sum of squared gradients: one more float per element."""

    learning_rate: float = 0.01
    initial_accumulator_value: float = 0.0
    epsilon: float = 1e-10


@_dataclasses.dataclass(frozen=True)
class Adam(Optimizer):
    """Adam on the rows that have a gradient: two more floats per element, and one step count."""

    learning_rate: float = 0.001
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8


publish(globals())
