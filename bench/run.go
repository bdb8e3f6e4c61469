package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/procwit/procwit/capture"
)

func runBenchmarks() []benchmark {
	return []benchmark{
		{"echo", benchEcho}, {"repl", benchREPL}, {"flood", benchFlood}, {"gigabyte", benchGigabyte},
		{"tracing", benchTracing}, {"compile", benchCompile}, {"files", benchFiles}, {"idle", benchIdle},
	}
}

// scenario writes a scenario, and returns the command line that runs it into out.pwcap.
func (l *lab) scenario(name, source string, flags ...string) ([]string, error) {
	return append([]string{l.procwit, "run", name, "-o", "out.pwcap"}, flags...), l.write(name, source)
}

// facts returns those of the last run.
func (l *lab) facts() (*capture.Facts, error) {
	var facts capture.Facts
	_, err := capture.Replay(capture.File(filepath.Join(l.dir, "out.pwcap")), &facts)
	return &facts, err
}

// versusPeer races a scenario against a peer's command.
func (l *lab) versusPeer(work, source string, rounds int, target float64, peer ...string) ([]row, error) {
	ours, err := l.scenario("scenario.yaml", source)
	if err != nil {
		return nil, err
	}
	times, err := race(rounds, l.whole(ours...), l.whole(peer...))
	if err != nil {
		return nil, err
	}
	return []row{ratioRow(work, times[0], peer[0], times[1], target)}, nil
}

func benchEcho(l *lab) ([]row, error) {
	return l.versusPeer("run of echo hi", "run: [echo, hi]", 100, 0.75, "script", "-qc", "echo hi", "typescript")
}

// python is Debian's, since a version manager's shim would add its own start-up to both sides.
const python = "/usr/bin/python3"

func benchREPL(l *lab) ([]row, error) {
	source, script := "run: ["+python+", -q]\nsteps:\n", "log_user 0\nspawn "+python+" -q\n"
	for turn := range 200 {
		source += fmt.Sprintf("  - line: %d*1000+7\n  - wait: \"%d\\n>>> \"\n", turn, turn*1000+7)
		script += fmt.Sprintf("expect -exact {>>> }\nsend \"%d*1000+7\\r\"\nexpect -exact \"%d\\r\\n\"\n", turn, turn*1000+7)
	}
	if err := l.write("turns.exp", script+"expect -exact {>>> }\nsend \\004\nexpect eof\nwait\n"); err != nil {
		return nil, err
	}
	return l.versusPeer("200 turns with the Python REPL", source+"  - eof: true\n", 20, 3, "expect", "turns.exp")
}

// writeLines makes a file of 80-column lines that all differ.
func (l *lab) writeLines(name string, size int) (string, error) {
	path := filepath.Join(l.dir, name)
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	out := bufio.NewWriter(file)
	for n := range size / 80 {
		fmt.Fprintf(out, "%9d compiling module %016x of package %-24x\n", n, uint64(n)*0x9e3779b97f4a7c15, n/50)
	}
	return path, errors.Join(out.Flush(), file.Close())
}

func benchFlood(l *lab) ([]row, error) {
	path, err := l.writeLines("lines", 100e6)
	if err != nil {
		return nil, err
	}
	return l.versusPeer("cat of 100 MB", "{run: [cat, "+path+"], timeout: 5m}", 5, 1.5, "script", "-qc", "cat "+path, "typescript")
}

func benchGigabyte(l *lab) ([]row, error) {
	path, err := l.writeLines("lines", 100e6)
	if err != nil {
		return nil, err
	}
	ours, err := l.scenario("scenario.yaml", "{run: [cat"+strings.Repeat(", "+path, 10)+"], timeout: 10m}")
	if err != nil {
		return nil, err
	}
	state, err := l.run(ours...)
	if err != nil {
		return nil, err
	}
	if facts, err := l.facts(); err != nil || facts.OutputBytes != 1e9+1e9/80 {
		return nil, fmt.Errorf("the capture holds %d bytes: %w", facts.OutputBytes, err)
	}
	usage, _ := state.SysUsage().(*syscall.Rusage)
	peak := float64(usage.Maxrss) * 1024 / 1e6
	return []row{{work: "memory for cat of 1 GB, all of it kept", ours: fmt.Sprintf("%.0f MB", peak), value: peak, unit: " MB", target: 64}}, nil
}

