"""The tensors that the object graph's variables, tables, constants and assets stand for."""

from collections.abc import Iterator

from tfops._dispatch.containers import full_name
from tfops._native.tensor import Tensor
from tfops._saved_model.decoding import damaged, dtype_of, shape_of
from tfops._saved_model.model import Model
from tfops._saved_model.nodes import Frame, Region
from tfops._saved_model.programs import plan
from tfops._saved_model.resources import Recipe
from tfops._saved_model.schema import Message
from tfops._saved_model.translation import Translator

_OPTIMIZERS = "optimizer", "_tf_deprecated_optimizer"
_KERAS_OPTIMIZER_PARTS = {"_iterations", "_learning_rate"}
_RESOURCE_METHODS = "_create_resource", "_initialize", "_destroy_resource"


def saved_object(model: Model, number: int) -> Message:
    objects = model.meta_graph.object_graph_def.nodes
    if not 0 <= number < len(objects):
        raise damaged(f"there is no object {number}")
    return objects[number]


def _is_optimizer(saved: Message) -> bool:
    names = {each.local_name for each in saved.children}
    return saved.user_object.identifier in _OPTIMIZERS or names >= _KERAS_OPTIMIZER_PARTS


def children_of(model: Model, number: int) -> Iterator[tuple[str, int]]:
    """Leaves out optimizers, the methods that made a table, and the root's signatures."""
    for child in saved_object(model, number).children:
        name, saved = child.local_name, saved_object(model, child.node_id)
        is_wanted = name not in _RESOURCE_METHODS and (number, name) != (0, "signatures")
        if is_wanted and saved.WhichOneof("kind") is not None and not _is_optimizer(saved):
            yield name, child.node_id


def reachable(model: Model, root: int) -> dict[int, list[tuple[str, int]]]:
    """Each object with its children, nearest first."""
    found, waiting = {}, [root]
    for number in waiting:
        if number not in found:
            found[number] = list(children_of(model, number))
            waiting += [child for _, child in found[number]]
    return found


def trace_names(saved: Message) -> list[str]:
    """The names in the library of a saved function's traces."""
    if saved.HasField("bare_concrete_function"):
        return [saved.bare_concrete_function.concrete_function_name]
    return list(saved.function.concrete_functions)


def saved_trace(model: Model, name: str) -> Message:
    traces = model.meta_graph.object_graph_def.concrete_functions
    if name not in traces:
        raise damaged(f"there is no function {name!r}")
    return traces[name]


def _tensors_in_the_graph(model: Model) -> dict[int, str]:
    """The graph calls saved functions too, and passes what they capture as the last inputs."""
    traces = model.meta_graph.object_graph_def.concrete_functions
    found: dict[int, str] = {}
    for node in model.meta_graph.graph_def.node:
        called = node.attr["f"].func.name if "f" in node.attr else None
        if called is not None and called in traces:
            inputs = [each for each in node.input if not each.startswith("^")]
            found.update(zip(traces[called].bound_inputs[::-1], inputs[::-1], strict=False))
    return found


def _evaluated(model: Model, frame: Frame, region: Region) -> Tensor | None:
    """Returns None for a resource that tfops lacks. Whatever uses it is refused for its ops."""
    program, translator = plan(region), Translator(model, {})
    translator.lasting_scopes = ("", frame.scope)
    # tf.Transform saves an object whose handle is a placeholder, and never uses it.
    is_real = not any(node.op == "Placeholder" for node in program.nodes)
    return translator.run(program)[0] if is_real and not program.missing_ops() else None


def _new_resource(model: Model, number: int) -> Tensor | None:
    saved = saved_object(model, number)
    if saved.HasField("variable"):
        dtype, shape = dtype_of(saved.variable.dtype), shape_of(saved.variable.shape)
        if not dtype.is_numpy_compatible:
            return None
        recipe = Recipe("VarHandleOp", {"dtype": dtype, "shape": shape})
        return model.resources.share(full_name(b"", b"_%d" % number), recipe)
    for child in saved.children:
        names = trace_names(saved_object(model, child.node_id))
        if child.local_name == "_create_resource" and names:
            frame = Frame(model.library).call(names[0], [])
            return _evaluated(model, frame, Region([frame.result(0)]))
    return None


def bind_resources(model: Model) -> None:
    """Finds or makes each variable and table that an attribute or a saved function reaches."""
    wanted = dict.fromkeys(reachable(model, 0))
    for number in list(wanted):
        for name in trace_names(saved_object(model, number)):
            wanted.update(dict.fromkeys(saved_trace(model, name).bound_inputs))
    in_the_graph = _tensors_in_the_graph(model)
    for number in wanted:
        if saved_object(model, number).WhichOneof("kind") not in ("variable", "resource"):
            continue
        if number in in_the_graph:
            frame = Frame(model.library)
            handle = _evaluated(model, frame, Region([frame.port(in_the_graph[number])]))
        else:
            handle = _new_resource(model, number)
        if handle is not None and (held := model.resources.name_of(handle)) is not None:
            model.object_resources[number] = held


def captured(model: Model, number: int) -> Tensor | None:
    saved = saved_object(model, number)
    if saved.HasField("asset"):
        return model.asset_path(saved.asset.asset_file_def_index)
    if saved.HasField("constant"):
        node = Frame(model.library).node(saved.constant.operation)
        return model.constants.value_of(node) if node.op == "Const" else None
    name = model.object_resources.get(number)
    return None if name is None else model.resources.handles[name]
