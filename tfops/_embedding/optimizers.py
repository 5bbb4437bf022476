"""The settings of the update rules."""

import numbers
from typing import NoReturn

_FLOAT32_LIMIT = 3.4e38


def _checked(owner: str, name: str, value: object) -> float:
    if not isinstance(value, numbers.Real) or isinstance(value, bool):
        raise TypeError(f"{owner}: `{name}` must be a number, but is {value!r}")
    limit = 1 if name in ("beta_1", "beta_2") else _FLOAT32_LIMIT
    # With no epsilon, a gradient of 0 would give 0 / 0. Ftrl divides by its rate.
    is_divisor = name == "epsilon" or (owner, name) == ("Ftrl", "learning_rate")
    lowest = 1e-37 if is_divisor else 0
    # A NumPy scalar would round the bounds to its own precision.
    number = value if isinstance(value, int) else float(value)
    if name == "learning_rate_power":
        if not -limit < number <= 0:
            raise ValueError(f"{owner}: `{name}` must be in ({-limit}, 0], but is {value!r}")
    elif not lowest <= number < limit:
        raise ValueError(f"{owner}: `{name}` must be in [{lowest}, {limit}), but is {value!r}")
    return float(value)


class Optimizer:
    """The base of the rules. It cannot be extended, since each rule is a native kernel."""

    learning_rate: float

    def __init__(self) -> None:
        raise TypeError("make an SGD, Adagrad, RowwiseAdagrad, Adam or Ftrl of tfops.optimizers")

    def _keep(self, **settings: float) -> None:
        for name, value in settings.items():
            vars(self)[name] = _checked(type(self).__name__, name, value)

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(
            f"{type(self).__name__}: `{name}` cannot change; assign the table a new `optimizer`"
        )

    __delattr__ = __setattr__

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"{type(self).__name__} has no attribute {name!r}. It holds the settings of an "
            "EmbeddingTable, whose `apply_gradients` takes the step. A Variable has `assign_sub`"
        )

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(frozenset(vars(self).items()))

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in vars(self).items())
        return f"{type(self).__name__}({settings})"


class SGD(Optimizer):
    """Subtracts `learning_rate * gradient`. It has no state."""

    def __init__(self, learning_rate: float = 0.001) -> None:
        self._keep(learning_rate=learning_rate)


class Adagrad(Optimizer):
    """Divides each step by the root of the sum of squared gradients: one more float per element."""

    initial_accumulator_value: float
    epsilon: float

    def __init__(
        self,
        learning_rate: float = 0.01,
        initial_accumulator_value: float = 0.0,
        epsilon: float = 1e-10,
    ) -> None:
        self._keep(
            learning_rate=learning_rate,
            initial_accumulator_value=initial_accumulator_value,
            epsilon=epsilon,
        )


class Adam(Optimizer):
    """Adam on the rows that have a gradient: two more floats per element, and one step count."""

    beta_1: float
    beta_2: float
    epsilon: float

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
    ) -> None:
        self._keep(learning_rate=learning_rate, beta_1=beta_1, beta_2=beta_2, epsilon=epsilon)


class RowwiseAdagrad(Optimizer):
    """Adagrad on the mean of a row's squared gradients, as in FBGEMM: one more float per row."""

    initial_accumulator_value: float
    epsilon: float

    def __init__(
        self,
        learning_rate: float = 0.01,
        initial_accumulator_value: float = 0.0,
        epsilon: float = 1e-8,
    ) -> None:
        self._keep(
            learning_rate=learning_rate,
            initial_accumulator_value=initial_accumulator_value,
            epsilon=epsilon,
        )


class Ftrl(Optimizer):
    """Keras's Ftrl on the rows that have a gradient: two more floats per element.

    Args:
        learning_rate: Above 0.
        learning_rate_power: The power of the sum of squared gradients that scales the rate. With 0
            the rate is fixed.
        initial_accumulator_value: Where that sum starts.
        l1_regularization_strength: An element is exactly 0 while its linear term is within this.
        l2_regularization_strength: Pulls elements towards 0, less so as gradients add up.
        l2_shrinkage_regularization_strength: An L2 penalty that joins every gradient of a row.
        beta: Damps the first steps.
    """

    learning_rate_power: float
    initial_accumulator_value: float
    l1_regularization_strength: float
    l2_regularization_strength: float
    l2_shrinkage_regularization_strength: float
    beta: float

    def __init__(
        self,
        learning_rate: float = 0.001,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        l2_shrinkage_regularization_strength: float = 0.0,
        beta: float = 0.0,
    ) -> None:
        self._keep(
            learning_rate=learning_rate,
            learning_rate_power=learning_rate_power,
            initial_accumulator_value=initial_accumulator_value,
            l1_regularization_strength=l1_regularization_strength,
            l2_regularization_strength=l2_regularization_strength,
            l2_shrinkage_regularization_strength=l2_shrinkage_regularization_strength,
            beta=beta,
        )
