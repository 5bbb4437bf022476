"""The op that a graph pass puts in the place of a group of elementwise ops."""

from tfops._dispatch.arguments import Bool, Bytes, Inputs, Int, Types
from tfops._dispatch.declaration import Native, list_output
from tfops._dispatch.registry import op
from tfops._native.tensor import Tensor


@op(kernel=Native(), outputs=[list_output("outputs", counted_by="Tout")], eager=False)
def _Chain(
    inputs: Inputs, program: Bytes, frame_rank: Int, is_flat: Bool, Tout: Types
) -> list[Tensor]:
    """Runs a program of the kind that csrc/chains/program.h describes."""
