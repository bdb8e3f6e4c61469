package query_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/procwit/procwit/internal/testkit"
	"github.com/procwit/procwit/internal/testkit/servers"
	"github.com/procwit/procwit/lsp/catalog"
	"github.com/procwit/procwit/lsp/query"
)

func TestAnswersAsText(t *testing.T) {
	t.Parallel()
	f := newFixture(t, catalog.Gopls)
	f.write("shapes.go", "package main\n\ntype Shape interface{ Area() int }\n\ntype Box struct{}\n\nfunc (Box) Area() int { return 1 } // \x1b[2J\n")
	const declaration, call = "lib.go:4:6: func greet(name string) string { return \"hello \" + name }\n", "println(\"😀😀\", greet(\"you\"))\n"
	for args, want := range map[string]string{
		"definition main.go:4:16":       declaration,
		"definition ./main.go:4:16:":    declaration,
		"references main.go:4:16":       declaration + "main.go:4:16: " + call,
		"callers lib.go:4:6":            "main.go:4:16: in main: " + call,
		"implementation shapes.go:3:23": "shapes.go:7:12: func (Box) Area() int { return 1 } // \\x1b[2J\n",
		"hover main.go:4:16":            "```go\nfunc greet(name string) string\n```\n\n---\n\nIt says hello.\n",
		"symbols lib.go":                "lib.go:4:6: function greet\n",
		"search GREET":                  "lib.go:4:6: function greet (in example.test/demo)\n",
		"search absent":                 "",
		"diagnostics .":                 "",
	} {
		if diff := cmp.Diff(want, f.user.Expect(0, strings.Fields("lsp "+args)...).Stdout); diff != "" {
			t.Errorf("%s (-want +got):\n%s", args, diff)
		}
	}
	f.write("main.go", "package main\n\nfunc main() { println(\"😀\", absent) }\n")
	expectText(t, f.user.Expect(1, "lsp", "diagnostics", "main.go").Stdout, "main.go:3:28: error: undefined: absent [compiler UndeclaredName]\n")
	f.write("tagged.go", "//go:build never\n\npackage main\n")
	expectText(t, f.user.Expect(3, "lsp", "diagnostics", "tagged.go").Stderr, "unconfirmed", "tagged.go was not checked")
}

func expectText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestAnswersFollowTheDisk(t *testing.T) {
	f := newFixture(t, catalog.Gopls)
	f.usePool(query.Options{})
	f.askEverything()
	f.followEdits(5)
	f.followFiles(1)
}

func TestAnswersFollowASiblingModule(t *testing.T) {
	t.Parallel()
	f := newFixture(t, catalog.Gopls)
	f.write("../sibling/go.mod", "module sibling\n")
	f.write("go.mod", f.Files["go.mod"]+"require sibling v0.0.0\nreplace sibling => ../sibling\n")
	f.write("main.go", "package main\n\nimport \"sibling\"\n\nfunc main() { sibling.A() }\n")
	old := time.Now().Add(-time.Hour)
	for i, name := range []string{"A", "B", "A", "C"} {
		// From the third on, neither the file's size nor its time gives the change away.
		path := f.user.Write("../sibling/s.go", "package sibling\n\nfunc "+name+"() {}\n")
		if err := os.Chtimes(path, old, old.Add(time.Duration(min(i, 1))*time.Second)); err != nil {
			t.Fatal(err)
		}
		if found := f.errors(); (found == "") != (name == "A") {
			t.Errorf("edit %d, to %s: the errors are %q", i, name, found)
		}
	}
}

func TestAMendedBuildFileCounts(t *testing.T) {
	t.Parallel()
	f := newFixture(t, catalog.Gopls)
	f.expect(query.Definition, f.Library)
	f.write("go.mod", f.Files["go.mod"]+"junk\n")
	f.user.Expect(3, "lsp", "diagnostics", f.Main)
	f.write("go.mod", f.Files["go.mod"])
	f.expect(query.Definition, f.Library)
}

