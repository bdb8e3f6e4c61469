package procwittest_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/procwit/procwit/internal/testkit"
	"github.com/procwit/procwit/procwittest"
)

// TestAsAUserWould is run by the test below, as a process of its own.
func TestAsAUserWould(t *testing.T) {
	if os.Getenv("AS_A_USER") == "" {
		t.Skip("TestRun runs this")
	}
	procwittest.Run(t, "scenarios", procwittest.Options{Path: []string{"bin"}})
}

func TestRun(t *testing.T) {
	u := testkit.NewTester(t)
	goTest := func(code int, args ...string) string {
		t.Helper()
		self, err := os.Executable()
		if err != nil {
			t.Fatal(err)
		}
		command := exec.Command(self, append([]string{"-test.v", "-test.run", "TestAsAUserWould"}, args...)...)
		command.Dir, command.Env = u.Dir, u.With("AS_A_USER=1").Env
		return testkit.StartJob(t, command).Expect(code).Stdout
	}
	u.Write("scenarios/README", "")
	testkit.Contains(t, goTest(1), "found no scenario")

	u.Write("bin/greet", "#!/bin/sh\necho hello\n")
	u.Write("scenarios/deep/greet.procwit.yaml", "run: [greet]\n")
	u.Write("scenarios/other.procwit.yaml", "run: [greet]\nexpect: {output: hel}\n")
	testkit.Contains(t, goTest(1), "FAIL: TestAsAUserWould/deep/greet", "PASS: TestAsAUserWould/other", "go test -procwit.update")
	testkit.Contains(t, goTest(0, "-procwit.update"), "wrote scenarios/deep/greet.golden")
	goTest(0)

	u.Write("bin/greet", "#!/bin/sh\necho help\n")
	testkit.Contains(t, goTest(1), "- hello", "+ help", "capture: ")
	if out := goTest(0, "-test.run", "TestAsAUserWould/other"); strings.Contains(out, "greet") {
		t.Errorf("-run did not select one scenario:\n%s", out)
	}
}
