"""The op with which tf.Transform puts numbers into quantiles."""

from collections.abc import Sequence
from typing import Annotated, Any

from tfops._base.dtype import float32, int32
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import InputOf, ListOf
from tfops._dispatch.declaration import NO_GRADIENT, Native, list_output
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.shape_rules import check_rank, dims

_FloatList = Annotated[Sequence[Any], ListOf(InputOf(float32))]


def _bucket_specs(call: Call) -> list[TensorSpec]:
    if len(call.float_values) != len(call.bucket_boundaries):
        raise invalid_argument(
            f"`float_values` has {len(call.float_values)} features, but `bucket_boundaries` has "
            f"{len(call.bucket_boundaries)}"
        )
    for boundaries in call.bucket_boundaries:
        check_rank("bucket_boundaries", boundaries, 1, 1)
    shapes = [(None,) if each.ndim is None else dims(each) for each in call.float_values]
    for shape in shapes:
        if not shape or shape[1:] not in ((), (1,), (None,)):
            raise invalid_argument(f"`float_values` must be vectors or columns, but one is {shape}")
    return [TensorSpec(shape[:1], int32) for shape in shapes if shape]


@op(
    kernel=Native(),
    outputs=[list_output("buckets", counted_by="float_values")],
    shape=_bucket_specs,
    gradients=NO_GRADIENT,
)
def BoostedTreesBucketize(float_values: _FloatList, bucket_boundaries: _FloatList) -> list[Tensor]:
    """For each feature's values, the place of the first of its sorted boundaries that is not less.

    A value above them all gets the last place, and NaN gets 0.
    """
