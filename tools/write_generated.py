"""Rewrites what follows from the declarations: the index, stubs, public names and reference."""

import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    # A process for each, since the others read the index that the first writes.
    for tool in ("write_op_index", "write_stubs", "write_public_names", "write_op_reference"):
        subprocess.run([sys.executable, Path(__file__).with_name(f"{tool}.py")], check=True)
