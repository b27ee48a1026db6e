"""The native module's build; everything else is in pyproject.toml."""

import os
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

core = Extension(
    "ordsurv._core",
    sources=["src/ordsurv/_core.pyx", *sorted(glob("csrc/**/*.c", recursive=True))],
    depends=sorted(glob("csrc/**/*.h", recursive=True)),
    include_dirs=["csrc"],
    libraries=["m"],
    # Never -ffast-math or -march=native: infinities are inputs, and the wheel runs on any CPU.
    extra_compile_args=[
        "-std=c11",
        "-O3",
        "-ffp-contract=fast",
        "-fstrict-overflow",  # undoes the flag that Python passes on
        "-g1",
        "-Wall",
        "-Wextra",
        *os.environ.get("ORDSURV_CFLAGS", "").split(),  # last, so that these win
    ],
    define_macros=[("Py_LIMITED_API", "0x030E0000")],
    py_limited_api=True,
)

setup(
    ext_modules=cythonize([core], build_dir="build/cython"),
    options={"bdist_wheel": {"py_limited_api": "cp314"}},
)
