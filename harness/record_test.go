package harness_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/harness"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/testkit"
)

// The tests in this file run the real binary, since they are about its terminal, signals and exit.

func record(script string, flags ...string) []string {
	return slices.Concat([]string{"record", "-o", "out.pwcap"}, flags, []string{"--", "sh", "-c", script})
}

func out(u *testkit.User) string { return filepath.Join(u.Dir, "out.pwcap") }

func TestRecordWithoutATerminal(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "git")
	u := testkit.NewUser(t).With("NPM_TOKEN=" + secret)
	u.Write(".gitignore", "built\n")
	got := u.Expect(3, record(`test -t 1 && echo terminal; cat; git init -q; echo made | tee kept >built; /bin/echo $NPM_TOKEN >/dev/null; exit 3`)...)
	if got.Stdout != "terminal\n" || got.Stderr != "" {
		t.Errorf("got %+v", got)
	}
	summary := summarize(t, out(u))
	if changes := describeChanges(summary.Files); !slices.Equal(changes, []string{"created built", "created kept"}) {
		t.Fatalf("the changes are %q", changes)
	}
	if summary.Files[0].After.Content != nil || summary.Files[1].After.Content == nil {
		t.Error("only the file that git does not ignore should have its content")
	}
	if _, everything := stored(t, out(u)); strings.Contains(everything, secret) {
		t.Errorf("the token is in:\n%s", everything)
	}
	u.Expect(128+int(syscall.SIGTERM), record("kill $$")...)
	testkit.Contains(t, u.Expect(0, "record", "true").Stderr, "capture: true-")
	testkit.Contains(t, u.Expect(2, "record", "no-such-program").Stderr, "is not on PATH")
}

func TestRecordInAPipeline(t *testing.T) {
	t.Parallel()
	u := testkit.NewUser(t).With("BINARY=" + testkit.Binary(t))
	for script, want := range map[string]string{
		`printf 'b\na\n' | "$BINARY" record -o out.pwcap -- sort`:                             "a\nb\n",
		`"$BINARY" record -o out.pwcap -- yes | head -n 1`:                                    "y\n",
		`yes | "$BINARY" record -o out.pwcap -- head -n 1`:                                    "y\n",
		`"$BINARY" record -o out.pwcap -- printf 'a\r\nb\r' | od -An -c | tr -d ' '`:          `a\r\nb\r` + "\n",
		`"$BINARY" record -o out.pwcap --pipes -- sh -c 'echo out; echo err >&2' 2>/dev/null`: "out\n",
		`"$BINARY" record -o out.pwcap -- echo hi >&-; echo $?`:                               "0\n",
	} {
		shell := exec.Command("sh", "-c", script)
		shell.Dir, shell.Env = u.Dir, u.Env
		if got, err := shell.Output(); err != nil || string(got) != want {
			t.Errorf("%s: %q, %v", script, got, err)
		}
		stored(t, out(u))
	}
}

func TestRecordOnAFullDiskLetsTheCommandFinish(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	u := testkit.NewUser(t)
	testkit.Contains(t, u.Expect(5, "record", "-o", "/dev/full", "sh", "-c", "sleep 0.1; echo finished").Stdout, "finished")

	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer full.Close()
	command := u.Command(record("echo lost")...)
	command.Stdout = full
	_ = command.Run()
	if output, _ := stored(t, out(u)); command.ProcessState.ExitCode() != 5 || string(output) != "lost\r\n" {
		t.Errorf("%v; the capture holds %q", command.ProcessState, output)
	}
}

func TestALowLimitOnFilesIsAnError(t *testing.T) {
	t.Parallel()
	temp := shortTemp(t)
	u := testkit.NewUser(t).With("TMPDIR=" + temp)
	u.Write("s.yaml", "{run: [echo, hi], expect: {output: hi}}")
	for limit := 8; limit <= 32; limit++ { // below that, Go itself cannot start
		command := exec.Command("sh", "-c", `ulimit -n "$1"; exec "$0" run s.yaml -o out.pwcap --allow unconfined`, testkit.Binary(t), strconv.Itoa(limit))
		command.Dir, command.Env = u.Dir, u.Env
		got := testkit.StartJob(t, command).Wait()
		if got.Code != 0 && (limit == 32 || got.Code != 5 || !strings.Contains(got.Stderr, "ulimit -n")) || len(runFolders(t, temp)) > 0 {
			t.Errorf("with %d files: %+v; left: %v", limit, got, runFolders(t, temp))
		}
	}
}