// tracingCost races a shell command under procwit against the same command alone.
func (l *lab) tracingCost(work, command string, processes, rounds int, target float64) ([]row, error) {
	rows, err := l.versusPeer(work, "{run: "+strconv.Quote(command)+", timeout: 5m}", rounds, target, "sh", "-c", command)
	if err != nil {
		return nil, err
	}
	if facts, err := l.facts(); err != nil || len(facts.Processes) < processes {
		return nil, fmt.Errorf("%d processes were seen: %w", len(facts.Processes), err)
	}
	return rows, nil
}

func benchTracing(l *lab) ([]row, error) {
	return l.tracingCost("1000 × /bin/true, every one seen", "i=0; while [ $i -lt 1000 ]; do /bin/true; i=$((i+1)); done", 1001, 15, 1.25)
}

func benchCompile(l *lab) ([]row, error) {
	var source strings.Builder
	for n := range 120 {
		fmt.Fprintf(&source, "int f%d(int *a, int n) { int s = %[1]d; for (int i = 0; i < n; i++) for (int j = i; j < n; j++) s += a[i] * a[j] %% (j + %[1]d + 1); return s; }\n", n)
	}
	if err := l.write("unit.c", source.String()); err != nil {
		return nil, err
	}
	command := "for n in 1 2 3 4 5 6; do gcc -O2 -c " + filepath.Join(l.dir, "unit.c") + " -o $n.o; done"
	return l.tracingCost("a compile, traced", command, 18, 7, 1.05)
}

func benchFiles(l *lab) ([]row, error) {
	const checkpoints = 10
	for n := range 50_000 {
		if err := l.write(fmt.Sprintf("tree/%d/%d.txt", n/200, n), strings.Repeat(strconv.Itoa(n)+" is a line of the file\n", 1+n%40)); err != nil {
			return nil, err
		}
	}
	// Files that have just changed are hashed again at each checkpoint, which a tree at rest is not.
	time.Sleep(3 * time.Second)
	plain, err := l.scenario("plain.yaml", `{run: ["true"], watch: [tree]}`)
	if err != nil {
		return nil, err
	}
	more, err := l.scenario("more.yaml", fmt.Sprintf(`{run: ["true"], watch: [tree], steps: [{repeat: {max: %d, steps: [{checkpoint: c}]}}]}`, checkpoints))
	if err != nil {
		return nil, err
	}
	times, err := race(7, l.whole(plain...), l.whole(more...), l.whole("sh", "-c", "find tree -type f -print0 | xargs -0 sha256sum"))
	if err != nil {
		return nil, err
	}
	return []row{
		ratioRow("a run that watches 50,000 files", times[0], "sha256sum", times[2], 1),
		ratioRow("a further checkpoint of them", (times[1]-times[0])/checkpoints, "sha256sum", times[2], 0.25),
	}, nil
}

// benchIdle counts all CPU time of a run that waits, its start included.
func benchIdle(l *lab) ([]row, error) {
	const waits = 10 * time.Second
	ours, err := l.scenario("scenario.yaml", fmt.Sprintf(`{run: "sleep %d; echo done", steps: [{wait: done}]}`, waits/time.Second))
	if err != nil {
		return nil, err
	}
	state, err := l.run(ours...)
	if err != nil {
		return nil, err
	}
	cpu := state.UserTime() + state.SystemTime()
	return []row{{work: "CPU of a run that waits 10 s", ours: short(cpu), value: 100 * float64(cpu) / float64(waits), unit: "%", target: 1}}, nil
}
