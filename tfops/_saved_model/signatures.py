"""A model's signatures: functions from named tensors to named tensors."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tfops._base.shape import TensorShape
from tfops._base.tensor_spec import TensorSpec
from tfops._graph.tracing import tracing
from tfops._native.plan import Closure
from tfops._native.readers import read_named
from tfops._native.tensor import Tensor
from tfops._saved_model.decoding import damaged, dtype_of, shape_of, tensor_of
from tfops._saved_model.model import Model
from tfops._saved_model.nodes import Node, Region
from tfops._saved_model.programs import Program, plan
from tfops._saved_model.schema import Message
from tfops._saved_model.structures import CompositeSpec, composite_spec, filled, parts_of
from tfops._saved_model.traces import traced
from tfops._values.conversion import TensorLike, own_argument
from tfops._values.spec import describe

INIT_SIGNATURE = "__saved_model_init_op"
_NOT_FOR_CALLING = INIT_SIGNATURE, "__saved_model_train_op"
SPARSE_PARTS = "indices", "values", "dense_shape"


def signature_names(model: Model) -> list[str]:
    return sorted(name for name in model.meta_graph.signature_def if name not in _NOT_FOR_CALLING)


def _described(model: Model, info: Message) -> tuple[TensorSpec | CompositeSpec, list[str]]:
    """An input or an output, and the names of its tensors in the graph."""
    kind = info.WhichOneof("kind")
    if kind == "composite_tensor":
        spec = composite_spec(info.composite_tensor.type_spec)
        names = [each.name for each in info.composite_tensor.components]
        if len(names) != len(spec.parts()):
            raise damaged(f"a {spec} has {len(names)} parts")
        return spec, names
    shape = shape_of(info.tensor_shape) if info.HasField("tensor_shape") else TensorShape(None)
    if kind == "coo_sparse":
        names = [getattr(info.coo_sparse, f"{part}_tensor_name") for part in SPARSE_PARTS]
        return CompositeSpec(shape, dtype_of(info.dtype)), names
    # One that was written by hand may leave the dtype and the shape to the placeholder.
    node = model.library.definitions("").get(info.name.partition(":")[0])
    attributes = node.attr if node is not None and node.op.startswith("Placeholder") else {}
    if shape.rank is None and "shape" in attributes and attributes["shape"].shape.dim:
        shape = shape_of(attributes["shape"].shape)
    number = info.dtype or (attributes["dtype"].type if "dtype" in attributes else 0)
    return TensorSpec(shape, dtype_of(number)), [info.name]


def _flat_inputs(model: Model, inputs: Mapping[str, Message]) -> Iterator[tuple[TensorSpec, str]]:
    """Each part of a sparse or ragged input is an argument of its own, as in TensorFlow."""
    for key in sorted(inputs):
        spec, names = _described(model, inputs[key])
        if isinstance(spec, TensorSpec):
            keys = [key]
        elif inputs[key].HasField("coo_sparse"):
            keys = [f"{key}_{part}" for part in SPARSE_PARTS]
        else:
            keys = [f"{key}_component_{n}" for n in range(len(names))]
        for each, part, name in zip(keys, parts_of(spec), names, strict=True):
            yield TensorSpec(part.shape, part.dtype, each), name


class SignaturePlan(NamedTuple):
    name: str
    inputs: Sequence[tuple[Node, TensorSpec]]
    outputs: Mapping[str, TensorSpec | CompositeSpec]
    program: Program
    given: Mapping[Node, Tensor]


def plan_signature(model: Model, name: str) -> SignaturePlan:
    definition = model.meta_graph.signature_def[name]
    frame, given = model.new_frame()
    inputs = [(frame.feed(e), spec) for spec, e in _flat_inputs(model, definition.inputs)]
    outputs = {
        key: _described(model, definition.outputs[key]) for key in sorted(definition.outputs)
    }
    program = plan(Region([frame.port(each) for _, names in outputs.values() for each in names]))
    return SignaturePlan(name, inputs, {key: e for key, (e, _) in outputs.items()}, program, given)


def _with_any_batch(spec: TensorSpec) -> TensorSpec:
    shape = [None, *spec.shape[1:]] if spec.shape.rank else spec.shape
    return TensorSpec(shape, spec.dtype, spec.name)


def _as_identifier(key: str) -> str:
    """The name that TensorFlow 2 gives to the argument for this input."""
    name = "".join(each if each.isalnum() else "_" for each in key)
    return name if name[:1].isalpha() else f"arg_{name}"


class Signature:
    """Takes each input by its name, as a tensor, list, array or column. Returns a dict."""

    __module__ = "tfops.saved_model"

    def __init__(self, model: Model, planned: SignaturePlan) -> None:
        self._model, self._name, self._outputs = model, planned.name, planned.outputs
        self._specs = {str(spec.name): spec for _, spec in planned.inputs}
        self._dtypes = {key: spec.dtype.as_datatype_enum for key, spec in self._specs.items()}
        defaults = model.meta_graph.signature_def[planned.name].defaults
        self._defaults = {key: tensor_of(defaults[key]) for key in defaults if key in self._specs}
        self._closure = traced(model, self._name, planned.program, planned.inputs, planned.given)
        self._accepts = self._closure.graph.plan.accepts
        self._gives_only_tensors = all(type(e) is TensorSpec for e in planned.outputs.values())
        self._for_any_batch: Closure | None = None

    @property
    def name(self) -> str:
        return self._name

    @property
    def structured_input_signature(self) -> tuple[tuple[()], dict[str, TensorSpec]]:
        """No positional arguments, and the spec of each input by its name."""
        return (), dict(self._specs)

    @property
    def structured_outputs(self) -> dict[str, Any]:
        """The spec of each output. A sparse or ragged one is such a tensor, with no elements."""
        found = iter(self._closure.graph.output_specs)
        described: dict[str, Any] = {}
        with tracing(self._name) as trace:
            for key, spec in self._outputs.items():
                parts = [next(found) for _ in parts_of(spec)]
                if isinstance(spec, CompositeSpec):
                    described[key] = spec.put_together(list(map(trace.add_input, parts)))
                else:
                    shape = parts[0].shape if spec.shape.rank is None else spec.shape
                    described[key] = TensorSpec(shape, parts[0].dtype, key)
        return described

    @property
    def inputs(self) -> list[TensorSpec]:
        """The spec of each input, in the order of their names."""
        return list(self._specs.values())

    @property
    def outputs(self) -> list[TensorSpec]:
        """The spec of each output in the order of their names, or of each part of one."""
        found = []
        for key, each in self.structured_outputs.items():
            found += [each] if type(each) is TensorSpec else parts_of(self._outputs[key])
        return found

    @property
    def output_dtypes(self) -> dict[str, Any]:
        return {key: each.dtype for key, each in self.structured_outputs.items()}

    @property
    def output_shapes(self) -> dict[str, TensorShape]:
        return {key: each.shape for key, each in self.structured_outputs.items()}

    @property
    def captured_inputs(self) -> list[Tensor]:
        """The handles of the variables and tables that it uses."""
        return list(self._closure.captures)

    def __call__(self, /, *only_input: TensorLike, **inputs: TensorLike) -> dict[str, Any]:
        tensors = None if only_input else read_named(inputs, self._dtypes)
        if tensors is None:
            tensors = self._converted(only_input, inputs)
        closure = self._closure if self._accepts(tensors) else self._closure_for(tensors)
        results = closure(*tensors)
        if self._gives_only_tensors:
            return dict(zip(self._outputs, results))  # noqa: B905  # A keyword would double its cost.
        remaining = iter(results)
        return {key: filled(spec, remaining) for key, spec in self._outputs.items()}

    def _converted(self, positional: Sequence[Any], inputs: dict[str, Any]) -> tuple[Tensor, ...]:
        specs, name = self._specs, self._name
        if positional or inputs.keys() != specs.keys():
            inputs = self._completed(positional, inputs)
        return tuple([own_argument(name, key, inputs[key], e._dtype) for key, e in specs.items()])

    def _completed(self, positional: Sequence[Any], inputs: dict[str, Any]) -> dict[str, Any]:
        if positional:
            if len(positional) > 1 or len(self._specs) != 1 or inputs:
                raise TypeError(f"{self._name} takes its inputs by name: {self._listed()}")
            inputs = dict(zip(self._specs, positional, strict=True))
        keys = {_as_identifier(key): key for key in self._specs if key not in inputs}
        renamed = {e if e in self._specs else keys.get(e, e): value for e, value in inputs.items()}
        inputs = {**self._defaults, **renamed}
        problems = [f"has no input `{key}`" for key in inputs if key not in self._specs]
        problems += [f"needs the input `{key}`" for key in self._specs if key not in inputs]
        if problems:
            raise TypeError(f"{self._name} {', and '.join(problems)}. It takes {self._listed()}")
        return inputs

    def _closure_for(self, tensors: Sequence[Tensor]) -> Closure:
        """As in TensorFlow, a signature that was saved for one size of batch takes others too."""
        is_as_saved = True
        for (key, spec), tensor in zip(self._specs.items(), tensors, strict=True):
            if not _with_any_batch(spec).is_compatible_with(tensor):
                raise ValueError(
                    f"{self._name}: `{key}` must be {describe(spec)}, but is {describe(tensor)}"
                )
            is_as_saved &= spec.is_compatible_with(tensor)
        if is_as_saved:
            return self._closure
        if self._for_any_batch is None:
            _, inputs, _, program, given = plan_signature(self._model, self._name)
            inputs = [(node, _with_any_batch(spec)) for node, spec in inputs]
            self._for_any_batch = traced(self._model, self._name, program, inputs, given)
        return self._for_any_batch

    def _listed(self) -> str:
        return ", ".join(f"{key}: {describe(e)}" for key, e in self._specs.items()) or "nothing"

    def __str__(self) -> str:
        return str(self._closure.graph)

    def __repr__(self) -> str:
        return f"<Signature {self._name}({self._listed() if self._specs else ''})>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_signature, (self._model, self._name)


def _unpickle_signature(model: Model, name: str) -> Signature:
    signature = Signature(model, plan_signature(model, name))
    model.hold_constants_once()
    return signature


_unpickle_signature.__module__ = "tfops.saved_model"
