"""The loaded object, with the attributes that the saved one had."""

import types
from collections.abc import Iterator, Mapping
from typing import Any

from tfops._base.dtype import DType
from tfops._native import tables
from tfops._native.resources import VariableCell, resource_of
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._saved_model.captures import captured, reachable, saved_object
from tfops._saved_model.decoding import parsed
from tfops._saved_model.model import Model
from tfops._saved_model.nodes import Frame
from tfops._saved_model.resources import MAKERS, name_of
from tfops._saved_model.saved_functions import SavedFunction
from tfops._saved_model.signatures import Signature, plan_signature
from tfops._tensors.variable import Variable
from tfops._values.conversion import TensorLike

_LISTS = "trackable_list_wrapper", "trackable_tuple_wrapper"
_DICTS = "trackable_dict_wrapper", "signature_map"
_LONGEST_INDEX = 6  # Digits. A list has None for each item that could not be saved.


class LoadedObject:
    """A saved object's variables, tables, assets, functions and other objects, as attributes."""

    __module__ = "tfops.saved_model"
    __slots__ = ("__dict__", "__weakref__", "_tfops_origin")

    def __init__(self, model: Model, number: int) -> None:
        self._tfops_origin: tuple[Model, int, frozenset[str]] = model, number, frozenset()

    def __getattr__(self, name: str) -> Any:
        offered = sorted(each for each in vars(self) if not each.startswith("_"))
        raise AttributeError(f"the loaded object has no attribute {name!r}. It has {offered}")

    def __reduce__(self) -> tuple[Any, ...]:
        model, number, loaded = self._tfops_origin
        added = {name: value for name, value in vars(self).items() if name not in loaded}
        return _unpickle_object, (model, number), added

    def __setstate__(self, added: Mapping[str, Any]) -> None:
        vars(self).update(added)


class CallableObject(LoadedObject):
    __module__ = "tfops.saved_model"

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return vars(self)["__call__"](*arguments, **keywords)


class LoadedTable(LoadedObject):
    """A model's table. Raw ops take its `resource_handle`."""

    __module__ = "tfops.saved_model"
    resource_handle: Tensor

    @property
    def key_dtype(self) -> DType:
        return tables.table_of(self.resource_handle).key_dtype

    @property
    def value_dtype(self) -> DType:
        return tables.table_of(self.resource_handle).value_dtype

    def size(self) -> Tensor:
        return ops.LookupTableSizeV2(self.resource_handle)

    def export(self) -> tuple[Tensor, Tensor]:
        """Returns the keys and the values. A dense table returns its buckets."""
        return ops.LookupTableExportV2(self.resource_handle, self.key_dtype, self.value_dtype)

    def lookup(self, keys: TensorLike, default_value: TensorLike) -> Tensor:
        """The file does not say what an absent key gets, so the caller does."""
        return ops.LookupTableFindV2(self.resource_handle, keys, default_value)


def _variable(handle: Tensor | None, name: str, trainable: bool) -> Variable | None:
    if handle is None or not isinstance(resource_of(handle), VariableCell):
        return None
    return Variable._around(handle, name, trainable)


def _empty_object(model: Model, number: int, name: str, children: Mapping[str, int]) -> Any:
    saved = saved_object(model, number)
    kind = saved.WhichOneof("kind")
    if kind in ("function", "bare_concrete_function"):
        return SavedFunction(model, number, name)
    if kind == "variable":
        return _variable(captured(model, number), saved.variable.name, saved.variable.trainable)
    if kind == "constant":
        return captured(model, number)
    if number != 0 and saved.user_object.identifier in (*_LISTS, *_DICTS):
        return [] if saved.user_object.identifier in _LISTS else {}
    if kind == "asset":
        made = LoadedObject(model, number)
        vars(made)["asset_path"] = captured(model, number)
    elif kind == "resource" and (handle := captured(model, number)) is not None:
        made = LoadedTable(model, number)
        vars(made)["resource_handle"] = handle
    else:
        made = (CallableObject if "__call__" in children else LoadedObject)(model, number)
    return made


def _attach(parent: Any, name: str, child: Any) -> None:
    if type(parent) is dict:
        parent[name] = child
    elif type(parent) is list and name.isascii() and name.isdigit() and len(name) <= _LONGEST_INDEX:
        parent.extend([None] * (int(name) + 1 - len(parent)))
        parent[int(name)] = child
    elif isinstance(parent, LoadedObject) and (name == "__call__" or not name.startswith("__")):
        vars(parent)[name] = child


def _collected_variables(model: Model) -> Iterator[Variable | None]:
    """Those of a model from TensorFlow 1 that its signatures use."""

    def names(collection: str) -> list[str]:
        listed = model.collection(collection).bytes_list.value
        return [parsed("CollectedVariable", each).variable_name.split(":")[0] for each in listed]

    frame, trainable = Frame(model.library), set(names("trainable_variables"))
    for name in names("variables"):
        if name in model.library.definitions("") and frame.node(name).op in MAKERS:
            handle = model.resources.handles.get(name_of(frame.node(name)))
            yield _variable(handle, name, name in trainable)


def _from_object_graph(model: Model, root: int) -> list[Any]:
    children = reachable(model, root)
    names = {child: name for each in reversed(children.values()) for name, child in each}
    made = {
        number: _empty_object(model, number, names.get(number, ""), dict(each))
        for number, each in children.items()
    }
    for number, parent in made.items():
        for name, child in children[number]:
            _attach(parent, name, made[child])
    return list(made.values())


def loaded_object(model: Model, number: int, signatures: Mapping[str, Signature]) -> Any:
    """The object with this number in the object graph, where 0 is the model itself."""
    if model.meta_graph.object_graph_def.nodes:
        made = _from_object_graph(model, number)
    else:
        made = [LoadedObject(model, 0)]
        variables = [each for each in _collected_variables(model) if each is not None]
        paths = list(map(model.asset_path, range(len(model.assets))))
        vars(made[0]).update(variables=variables, asset_paths=paths)
    if number == 0:
        if not isinstance(made[0], LoadedObject):  # One variable or function was saved.
            made[0] = LoadedObject(model, 0)
        vars(made[0]).update(
            signatures=types.MappingProxyType(dict(signatures)),
            tensorflow_version=model.meta_graph.meta_info_def.tensorflow_version,
            tensorflow_git_version=model.meta_graph.meta_info_def.tensorflow_git_version,
        )
    for each in made:
        if isinstance(each, LoadedObject):
            each._tfops_origin = *each._tfops_origin[:2], frozenset(vars(each))
    return made[0]


def _unpickle_object(model: Model, number: int) -> Any:
    names = model.signature_names if number == 0 else ()
    signatures = {name: Signature(model, plan_signature(model, name)) for name in names}
    model.hold_constants_once()
    return loaded_object(model, number, signatures)


_unpickle_object.__module__ = "tfops.saved_model"