func TestASignalEndsTheScanBeforeARecording(t *testing.T) {
	r, signals := parallel(t), make(chan os.Signal)
	r.write("file", "")
	options := harness.RecordOptions{Argv: []string{"touch", "ran"}, Dir: r.dir, Signals: signals}
	options.Scanning = func() (func(int64), func()) {
		return func(int64) { signals <- syscall.SIGINT }, func() {}
	}
	request, err := harness.RecordRequest(options)
	if err != nil {
		t.Fatal(err)
	}
	permit, err := r.authority().AuthorizeOwn(request)
	if err != nil {
		t.Fatal(err)
	}
	_, err = harness.Record(t.Context(), permit, options)
	if _, statErr := os.Stat(filepath.Join(r.dir, "ran")); fault.Describe(err).Category != fault.Interrupted || statErr == nil {
		t.Errorf("got %v; the command ran: %v", err, statErr == nil)
	}
}

func TestRecordAtATerminal(t *testing.T) {
	t.Parallel()
	u := testkit.NewUser(t)
	job := u.StartInTerminal(record(`printf 'name? '; read name; stty -echo; printf 'password? '; read p; stty echo; echo "$name ${#p}"; exec tr a-z A-Z`)...)
	job.Await("name? ")
	job.Type("ann\r")
	job.Await("password? ")
	job.Type(secret + "\r")
	job.Await("ann 13")
	job.Type("loud\r")
	job.Await("LOUD")
	job.Type("\x03")
	job.Expect(130)
	if _, everything := stored(t, out(u)); strings.Contains(everything, secret) || !strings.Contains(everything, `ann\r`) {
		t.Errorf("the capture should hold the name and not the password:\n%s", everything)
	}
}

// A shell that procwit itself drives stands for the user's.
func TestRecordAsAJobOfAShell(t *testing.T) {
	needKernel(t)
	testkit.Need(t, "bash")
	r := parallel(t)
	r.options.Tracing = capture.TracingSampled
	r.pass(`
run: [bash, --norc]
env: {P: ` + testkit.Binary(t) + `, PS1: "shell> "}
steps:
  - line: $P record -o out.pwcap -- sh -c 'echo start$((1+1)); while read x; do stty size; done'
  - wait: start2
  - resize: 100x30
  - line: ""
  - wait: 30 100
  - press: Ctrl+Z
  - wait: Stopped
  - line: fg
  - line: ""
  - wait: 30 100
  - press: Ctrl+D
  - wait: "shell> "
  - line: $P record -o piped.pwcap -- sh -c 'test -t 1 || read x; echo "got $x"' >file
  - line: typed
  - wait: "shell> "
  - line: $P record -o split.pwcap -- sh -c 'echo shown$((1+2)); echo aside >&2' 2>errors
  - wait: shown3
  - wait: "shell> "
  - line: stty -a; exit
expect: {output: " icanon ", files: {file: {equals: "got typed\n"}, errors: {equals: "aside\n"}}}`)
}

func TestRecordKeepsOrEndsDaemons(t *testing.T) {
	t.Parallel()
	u, mark := testkit.NewUser(t), marker(t)
	const daemon = `(touch up; exec sleep $MARK) >/dev/null 2>&1 & until [ -e up ]; do :; done; rm up`
	u = u.With("MARK=" + mark)
	testkit.Contains(t, u.Expect(0, record(daemon, "--leaks", "end")...).Stderr, "ended a leaked process")
	if left := survivors(t, mark); len(left) > 0 {
		t.Errorf("still alive: %v", left)
	}
	testkit.Contains(t, u.Expect(0, record(daemon)...).Stderr, "left running")
	testkit.Eventually(t, "the daemon to be there", func() bool { return len(survivors(t, mark)) == 1 })
	_ = syscall.Kill(survivors(t, mark)[0], syscall.SIGKILL)
}

