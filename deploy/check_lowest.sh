#!/bin/sh
# Runs tests with the lowest version of each dependency that pyproject.toml allows, in an environment of its
# own. Arguments go to pytest; without any, it runs the tests that need no download and no extra.
set -eu

uv() { .venv/bin/uv --system-certs --quiet "$@"; }
lowest=build/lowest
uv venv --clear --python .venv/bin/python $lowest
uv pip compile pyproject.toml --python $lowest --resolution lowest-direct >$lowest/versions.txt
uv pip install --python $lowest --requirements $lowest/versions.txt --editable . \
    hypothesis openpyxl playwright pytest pytest-timeout pytest-xdist s3fs schemathesis

[ $# -gt 0 ] || set -- -n auto -m "not encoder and not extras"
# Another Numba's compiled code is kept out of the source tree.
NUMBA_CACHE_DIR="$PWD/$lowest/numba" OMP_NUM_THREADS=1 $lowest/bin/pytest "$@"
