import pytest

from tfops._native import host


@pytest.fixture(params=["widest", "avx2", "portable"])
def each_instruction_set(request):
    had_avx2 = host.uses_avx2()
    host.allow_avx2(had_avx2 and request.param != "portable")
    host.allow_avx512(request.param == "widest")
    yield
    host.allow_avx512(True)
    host.allow_avx2(had_avx2)
