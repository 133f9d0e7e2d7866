#!/bin/sh
# Installs the named Debian packages. Redis can also come from Homebrew.
set -eu

if command -v apt-get >/dev/null; then
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    echo "Installing with ${sudo:+sudo }apt-get: $*"
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends --no-upgrade "$@" >/dev/null
elif [ "$*" = redis-server ] && command -v brew >/dev/null; then
    brew install redis
else
    echo "Install this with your system's package manager, then run make again: $*" >&2
    exit 1
fi
