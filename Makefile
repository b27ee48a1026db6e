PYTHON ?= python3
NEWEST_PYTHON ?= python3.15
VENV ?= .venv
BIN := $(VENV)/bin
NATIVE := setup.py $(shell find csrc src -name '*.[ch]' -o -name '*.pyx' -o -name '*.px[di]')
SHIPPED := pyproject.toml MANIFEST.in $(NATIVE) $(shell find src -name '*.py' -o -name '*.pyi')
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 RAYON_NUM_THREADS=1 POLARS_MAX_THREADS=1
PYTEST := -m pytest -q -n auto --maxprocesses 4 --dist loadgroup
tests = $(patsubst %,tests/test_%.py,$(1))

.PHONY: demo test lint docs test-wheel test-lowest test-sanitized test-installs bench profile \
	studies clean
.SECONDARY:

demo: $(VENV)/built
	$(BIN)/python docs/examples/demo.py

test: $(VENV)/built $(VENV)/has-test
	$(ONE_THREAD) $(BIN)/python $(PYTEST) $(ARGS)

lint: $(VENV)/built $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/has-docs
	$(BIN)/mkdocs build --quiet

# The tests on the wheel, with the newest Python and libraries, which two of the peers rule out.
test-wheel: build/wheel/done
	$(BIN)/auditwheel show build/wheel/*.whl | tr '\n' ' ' | grep -q 'tag: *"manylinux'
	$(NEWEST_PYTHON) -m venv --clear build/newest
	$(BIN)/pip --python build/newest install -q build/wheel/*-cp314-abi3-*.whl --group base-test
	$(ONE_THREAD) ORDSURV_SIMD=baseline build/newest/bin/python $(PYTEST)

# The same wheel on the lowest version of each dependency and extra that pyproject.toml allows.
test-lowest: build/wheel/done
	sed -n '/^dependencies/,/^\[dependency-groups/p' pyproject.toml | grep -o '"[^"]*>=[^"]*"' \
		| tr -d '"' | sed 's/>=/==/' > build/lowest.txt
	$(BIN)/python -m venv --clear build/lowest
	$(BIN)/pip --python build/lowest install -q -r build/lowest.txt build/wheel/*.whl --group base-test
	$(ONE_THREAD) build/lowest/bin/python $(PYTEST) $(or $(ARGS),$(call tests,manual saving reference_cases))

# The kernels and models under AddressSanitizer and UBSan, with each instruction set of this CPU.
test-sanitized: build/sanitized/done $(VENV)/built $(VENV)/has-test
	$(BIN)/pip install -q --no-deps --upgrade --target build/sanitized/site build/sanitized/*.whl
	export $(ONE_THREAD) PYTHONPATH=build/sanitized/site ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$(gcc -print-file-name=libasan.so) libstdc++.so.6"; \
	for simd in baseline avx2 avx512; do \
		export ORDSURV_SIMD=$$simd; \
		chosen=$$($(BIN)/python -c "import ordsurv; print(ordsurv.build_info()['simd'])") || exit 1; \
		[ $$chosen != $$simd ] || $(BIN)/python $(PYTEST) --capture=sys $(call tests,special lengths \
			codes reference_cases cox_diagnostics cox_penalties curves competing_risks credit_merton \
			credit_lifetime) || exit 1; \
	done

# As a stranger would install it: from the wheel, the sdist and git, and with each extra.
test-installs: build/wheel/done
	tests/installs.sh $(NEWEST_PYTHON)

# The peers get one thread each, and the BLAS kernels that suit this CPU.
bench: $(VENV)/built $(VENV)/has-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(ONE_THREAD) \
		$(BIN)/python -m pytest -q benchmarks $(ARGS)

profile: $(VENV)/built $(VENV)/has-bench
	$(ONE_THREAD) $(BIN)/python benchmarks/profile_job.py "$(JOB)"

studies: $(VENV)/built $(VENV)/has-examples
	$(BIN)/python docs/examples/compare_survival.py
	$(BIN)/python docs/examples/case_study.py
	$(BIN)/python docs/examples/simulation_study.py

clean:
	rm -rf $(VENV) build dist src/*.egg-info src/ordsurv/*.so

build/sdist/done: $(SHIPPED) $(VENV)/has-build
	rm -rf $(@D)
	$(BIN)/python -m build -q --sdist -o $(@D)
	touch $@

# This wheel's baseline kernels are eight lanes wide, which tests AVX-512's logic on any CPU.
build/wheel/done: FLAGS := ORDSURV_CFLAGS="-Werror -Wno-psabi -DORDSURV_PORTABLE_LANES=8"
build/sanitized/done: FLAGS := CC=gcc ORDSURV_CFLAGS=-O1 \
	CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all"
build/wheel/done build/sanitized/done: build/sdist/done
	rm -rf $(@D)
	$(FLAGS) $(BIN)/pip wheel -q --no-deps --no-cache-dir -w $(@D) build/sdist/*.tar.gz
	touch $@

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/built: pyproject.toml $(NATIVE) | $(VENV)/pyvenv.cfg
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/has-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/pip install -q --group $*
	touch $@
