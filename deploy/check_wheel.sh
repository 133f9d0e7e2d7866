#!/bin/sh
# Builds the wheel and uses it in a clean environment, as a user who cannot write to the installation.
# Given `git`, pip builds it from the last commit, and takes the newest dependencies in place of the locked ones.
set -eu

uv() { .venv/bin/uv --system-certs --quiet "$@"; }
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
mkdir "$work/home"
python=.venv/bin/python user=
if [ "$(id -u)" = 0 ]; then # root writes anywhere, and its own Python may be closed to others
    python=/usr/bin/python3 user="setpriv --reuid=nobody --regid=nogroup --clear-groups"
    chown nobody "$work/home"
fi

uv venv --python "$python" "$work/venv"
if [ "${1:-}" = git ]; then
    .venv/bin/python -m pip --python "$work/venv" install --quiet "git+file://$PWD"
else
    uv build --out-dir "$work/dist" # the wheel is built from the source archive, which checks both
    uv pip install --python "$work/venv" --link-mode copy --compile-bytecode \
        --constraints requirements.lock "$work"/dist/*.whl
fi
cp deploy/use_wheel.py "$work"
chmod -R a+rX,a-w "$work/venv" "$work/use_wheel.py"
chmod a+rx "$work"

cd "$work/home"
$user env -i HOME="$PWD" PATH="$work/venv/bin:$PATH" python ../use_wheel.py
