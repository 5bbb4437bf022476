"""Runs the ray_cases_*.py files, each on a Ray of its own that can reach nothing but loopback."""

import importlib.util
import sys
import tempfile
from pathlib import Path

import pytest
from support import ROOT, run_python, run_script

CASES = sorted(Path(__file__).parent.glob("ray_cases_*.py"))


@pytest.mark.skipif(importlib.util.find_spec("ray") is None, reason="Ray is not installed")
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_on_a_real_ray(path):
    options = "-q", "--tb=short", "-p", "no:cacheprovider", "--fail-on-skip"
    command = sys.executable, "-m", "pytest", *options, path
    with tempfile.TemporaryDirectory() as logs:  # Sockets need a shorter path than tmp_path.
        launcher = ROOT / "tools" / "loopback_only.py"
        result = run_python(launcher, *command, check=False, timeout=600, RAY_TMPDIR=logs)
    if result.returncode == 77:
        pytest.skip(result.stderr.strip())
    assert result.returncode == 0, result.stdout + result.stderr


def test_without_ray_the_error_names_the_extra():
    source = "import sys; sys.modules['ray'] = None; import tfops; tfops.distributed"
    assert "tfops[ray]" in run_script(source, check=False).stderr


def test_run_that_must_use_ray_fails_if_it_cannot():
    result = run_script(
        f"""
        import sys, pytest
        sys.modules["ray"] = None
        options = ["--fail-on-skip", "-p", "no:cacheprovider"]
        sys.exit(pytest.main([*options, {__file__ + "::test_on_a_real_ray"!r}]))
        """,
        check=False,
    )
    assert result.returncode == pytest.ExitCode.TESTS_FAILED
    assert "Ray is not installed" in result.stdout
