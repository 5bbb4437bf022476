"""What all of Keras's preprocessing layers share: a name, a dtype, a config and a file."""

import operator
import re
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NoReturn, TypeVar

import numpy as np

from tfops._base.checks import checked_integer
from tfops._base.dtype import DType, as_dtype
from tfops._native.tensor import Tensor
from tfops._storage.storable import Storable
from tfops._storage.stored_table import StoredTable
from tfops._values.conversion import naming
from tfops.lookup._configs import CustomObjects, deserialized, serialized

_Layer = TypeVar("_Layer", bound="Layer")
_MIXED_POLICIES = ("mixed_float16", "mixed_bfloat16")
# Keras takes these for every layer, and they mean nothing outside a model.
_IGNORED_KEYWORDS = {"activity_regularizer", "batch_input_shape", "input_dim", "input_shape"}
_OLD_MODES = {"binary": "multi_hot", "tf-idf": "tf_idf"}


class Setting:
    """An argument of the constructor, which can be read back as from Keras's layers."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, layer: Any, owner: type | None = None) -> Any:
        return self if layer is None else getattr(layer._settings, self._name)

    def __set__(self, layer: Any, value: NoReturn) -> None:
        raise AttributeError(f"{layer._kind}: `{self._name}` is set by the constructor alone")


def snake_case(class_name: str) -> str:
    """Keras's name for a layer of this class, and for its folder in a file."""
    word_starts = r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])"
    return re.sub(word_starts, "_", re.sub(r"\W", "", class_name)).lower()


def current_mode(mode: Any) -> Any:
    return _OLD_MODES.get(mode, mode) if isinstance(mode, str) else mode


def plain(value: Any) -> Any:
    """An array, a tensor or one of NumPy's scalars as Python's own values."""
    return np.asarray(value).tolist() if hasattr(value, "dtype") else value


def read_salt(salt: Any) -> list[int] | None:
    if salt is None:
        return None
    return list(map(operator.index, salt if isinstance(salt, Iterable) else [salt] * 2))


def _read_policy(dtype: Any) -> str:
    """From a dtype, or from one of Keras's policies, its name or its config."""
    if isinstance(dtype, Mapping):
        dtype = dtype["config"]["name"]
    elif hasattr(dtype, "compute_dtype"):
        dtype = dtype.name
    return dtype if isinstance(dtype, str) and dtype in _MIXED_POLICIES else as_dtype(dtype).name


class Layer(Storable):
    __slots__ = ("_compute_dtype", "_name", "_policy", "_trainable")
    _public_class: ClassVar[Any]
    _can_be_mapped = True

    def __init_subclass__(cls, is_public: bool = False) -> None:
        super().__init_subclass__(is_public)
        if is_public:
            cls._public_class = cls

    def __init__(
        self,
        *,
        name: str | None = None,
        dtype: Any = None,
        trainable: bool = True,
        autocast: bool = True,
        **others: Any,
    ) -> None:
        if unknown := sorted(others.keys() - _IGNORED_KEYWORDS):
            raise ValueError(f"{self._kind} has no argument `{unknown[0]}`")
        self._require("name", name, isinstance(name, str | None), "a string")
        self._require("autocast", autocast, autocast, "true; set `dtype` instead")
        self._name, self._trainable = name or snake_case(self._kind), bool(trainable)
        with naming(self._kind, "dtype"):
            self._policy = _read_policy("float32" if dtype is None else dtype)
        self._compute_dtype: DType = as_dtype(self._policy.removeprefix("mixed_"))

    def _require(self, argument: str, value: Any, holds: object, wanted: str) -> None:
        if not holds:
            shown = reprlib.repr(value)
            raise ValueError(f"{self._kind}: `{argument}` must be {wanted}, but is {shown}")

    def _integer(self, argument: str, value: Any, lowest: int, highest: int = 2**62) -> int:
        self._require(argument, value, value is not None, "set")
        return checked_integer(self._kind, argument, value, lowest, highest)

    def _check_mode(self, mode: Any, modes: tuple[str, ...], sparse: bool) -> None:
        self._require("output_mode", mode, mode in modes, f"one of {modes}")
        self._require(
            "output_mode", mode, mode != "int" or not sparse, "other than 'int' with `sparse`"
        )

    @property
    def name(self) -> str:
        return self._name

    @property
    def trainable(self) -> bool:
        return self._trainable

    @property
    def dtype(self) -> str:
        return "float32" if self._policy in _MIXED_POLICIES else self._policy

    @property
    def compute_dtype(self) -> str:
        """It differs from `dtype` under a policy such as "mixed_float16"."""
        return self._compute_dtype.name

    def __call__(self, inputs: Any, *arguments: Any, training: Any = None, **keywords: Any) -> Any:
        """Runs `call`. These layers do the same in training and after it."""
        if arguments or keywords:  # Passing on none takes a tenth of a small lookup.
            return self.call(inputs, *arguments, **keywords)
        return self.call(inputs)

    def call(self, inputs: Any) -> Any:
        raise NotImplementedError

    def _arguments(self) -> dict[str, Any]:
        """The layer's own part of its config."""
        raise NotImplementedError

    def _common_arguments(self) -> dict[str, Any]:
        policy = {"module": "keras", "class_name": "DTypePolicy", "config": {"name": self._policy}}
        dtype = {**policy, "registered_name": None}
        return {"name": self._name, "trainable": self._trainable, "dtype": dtype}

    def get_config(self) -> dict[str, Any]:
        """The config that Keras's layer gives, for `from_config` here or there."""
        return {**self._common_arguments(), **self._arguments()}

    @classmethod
    def from_config(
        cls: type[_Layer], config: Mapping[str, Any], *, custom_objects: CustomObjects = None
    ) -> _Layer:
        """A layer from `get_config`, or from that config as Keras writes it in JSON.

        `custom_objects` gives the functions that such a config only names.
        """
        return cls._from_arguments({k: deserialized(v) for k, v in config.items()}, custom_objects)

    @classmethod
    def _from_arguments(
        cls: type[_Layer], arguments: dict[str, Any], custom_objects: CustomObjects
    ) -> _Layer:
        return cls(**arguments)

    def _common_stored(self) -> dict[str, Any]:
        return {"name": self._name, "dtype": self._policy, "trainable": self._trainable}

    def _store(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        return {"config": serialized({**self._common_stored(), **self._arguments()})}, {}

    def _restore(self, contents: StoredTable) -> None:
        """A subclass's own constructor may take other arguments, so the public one runs."""
        config = dict(contents.settings["config"])
        self._public_class.__init__(self, **{k: deserialized(v) for k, v in config.items()})

    def _summary(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._name!r}: {self._summary()}>"