func TestARenameAppliesToFilesWithBOMAndCRLF(t *testing.T) {
	t.Parallel()
	f := newFixture(t, catalog.Gopls)
	files := map[string]string{
		"lib.go":        "\uFEFFpackage main; func greet(string) {}\r\n",
		"main.go":       "\uFEFFpackage main; func main() { _ = \"😀\"; greet(\"\") }\r\n\r\n// no line end",
		"with space.go": "package main\n\nvar _ = greet\n",
	}
	for name, content := range files {
		f.write(name, content)
	}
	f.expect(query.References, "lib.go", "main.go", "with space.go")
	f.shell("", "git init -q ..") // the project is a subfolder of the repository
	f.shell(f.user.Expect(0, "lsp", "rename", f.place("main.go"), "welcome").Stdout, "git apply")
	for name, content := range files {
		if got, _ := os.ReadFile(filepath.Join(f.dir, name)); string(got) != strings.Replace(content, "greet", "welcome", 1) {
			t.Errorf("%s is %q", name, got)
		}
	}
}

func TestARenameMovesAPackage(t *testing.T) {
	t.Parallel()
	f := newFixture(t, catalog.Gopls)
	f.write("old/old.go", "package old\n\nconst N = 1\n")
	f.write("use.go", "package main\n\nimport \"example.test/demo/old\"\n\nvar _ = old.N\n")
	f.shell(f.user.Expect(0, "lsp", "rename", "old/old.go:1:9", "fresh").Stdout, "git apply && test ! -e old")
	expectText(t, f.user.Expect(0, "lsp", "definition", "use.go:5:15").Stdout, "fresh/old.go:3:7")
	f.user.Expect(0, "lsp", "diagnostics", ".")
}

func (f *fixture) shell(input, script string) {
	f.t.Helper()
	testkit.Need(f.t, "git")
	command := exec.Command("sh", "-c", script)
	command.Dir, command.Stdin = f.dir, strings.NewReader(input)
	if output, err := command.CombinedOutput(); err != nil {
		f.t.Fatalf("%s: %v: %s\n%s", script, err, output, input)
	}
}

func TestBadQuestionsStartNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	f.write("main.go", "package main // 😀\n")
	f.write("wide.go", "\xFF\xFEp\x00")
	f.write("notes/todo.txt", "")
	f.user.Env = append(f.user.Env, "PATH=/nowhere")
	for args, want := range map[string]string{
		"definition main.go:2:1":   "whose last line is 1",
		"definition main.go:0:1":   "start at 1",
		"definition main.go:1:19":  "which has 17 characters",
		"definition main.go:1":     "FILE:LINE:COL",
		"definition absent.go:1:1": "no such file",
		"definition notes:1:1":     "not a regular file",
		"symbols wide.go":          "Save it as UTF-8",
		"symbols notes/todo.txt":   "no language server is known",
		"diagnostics notes":        "holds no file of a known language",
		"rename main.go:1:1":       "accepts 2 arg",
		"search x --timeout=0":     "such as 30s",
	} {
		expectText(t, f.user.Expect(2, strings.Fields("lsp "+args)...).Stderr, want)
	}
	expectText(t, f.user.Expect(5, "lsp", "symbols", "main.go").Stderr, "gopls is not installed", "go install golang.org/x/tools/gopls")
	for _, command := range []string{"status", "restart", "stop", "log"} {
		expectText(t, f.user.Expect(0, "lsp", command, "--json").Stdout, "[]")
	}
	if started := servers.Processes(f.user); len(started) > 0 {
		t.Error(started)
	}
}

func TestAnIdleServerIsEvicted(t *testing.T) {
	f := newFaultyFixture(t)
	pool := f.usePool(query.Options{Idle: 50 * time.Millisecond})
	for range 2 {
		f.run(f.at(query.Hover, "a.faulty", "text"))
		testkit.Eventually(t, "the server was evicted", func() bool { return pool.Len() == 0 })
		servers.ExpectNoProcess(t, f.user)
	}
}
