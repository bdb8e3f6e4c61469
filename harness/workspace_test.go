package harness_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/harness"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/testkit"
	"github.com/procwit/procwit/scenarios"
)

func describeChanges(changes []capture.FileChange) (described []string) {
	for _, change := range changes {
		described = append(described, fmt.Sprint(change.Change, " ", change.Path))
	}
	return described
}

func TestCheckpointsSplitFileChanges(t *testing.T) {
	o := parallel(t).pass(`
run: echo 1 >a; rm old; read x; echo 2 >a; ln -s /etc out; mkfifo pipe; mkdir shut; chmod 0 shut; touch "$(printf 'n\377')" x.log
files: {old: x}
ignore: "*.log"
steps: [{wait: {until: ready}}, {checkpoint: first}, {line: ""}]`)
	if got, want := describeChanges(o.Facts.Checkpoints[0].Files), []string{"created a", "deleted old"}; !slices.Equal(got, want) {
		t.Errorf("at the checkpoint: %q", got)
	}
	want := []string{"modified a", "created n\xff", "created out", "created pipe", "created shut"}
	if got := describeChanges(o.Facts.FinalFiles()); !slices.Equal(got, want) {
		t.Errorf("at the end: %q", got)
	}
	if !slices.Equal(o.Facts.Checkpoints[0].Live, []int{1}) {
		t.Errorf("alive at the checkpoint: %v", o.Facts.Checkpoints[0].Live)
	}
}

func TestCopyAndFiles(t *testing.T) {
	r := parallel(t)
	r.write("site/run.sh", "#!/bin/sh\necho ran\n")
	r.write("site/deep/page", "copied")
	if err := errors.Join(os.Chmod(filepath.Join(r.dir, "site/deep/page"), 0o600), os.Symlink("deep", filepath.Join(r.dir, "site/link"))); err != nil {
		t.Fatal(err)
	}
	r.pass(`
run: [./site/run.sh]
copy: [site, {from: site/deep/page, to: other/}, {from: site/deep, to: .}]
files: {page: replaced, empty/: ""}
expect:
  output: ran
  files: {site/link/page: {equals: copied, mode: 644}, other/page: copied, page: {equals: replaced}, empty: {mode: 755}}`)
}

func TestFilesStayInsideTheWorkspace(t *testing.T) {
	r := parallel(t)
	outside := r.write("outside/precious", "kept")
	r.write("fixture/plain", "")
	if err := errors.Join(os.Symlink(filepath.Dir(outside), filepath.Join(r.dir, "fixture/dir")), os.Symlink(outside, filepath.Join(r.dir, "fixture/file"))); err != nil {
		t.Fatal(err)
	}
	if _, err := r.try("{run: exit, copy: fixture, files: {fixture/dir/precious: lost}}"); fault.Describe(err).Category != fault.Input {
		t.Errorf("a write through a link to a folder: %v", err)
	}
	r.pass("{run: exit, copy: fixture, files: {fixture/file: new}, expect: {files: {fixture/file: new}}}")
	if content, _ := os.ReadFile(outside); string(content) != "kept" {
		t.Errorf("the file outside holds %q", content)
	}
}

func TestBadInputLeavesNoCapture(t *testing.T) {
	r := parallel(t)
	r.write("plain", "text")
	r.write("crlf", "#!/bin/sh\r\necho\r\n")
	if err := syscall.Mkfifo(filepath.Join(r.dir, "fifo"), 0o600); err != nil {
		t.Fatal(err)
	}
	for source, cause := range map[string]string{
		"run: [no-such-program]":     "is not on PATH",
		"run: [./plain]":             "is not executable",
		"run: [./crlf]":              "CRLF",
		"{run: exit, copy: missing}": "cannot copy missing",
		"{run: exit, copy: fifo}":    "not a regular file",
		"{run: exit, terminal: false, stdin: {file: missing}}": "cannot read the input",
	} {
		o, err := r.try(source)
		d := fault.Describe(err)
		if _, statErr := os.Stat(o.path); d.Category != fault.Input || d.Remedy == "" || statErr == nil {
			t.Errorf("%s: %+v; a capture is left: %v", source, d, statErr == nil)
		}
		testkit.Contains(t, d.Message+d.Remedy, cause)
	}
}

