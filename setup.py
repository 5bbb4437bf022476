"""Builds every Cython module and every kernel into one shared library.

One library means one thread pool and one set of fork hooks. `tfops/_native/__init__.py` loads the
modules from it.

TFOPS_SANITIZE, such as `address,undefined`, builds for those sanitizers (see tox.ini).
"""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# No -march: AVX2 is chosen at run time. The compiler may fuse no multiply-add by itself,
# which would change results between CPUs.
FLAGS = ["-std=c++17", "-g0", "-ffp-contract=off", "-fvisibility=hidden", "-pthread"]
KERNEL_FLAGS = ["-O3", "-Wall", "-Wextra"]
WRAPPER_FLAGS = ["-O2"]
BUILD_FOLDER = "build"

if sanitizers := os.environ.get("TFOPS_SANITIZE"):
    FLAGS.remove("-g0")
    FLAGS += [f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all", "-fno-omit-frame-pointer"]
    FLAGS += ["-DTFOPS_SANITIZED", "-D_GLIBCXX_ASSERTIONS"]
    # Python's own flags define signed overflow, which would hide it from the sanitizer.
    KERNEL_FLAGS = ["-g1", "-O1", "-fno-wrapv"]
    WRAPPER_FLAGS = ["-g1", "-O0"]
    # setuptools reuses a library that is newer than its sources, whatever flags built it.
    BUILD_FOLDER = f"build/{sanitizers.replace(',', '-')}"


def files(folder, pattern):
    return sorted(str(path) for path in Path(folder).rglob(pattern))


class BuildLibrary(build_ext):
    """Runs Cython, then compiles the sources side by side."""

    def build_extension(self, extension):
        modules = cythonize(
            files("tfops", "*.pyx"),
            build_dir=self.build_temp,
            compiler_directives={"language_level": 3, "auto_pickle": False},
        )
        extension.sources = [module.sources[0] for module in modules] + extension.sources
        compile_sources = self.compiler.compile

        def compile_one(source, options):
            flags = FLAGS + (KERNEL_FLAGS if source.endswith(".cc") else WRAPPER_FLAGS)
            return compile_sources([source], **{**options, "extra_postargs": flags})[0]

        def compile_all(sources, **options):
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return list(pool.map(lambda source: compile_one(source, options), sources))

        self.compiler.compile = compile_all
        super().build_extension(extension)


setup(
    cmdclass={"build_ext": BuildLibrary},
    options={"build": {"build_base": BUILD_FOLDER}},
    ext_modules=[
        Extension(
            "tfops._native._library",
            sources=files("csrc", "*.cc"),
            depends=files("csrc", "*.h") + files("tfops", "*.pxd"),
            include_dirs=["csrc", numpy.get_include()],
            define_macros=[
                ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"),
                ("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION"),
            ],
            extra_link_args=FLAGS,
            language="c++",
        )
    ],
)
