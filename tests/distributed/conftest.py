import os

import pytest


def pytest_runtest_setup(item):
    if item.path.name.startswith("ray_cases_") and "LOOPBACK_ONLY" not in os.environ:
        pytest.fail("run this file through tools/loopback_only.py, as test_on_ray.py does")
