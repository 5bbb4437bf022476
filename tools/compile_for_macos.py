"""Compiles and links the library for macOS with Zig's Clang and libc++. Nothing is run.

It uses this Python's headers, and does not optimise. It needs `ziglang` and the build requirements.
"""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Apple's name for each machine, and Zig's.
MACHINES = {"arm64": "aarch64", "x86_64": "x86_64"}


def build(machine: str) -> Path:
    folder = ROOT / "build" / f"macos-{machine}"
    shims = folder / "include"
    shims.mkdir(parents=True, exist_ok=True)
    # The headers of a NumPy for Linux ask for this one.
    (shims / "endian.h").write_text("#include <machine/endian.h>\n")
    zig = [sys.executable, "-m", "ziglang", "c++", "-target", f"{MACHINES[machine]}-macos.13.3"]
    # A later flag wins, so the compiler is a script that adds its own at the end.
    compiler = folder / "c++"
    last = "-O0 -fno-sanitize=undefined -Wno-nullability-completeness"
    compiler.write_text(f'#!/bin/sh\nexec {shlex.join(zig)} "$@" {last}\n')
    compiler.chmod(0o755)
    environment = os.environ | {
        "CXX": shlex.quote(str(compiler)),
        "CPPFLAGS": shlex.quote(f"-I{shims}"),
        "SETUPTOOLS_EXT_SUFFIX": ".so",
        "_PYTHON_HOST_PLATFORM": f"macosx-13.3-{machine}",
    }
    folders = ["--build-base", str(folder), "--build-lib", str(folder / "lib")]
    command = [sys.executable, "setup.py", "--quiet", "build", *folders]
    subprocess.run(command, cwd=ROOT, env=environment, check=True)
    return folder / "lib" / "tfops" / "_native" / "_library.so"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=MACHINES)
    only = parser.parse_args().only
    for machine in [only] if only else MACHINES:
        print(f"{machine}: linked {build(machine)}", flush=True)
