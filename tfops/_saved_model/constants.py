"""A model's constants as tensors. A frozen model has its weights among them."""

from typing import TypeAlias

from tfops._native.tensor import Tensor, array_view
from tfops._saved_model.decoding import damaged, parsed, tensor_of
from tfops._saved_model.library import Library
from tfops._saved_model.nodes import Node
from tfops._saved_model.schema import Message

_Place: TypeAlias = tuple[str, str]  # A node's scope and name.
_LARGE_BYTES = 16 << 10
_FEWEST_FREED = 8 << 20  # Fewer bytes are not worth a copy of the graph and a collection.


def _stored_at(library: Library, place: _Place) -> Message:
    scope, name = place
    return library.definitions(scope)[name].attr["value"].tensor


def _copy_of(meta_graph: Message) -> Message:
    """Protobuf frees the bytes of a cleared field only with the whole message."""
    return parsed("MetaGraph", meta_graph.SerializeToString())


class Constants:
    """All signatures and functions share one tensor for each."""

    def __init__(self) -> None:
        self._small: dict[_Place, Tensor] = {}
        self._large: dict[_Place, Tensor] = {}  # These may be gone from the graph's message.
        self._bytes_held_twice = 0

    def value_of(self, node: Node) -> Tensor:
        place, attributes = (node.frame.scope, node.name), node.definition.attr
        if (known := self._large.get(place, self._small.get(place))) is not None:
            return known
        if "value" not in attributes or not attributes["value"].HasField("tensor"):
            raise damaged(f"{node} has no value")
        stored = attributes["value"].tensor
        content = stored.tensor_content
        tensor = tensor_of(stored, content)
        if len(content) < _LARGE_BYTES:
            return self._small.setdefault(place, tensor)
        self._bytes_held_twice += len(content)
        return self._large.setdefault(place, tensor)

    def move_out_of(self, meta_graph: Message, library: Library) -> Message:
        """Returns the graph without the bytes of the large constants that are tensors by now.

        The small ones are forgotten. Graphs keep those that they use, and tables have a copy.
        """
        self._small.clear()
        if self._bytes_held_twice < _FEWEST_FREED:
            return meta_graph
        self._bytes_held_twice = 0
        for place in self._large.copy():
            _stored_at(library, place).ClearField("tensor_content")
        return _copy_of(meta_graph)

    def put_back_into(self, meta_graph: Message) -> Message:
        """Returns the graph as its file has it. `meta_graph` stays as it is."""
        if not self._large:
            return meta_graph
        whole = _copy_of(meta_graph)
        library = Library(whole.graph_def)
        for place, tensor in self._large.copy().items():
            _stored_at(library, place).tensor_content = array_view(tensor).tobytes()
        return whole
