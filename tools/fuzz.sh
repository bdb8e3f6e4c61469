#!/bin/sh
# Runs every fuzz target in turn. Usage: fuzz.sh [TIME FOR EACH]
set -eu
cd "$(dirname "$0")/.."
git grep -oE '^func Fuzz[A-Za-z0-9]+' -- '*_test.go' | while IFS=: read -r file declaration; do
	go test -run '^$' -fuzz "^${declaration#func }\$" -fuzzminimizetime 1x -fuzztime "${1:-5m}" "./$(dirname "$file")"
done
