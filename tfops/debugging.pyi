# Written by tools/write_stubs.py from the module's table of names.

from tfops._tensors.assertions import Assert as Assert
from tfops._tensors.assertions import assert_all_finite as assert_all_finite
from tfops._tensors.assertions import assert_equal as assert_equal
from tfops._tensors.assertions import assert_greater as assert_greater
from tfops._tensors.assertions import assert_greater_equal as assert_greater_equal
from tfops._tensors.assertions import assert_less as assert_less
from tfops._tensors.assertions import assert_less_equal as assert_less_equal
from tfops._tensors.assertions import assert_near as assert_near
from tfops._tensors.assertions import assert_negative as assert_negative
from tfops._tensors.assertions import assert_non_negative as assert_non_negative
from tfops._tensors.assertions import assert_non_positive as assert_non_positive
from tfops._tensors.assertions import assert_none_equal as assert_none_equal
from tfops._tensors.assertions import assert_positive as assert_positive
from tfops._tensors.assertions import assert_rank as assert_rank
from tfops._tensors.assertions import check_numerics as check_numerics

__all__ = [
    "Assert",
    "assert_all_finite",
    "assert_equal",
    "assert_greater",
    "assert_greater_equal",
    "assert_less",
    "assert_less_equal",
    "assert_near",
    "assert_negative",
    "assert_non_negative",
    "assert_non_positive",
    "assert_none_equal",
    "assert_positive",
    "assert_rank",
    "check_numerics",
]
