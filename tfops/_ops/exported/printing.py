"""The ops behind `tf.print`, which exported graphs often keep from debugging."""

import sys
from typing import Annotated

from tfops._base.dtype import string
from tfops._base.errors import invalid_argument
from tfops._dispatch.arguments import Bytes, Input, InputOf, Inputs, Int
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, alias, array_view
from tfops._ops.arrays.common import run_kernel
from tfops._ops.exported.formatting import StringFormat
from tfops._ops.shape_rules import check_rank, like_first

# No file is among them, since a model may write none.
_STREAMS = b"stdout", b"stderr", b"log(info)", b"log(warning)", b"log(error)"


def _check(input: Tensor, output_stream: bytes) -> None:
    check_rank("input", input, 0, 0)
    if output_stream not in _STREAMS:
        allowed = b", ".join(_STREAMS).decode()
        raise invalid_argument(f"`output_stream` must be one of {allowed}, not {output_stream!r}")


def _no_specs(call: Call) -> list[None]:
    _check(call.input, call.output_stream)
    return []


def _write(text: bytes, stream: bytes) -> None:
    file = sys.stdout if stream == b"stdout" else sys.stderr
    print(text.decode(errors="backslashreplace"), end="", file=file, flush=True)


@op(shape=_no_specs, stateful=True)
def PrintV2(
    input: Annotated[Tensor, InputOf(string)], output_stream: Bytes = "stderr", end: Bytes = "\n"
) -> None:
    """Writes a string to "stdout" or "stderr". A log is "stderr", and a file is refused."""
    _check(input, output_stream)
    _write(array_view(input)[()] + end, output_stream)


@op(shape=like_first, stateful=True, snake_case="_print")
def Print(
    input: Input, data: Inputs, message: Bytes = "", first_n: Int = -1, summarize: Int = 3
) -> Tensor:
    """Returns `input`, and writes `data` to "stderr" at every call, unless `first_n` is 0."""
    if first_n != 0:
        text = run_kernel(StringFormat, data, b"[%s]" * len(data), b"%s", summarize)
        _write(message + array_view(text)[()] + b"\n", b"stderr")
    return alias(input)
