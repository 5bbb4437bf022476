"""What all the objects and functions of one loaded model share."""

import gc
import os
from pathlib import Path
from typing import Any

from tfops._base.dtype import string
from tfops._base.errors import DataLossError, invalid_argument
from tfops._native.tensor import Tensor, kept
from tfops._saved_model.constants import Constants
from tfops._saved_model.decoding import damaged, parsed
from tfops._saved_model.folder import readable
from tfops._saved_model.library import Library
from tfops._saved_model.nodes import Frame, Node
from tfops._saved_model.resources import Name, Resources
from tfops._saved_model.schema import Message
from tfops._values.conversion import constant

_PICKLE_VERSION = 1


class Model:
    """It refers to none of them, so that a dropped model is freed at once."""

    def __init__(self, meta_graph: Message, folder: Path) -> None:
        self.folder = folder
        self._use_graph(meta_graph)
        self.constants = Constants()
        self.resources = Resources()
        self.signature_names: list[str] = []
        # By its number in the object graph, the resource of each variable and table.
        self.object_resources: dict[int, Name] = {}
        self.asset_paths = [os.path.join(folder, "assets", each.filename) for each in self.assets]

    def _use_graph(self, meta_graph: Message) -> None:
        """Sets all that refers to the message, since any part of one keeps the whole alive."""
        self.meta_graph, self.library = meta_graph, Library(meta_graph.graph_def)
        packed = self.collection("saved_model_assets").any_list.value
        self.assets = list(meta_graph.asset_file_def) or [
            parsed("AssetFile", each.value) for each in packed
        ]

    def collection(self, name: str) -> Message:
        """An empty one if the model has none of that name."""
        return self.meta_graph.collection_def.get(name) or parsed("Collection", b"")

    def asset_path(self, index: int) -> Tensor:
        if not 0 <= index < len(self.asset_paths):
            raise damaged(f"there is no asset {index}")
        return kept(constant(os.fsencode(self.asset_paths[index])))

    def new_frame(self) -> tuple[Frame, dict[Node, Tensor]]:
        """A use of the graph, with the path of each asset in the place that the model names."""
        frame = Frame(self.library)
        names = [each.tensor_info.name for each in self.assets]
        return frame, {frame.feed(name): self.asset_path(n) for n, name in enumerate(names)}

    def hold_constants_once(self) -> None:
        """For after loading, when a frozen model has its weights as tensors and as bytes."""
        meta_graph = self.constants.move_out_of(self.meta_graph, self.library)
        if meta_graph is not self.meta_graph:
            self._use_graph(meta_graph)
            gc.collect()  # Nodes and their frames form cycles, which hold the old message.

    def readable_path(self, filename: Tensor) -> Path:
        if type(filename) is not Tensor or filename.dtype is not string or filename.ndim:
            raise invalid_argument("a model may read only files whose names it has at loading")
        return readable(self.folder, os.fsdecode(filename.numpy()))

    def __reduce__(self) -> tuple[Any, ...]:
        graph = self.constants.put_back_into(self.meta_graph).SerializeToString()
        contents = list(self.resources.contents())
        objects, names = self.object_resources, self.signature_names
        return _unpickle_model, (_PICKLE_VERSION, graph, str(self.folder), contents, objects, names)


def _unpickle_model(version: int, *parts: Any) -> Model:
    if version != _PICKLE_VERSION:
        message = f"this pickled model has format {version}. Read it with a newer tfops"
        raise DataLossError(None, None, message)
    graph, folder, contents, object_resources, signature_names = parts
    model = Model(parsed("MetaGraph", graph), Path(folder))
    model.object_resources, model.signature_names = dict(object_resources), list(signature_names)
    for each in contents:
        model.resources.refill(*each)
    return model


_unpickle_model.__module__ = "tfops.saved_model"
