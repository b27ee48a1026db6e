PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NATIVE := setup.py $(shell find csrc src -name '*.[ch]' -o -name '*.pyx' -o -name '*.px[di]')

PYTEST := -m pytest -q -n auto --maxprocesses 4
NATIVE_TESTS := $(patsubst %,tests/test_%.py,special lengths reference_cases cox cox_diagnostics \
	cox_penalties competing_risks curves accuracy parametric ordinal multivariate_ordinal)

.PHONY: demo test lint test-wheel test-sanitized bench studies clean
.SECONDARY:

demo: $(VENV)/built
	$(BIN)/python docs/examples/demo.py

test: $(VENV)/built $(VENV)/has-test
	$(BIN)/python $(PYTEST) $(ARGS)

lint: $(VENV)/built $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The sdist, the wheel from it with warnings as errors, and the tests on the newest pandas. Its
# baseline kernels are eight lanes wide, which tests AVX-512's logic on any CPU.
test-wheel: $(VENV)/has-build
	rm -rf build/wheel
	CFLAGS="-Werror -Wno-psabi -DORDSURV_PORTABLE_LANES=8" $(BIN)/python -m build -q -o build/wheel
	$(PYTHON) -m venv build/wheel/venv
	$(BIN)/pip --python build/wheel/venv install -q build/wheel/*-cp311-abi3-*.whl --group base-test
	ORDSURV_SIMD=baseline build/wheel/venv/bin/python $(PYTEST)

# The tests of the kernels and models, built with AddressSanitizer and UBSan, under each
# instruction set that this CPU has.
test-sanitized: $(VENV)/built $(VENV)/has-test $(VENV)/has-build
	rm -rf build/sanitized
	CC=gcc CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all" \
		$(BIN)/python -m build -q -o build/sanitized
	$(BIN)/pip install -q --no-deps --target build/sanitized build/sanitized/*.whl
	export PYTHONPATH=build/sanitized ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$(gcc -print-file-name=libasan.so) libstdc++.so.6"; \
	for simd in baseline avx2 avx512; do \
		export ORDSURV_SIMD=$$simd; \
		chosen=$$($(BIN)/python -c "import ordsurv; print(ordsurv.build_info()['simd'])") || exit 1; \
		[ $$chosen != $$simd ] || $(BIN)/python $(PYTEST) --capture=sys $(NATIVE_TESTS) || exit 1; \
	done

# The peers get one thread each, and the BLAS kernels that suit this CPU.
bench: $(VENV)/built $(VENV)/has-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
		RAYON_NUM_THREADS=1 POLARS_MAX_THREADS=1 \
		$(BIN)/python -m pytest -q benchmarks --benchmark-columns=median,iqr,rounds $(ARGS)

studies: $(VENV)/built $(VENV)/has-examples
	$(BIN)/python docs/examples/compare_survival.py
	$(BIN)/python docs/examples/case_study.py
	$(BIN)/python docs/examples/simulation_study.py

clean:
	rm -rf $(VENV) build dist src/*.egg-info src/ordsurv/*.so

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q "pip>=25.1"

$(VENV)/built: pyproject.toml $(NATIVE) | $(VENV)/pyvenv.cfg
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/has-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/pip install -q --group $*
	touch $@
