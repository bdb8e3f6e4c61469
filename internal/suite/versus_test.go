package suite_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/internal/testkit"
)

type side struct {
	Runs   int
	Stable bool
	Time   float64 `json:"time_ms"`
	Memory int64   `json:"peak_memory"`
}

type duel struct {
	Verdict    string
	Old, New   side
	Comparison *compare.Result
	Captures   []string
}

func runVersus(t *testing.T, u *testkit.User, code int, before, after string, args ...string) []duel {
	t.Helper()
	args = append([]string{"versus", "--json", "--old", before, "--new", after}, args...)
	return testkit.Decode[struct{ Scenarios []duel }](t, u.Expect(code, args...).Stdout).Scenarios
}

func TestVersusVerdicts(t *testing.T) {
	const direct, inShell = "run: [tool, a b]\n", "program: tool\nrun: tool 'a b' | cat\n"
	for _, c := range []struct {
		name, scenario, before, after, args string
		code                                int
		verdict                             string
	}{
		{"two ways to one result", direct, `echo "$1"`, `printf '%s\n' "$1" | cat`, "", 0, "same"},
		{"their processes", direct, `echo "$1"`, `printf '%s\n' "$1" | cat`, "--processes", 1, "different"},
		{"the same processes", inShell, `/bin/echo "$1"`, `/bin/echo "$1" # rewritten`, "--processes", 0, "same"},
		{"each its own PID", inShell, `echo $$; mktemp`, `echo "$$"; mktemp`, "", 0, "same"},
		{"the same failure", direct, `exit 3`, `exit 3`, "", 0, "same"},
		{"output", inShell, `echo 42`, `echo 43`, "", 1, "different"},
		{"a status", direct, `exit 0`, `exit 1`, "", 1, "different"},
		{"a file", direct, `:`, `touch extra`, "", 1, "different"},
		{"an ignored dimension", direct, `:`, `touch extra`, "--ignore files", 0, "same"},
		{"an expectation", direct + "expect: {never_ran: cat}\n", `:`, `cat /dev/null`, "", 1, "different"},
		{"an unstable side", direct, `echo 1`, `od -An -N8 -tx8 /dev/urandom`, "", 3, "unstable"},
		{"a rule", direct, `date +%s%N`, `date +%s%N`, "--normalize timestamps", 0, "same"},
		{"a step that fails on both", direct + "steps: [{wait: never}]\n", `echo 1`, `echo 1`, "", 3, "inconclusive"},
	} {
		t.Run(c.name, func(t *testing.T) {
			u := testkit.NewTester(t)
			u.Write("a.procwit.yaml", c.scenario)
			u.Write("v1/old tool", "#!/bin/sh\n"+c.before+"\n")
			u.Write("v2/new", "#!/bin/sh\n"+c.after+"\n")
			d := runVersus(t, u, c.code, "'v1/old tool'", "v2/new", append(strings.Fields(c.args), "a.procwit.yaml")...)[0]
			if d.Verdict != c.verdict || d.Old.Runs != 3 || d.New.Runs != 3 || !d.Old.Stable || d.New.Stable == (c.verdict == "unstable") || d.Old.Time <= 0 || d.New.Memory <= 0 {
				t.Errorf("%+v", d)
			}
			if c.code != 0 {
				u.Expect(0, "verify", d.Captures[0], d.Captures[1])
			}
		})
	}
}

func TestVersusErrors(t *testing.T) {
	for _, c := range []struct{ scenario, args, says string }{
		{"program: tool\nrun: /bin/echo hi\n", "--old echo --new echo", "never ran tool"},
		{"run: tool\n", "--old echo --new echo", "program: "},
		{"run: [tool]\n", "--old echo --new no-such-program", "no-such-program"},
		{"run: [tool]\ndir: .\n", "--old echo --new echo", "repeatable"},
		{"run: [tool]\n", "--old echo --new echo --ignore colour", "no dimension"},
		{"run: [tool]\n", "--old echo --new 'echo", "Unterminated"},
		{"run: [tool]\n", "--old echo", `"new"`},
	} {
		u := testkit.NewTester(t)
		u.Write("a.procwit.yaml", c.scenario)
		testkit.Contains(t, u.Expect(2, append([]string{"versus", "."}, strings.Fields(c.args)...)...).Stderr, c.says)
	}
	u := testkit.NewTester(t)
	u.Write("a.procwit.yaml", "run: [\n")
	u.Write("b.procwit.yaml", "run: [tool, b]\n")
	if duels := runVersus(t, u, 2, "echo a", "/bin/echo a", "."); duels[0].Verdict != "error" || duels[1].Verdict != "same" {
		t.Errorf("%+v", duels)
	}
}

func TestVersusGawkAndMawk(t *testing.T) {
	testkit.Need(t, "gawk")
	testkit.Need(t, "mawk")
	duels := runVersus(t, testkit.NewTester(t), 1, "gawk", "mawk", filepath.Join(testkit.Root(t), "examples", "versus"))
	if first := duels[1].Comparison.First; duels[0].Verdict != "same" || first.A.Text != "café 4" || first.B.Text != "café 5" {
		t.Errorf("%+v, first %+v", duels, first)
	}
}

func TestVersusGNUAndBusyBox(t *testing.T) {
	testkit.Need(t, "busybox")
	u := testkit.NewTester(t)
	u.Write("a.procwit.yaml", "run: [ls, -1]\nterminal: false\nfiles: {b: '', a: ''}\n")
	u.Write("b.procwit.yaml", "run: [ls, missing]\nterminal: false\n")
	duels := runVersus(t, u, 1, "ls", "busybox ls", ".", "--processes")
	if d := duels[1].Comparison.Dimensions; duels[0].Verdict != "same" || d["exit"] != compare.Different || d["output"] != compare.Different {
		t.Errorf("%+v, %v", duels, d)
	}
}
