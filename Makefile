PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NATIVE := setup.py $(shell find csrc src -name '*.[ch]' -o -name '*.pyx' -o -name '*.px[di]')

.PHONY: demo test lint test-wheel bench studies clean
.SECONDARY:

demo: $(VENV)/built
	$(BIN)/python docs/examples/demo.py

test: $(VENV)/built $(VENV)/has-test
	$(BIN)/python -m pytest -q $(ARGS)

lint: $(VENV)/built $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The sdist, the wheel from it with warnings as errors, and the tests on the newest pandas. Its
# baseline kernels are eight lanes wide, which tests AVX-512's logic on any CPU.
test-wheel: $(VENV)/pyvenv.cfg
	rm -rf build/wheel
	$(BIN)/pip install -q build
	CFLAGS="-Werror -Wno-psabi -DORDSURV_PORTABLE_LANES=8" $(BIN)/python -m build -q -o build/wheel
	$(PYTHON) -m venv build/wheel/venv
	$(BIN)/pip --python build/wheel/venv install -q build/wheel/*-cp311-abi3-*.whl --group base-test
	ORDSURV_SIMD=baseline build/wheel/venv/bin/python -m pytest -q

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
