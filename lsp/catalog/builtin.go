package catalog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// The ids of the built-in servers.
const (
	Gopls                    = "gopls"
	TypeScript               = "tsc"
	TypeScriptLanguageServer = "typescript-language-server"
	Pyright                  = "pyright"
	Pylsp                    = "pylsp"
	RustAnalyzer             = "rust-analyzer"
	Clangd                   = "clangd"
	Jdtls                    = "jdtls"
)

type (
	languages = map[string][]string
	object    = map[string]any
)

func builtIn() []*Entry {
	scripts := languages{
		"typescript": {".ts", ".mts", ".cts"}, "typescriptreact": {".tsx"},
		"javascript": {".js", ".mjs", ".cjs"}, "javascriptreact": {".jsx"},
	}
	scriptRoots := []string{"tsconfig.json", "jsconfig.json", "package.json"}
	python := languages{"python": {".py", ".pyi"}}
	pythonRoots := []string{"pyrightconfig.json", "pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"}
	pythonEnv := []string{"VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH"}
	return []*Entry{
		{
			ID: Gopls, Command: []string{"gopls"}, Install: "go install golang.org/x/tools/gopls@latest",
			Languages: languages{"go": {".go"}}, Roots: []string{"go.mod", "go.work"},
			joins: func(dir string) bool { return hasAny(dir, "go.work") },
			Env:   []string{"GOOS", "GOARCH", "GOFLAGS", "GOWORK", "GOPATH", "GOROOT", "GOEXPERIMENT", "GOTOOLCHAIN", "CGO_ENABLED"},
			InitializationOptions: object{
				"pullDiagnostics": true, "symbolScope": "workspace", "symbolMatcher": "caseInsensitive", "linksInHover": false,
			},
		},
		{
			ID: TypeScript, Command: []string{"tsc", "--lsp", "--stdio"}, Install: "npm install --global typescript",
			Languages: scripts, Roots: scriptRoots, joins: isNodeWorkspace, usable: speaksLSP,
		},
		{
			ID: TypeScriptLanguageServer, Command: []string{"typescript-language-server", "--stdio"},
			Install:   "npm install --global typescript-language-server typescript@6",
			Languages: scripts, Roots: scriptRoots, joins: isNodeWorkspace,
			// The syntax server answers from a single file while the project loads.
			InitializationOptions: object{"disableAutomaticTypingAcquisition": true, "tsserver": object{"useSyntaxServer": "never"}},
		},
		{
			ID: Pyright, Command: []string{"pyright-langserver", "--stdio"}, Install: "npm install --global pyright",
			Languages: python, Roots: pythonRoots, Env: pythonEnv,
		},
		{
			ID: Pylsp, Command: []string{"pylsp"}, Install: "pip install 'python-lsp-server[pyflakes]'",
			Languages: python, Roots: pythonRoots, Env: pythonEnv,
		},
		{
			ID: RustAnalyzer, Command: []string{"rust-analyzer"}, Install: "rustup component add rust-analyzer rust-src",
			Languages: languages{"rust": {".rs"}}, Roots: []string{"Cargo.toml", "rust-project.json"},
			joins: isCargoWorkspace, usable: isNoEmptyStub,
			Env: []string{"RUSTUP_TOOLCHAIN", "RUSTFLAGS", "CARGO_TARGET_DIR"},
			Settings: object{"rust-analyzer": object{
				"cachePriming": object{"enable": false}, "workspace": object{"symbol": object{"search": object{"kind": "all_symbols"}}},
			}},
		},
		{
			ID: Clangd, Command: []string{"clangd", "--limit-references=0", "--limit-results=0", "--rename-file-limit=0", "--log=error"},
			Install:   "apt install clangd",
			Languages: languages{"c": {".c", ".h"}, "cpp": {".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"}, "objective-c": {".m"}},
			Roots:     []string{"compile_commands.json", "build/compile_commands.json", "compile_flags.txt", ".clangd"},
		},
		{
			ID: Jdtls, Command: []string{"jdtls"}, Install: "brew install jdtls",
			Languages: languages{"java": {".java"}}, Roots: []string{"pom.xml", "build.gradle", "build.gradle.kts"},
			joins: func(dir string) bool { return hasAny(dir, "pom.xml", "settings.gradle", "settings.gradle.kts") },
			Env:   []string{"JAVA_HOME"},
		},
	}
}

func isNodeWorkspace(dir string) bool {
	return hasAny(dir, "pnpm-workspace.yaml") || mentions(filepath.Join(dir, "package.json"), `"workspaces"`)
}

func isCargoWorkspace(dir string) bool {
	return mentions(filepath.Join(dir, "Cargo.toml"), "[workspace")
}

func mentions(path, text string) bool {
	content, _ := readSmall(path) // what cannot be read mentions nothing
	return bytes.Contains(content, []byte(text))
}

// speaksLSP says whether a tsc is of version 7 or later, and is the one that the project would use.
func speaksLSP(f finder, path string) bool {
	for first := range f.candidates("tsc") {
		target, err := filepath.EvalSymlinks(first)
		if first != path || err != nil {
			break
		}
		// The second place is for pnpm, whose .bin holds scripts and not links.
		for _, manifest := range []string{filepath.Join(target, "../../package.json"), filepath.Join(path, "../../typescript/package.json")} {
			var about struct{ Name, Version string }
			if content, _ := readSmall(manifest); json.Unmarshal(content, &about) == nil && about.Name == "typescript" {
				major, _, _ := strings.Cut(about.Version, ".")
				number, _ := strconv.Atoi(major)
				return number >= 7
			}
		}
	}
	return false
}

// isNoEmptyStub rules out the rust-analyzer that rustup puts on PATH while no toolchain has one.
func isNoEmptyStub(_ finder, path string) bool {
	program, _ := os.Stat(path)
	if rustup, err := os.Stat(filepath.Join(filepath.Dir(path), "rustup")); err != nil || !os.SameFile(program, rustup) {
		return true
	}
	home, _ := os.UserHomeDir()
	found, _ := filepath.Glob(filepath.Join(cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup")), "toolchains/*/bin/rust-analyzer"))
	return len(found) > 0
}
