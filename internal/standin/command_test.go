package standin

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/standin/shim"
)

// shell runs a script with the shims first on PATH. They are links to this test binary.
func (r *rig) shell(script string) string {
	r.t.Helper()
	command := exec.Command("sh", "-c", script)
	command.Env = []string{"PATH=" + r.BinDir() + ":" + os.Getenv("PATH")}
	output, _ := command.CombinedOutput()
	return string(output)
}

func TestShimRoutes(t *testing.T) {
	r := newRig(t, `
shims:
  git:
    - {args: [--version], stdout: "git version 9.9\n", times: 1}
    - {args: [commit, -m, {as: MESSAGE}, ...], stderr: "made ${MESSAGE}\n", next: committed}
    - {args: {glob: "push *"}, state: committed, stdout: "pushed ${MESSAGE}\n", exit: 3}
    - {args: [], stdout: "usage\n"}
    - {args: [apply], stdin: {contains: diff}, stdout: "applied\n"}
`)
	same(t, "git version 9.9\nmade a  b\npushed a  b\n3\nusage\nleft\napplied\n",
		r.shell(`git --version; git commit -m 'a  b' -q ''; git push origin a/b; echo $?; echo left | { git; cat; }; echo a diff | git apply`))
	r.expectReplies("1: exit 0", "2: exit 0", "3: exit 3", "4: exit 0", "5: exit 0")
	same(t, capture.Argv{"git", "commit", "-m", "a  b", "-q", ""}, r.facts.Calls[1].Argv)
	same(t, "a diff\n", r.facts.Calls[4].Body)
}

func TestUnmatchedShimCallNamesTheNearestRoute(t *testing.T) {
	r := newRig(t, `
shims:
  git:
    - {args: [status], times: 1}
    - {args: [push, origin]}
`)
	same(t, strings.Repeat("procwit: no route of the stand-in for git matches this call\n127\n", 2), r.shell(`git status; git status; echo $?; git push orign; echo $?`))
	same(t, []capture.Failure{
		{Line: 4, What: "shim", Message: "no route matches git status\nthe nearest is route 1, on line 4:\n  it is used up (times: 1)"},
		{Line: 5, What: "shim", Message: "no route matches git push orign\nthe nearest is route 2, on line 5:\n  argument 2: it wants origin, but the call has \"orign\""},
	}, r.end().Failures)
}

func TestShimStreamsInTimeOrder(t *testing.T) {
	r := newRig(t, `
shims:
  build:
    - {stdout: [a, {after: 40ms, text: c}], stderr: [{after: 20ms, text: b}, {after: 30ms, text: d}], delay: 10ms}
`)
	start := time.Now()
	same(t, "abcd", r.shell("build"))
	if took := time.Since(start); took < 60*time.Millisecond {
		t.Errorf("the reply took only %v", took)
	}
}

func TestShimEndsBySignal(t *testing.T) {
	for name, want := range map[string]string{"TERM": "terminated", "KILL": "killed", "SEGV": "segmentation fault", "USR1": "user defined signal 1", "PIPE": "broken pipe"} {
		r := newRig(t, "\nshims: {crash: [{stdout: last, signal: "+name+"}]}")
		output, err := exec.Command(filepath.Join(r.BinDir(), "crash")).CombinedOutput()
		if string(output) != "last" || err == nil || !strings.HasPrefix(err.Error(), "signal: "+want) {
			t.Errorf("%s: got %q, %v", name, output, err)
		}
	}
}

func TestShimIsFoundHoweverItIsStarted(t *testing.T) {
	r := newRigIn(t, filepath.Join(t.TempDir(), strings.Repeat("long name ", 15)), "\nshims: {tool: [{stdout: fake}]}")
	link := filepath.Join(r.BinDir(), "tool")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for how, command := range map[string]*exec.Cmd{
		"with no environment and another name": {Path: link, Args: []string{"other"}, Env: []string{}},
		"by its resolved path":                 {Path: self, Args: []string{"tool"}, Env: []string{"PATH=/bin:" + r.BinDir()}},
	} {
		if output, err := command.CombinedOutput(); string(output) != "fake" {
			t.Errorf("%s: got %q, %v", how, output, err)
		}
	}
	_ = r.Close()
	if output := r.shell("tool; echo $?"); !strings.HasSuffix(output, "got no answer from its run: connection refused\n127\n") {
		t.Errorf("after the run: %q", output)
	}
}

func TestShimWritesLargeOutput(t *testing.T) {
	r := newRig(t, "\nshims: {big: [{stdout: "+strings.Repeat("x", 1<<20)+"}]}")
	same(t, "1048576\n", r.shell(`big | wc -c | tr -d ' '`))
	same(t, "141\n", r.shell(`{ big; echo $? >&2; } | true`))
}

func FuzzReadArgv(f *testing.F) {
	f.Add(shim.Frame(shim.Argv, "git\x00push\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if argv, ok := readArgv(bytes.NewReader(data)); ok && len(argv) == 0 {
			t.Fatal("a call has no name")
		}
	})
}
