package compare_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/internal/testkit"
)

// These tests hold the real binary to real programs.

const httpServer = "run: [python3, -m, http.server, '0']\nsteps: [{wait: {regex: 'port \\d+ .*\\n'}}, {stop: true}]\n"

// inShell is a scenario whose argv stays the same whatever its script is.
func inShell(script string) string {
	return "run: [sh, script]\nfiles:\n  script: |\n    " + script + "\n"
}

// captured runs a scenario in the user's folder, and returns the capture's path.
func captured(u *testkit.User, scenario, name string) string {
	u.Write("a.procwit.yaml", scenario)
	u.Expect(0, "run", "a.procwit.yaml", "-o", name)
	return filepath.Join(u.Dir, name)
}

func TestRealRuns(t *testing.T) {
	const pipes = "terminal: false\n"
	for _, c := range []struct {
		name, a, b string // b is a if empty
		differs    bool
	}{
		{name: "echo", a: "run: [echo, hi]"},
		{name: "one write and five", a: inShell("sleep 0.01; printf hello; sleep 0.01"), b: inShell("printf h; sleep 0.01; printf e; printf l; sleep 0.01; printf l; printf o")},
		{name: "PIDs and a temporary name", a: "run: echo $$; sleep 0 & echo $!; mktemp"},
		{name: "a server", a: httpServer},
		{name: "a server's port among numbers", a: strings.Replace(httpServer, "{stop: true}", "{exec: [seq, '100000']}, {stop: true}", 1)},
		{name: "the run's folders", a: "run: echo $PWD $HOME $TMPDIR $HERE | tee $$.txt"},
		{name: "slow lines", a: "run: for n in $(seq 300); do echo $n; sleep 0.001; done"},
		{"a total", inShell("echo total=42"), inShell("echo total=43"), true},
		{"a time", inShell("echo 12:30"), inShell("echo 12:31"), true},
		{"JSON", inShell(`echo '{"n":100}'`), inShell(`echo '{"n":999}'`), true},
		{"a line number", inShell("echo main.go:17:"), inShell("echo main.go:99:"), true},
		{"a path that only begins as the workspace", inShell("echo ${PWD}0"), inShell("echo ${PWD}"), true},
		{"a tab", inShell(`printf 'a\tb\n'`), inShell(`printf 'a       b\n'`), true},
		{"a trailing blank", inShell("echo 'a '"), inShell("echo a"), true},
		{"stderr", pipes + inShell("echo a"), pipes + inShell("echo a >&2"), true},
		{"bytes that are not UTF-8", inShell(`printf '\377'`), inShell(`printf '\376'`), true},
	} {
		t.Run(c.name, func(t *testing.T) {
			if t.Parallel(); strings.Contains(c.a, "python3") {
				testkit.Need(t, "python3")
			}
			// Two users, so two checkouts.
			u := testkit.NewTester(t)
			a, b := captured(u, c.a, "a.pwcap"), captured(testkit.NewTester(t), cmp.Or(c.b, c.a), "b.pwcap")
			u.Expect(0, "compare", a, a)
			if !c.differs {
				u.Expect(0, "compare", a, b)
			} else if result := testkit.Decode[compare.Result](t, u.Expect(1, "compare", "--json", a, b).Stdout); result.First.Dimension != "output" {
				t.Errorf("%+v", result.First)
			}
		})
	}
}

func TestOnlyTheWorkspaceItselfIsNormalized(t *testing.T) {
	u := testkit.NewTester(t)
	recorded := func(dir, path string) string {
		u.Write(dir+"/.keep", "")
		name := filepath.Join(u.Dir, dir+"-"+path+".pwcap")
		u.In(filepath.Join(u.Dir, dir)).Expect(0, "record", "-o", name, "--", "echo", filepath.Join(u.Dir, path))
		return name
	}
	u.Expect(0, "compare", recorded("run1", "run1"), recorded("run2", "run2"))
	u.Expect(1, "compare", recorded("run1", "run10"), recorded("run2", "run20"))
}

func TestALinkOutOfTheWorkspaceIsNotFollowed(t *testing.T) {
	u := testkit.NewTester(t)
	const scenario = `run: ln -s "$HERE/outside" link`
	u.Write("outside/file", "one")
	a := captured(u, scenario, "a.pwcap")
	u.Write("outside/file", "two")
	u.Expect(0, "compare", a, captured(u, scenario, "b.pwcap"))
	shown := testkit.Decode[struct {
		Complete bool
		Files    []struct{ Path string }
	}](t, u.Expect(0, "show", "--json", a).Stdout)
	if !shown.Complete || !slices.Equal(shown.Files, []struct{ Path string }{{"link"}}) {
		t.Errorf("%+v", shown)
	}
}

func TestATornCaptureIsInconclusive(t *testing.T) {
	u := testkit.NewTester(t)
	whole := captured(u, "run: [seq, '100000']", "whole.pwcap")
	content := u.Read(whole)
	if err := os.WriteFile(filepath.Join(u.Dir, "torn.pwcap"), []byte(content[:len(content)*3/4]), 0o600); err != nil {
		t.Fatal(err)
	}
	testkit.Contains(t, u.Expect(3, "compare", whole, "torn.pwcap").Stdout, "gap: torn.pwcap")
	u.Expect(1, "compare", captured(u, "run: [seq, '2', '100000']", "other.pwcap"), "torn.pwcap")
}
