#!/bin/sh
# Builds the static archives and the Debian packages into a folder, by default dist/.
# Usage: dist.sh [FOLDER [SYSTEM/ARCHITECTURE...]]
set -eu
cd "$(dirname "$0")/.."
umask 022
export CGO_ENABLED=0
dist=${1:-dist}
[ $# = 0 ] || shift
[ $# != 0 ] || set -- linux/amd64 linux/arm64 darwin/arm64

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

go build -o "$work/procwit" ./cmd/procwit
version=$("$work/procwit" version | cut -d' ' -f2)
share=$work/share
mkdir -p "$dist" "$share/man/man1" "$share/doc/procwit" \
	"$share/bash-completion/completions" "$share/zsh/vendor-completions" "$share/fish/vendor_completions.d"
go run ./tools/man "$share/man/man1"
gzip -9n "$share"/man/man1/*
"$work/procwit" completion bash >"$share/bash-completion/completions/procwit"
"$work/procwit" completion zsh >"$share/zsh/vendor-completions/_procwit"
"$work/procwit" completion fish >"$share/fish/vendor_completions.d/procwit.fish"
cp -r README.md CHANGELOG.md docs examples "$share/doc/procwit/"

# The licences of the libraries that are linked in go with the binary.
{
	cat LICENSE
	printf '\n\n==> The Go standard library <==\n\n'
	cat "$(go env GOROOT)/LICENSE"
	for system in linux darwin; do
		GOOS=$system go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/procwit
	done | sort -u | while read -r module dir; do
		printf '\n\n==> %s <==\n\n' "$module"
		find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec cat {} +
	done
} >"$share/doc/procwit/copyright"

for target; do
	system=${target%/*} architecture=${target#*/}
	name=procwit-$version-$system-$architecture
	mkdir -p "$work/$name/bin"
	GOOS=$system GOARCH=$architecture go build -trimpath -ldflags '-s -w' -o "$work/$name/bin/procwit" ./cmd/procwit
	cp -r "$share" "$work/$name/"
	tar -C "$work" --sort=name --owner=0 --group=0 --mtime="@$SOURCE_DATE_EPOCH" -cf - "$name" | gzip -n >"$dist/$name.tar.gz"
	[ "$system" = linux ] || continue

	package=$work/deb-$architecture
	mkdir -p "$package/DEBIAN"
	mv "$work/$name" "$package/usr"
	cat >"$package/DEBIAN/control" <<-END
		Package: procwit
		Version: $version
		Architecture: $architecture
		Maintainer: The procwit authors
		Installed-Size: $(du -sk "$package/usr" | cut -f1)
		Section: devel
		Priority: optional
		Description: record what a program really did, and compare two runs
		 procwit runs a program in a terminal, records its screens, processes, ports
		 and files, and says whether two runs did the same. It also keeps language
		 servers alive through crashes.
	END
	dpkg-deb --root-owner-group --build "$package" "$dist/procwit_${version}_$architecture.deb" >/dev/null
done
(cd "$dist" && sha256sum procwit[-_]* >SHA256SUMS)
ls "$dist"
