// Package servers gives tests real language servers, and a small project for each.
package servers

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/procwit/procwit/internal/testkit"
	"github.com/procwit/procwit/lsp/catalog"
)

// Gopls returns the path of gopls, built from the checkout's tools.
func Gopls(t testing.TB) string {
	t.Helper()
	return testkit.Build(t, "gopls", "tools/gopls", "golang.org/x/tools/gopls")
}

// Installed returns the path of a program that tools/install-servers.sh installs.
func Installed(t testing.TB, path string) string {
	t.Helper()
	path = filepath.Join(testkit.Root(t), ".tools", path)
	if _, err := os.Stat(path); err != nil {
		testkit.Lacking(t, "needs "+path+": run tools/install-servers.sh")
	}
	return path
}

// A Project is a library that declares a function greet, and a main file that
// calls it once, on a line with an emoji before the name.
type Project struct {
	// Server is the catalog's id.
	Server        string
	Library, Main string
	Files         map[string]string
	// Mistake is a line for the end of Main that uses the undeclared name %s.
	Mistake string
	// Caller is a whole new file, beside Main, that calls greet too.
	Caller, CallerText string
	program            string
}

// For returns the project for a server of the catalog.
func For(server string) Project {
	p := Project{Server: server}
	switch server {
	case catalog.Gopls:
		p.Library, p.Main, p.Mistake = "lib.go", "main.go", "var _ = %s\n"
		p.Caller, p.CallerText = "more.go", "package main\n\nfunc more() string { return greet(\"more\") }\n"
		p.Files = map[string]string{
			"go.mod":  "module example.test/demo\n\ngo 1.24\n",
			"lib.go":  "package main\n\n// It says hello.\nfunc greet(name string) string { return \"hello \" + name }\n",
			"main.go": "package main\n\nfunc main() {\n\tprintln(\"😀😀\", greet(\"you\"))\n}\n",
		}
	case catalog.TypeScript, catalog.TypeScriptLanguageServer:
		p.program = map[string]string{
			catalog.TypeScript:               "typescript7/node_modules/.bin/tsc",
			catalog.TypeScriptLanguageServer: "typescript6/node_modules/.bin/typescript-language-server",
		}[server]
		p.Library, p.Main, p.Mistake = "lib.ts", "main.ts", "export const mistake = %s;\n"
		p.Caller, p.CallerText = "more.ts", "import * as lib from \"./lib\";\nexport function more() { return lib.greet(\"more\"); }\n"
		p.Files = map[string]string{
			"tsconfig.json": `{"compilerOptions": {"strict": true, "lib": ["es5"], "types": []}}`,
			"lib.ts":        "/** It says hello. */\nexport function greet(name: string): string { return \"hello \" + name; }\n",
			"main.ts":       "import * as lib from \"./lib\";\nexport function main() {\n  return [\"😀😀\", lib.greet(\"you\")];\n}\n",
		}
	case catalog.Pyright, catalog.Pylsp:
		p.program = map[string]string{catalog.Pyright: "pyright/node_modules/.bin/pyright-langserver", catalog.Pylsp: "pylsp/env/bin/pylsp"}[server]
		p.Library, p.Main, p.Mistake = "lib.py", "main.py", "print(%s)\n"
		p.Caller, p.CallerText = "more.py", "import lib\n\n\ndef more():\n    return lib.greet(\"more\")\n"
		p.Files = map[string]string{
			"pyproject.toml": "[tool.pyright]\n",
			"lib.py":         "def greet(name: str) -> str:\n    \"\"\"It says hello.\"\"\"\n    return \"hello \" + name\n",
			"main.py":        "import lib\n\n\ndef main():\n    print(\"😀😀\", lib.greet(\"you\"))\n",
		}
	case catalog.Clangd:
		p.Library, p.Main, p.Mistake = "lib.h", "main.c", "int mistake(void) { return %s; }\n"
		p.Caller, p.CallerText = "more.c", "#include \"lib.h\"\nint more(void) { return greet(\"more\"); }\n"
		p.Files = map[string]string{
			"compile_flags.txt": "-std=c17\n",
			"lib.h":             "// It says hello.\nstatic inline int greet(const char *name) { return name[0]; }\n",
			"main.c":            "#include \"lib.h\"\nint main(void) {\n  return sizeof \"😀😀\" + greet(\"you\");\n}\n",
		}
	case catalog.RustAnalyzer:
		p.Library, p.Main, p.Mistake = "src/words.rs", "src/main.rs", "pub fn mistake() -> u8 { %s }\n"
		p.Files = map[string]string{
			"Cargo.toml":   "[package]\nname = \"demo\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
			"src/words.rs": "/// It says hello.\npub fn greet(name: &str) -> usize { name.len() }\n",
			"src/main.rs":  "mod words;\nfn main() {\n    let _ = (\"😀😀\", words::greet(\"you\"));\n}\n",
		}
	}
	return p
}

// Write makes the project in dir.
func (p Project) Write(t testing.TB, dir string) {
	t.Helper()
	for name, content := range p.Files {
		testkit.WriteFile(t, dir, name, content)
	}
}

// Program returns the path of the project's server.
func (p Project) Program(t testing.TB) string {
	t.Helper()
	switch {
	case p.Server == catalog.Gopls:
		return Gopls(t)
	case p.program != "":
		return Installed(t, p.program)
	}
	all, err := catalog.Survey(t.TempDir())
	for _, one := range all {
		if one.ID == p.Server && one.Path != "" {
			return one.Path
		}
	}
	testkit.Lacking(t, fmt.Sprintf("needs %s on PATH (%v)", p.Server, err))
	return ""
}

// Env returns the variables under which the project's server is found first, and fetches nothing.
func (p Project) Env(t testing.TB) []string {
	t.Helper()
	return []string{
		"PATH=" + filepath.Dir(p.Program(t)) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"CARGO_NET_OFFLINE=true", "GOPROXY=off", "GOTOOLCHAIN=local", "GOFLAGS=", "npm_config_offline=true",
		"GO_TELEMETRY_CHILD=2", // no uploader
	}
}

// Find returns the line and the column, from 1 and in characters, where name first occurs in text.
func Find(text, name string) (line, column int) {
	before, _, _ := strings.Cut(text, name)
	return strings.Count(before, "\n") + 1, utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
}
