"""Runs pytest under a sanitizer, and fails if any process, however deep, made a report.

Usage: python tools/run_sanitized.py {asan,tsan} PYTEST_ARGUMENTS

tfops must have been built by GCC with TFOPS_SANITIZE. Python was not, so the runtime is preloaded.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

# The warning that comes with a refused allocation, which tests of absurd sizes ask for.
REFUSAL = "Sanitizer failed to allocate"
SUPPRESSIONS = Path(__file__).resolve().with_name("tsan.supp")


def library_path(name: str) -> str:
    command = [*shlex.split(os.environ.get("CXX", "g++")), f"-print-file-name=lib{name}.so"]
    return subprocess.check_output(command, text=True).strip()


def environment(runtime: str, log: Path) -> dict[str, str]:
    common = f"log_path={log}:allocator_may_return_null=1"
    return os.environ | {
        # The runtime looks for the C++ library's `throw` as it starts.
        "LD_PRELOAD": f"{library_path(runtime)} {library_path('stdc++')}",
        "PYTHONMALLOC": "malloc",
        # Python frees little at exit; `tox -e leaks` looks for leaks. Tests preload an allocator.
        "ASAN_OPTIONS": f"{common}:detect_leaks=0:handle_abort=1:verify_asan_link_order=0",
        # Beside ASan, UBSan writes to stderr only. Its abort is what reaches the log.
        "UBSAN_OPTIONS": "abort_on_error=1:print_stacktrace=1",
        # A forked child may start a pool of its own.
        "TSAN_OPTIONS": f"{common}:die_after_fork=0:suppressions={SUPPRESSIONS}",
    }


def main(runtime: str, *arguments: str) -> int:
    # Captured by file descriptor, UBSan's message would be lost with the process.
    command = [str(Path(sys.executable).with_name("pytest")), "--capture=sys", *arguments]
    with tempfile.TemporaryDirectory() as folder:
        status = subprocess.call(command, env=environment(runtime, Path(folder, "report")))
        logs = [path.read_text(errors="replace") for path in Path(folder).iterdir()]
    reports = [log for log in logs if any(REFUSAL not in line for line in log.splitlines())]
    print(*reports, f"{len(reports)} processes made a sanitizer report", sep="\n")
    return 1 if status or reports else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
