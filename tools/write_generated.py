"""Rewrites what follows from the declarations: the index, stubs, public names and two pages."""

import subprocess
import sys
from pathlib import Path

TOOLS = "op_index", "stubs", "public_names", "op_reference", "coverage"

if __name__ == "__main__":
    # A process for each, since the others read the index that the first writes.
    for tool in TOOLS:
        subprocess.run([sys.executable, Path(__file__).with_name(f"write_{tool}.py")], check=True)
