package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// A lab is a scratch folder, with procwit state of its own, for one benchmark.
type lab struct {
	procwit string
	dir     string
	env     []string
}

func inLab(binary string, run func(*lab) ([]row, error)) ([]row, error) {
	procwit, err := filepath.Abs(binary)
	if err != nil {
		return nil, err
	}
	base, err := os.MkdirTemp("", "pwb")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(base)
	l := &lab{procwit: procwit, dir: filepath.Join(base, "project"), env: os.Environ()}
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"} {
		l.env = append(l.env, name+"="+base)
	}
	if err := os.Mkdir(l.dir, 0o755); err != nil {
		return nil, err
	}
	return run(l)
}

// write makes a file in the lab, with its folders.
func (l *lab) write(name, content string) error {
	path := filepath.Join(l.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

// command returns a program that will run in the lab.
func (l *lab) command(argv ...string) *exec.Cmd {
	command := exec.Command(argv[0], argv[1:]...)
	command.Dir, command.Env = l.dir, l.env
	return command
}

// run runs a program to its end, and fails unless it succeeds.
func (l *lab) run(argv ...string) (*os.ProcessState, error) {
	var stderr bytes.Buffer
	command := l.command(argv...)
	command.Stderr = &stderr
	if err := command.Run(); err != nil {
		return nil, fmt.Errorf("%v: %w\n%s", argv, err, &stderr)
	}
	return command.ProcessState, nil
}

// whole returns a contender that runs one whole process.
func (l *lab) whole(argv ...string) func() error {
	return func() error {
		_, err := l.run(argv...)
		return err
	}
}

// race times the contenders in turn, round after round, so that they share
// whatever else the machine does. It returns their medians, without a first
// round that warms caches.
func race(rounds int, contenders ...func() error) ([]time.Duration, error) {
	times := make([][]time.Duration, len(contenders))
	for range rounds + 1 {
		for i, contender := range contenders {
			start := time.Now()
			if err := contender(); err != nil {
				return nil, err
			}
			times[i] = append(times[i], time.Since(start))
		}
	}
	medians := make([]time.Duration, len(times))
	for i := range times {
		medians[i] = median(times[i][1:])
	}
	return medians, nil
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// ratioRow reports ours as a multiple of a peer's time, which target caps.
func ratioRow(work string, ours time.Duration, peerName string, peer time.Duration, target float64) row {
	return row{work: work, ours: short(ours), peer: peerName + " " + short(peer), value: float64(ours) / float64(peer), unit: "×", target: target}
}

// short rounds a time to three digits.
func short(d time.Duration) string {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}
