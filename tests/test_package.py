import runpy
import shutil
import sysconfig
from pathlib import Path

import pytest
from support import ROOT, run_script

import tfops

PACKAGE = Path(tfops.__file__).parent


def test_import_is_light_and_silent():
    result = run_script("""
        import sys
        import tfops.lookup
        heavy = "tensorflow keras torch ray onnx pandas pyarrow polars scipy ml_dtypes".split()
        assert not sys.modules.keys() & heavy
    """)
    assert result.stdout + result.stderr == ""


def test_unbuilt_checkout_says_how_to_build(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "tfops", ignore=shutil.ignore_patterns("*.so"))
    result = run_script("import tfops", check=False, PYTHONPATH=str(tmp_path))
    assert "pip install -e ." in result.stderr


@pytest.mark.parametrize("setting", ["1", "yes"])
def test_environment_forces_the_portable_kernels(setting):
    source = "from tfops._native import host; print(host.uses_avx2())"
    assert run_script(source, TFOPS_PORTABLE=setting).stdout == "False\n"


def test_index_of_ops_matches_the_declarations():
    text = runpy.run_path(str(ROOT / "tools" / "write_op_index.py"))["text"]()
    index = PACKAGE / "_dispatch" / "op_index.py"
    assert index.read_text(encoding="utf-8") == text, "run tools/write_generated.py"


def test_type_stubs_match_the_declarations():
    for path, text in runpy.run_path(str(ROOT / "tools" / "write_stubs.py"))["stubs"]().items():
        assert (PACKAGE / path).read_text(encoding="utf-8") == text, "run tools/write_generated.py"


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs free threading")
def test_a_free_threaded_python_turns_the_gil_on():
    result = run_script("import sys, tfops; tfops.constant(1); print(sys._is_gil_enabled())")
    assert result.stdout == "True\n"