func TestALargeInputThatIsNotRead(t *testing.T) {
	r := parallel(t)
	r.write("large", string(make([]byte, 5<<20)))
	r.pass(`{run: [wc, -c], terminal: false, stdin: {file: large}, expect: {stdout: "5242880"}}`)
	r.pass(`{run: exit, terminal: false, stdin: {file: large}}`)
}

func TestAFullDiskEndsTheRun(t *testing.T) {
	r := parallel(t)
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	s, permit, err := r.permit("{run: [sleep, '1000'], timeout: 1h}")
	if err != nil {
		t.Fatal(err)
	}
	_, err = harness.Run(t.Context(), s, permit, harness.Options{Capture: "/dev/full"})
	if d := fault.Describe(err); !errors.Is(err, syscall.ENOSPC) || d.Category != fault.System || d.Remedy == "" {
		t.Errorf("got %+v", d)
	}
}

func TestACancelledRunIsIncomplete(t *testing.T) {
	r, cause := parallel(t), errors.New("enough")
	ctx, cancel := context.WithCancelCause(t.Context())
	r.options.Sink = capture.SinkFunc(func(_ time.Duration, event capture.Event) error {
		if _, ok := event.(capture.Output); ok {
			cancel(cause)
		}
		return nil
	})
	o, err := r.tryUntil(ctx, "run: echo so far; sleep 1000")
	if !errors.Is(err, cause) {
		t.Fatalf("got %v", err)
	}
	if summary := summarize(t, o.path); summary.Complete || !slices.Equal(summary.Screen, []string{"so far"}) {
		t.Errorf("complete: %v, screen: %q", summary.Complete, summary.Screen)
	}
}

func TestBinding(t *testing.T) {
	r := parallel(t)
	for _, argv := range [][]string{{"/bin/echo", "it's bound"}, {"echo"}} {
		r.options.Bind = &harness.Binding{Name: "tool", Argv: argv}
		for _, run := range []string{"[./tool, hi]", "tool hi"} {
			if o := r.pass("run: " + run + "\nexpect: {output: hi}"); !o.BoundRan {
				t.Errorf("%q was not seen to run for %s", argv, run)
			}
		}
		if r.pass("run: exit").BoundRan {
			t.Errorf("%q did not run, and is said to have", argv)
		}
	}
}

func TestALiveSessionBecomesAScenario(t *testing.T) {
	r := parallel(t)
	s, permit, err := r.permit("run: while read x; do echo got $x; done")
	if err != nil {
		t.Fatal(err)
	}
	session, err := harness.Open(t.Context(), s, permit, r.options)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"line: one", "{wait: never, timeout: 10ms}", "wait: got one"} {
		step, err := scenarios.ParseStep([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if done, err := session.Do(t.Context(), step); err != nil || (done.Failure != "") != (step.Timeout > 0) {
			t.Errorf("%s: %+v, %v", text, done, err)
		}
	}
	session.Settle(t.Context(), time.Minute)
	if rows := session.Screen(); rows[1] != "got one" || session.Status() != nil {
		t.Errorf("the screen is %q, and the status %v", rows, session.Status())
	}
	if result, err := session.Close(); err != nil || !result.Passed() || !result.Facts.Ended.Stopped {
		t.Fatalf("closing: %+v, %v", result, err)
	}
	replay, err := scenarios.Marshal(session.Scenario())
	if err != nil {
		t.Fatal(err)
	}
	if steps := r.pass(string(replay)).Facts.Steps; len(steps) != 3 {
		t.Errorf("the replay has %d steps:\n%s", len(steps), replay)
	}
}
