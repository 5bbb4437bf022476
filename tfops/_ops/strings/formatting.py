"""The op that writes values as text."""

from tfops._base.dtype import string
from tfops._dispatch.arguments import Bool, Bytes, Input, Int
from tfops._dispatch.registry import op
from tfops._native.tensor import Tensor
from tfops._ops.strings.common import one_per_element


@op(**one_per_element("input", string))
def AsString(
    input: Input,
    precision: Int = -1,
    scientific: Bool = False,
    shortest: Bool = False,
    width: Int = -1,
    fill: Bytes = "",
) -> Tensor:
    """Writes numbers, bools or strings as text, as printf does.

    Floats get `%f`, or `%e` if `scientific`, or `%g` if `shortest`. `fill` is printf's flag.
    """
