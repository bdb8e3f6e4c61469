#!/bin/sh
# Installs the language servers, the editor and the MCP client that the end-to-end tests drive,
# under .tools/ in the checkout. What is already there is left alone.
# Needs npm and micromamba.
set -eu
tools=$(cd "$(dirname "$0")/.." && pwd)/.tools

# once FOLDER COMMAND...: runs COMMAND in a fresh FOLDER, unless that very command already succeeded there.
once() {
	folder=$tools/$1
	shift
	[ "$(cat "$folder/.installed" 2>/dev/null)" = "$*" ] && return
	rm -rf "$folder"
	mkdir -p "$folder"
	(cd "$folder" && "$@")
	echo "$*" >"$folder/.installed"
}

node_packages() { npm install --prefix . --no-audit --no-fund --loglevel error "$@"; }
conda_packages() { micromamba create --quiet --yes --always-copy --prefix "$PWD/env" --channel conda-forge "$@"; }

once pyright node_packages pyright@1.1.414
once typescript6 node_packages typescript-language-server@5.3.0 typescript@6
once typescript7 node_packages typescript@7.1.2
once nvim conda_packages nvim=0.12.2
once pylsp conda_packages python-lsp-server=1.14
once mcp node_packages @modelcontextprotocol/sdk@1.32.3
