"""The passes for the text and feature work of a model, in their order."""

from tfops._graph.draft import Draft
from tfops._graph.passes.dead_nodes import drop_dead_nodes
from tfops._graph.passes.embeddings import fuse_embeddings, fuse_index_wraps
from tfops._graph.passes.encodings import fuse_encodings, fuse_present_entries
from tfops._graph.passes.hashing import fuse_hashing
from tfops._graph.passes.native_forms import use_native_forms
from tfops._graph.passes.row_splits import shorten_row_splits
from tfops._graph.passes.text_to_ids import fuse_text_to_ids


def fuse_features(draft: Draft) -> None:
    use_native_forms(draft)
    shorten_row_splits(draft)
    drop_dead_nodes(draft)  # A dead node would count as a user of what the next ones fuse.
    fuse_text_to_ids(draft)
    fuse_present_entries(draft)
    fuse_hashing(draft)
    fuse_embeddings(draft)
    fuse_encodings(draft)
    fuse_index_wraps(draft)
    drop_dead_nodes(draft)
