"""Everything about an embedding table but its rows: checked, stored, and given to the kernels."""

import numbers
from typing import Any, NamedTuple, TypeAlias

from tfops._base.checks import checked_integer
from tfops._base.dtype import DType, DTypeLike, as_dtype, int32, int64, string
from tfops._base.errors import UnimplementedError
from tfops._embedding.optimizers import SGD, Adagrad, Adam, Ftrl, Optimizer, RowwiseAdagrad
from tfops._native.embedding import LocalEngine

InitializerLike: TypeAlias = str | float | tuple[str, float]

# Both are in the order of their enums in csrc/embedding.
_DISTRIBUTIONS = ("constant", "uniform", "normal")
_RULES = (type(None), SGD, Adagrad, Adam, RowwiseAdagrad, Ftrl)
# In the order of the fields of the struct Optimizer.
_OPTIMIZER_FIELDS = (
    "learning_rate",
    "epsilon",
    "beta_1",
    "beta_2",
    "initial_accumulator_value",
    "learning_rate_power",
    "l1_regularization_strength",
    "l2_regularization_strength",
    "l2_shrinkage_regularization_strength",
    "beta",
)
_NAMED_INITIALIZERS = {
    "zeros": ("constant", 0.0),
    "uniform": ("uniform", 0.05),
    "normal": ("normal", 0.05),
}
LARGEST_DIM = 2**24
_LARGEST_SCALE = 1e37
_LONGEST_WAIT = 2**24  # As in csrc/embedding/waiting_keys.h.
# These came with format version 2, and are stored only if they are set.
_LATER_FIELDS = "admit_after", "steps_to_live"


def _checked_initializer(given: Any) -> tuple[str, float]:
    pair = ("constant", given) if isinstance(given, numbers.Real) else given
    match _NAMED_INITIALIZERS.get(pair) if isinstance(pair, str) else pair:
        case (str(name), numbers.Real() as scale) if name in _DISTRIBUTIONS:
            lowest = -_LARGEST_SCALE if name == "constant" else 0
            # A NumPy scalar would round the bounds to its own precision.
            number = scale if isinstance(scale, int) else float(scale)
            if lowest <= number <= _LARGEST_SCALE:
                return name, float(scale)
    raise ValueError(
        'EmbeddingTable: `initializer` must be "uniform", "normal", "zeros", a finite number, '
        f'("uniform", bound) or ("normal", stddev), but is {given!r}'
    )


def _optional_count(name: str, given: int | None, most: int) -> int | None:
    return None if given is None else checked_integer("EmbeddingTable", name, given, 1, most)


def native_optimizer(optimizer: Optimizer | None) -> tuple[float, ...]:
    fields = (getattr(optimizer, name, 0.0) for name in _OPTIMIZER_FIELDS)
    return _RULES.index(type(optimizer)), *fields


class EmbeddingSettings(NamedTuple):
    key_dtype: DType
    dim: int
    initializer: tuple[str, float]
    optimizer: Optimizer | None
    max_size: int | None
    seed: int
    admit_after: int | None
    steps_to_live: int | None

    @classmethod
    def checked(
        cls,
        key_dtype: DTypeLike,
        dim: int,
        initializer: InitializerLike,
        optimizer: Optimizer | None,
        max_size: int | None,
        seed: int,
        admit_after: int | None = None,
        steps_to_live: int | None = None,
    ) -> "EmbeddingSettings":
        owner, dtype = "EmbeddingTable", as_dtype(key_dtype)
        if dtype not in (int32, int64, string):
            raise TypeError(
                f"{owner}: `key_dtype` must be int32, int64 or string, but is {dtype.name}"
            )
        if type(optimizer) not in _RULES:
            raise TypeError(
                f"{owner}: `optimizer` must be an SGD, Adagrad, RowwiseAdagrad, Adam or Ftrl of "
                f"tfops.optimizers, or None, but is {optimizer!r}"
            )
        return cls(
            dtype,
            checked_integer(owner, "dim", dim, 1, LARGEST_DIM),
            _checked_initializer(initializer),
            optimizer,
            _optional_count("max_size", max_size, 2**62),
            checked_integer(owner, "seed", seed, 0, 2**64 - 1),
            _optional_count("admit_after", admit_after, _LONGEST_WAIT),
            _optional_count("steps_to_live", steps_to_live, 2**62),
        )

    @property
    def evicts(self) -> bool:
        return self.max_size is not None or self.steps_to_live is not None

    @property
    def format_version(self) -> int:
        """A release that knows only version 1 must refuse the later settings, not ignore them."""
        return 1 if self.admit_after is None and self.steps_to_live is None else 2

    def to_json(self) -> dict[str, Any]:
        rule = self.optimizer
        optimizer = None if rule is None else {"rule": type(rule).__name__, **vars(rule)}
        fields = {**self._asdict(), "key_dtype": self.key_dtype.name, "optimizer": optimizer}
        unset = [name for name in _LATER_FIELDS if fields[name] is None]
        return {name: value for name, value in fields.items() if name not in unset}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "EmbeddingSettings":
        stored = {**dict.fromkeys(_LATER_FIELDS), **stored}
        fields = {name: stored[name] for name in cls._fields}
        if fields["optimizer"] is not None:
            options = dict(fields["optimizer"])
            rules = {each.__name__: each for each in _RULES[1:]}
            rule = options.pop("rule")
            if isinstance(rule, str) and rule not in rules:
                message = f"this tfops lacks the stored table's optimizer, {rule!r}; upgrade tfops"
                raise UnimplementedError(None, None, message)
            fields["optimizer"] = rules[rule](**options)
        return cls.checked(**fields)

    def new_engine(self, steps: int = 0) -> LocalEngine:
        name, scale = self.initializer
        return LocalEngine(
            self.key_dtype,
            self.dim,
            _DISTRIBUTIONS.index(name),
            scale,
            self.seed,
            native_optimizer(self.optimizer),
            (self.max_size or 0, self.admit_after or 0, self.steps_to_live or 0),
            checked_integer("EmbeddingTable", "steps", steps, 0, 2**62),
        )
