"""The instruction set is chosen at import, so each one needs a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import ordsurv

ORDER = ["baseline", "avx2", "avx512"]
SHOW = "import ordsurv; print(ordsurv.build_info()['simd'])"


def python(*arguments, simd):
    environment = os.environ | {"ORDSURV_SIMD": simd}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("simd", ORDER)
def test_kernels_and_fits_under(simd):
    chosen = python("-c", SHOW, simd=simd).stdout.strip()
    assert ORDER.index(chosen) <= ORDER.index(simd)
    if chosen != simd:
        pytest.skip(f"this CPU lacks {simd}")
    if simd != ordsurv.build_info()["simd"]:
        names = "codes", "special", "reference_cases"
        files = [Path(__file__).with_name(f"test_{name}.py") for name in names]
        run = python("-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", *files, simd=simd)
        assert run.returncode == 0, run.stdout


def test_an_unknown_cap_is_refused():
    assert "ORDSURV_SIMD must be one of" in python("-c", SHOW, simd="sse9").stderr


def test_import_leaves_the_slow_packages_out():
    slow = {"dask", "formulaic", "matplotlib", "scipy.linalg", "scipy.stats", "sklearn"}
    script = f"import sys, ordsurv; print({slow} & set(sys.modules))"
    assert python("-c", script, simd="").stdout.strip() == "set()"
