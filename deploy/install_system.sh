#!/bin/sh
# Installs the named Debian packages. Redis can also come from Homebrew.
set -eu

if command -v apt-get >/dev/null; then
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    new=
    for package in "$@"; do
        [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] \
            || new="$new $package"
    done
    [ -n "$new" ] || exit 0
    echo "Installing with ${sudo:+sudo }apt-get:$new"
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $new >/dev/null
    # Debian starts these as system-wide servers. Only their programs are needed, and Redis would hold
    # the port that Compose publishes. One that was installed before is left as it is.
    for package in $new; do
        case $package in redis-server | postgresql | pgbouncer)
            if [ -d /run/systemd/system ]; then
                $sudo systemctl --quiet disable --now "$package"
            else
                $sudo service "$package" stop >/dev/null || true # in a container it was never started
                $sudo update-rc.d "$package" disable
            fi
        esac
    done
elif [ "$*" = redis-server ] && command -v brew >/dev/null; then
    brew install redis
else
    echo "Install this with your system's package manager, then run make again: $*" >&2
    exit 1
fi
