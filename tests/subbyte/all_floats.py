"""Every float32, in every format. It takes minutes, so it runs only when named."""

import numpy as np
import pytest
from low_bit_oracle import E8M0, FLOAT8, SMALL_FLOATS, SMALL_INTEGERS, codes_of, expected_cast

from tfops import subbyte
from tfops._native import host

CHUNK = 2**20
CASES = [
    *[(name, True, "up") for name in SMALL_FLOATS + SMALL_INTEGERS],
    *[(name, False, "up") for name in FLOAT8],
    *[(E8M0, saturate, mode) for saturate in (True, False) for mode in ("up", "down", "nearest")],
]


@pytest.mark.parametrize(("name", "saturate", "round_mode"), CASES)
def test_every_float32(name, saturate, round_mode, request):
    had_avx2 = host.uses_avx2()
    request.addfinalizer(lambda: host.allow_avx2(had_avx2))
    request.addfinalizer(lambda: host.allow_avx512(True))
    offsets = np.arange(CHUNK, dtype=np.uint32)
    for start in range(0, 2**32, CHUNK):
        x = (offsets + np.uint32(start)).view(np.float32)
        # Rounding is monotonic, so where both ends of a chunk get one code, all of it must. Only
        # infinity, which starts a chunk of NaNs, is out of order, and so it is looked at as well.
        expected = codes_of(expected_cast(x[[0, 1, -1]], name, saturate, round_mode))
        if len(set(expected.tolist())) == 1:
            expected = expected[0]
        else:
            expected = codes_of(expected_cast(x, name, saturate, round_mode))
        for avx2, avx512 in {(had_avx2, True), (had_avx2, False), (False, False)}:
            host.allow_avx2(avx2)
            host.allow_avx512(avx512)
            actual = codes_of(subbyte.cast(x, name, saturate=saturate, round_mode=round_mode))
            wrong = actual != expected
            assert not wrong.any(), f"{x[wrong][0].view(np.uint32):#x} became {actual[wrong][0]:#x}"
