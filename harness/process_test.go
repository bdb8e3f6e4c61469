package harness_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/testkit"
)

func TestEveryShortProcessIsSeen(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *trial) {
		o := r.pass(`run: i=0; while [ $i -lt 1000 ]; do /bin/true; i=$((i+1)); done`)
		if n := o.count("true"); n != 1000 || o.Facts.Header.Tracing != capture.TracingEvents {
			t.Errorf("%d of 1000 were seen, by %s", n, o.Facts.Header.Tracing)
		}
	})
}

func TestFactsOfAProcess(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *trial) {
		o := r.pass(python(t, "expect: {exit: 3, ran: [sh, main.py], never_ran: rm}", `
import os, subprocess, sys, threading, time
ballast = b"x" * 60_000_000
start = time.process_time()
while time.process_time() - start < 0.05: pass
barrier = threading.Barrier(4)
for _ in range(3): threading.Thread(target=barrier.wait).start()
barrier.wait()
os.mkdir("sub")
subprocess.run(["sh", "-c", "kill -TERM $$", "a b"], cwd="sub", start_new_session=True)
sys.exit(3)`))
		root, child := o.Facts.Processes[0], o.Facts.Processes[1]
		if root.Threads != 4 || root.PeakMemory < 60e6 || root.CPU.Milliseconds() < 40 || root.Status.Code != 3 {
			t.Errorf("the root: %+v", root)
		}
		if child.Parent != root.ID || child.Argv[3] != "a b" || child.Status.Signal != "TERM" || child.Session != child.PID ||
			child.Dir != o.Facts.Header.Folders.Workspace+"/sub" || child.PeakMemory > 30e6 {
			t.Errorf("the child: %+v", child)
		}
	})
}

func TestAChildOfAnotherThreadIsSeen(t *testing.T) {
	for _, tracing := range []capture.Tracing{"", capture.TracingSampled} {
		r := newTrial(t)
		r.options.Tracing = tracing
		r.pass(python(t, "steps: [{wait: {process: sleep 31}}, {stop: true}]\nexpect: {ran: sleep 31}", `
import subprocess, threading
threading.Thread(target=subprocess.run, args=(["sleep", "31"],)).start()`))
	}
}

func TestSamplingCannotProveAnAbsence(t *testing.T) {
	r := parallel(t)
	r.options.Tracing = capture.TracingSampled
	o := r.fail("run: [echo]\nexpect: {never_ran: rm}", "sampling")
	if !o.Inconclusive() || o.Facts.Header.Tracing != capture.TracingSampled {
		t.Errorf("inconclusive: %v, tracing: %s", o.Inconclusive(), o.Facts.Header.Tracing)
	}
}

var markers atomic.Int32

// marker returns a number of seconds to sleep that tells a test's processes from all others.
func marker(t *testing.T) string {
	return fmt.Sprintf("%d.%d", 1000+len(t.Name()), os.Getpid()*1000+int(markers.Add(1)))
}

// survivors lists the processes whose command line holds mark.
func survivors(t *testing.T, mark string) (pids []int) {
	t.Helper()
	processes, err := process.Processes()
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range processes {
		if line, _ := p.Cmdline(); strings.Contains(line, mark) {
			pids = append(pids, int(p.Pid))
		}
	}
	return pids
}

func TestADaemonIsALeakAndIsEnded(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *trial) {
		for _, tracing := range []capture.Tracing{capture.TracingEvents, capture.TracingSampled} {
			mark := marker(t)
			r.options.Tracing = tracing
			o := r.fail(`run: (setsid env -i sh -c "trap '' TERM HUP; touch up; exec sleep `+mark+`" &) ; until [ -e up ]; do :; done`, "leaks", mark)
			if left := survivors(t, mark); len(left) > 0 {
				t.Errorf("%s: still alive: %v", tracing, left)
			}
			if _, err := os.Stat(string(o.Facts.Header.Folders.Run)); err == nil {
				t.Errorf("%s: the run's folder is still there", tracing)
			}
		}
	})
}

func TestABackgroundJobIsALeak(t *testing.T) {
	r, mark := parallel(t), marker(t)
	source := "run: sleep " + mark + " & read x\ntimeout: 1h\nsteps: [{wait: {process: sleep}}, {line: ''}]\n"
	r.fail(source, "still running after the program had ended: sleep "+mark)
	if o := r.pass(source + "expect: {leaks: allow}"); !o.Facts.Processes[1].Leaked || len(survivors(t, mark)) > 0 {
		t.Errorf("leaked: %v, alive: %v", o.Facts.Processes[1].Leaked, survivors(t, mark))
	}
}

func TestAChildThatEndsWithinSettleIsNoLeak(t *testing.T) {
	parallel(t).pass("run: (sleep 0.05; echo late) &\nsettle: 20s\nexpect: {output: late}")
}

func TestAForkStormIsEnded(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *trial) {
		mark := marker(t)
		r.pass(`
run: 'storm() { if [ $1 -gt 0 ]; then storm $(($1-1)) & storm $(($1-1)) & fi; exec sleep ` + mark + `; }; trap "" TERM; storm 8'
steps: [{wait: {process: sleep}}, {stop: {grace: 1ms}, at: 0ms}]`)
		if left := survivors(t, mark); len(left) > 0 {
			t.Errorf("still alive: %v", left)
		}
	})
}