func TestRecordPassesSignalsOn(t *testing.T) {
	t.Parallel()
	u := testkit.NewUser(t)
	command := u.Command(record(`trap 'exit 9' TERM; echo up; while :; do sleep 0.05; done`)...)
	job := testkit.StartJob(t, command)
	job.Await("up")
	_ = command.Process.Signal(syscall.SIGTERM)
	job.Expect(9)
	stored(t, out(u))
}

func TestRecordStepsAsideForDebuggers(t *testing.T) {
	needKernel(t)
	u := testkit.NewUser(t)
	for command, want := range parallel(t).debuggers() {
		testkit.Contains(t, u.Expect(0, record(command)...).Stdout, want)
	}
}

// su is setuid, and where that is ignored it cannot ask for a password.
func TestRecordLetsSetuidWork(t *testing.T) {
	needKernel(t)
	if os.Getuid() == 0 {
		t.Skip("setuid makes no difference to root")
	}
	path := testkit.Need(t, "su")
	job := testkit.NewUser(t).StartInTerminal(record(path+` -c true & until grep -q '^Uid:.*[[:space:]]0[[:space:]]' /proc/$!/status; do :; done; echo elevated`, "--leaks", "end")...)
	job.Await("elevated")
	job.Expect(0)
}

func runFolders(t *testing.T, temp string) []string {
	t.Helper()
	folders, err := filepath.Glob(filepath.Join(temp, "procwit-run-*"))
	if err != nil {
		t.Fatal(err)
	}
	return folders
}

// shortTemp returns a folder whose path is short enough for runs to have theirs in it.
func shortTemp(t *testing.T) string {
	temp, err := os.MkdirTemp("/tmp", "k")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(temp) })
	return temp
}

// killable returns a user whose runs have their folders in temp, and a scenario that keeps many processes going.
func killable(t *testing.T) (u *testkit.User, temp, mark string) {
	temp, mark = shortTemp(t), marker(t)
	u = testkit.NewUser(t).With("TMPDIR=" + temp)
	u.Write("s.yaml", `
run: trap '' TERM HUP INT; (setsid env -i sleep `+mark+` &); touch up; while :; do sleep `+mark+` & echo x >f$!; sleep 0.01; done
files: {a/b: c}`)
	return u, temp, mark
}

func TestASignalToRunLeavesNothing(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *trial) {
		u, temp, mark := killable(t)
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
			_ = os.Remove(out(u))
			command := u.Command("run", "s.yaml", "-o", "out.pwcap", "--confinement", string(r.options.Confinement))
			job := testkit.StartJob(t, command)
			testkit.Eventually(t, "the run to be under way", func() bool {
				info, err := os.Stat(out(u))
				return err == nil && info.Size() > 0 && len(survivors(t, mark)) > 2
			})
			_ = command.Process.Signal(signal)
			if code := job.Wait().Code; signal != syscall.SIGKILL && code != 128+int(signal) {
				t.Errorf("%v: exit %d", signal, code)
			}
			testkit.Eventually(t, "all to be gone", func() bool { return len(survivors(t, mark))+len(runFolders(t, temp)) == 0 })
			if summarize(t, out(u)).Complete {
				t.Errorf("%v: the capture is complete", signal)
			}
		}
	})
}

func TestKillingRunAtAnyMomentLeavesNothing(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *trial) {
		u, temp, mark := killable(t)
		random := rand.New(rand.NewPCG(1, 2))
		for range 100 {
			command := u.Command("run", "s.yaml", "-o", os.DevNull, "--confinement", string(r.options.Confinement))
			if err := command.Start(); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Duration(random.IntN(40_000)) * time.Microsecond) // this picks the moment
			_ = command.Process.Kill()
			_ = command.Wait()
		}
		testkit.Eventually(t, "all to be gone", func() bool { return len(survivors(t, mark))+len(runFolders(t, temp)) == 0 })
	})
}
