"""Builds every Cython module and every kernel into one shared library.

One library means one thread pool and one set of fork hooks. `tfops/_native/__init__.py` loads the
modules from it.

The compiler gets CXX, CPPFLAGS, CXXFLAGS and LDFLAGS from the environment, and none of the flags
that Python was built with. So the kernels are the same for every Python, and ccache can share them.

TFOPS_SANITIZE, such as `address,undefined`, builds for those sanitizers. TFOPS_POSIX_ONLY builds on
Linux what other systems get. tox.ini uses both.
"""

import os
import shlex
import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# No -march: AVX2 is chosen at run time. The compiler may fuse no multiply-add by itself,
# which would change results between CPUs.
FLAGS = ["-std=c++17", "-ffp-contract=off", "-fwrapv", "-DNDEBUG", "-g0", "-Icsrc"]
FLAGS += ["-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-pthread"]
KERNEL_FLAGS = ["-O3", "-Wall", "-Wextra"]
WRAPPER_FLAGS = ["-O2"]
COLD_WRAPPER_FLAGS = ["-O1"]
# Calls of these modules are rare or long, so a quicker build is worth more than their own speed.
COLD_WRAPPERS = {"arrow_export", "checkpoints", "evictions", "host", "records", "table_images"}
NUMPY_FLAGS = [
    f"-I{numpy.get_include()}",
    "-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION",
    "-DNPY_TARGET_VERSION=NPY_2_0_API_VERSION",
]
# Parsing these again for each file would take nearly half of the build.
COMMON_HEADERS = """
    algorithm array atomic cmath cstdint cstdlib cstring limits memory mutex numeric optional
    shared_mutex string string_view type_traits utility vector
"""
LINK_FLAGS = ["-shared", "-Wl,--gc-sections"]
STRIP_FLAGS = ["-s"]
# Objects that are newer than their sources are reused, so each kind of build has its own folder.
BUILD_FOLDER = Path("build")

if sysconfig.get_platform().startswith("macosx"):
    FLAGS += ["-mmacosx-version-min=13.3"]  # The first with std::to_chars for floats.
    if (machine := sysconfig.get_platform().rpartition("-")[2]) in ("arm64", "x86_64"):
        FLAGS += ["-arch", machine]
    LINK_FLAGS = ["-shared", "-undefined", "dynamic_lookup", "-Wl,-dead_strip"]
    STRIP_FLAGS = ["-Wl,-x"]

if os.environ.get("TFOPS_POSIX_ONLY"):
    FLAGS += ["-DTFOPS_POSIX_ONLY"]
    BUILD_FOLDER /= "posix"

if sanitizers := os.environ.get("TFOPS_SANITIZE"):
    FLAGS += [f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all", "-fno-omit-frame-pointer"]
    FLAGS += ["-g1", "-DTFOPS_SANITIZED", "-D_GLIBCXX_ASSERTIONS"]
    # -fwrapv defines signed overflow, which would hide it from the sanitizer.
    KERNEL_FLAGS = ["-O1", "-fno-wrapv"]
    WRAPPER_FLAGS = COLD_WRAPPER_FLAGS = ["-O0"]
    STRIP_FLAGS = []
    BUILD_FOLDER /= sanitizers.replace(",", "-")


def from_environment(name, default=""):
    return shlex.split(os.environ.get(name, default))


COMPILER = from_environment("CXX", "c++")
FLAGS = from_environment("CPPFLAGS") + from_environment("CXXFLAGS") + FLAGS


def files(folder, pattern):
    return sorted(str(path) for path in Path(folder).rglob(pattern))


def is_stale(target, sources):
    newest = max(map(os.path.getmtime, [__file__, *sources]))
    return not target.exists() or target.stat().st_mtime < newest


def run_compiler(target, *arguments):
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([*COMPILER, *FLAGS, *arguments, "-o", target], check=True)


def precompile_headers(folder):
    """Returns the flags that use the result. Only GCC gets any, since it ignores an unfit one."""
    version = subprocess.check_output([*COMPILER, "--version"], text=True)
    if "Free Software Foundation" not in version:
        return []
    # Without these, ccache stores nothing that uses a precompiled header.
    sloppiness = [*from_environment("CCACHE_SLOPPINESS"), "pch_defines", "time_macros"]
    os.environ["CCACHE_SLOPPINESS"] = ",".join(sloppiness)
    header, compiled = folder / "common.h", folder / "common.h.gch"
    if is_stale(compiled, []):
        lines = [f"#include <{name}>" for name in COMMON_HEADERS.split()]
        lines += ["#ifdef __x86_64__", "#include <immintrin.h>", "#endif", ""]
        folder.mkdir(parents=True, exist_ok=True)
        header.write_text("\n".join(lines))
        run_compiler(compiled, *KERNEL_FLAGS, "-c", "-x", "c++-header", header)
    return ["-include", str(header), "-fpch-preprocess"]


class BuildLibrary(build_ext):
    """Compiles the sources side by side, and runs Cython meanwhile."""

    def run(self):
        self.keeps_symbols = self.inplace or self.debug  # setuptools hides `inplace` from here on.
        super().run()

    def build_extension(self, extension):
        header_flags = precompile_headers(Path(self.get_finalized_command("build").build_base))

        def compile_one(source, flags):
            target = Path(self.build_temp, "objects", *Path(source).parts[-2:]).with_suffix(".o")
            if is_stale(target, [source, *extension.depends]):
                run_compiler(target, *header_flags, *flags, "-c", source)
            return target

        pool = ThreadPoolExecutor(os.cpu_count())
        try:
            # Kernels come first, since the linker keeps the first copy of an inline function.
            jobs = [pool.submit(compile_one, source, KERNEL_FLAGS) for source in extension.sources]
            jobs += [pool.submit(compile_one, *wrapper) for wrapper in self.write_wrappers()]
            objects = [job.result() for job in jobs]
        finally:
            pool.shutdown(cancel_futures=True)

        flags = LINK_FLAGS + from_environment("LDFLAGS")
        if not self.keeps_symbols:
            flags += STRIP_FLAGS
        run_compiler(Path(self.get_ext_fullpath(extension.name)), *objects, *flags)

    def write_wrappers(self):
        """Runs Cython. Returns each C++ file with its flags, the cold ones last."""
        modules = cythonize(
            files("tfops", "*.pyx"),
            build_dir=self.build_temp,
            compiler_directives={"language_level": 3, "auto_pickle": False},
        )
        python_flags = [f"-I{folder}" for folder in self.include_dirs] + NUMPY_FLAGS
        hot, cold = [], []
        for module in modules:
            source = module.sources[0]
            if Path(source).stem in COLD_WRAPPERS:
                cold.append((source, COLD_WRAPPER_FLAGS + python_flags))
            else:
                hot.append((source, WRAPPER_FLAGS + python_flags))
        return hot + cold


setup(
    cmdclass={"build_ext": BuildLibrary},
    options={"build": {"build_base": str(BUILD_FOLDER)}},
    ext_modules=[
        Extension(
            "tfops._native._library", sources=files("csrc", "*.cc"), depends=files("csrc", "*.h")
        )
    ],
)
