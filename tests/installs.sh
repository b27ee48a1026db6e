#!/usr/bin/env bash
# Installs the package into clean environments outside the checkout, and runs a job in each.
set -euo pipefail
python=$(command -v "$1") root=$PWD scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
wheel=$(echo "$root"/build/wheel/*.whl)

install() {
    "$python" -m venv --clear env
    env/bin/pip install -q --disable-pip-version-check "$1"
    env/bin/python "$root/docs/examples/demo.py" > /dev/null
    echo "ok: $1"
}

run_page() {
    sed -n '/^```python/,/^```$/{/^```/!p}' "$root/docs/$1.md" | MPLBACKEND=agg env/bin/python - > /dev/null
}

install "$wheel"
for module in plots sklearn; do
    (env/bin/python -c "import ordsurv.$module" 2>&1 || true) | grep -q "pip install"
done
env/bin/python -c "
from importlib.resources import files
assert all((files('ordsurv') / name).is_file() for name in ('py.typed', '_core.pyi'))"
install "${wheel}[plots]"
run_page plots
install "${wheel}[sklearn]"
run_page estimators
install "${wheel}[dask]"
run_page dask
# Python passes on the flags that it was built with, some of which only GCC knows.
CC=clang ORDSURV_CFLAGS="-Werror -Wno-ignored-optimization-argument" \
    install "$(echo "$root"/build/sdist/*.tar.gz)"
install "git+file://$root"
