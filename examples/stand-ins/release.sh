#!/bin/sh
# Tags the next patch release and pushes it. The tag is taken back if the push fails.
set -eu

if [ -n "$(git status --porcelain)" ]; then
	echo "commit your changes first" >&2
	exit 1
fi
last=$(git describe --tags --abbrev=0)
next=${last%.*}.$((${last##*.} + 1))
git tag -a "$next" -m "Release $next"
if ! git push origin "$next"; then
	git tag -d "$next"
	echo "could not release $next" >&2
	exit 1
fi
echo "released $next"
