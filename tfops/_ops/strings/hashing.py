"""The ops that hash keys to buckets."""

from collections.abc import Sequence
from typing import Annotated, Any

from tfops._base.dtype import DType, int64, string
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import (
    Argument,
    AtLeast,
    Bool,
    Bytes,
    Input,
    InputOf,
    Int,
    TableHandle,
    TableKeys,
)
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import op
from tfops._native.tensor import Tensor
from tfops._values.conversion import to_dtype


class _Strings(InputOf):
    """The kernel refuses a tensor of another dtype, with the class that TensorFlow raises."""

    def convert(self, value: Any, arguments: Sequence[Any]) -> Tensor:
        return value if isinstance(value, Tensor) else to_dtype(value, string)


class _SipKey(Argument):
    annotation = "list[int] | tuple[int, int]"

    def convert(self, value: Any, arguments: Sequence[Any]) -> tuple[int, ...]:
        if not isinstance(value, list | tuple):
            raise TypeError(f"expected a list of two integers, but got {value!r}")
        if len(value) != 2:
            raise invalid_argument(f"expected two integers, but got {len(value)}")
        return tuple(AtLeast(-(2**63)).convert(word, arguments) for word in value)


Strings = Annotated[Tensor, _Strings(string)]
BucketCount = Annotated[int, AtLeast(1)]
Count = Annotated[int, AtLeast(0)]
SipKey = Annotated[Sequence[int], _SipKey()]


def _one_per_element(argument: str, dtype: DType = int64) -> dict[str, Any]:
    return {
        "kernel": Native(),
        "shape": lambda call: TensorSpec(getattr(call, argument).shape, dtype),
        "gradients": NO_GRADIENT,
    }


@op(**_one_per_element("string_tensor"))
def StringToHashBucket(string_tensor: Strings, num_buckets: BucketCount) -> Tensor:
    """Returns MurmurHash64A of each string, modulo `num_buckets`, as int64."""


@op(**_one_per_element("input"))
def StringToHashBucketFast(input: Strings, num_buckets: BucketCount) -> Tensor:
    """Returns FarmHash Fingerprint64 of each string, modulo `num_buckets`, as int64."""


@op(**_one_per_element("input"))
def StringToHashBucketStrong(input: Strings, num_buckets: BucketCount, key: SipKey) -> Tensor:
    """Returns SipHash-2-4 of each string under `key`, modulo `num_buckets`, as int64."""


@op(**_one_per_element("input", string))
def AsString(
    input: Input,
    precision: Int = -1,
    scientific: Bool = False,
    shortest: Bool = False,
    width: Int = -1,
    fill: Bytes = "",
) -> Tensor:
    """Writes integers as decimal text. `width` and `fill` are printf's field width and flag."""


@op(stateful=True, **_one_per_element("keys"))
def _LookupTableFindOrBucket(
    table_handle: TableHandle,
    keys: TableKeys,
    first_bucket: Count,
    num_buckets: Count,
    rule: Count,
    key0: Int,
    key1: Int,
) -> Tensor:
    """Returns each key's int64 id or, where that is absent or -1, its bucket under `rule`."""
