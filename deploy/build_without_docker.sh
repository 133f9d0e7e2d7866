#!/bin/sh
# Builds the Dockerfile as `localhost/classmark` with no Docker engine and no image registry.
# Debian's own Python, put together by debootstrap, stands in for the base image. Needs root.
set -eu

base=localhost/classmark-base
if ! buildah inspect --type image "$base" >/dev/null 2>&1; then
    root=$(mktemp -d)
    debootstrap --variant=minbase --include=python3-venv,python-is-python3,ca-certificates bookworm "$root" >/dev/null
    bundle=/etc/ssl/certs/ca-certificates.crt
    cp "$bundle" "$root$bundle" # this machine may reach the package index through a proxy
    chmod 755 "$root"
    container=$(buildah from scratch)
    buildah copy --quiet "$container" "$root" /
    buildah config --env PATH=/usr/sbin:/usr/bin --env "PIP_CERT=$bundle" --env "SSL_CERT_FILE=$bundle" "$container"
    env | grep '^HF_HUB_' | while read -r setting; do buildah config --env "$setting" "$container"; done
    buildah commit --quiet --rm "$container" "$base"
    rm -rf --one-file-system "$root"
fi
buildah bud --isolation chroot --pull-never --build-arg "BASE=$base" --tag localhost/classmark "$@" .
