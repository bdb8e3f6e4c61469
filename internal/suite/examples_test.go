package suite_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/procwit/procwit/internal/testkit"
)

func TestProcwitsOwnScenarios(t *testing.T) {
	testkit.NewTester(t).Finding(testkit.Binary(t)).In(testkit.Root(t)).Expect(0, "test", "testdata/cli", "examples/hello.procwit.yaml")
}

// needExamplePrograms is for tests that run the examples, or the scenarios in the manual.
func needExamplePrograms(t *testing.T) {
	t.Helper()
	for _, program := range []string{"bash", "curl", "git", "less", "node", "python3", "vim"} {
		testkit.Need(t, program)
	}
}

func TestExamples(t *testing.T) {
	needExamplePrograms(t)
	if out := testkit.NewTester(t).In(testkit.Root(t)).Expect(0, "test", "examples").Stdout; strings.Contains(out, "note:") {
		t.Error(out)
	}
}

// A block with a `run` key at its top is a scenario.
func TestScenariosInTheManual(t *testing.T) {
	needExamplePrograms(t)
	u, root := testkit.NewTester(t).With("API_TOKEN=an-example-token"), testkit.Root(t)
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	fenced, runs := regexp.MustCompile("(?ms)^```ya?ml\n(.*?)^```"), regexp.MustCompile(`(?m)^run:`)
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		text := u.Read(page)
		for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
			if block := text[at[2]:at[3]]; runs.MatchString(block) {
				u.Write(fmt.Sprintf("%s-line-%d.procwit.yaml", filepath.Base(page), 1+strings.Count(text[:at[2]], "\n")), block)
			}
		}
	}
	u.Expect(0, "test", "--update", "--allow", "env=API_TOKEN")
}
