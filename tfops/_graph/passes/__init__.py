"""The passes, each of which rewrites a Draft into one that gives the same results sooner."""

from collections.abc import Callable

from tfops._graph.draft import Draft
from tfops._graph.passes.chains import fuse_chains
from tfops._graph.passes.constants import fold_constants
from tfops._graph.passes.dead_nodes import drop_dead_nodes
from tfops._graph.passes.equal_nodes import merge_equal_nodes
from tfops._graph.passes.features import fuse_features
from tfops._graph.passes.idle_nodes import drop_idle_nodes
from tfops._graph.passes.inlining import inline_calls
from tfops._graph.passes.known_shapes import fold_shapes
from tfops._graph.passes.products import fuse_products
from tfops._graph.passes.transposes import drop_transposes

PASSES: list[Callable[[Draft], None]] = [
    inline_calls,
    fold_constants,
    drop_idle_nodes,
    merge_equal_nodes,
    fold_shapes,
    drop_dead_nodes,
    # Fusions: those of text and features, then products, then elementwise ops.
    drop_transposes,
    fuse_features,
    fuse_products,
    fuse_chains,
    drop_dead_nodes,
]
