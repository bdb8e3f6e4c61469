//go:build e2e

package query_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/daemon"
	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/lsp/catalog"
	"github.com/procwit/procwit/lsp/query"
	"github.com/procwit/procwit/sampler"
)

func forRealServers(t *testing.T, test func(*fixture)) {
	for _, server := range []string{catalog.Gopls, catalog.Pyright, catalog.TypeScriptLanguageServer, catalog.TypeScript, catalog.Clangd, catalog.RustAnalyzer} {
		t.Run(server, func(t *testing.T) {
			f := newFixture(t, server)
			test(f)
			if status := f.status(); status.Server != server || status.Restarts != 0 {
				t.Errorf("the server is %+v", status)
			}
		})
	}
}

func TestE2EColdDefinition(t *testing.T) {
	forRealServers(t, func(f *fixture) {
		for range 10 {
			f.user.Expect(0, "daemon", "stop")
			f.expect(query.Definition, f.Library)
		}
	})
}

func TestE2EDiagnosticsFollowEdits(t *testing.T) {
	forRealServers(t, func(f *fixture) { f.followEdits(50) })
}

func TestE2EAnswersFollowUnopenedFiles(t *testing.T) {
	forRealServers(t, func(f *fixture) {
		f.askEverything()
		f.followFiles(3)
	})
}

func TestE2EAnswersFollowFoldersOutsideTheRoot(t *testing.T) {
	for server, test := range map[string]struct {
		files            map[string]string
		outside, content string
	}{
		catalog.RustAnalyzer: {map[string]string{
			"Cargo.toml":          "[package]\nname = \"demo\"\nedition = \"2021\"\n[dependencies]\nother = { path = \"../other\" }\n",
			"../other/Cargo.toml": "[package]\nname = \"other\"\nedition = \"2021\"\n", "src/main.rs": "fn main() { other::greet(); }\n",
		}, "../other/src/lib.rs", "pub fn greet() {}\n"},
		catalog.Clangd: {map[string]string{
			"compile_flags.txt": "-I../other\n", "main.c": "#include \"other.h\"\nint main(void) { return greet(); }\n",
		}, "../other/other.h", "int greet(void);\n"},
		catalog.Pyright: {map[string]string{
			"pyproject.toml": "[tool.pyright]\nextraPaths = [\"../other\"]\n", "main.py": "import other\nother.greet()\n",
		}, "../other/other.py", "def greet(): ...\n"},
		catalog.TypeScript: {map[string]string{
			"tsconfig.json": `{"include": [".", "../other/*"]}`, "main.ts": "import * as other from \"../other/other\";\nother.greet();\n",
		}, "../other/other.ts", "export function greet() {}\n"},
	} {
		t.Run(server, func(t *testing.T) {
			f := newFixture(t, server)
			for name, content := range test.files {
				f.write(name, content)
			}
			for _, name := range []string{"greet", "hello", "greet"} {
				f.write(test.outside, strings.Replace(test.content, "greet", name, 1))
				if found := f.errors(); (found == "") != (name == "greet") {
					t.Errorf("with %s the errors are %q", name, found)
				}
			}
		})
	}
}

// pylsp reports only what is wrong within one file, and does not offer every query.
func TestE2EPylsp(t *testing.T) {
	f := newFixture(t, catalog.Pylsp)
	f.followFiles(2)
	f.followEdits(3)
	f.write(f.Main, "print('😀', absent)\n")
	expectText(t, f.user.Expect(1, "lsp", "diagnostics", f.Main).Stdout, "main.py:1:12: error")
}

func TestE2EKillsUnderEightClients(t *testing.T) {
	forRealServers(t, func(f *fixture) { f.killUnderLoad(4) })
}

// The queries take the command's own way to the daemon, a connection each, without a process each.
func TestE2ETheDaemonsMemoryIsFlat(t *testing.T) {
	f := newFixture(t, catalog.Gopls)
	f.expect(query.Definition, f.Library)
	f.use(daemon.Asker(wire.Person, func(context.Context, authority.Request) (*authority.Permit, error) { return nil, errors.ErrUnsupported }))
	pid := f.daemonPID()
	var sizes []int64
	for range 10 {
		for i := range 10_000 {
			if i%500 == 0 {
				f.write(f.Library, strings.Repeat("\n", i/500)+f.Files[f.Library])
			}
			f.expect(query.Definition, f.Library)
		}
		tree, err := sampler.New().Tree(pid)
		if err != nil {
			t.Fatal(err)
		}
		sizes = append(sizes, tree[0].Memory>>10)
	}
	t.Log("KiB after each 10,000 queries:", sizes)
	if grown := sizes[9] - sizes[1]; grown > 2<<10 {
		t.Errorf("the daemon grew by %d KiB", grown)
	}
}
