//go:build e2e

package compare_test

import (
	"path/filepath"
	"testing"

	"github.com/procwit/procwit/internal/testkit"
)

func TestE2ERepeatedRunsAreTheSameUnderLoad(t *testing.T) {
	testkit.OccupyCores(t)
	u := testkit.NewTester(t)
	example := func(name string) string {
		return u.Read(filepath.Join(testkit.Root(t), "examples", name+".procwit.yaml"))
	}
	for _, c := range []struct{ program, scenario string }{
		{"echo", "run: [echo, hi]"},
		{"mktemp", "run: echo $$; sleep 0 & echo $!; mktemp"},
		{"python3", httpServer},
		{"git", `run: git init && echo hello > file && git add file && git -c user.name=Test -c user.email=test@example.com commit -m first
env: {GIT_AUTHOR_DATE: "2020-01-01T00:00:00Z", GIT_COMMITTER_DATE: "2020-01-01T00:00:00Z"}`},
		{"python3", example("python-repl")},
		{"vim", example("vim")},
	} {
		t.Run(c.program, func(t *testing.T) {
			testkit.Need(t, c.program)
			u := testkit.NewTester(t)
			first := captured(u, c.scenario, "first.pwcap")
			for range testkit.Repeats(20) {
				u.Expect(0, "compare", first, captured(u, c.scenario, "again.pwcap"))
			}
		})
	}
}
