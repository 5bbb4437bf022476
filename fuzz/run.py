"""Builds one fuzzer under the sanitizers and runs it: `tox -e fuzz -- vocabulary --seconds 600`.

It needs clang with libFuzzer. Builds, the corpus and failing inputs are kept in build/fuzz. Other
options go to libFuzzer, and naming the file of a failing input runs that input alone.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build" / "fuzz"
KERNEL = ["kernel/arguments.cc", "kernel/kernel.cc", "records/parts.cc"]
# What each C++ harness needs of csrc, beside base/.
NATIVE = {
    "vocabulary": ["lookup/vocabulary_parser.cc", "lookup/plain_lines.cc"],
    "messages": ["rendezvous/message.cc", "rendezvous/ring.cc"],
    "examples": ["records/example_kernels.cc", "records/examples.cc", *KERNEL],
    "record_files": ["hash/crc32c.cc", "records/framing.cc"],
    "csv": ["records/csv.cc", *KERNEL],
}
PYTHON = ("table_files", "graphs", "checkpoints", "saved_models")
# Inputs have a few KiB, so more than this is a hang, or memory out of proportion.
LIMITS = ["-timeout=30", "-malloc_limit_mb=256", "-rss_limit_mb=3072"]


def build_native(name: str) -> list[str]:
    sources = [f"fuzz/{name}.cc", *(f"csrc/{each}" for each in NATIVE[name])]
    sources += map(str, ROOT.glob("csrc/base/*.cc"))
    flags = ["-std=c++17", "-O1", "-g", "-Icsrc", "-pthread"]
    flags += ["-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run(["clang++", *flags, *sources, "-o", WORK / name], cwd=ROOT, check=True)
    return [str(WORK / name), "-max_len=512"]


def build_library() -> dict[str, str]:
    """Builds tfops under AddressSanitizer, and returns the environment that loads that build."""
    import atheris

    flags = "-fsanitize=address,fuzzer-no-link"
    compilers = {"CC": "clang", "CXX": "clang++", "CFLAGS": flags, "CXXFLAGS": flags}
    # Python takes most of a run's time, so optimising would only slow the build.
    compilers["CCC_OVERRIDE_OPTIONS"] = "#O0"
    folders = ["--build-base", str(WORK), "--build-lib", str(WORK / "lib")]
    command = [sys.executable, "setup.py", "--quiet", "build", "--debug", *folders]
    subprocess.run(command, cwd=ROOT, env=os.environ | compilers, check=True)
    # The first looks for the others only as it is loaded: for `throw`, and for the hook without
    # which libFuzzer would silently ignore the harness's `mutate`.
    (mutator_hook,) = Path(atheris.__file__).parent.glob("custom_mutator.*.so")
    return {
        "LD_PRELOAD": f"{atheris.path()}/asan_with_fuzzer.so libstdc++.so.6 {mutator_hook}",
        # Python does not free everything at exit, and its deep stacks make each malloc slow.
        "ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=0",
        "PYTHONPATH": str(WORK / "lib"),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("harness", choices=[*NATIVE, *PYTHON])
    parser.add_argument("--seconds", type=int, default=60)
    options, rest = parser.parse_known_args()
    name = options.harness
    corpus = WORK / f"{name}-corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    if name in NATIVE:
        command, environment = build_native(name), {}
    else:
        command = [sys.executable, str(ROOT / "fuzz" / "with_atheris.py"), name, str(corpus)]
        environment = build_library()
    command += [
        *LIMITS,
        f"-max_total_time={options.seconds}",
        "-print_final_stats=1",
        "-print_funcs=0",
    ]
    command += [f"-artifact_prefix={WORK / name}-", *rest]
    if all(each.startswith("-") for each in rest):
        command.append(str(corpus))
    return subprocess.run(command, env=os.environ | environment).returncode


if __name__ == "__main__":
    sys.exit(main())
