"""Rewrites what follows from the declarations: type stubs, public names and the op reference."""

import runpy
from pathlib import Path

if __name__ == "__main__":
    for tool in ("write_stubs", "write_public_names", "write_op_reference"):
        runpy.run_path(str(Path(__file__).with_name(f"{tool}.py")), run_name="__main__")