func TestEveryBriefPortIsSeen(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *trial) {
		o := r.pass(python(t, "", `
import socket
for _ in range(200):
    with socket.create_server(("127.0.0.1", 0)) as server:
        print(server.getsockname()[1])`))
		var seen string
		for _, l := range o.Facts.Ports {
			if l.Ephemeral && l.Process == 1 {
				seen += fmt.Sprintln(l.Port)
			}
		}
		if seen != o.output() || len(o.Facts.Ports) != 200 {
			t.Errorf("%d ports were seen:\n%s", len(o.Facts.Ports), seen)
		}
	})
}

func TestAServerCanBeReached(t *testing.T) {
	testkit.Need(t, "curl")
	source := `
run: [` + systemPython(t) + `, -m, http.server, "0", --bind, 127.0.0.1]
files: {index.html: hello}
steps:
  - wait: {port: any, as: PORT}
  - exec: [curl, -sS, "127.0.0.1:${PORT}"]
    expect: {stdout: {equals: hello}}
  - wait: GET /
  - stop: true
expect: {ports: any}`
	sampled := newTrial(t)
	sampled.options.Tracing = capture.TracingSampled
	sampled.pass(source)
	inBothModes(t, func(_ *testing.T, r *trial) { r.pass(source) })
}

func TestSeveralPortsNeedNarrowing(t *testing.T) {
	needKernel(t)
	const script = `
import socket, subprocess, sys
first = socket.create_server(("127.0.0.1", 0))
if len(sys.argv) == 1: subprocess.run([sys.executable, "main.py", "second"])
else: print("second", first.getsockname()[1]); input()`
	r := parallel(t)
	r.fail(python(t, "steps: [{wait: second}, {wait: {port: any}}]", script), "several ports fit")
	r.pass(python(t, `steps: [{wait: {port: any, process: main.py second, as: P}}, {wait: "second ${P}"}, {line: ""}]`, script))
	r.fail(python(t, "steps: [line: '']\nexpect: {ports: []}", script), "the run listened on")
}

func TestOrderPlacesProcessesAmongOutput(t *testing.T) {
	needKernel(t)
	r := parallel(t)
	const run = "run: echo a; /bin/true; echo b; mkdir d; echo c\n"
	for range 20 {
		r.pass(run + "expect: {order: [a, {process: 'true'}, b, {process: mkdir}, c, {until: exit}]}")
		r.fail(run+"expect: {order: [b, {process: 'true'}]}", "did not occur after")
		r.fail(run+"expect: {order: [{process: mkdir}, b]}", "did not occur after")
	}
}

func TestJobControlWorks(t *testing.T) {
	testkit.Need(t, "bash")
	inBothModes(t, func(_ *testing.T, r *trial) {
		r.pass(`
run: [bash, --norc]
steps:
  - line: cat
  - wait: {process: cat}
  - press: Ctrl+Z
  - wait: Stopped
  - line: fg
  - line: again
  - wait: "\nagain\n"
  - press: Ctrl+C
  - line: exit $?
expect: {exit: 130}`)
	})
}

func TestAStoppedProgramIsAtRest(t *testing.T) {
	inBothModes(t, func(_ *testing.T, r *trial) {
		const source = "run: cat; echo after\nsteps:\n  - wait: {until: ready}\n  - press: Ctrl+Z\n"
		r.fail(source+"  - {line: hi, timeout: 500ms}", "the program is blocked, but not on the terminal")
		r.pass(source + "  - signal: CONT\n  - eof: true\nexpect: {output: after}")
	})
}

// compile builds a C program in the trial's folder.
func (r *trial) compile(name, source string, flags ...string) string {
	r.t.Helper()
	path := filepath.Join(r.dir, name)
	if output, err := exec.Command(testkit.Need(r.t, "gcc"), append(flags, "-g", "-o", path, r.write(name+".c", source))...).CombinedOutput(); err != nil {
		testkit.Lacking(r.t, fmt.Sprintf("gcc %v: %v\n%s", flags, err, output))
	}
	return path
}

const leaky = "#include <stdlib.h>\nint main(void) { void *volatile p = malloc(7); p = 0; return 0; }\n"

// debuggers returns commands that use ptrace themselves, each with what it prints outside procwit.
func (r *trial) debuggers() map[string]string {
	testkit.Need(r.t, "gdb")
	testkit.Need(r.t, "strace")
	plain := r.compile("plain", "int main(void) { return 5; }\n")
	return map[string]string{
		r.compile("sanitized", leaky, "-fsanitize=address") + "; echo status $?":                  "Direct leak of 7 byte",
		"gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'b main' -ex run -ex cont " + plain: "exited with code 05",
		"strace -f -e trace=exit_group sh -c '" + plain + "; exit 0'":                             "exit_group(5)",
	}
}

func TestDebuggersWorkAsOutside(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *trial) {
		for command, want := range r.debuggers() {
			o := r.pass(fmt.Sprintf("run: %q\nexpect: {output: %q}", command, want))
			if len(o.Facts.Gaps) == 0 {
				t.Errorf("%s: procwit stepped aside, and the capture has no gap", command)
			}
		}
	})
}

func TestProcwitRunsInsideProcwit(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *trial) {
		r.pass(`
run: [` + testkit.Binary(t) + `, run, inner.yaml, -o, inner.pwcap]
files:
  inner.yaml: "{run: 'read x; echo got $x', steps: [line: hi], expect: {output: got hi}}"
expect: {output: passed, files: {inner.pwcap: true}}`)
	})
}
