#!/bin/sh
# Installs the Debian packages that the tests and the benchmarks drive, unless they are there.
set -eu
packages="asciinema busybox cargo-web chromium clangd-19 curl expect fonts-dejavu-core gawk gcc gdb git jq less man-db mawk
	python3 rust-web-analyzer rust-web-src strace tmux util-linux vim zstd"

missing=
for package in $packages; do
	dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
as_root apt-get update -qq
# shellcheck disable=SC2086 # a list of words
as_root env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends -qq $missing >/dev/null
