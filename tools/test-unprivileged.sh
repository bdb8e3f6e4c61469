#!/bin/sh
# Runs the tests as the user nobody, since root hides most faults of permissions
# and processes. Root builds them, and nobody runs them in a copy of the checkout.
# Usage: test-unprivileged.sh [PACKAGES [TEST FLAGS...]]
set -eu
cd "$(dirname "$0")/.."
packages=${1:-./...}
[ $# = 0 ] || shift

copy=$(mktemp -d /tmp/procwit-test.XXXXXX)
trap 'rm -rf "$copy"' EXIT
git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents --no-dereference -t "$copy"
CGO_ENABLED=0 go build -o .tools/bin/procwit ./cmd/procwit
mkdir "$copy/.tools" "$copy/.home"
cp -r .tools/bin "$copy/.tools/" # with the other programs that the tests built when root ran them

# Whatever lies in root's home is out of nobody's reach.
path=$(echo "$PATH" | tr : '\n' | grep -v "^$HOME" | paste -sd:)
# shellcheck disable=SC2086 # a list of words
dirs=$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.Dir}}{{end}}' $packages | sed "s|^$PWD/||")
for dir in $dirs; do
	go test -c -o "$copy/$dir/package.test" "./$dir"
done
chown -R nobody: "$copy"

status=0
for dir in $dirs; do
	printf '%s (as nobody): ' "$dir"
	(cd "$copy/$dir" && setpriv --reuid nobody --regid nogroup --clear-groups \
		env -i PATH="$path" HOME="$copy/.home" LANG=C.UTF-8 CI="${CI:-}" RAPID_SEED=1 TESTKIT_PREBUILT=1 ./package.test -test.timeout 20m "$@") || status=1
done
exit $status
