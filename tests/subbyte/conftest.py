import pytest

from tfops._native import host


@pytest.fixture(params=["best", "portable"])
def both_instruction_sets(request):
    had_avx2 = host.uses_avx2()
    host.allow_avx2(had_avx2 and request.param == "best")
    yield
    host.allow_avx2(had_avx2)
