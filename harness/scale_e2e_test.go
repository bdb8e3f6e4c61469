//go:build e2e

package harness_test

import (
	"os"
	"runtime"
	"sync"
	"testing"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/harness"
	"github.com/procwit/procwit/internal/testkit"
)

func TestE2ETenThousandProcessesAtOnce(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *trial) {
		mark := marker(t)
		o := r.pass(`
run: i=0; while [ $i -lt 10000 ]; do sleep ` + mark + ` & i=$((i+1)); done; read x
timeout: 10m
steps: [{line: ""}]
expect: {leaks: allow}`)
		leaks := 0
		for _, p := range o.Facts.Processes {
			if p.Leaked && p.Exited {
				leaks++
			}
		}
		if left := survivors(t, mark); leaks != 10000 || len(left) > 0 {
			t.Errorf("%d leaks were reported and ended; %d live on", leaks, len(left))
		}
	})
}

func TestE2EHalfAMillionFiles(t *testing.T) {
	r := newTrial(t)
	o := r.pass(`
run: for d in $(seq 500); do mkdir $d; (cd $d; seq 999 | xargs touch); done
timeout: 20m`)
	if _, err := os.Stat(string(o.Facts.Header.Folders.Run)); len(o.Facts.Files) != 500_000 || len(o.Facts.Gaps) > 0 || err == nil {
		t.Errorf("%d changes, gaps %v; the folder is gone: %v", len(o.Facts.Files), o.Facts.Gaps, err != nil)
	}
}

func TestE2ETenThousandRunsLeakNothing(t *testing.T) {
	needKernel(t)
	r, temp, mark := newTrial(t), shortTemp(t), marker(t)
	t.Setenv("TMPDIR", temp)
	var runs []func()
	for source, passes := range map[string]bool{
		`{run: "read x; echo $x >f; echo got $x", steps: [line: hi, wait: got hi, checkpoint: c]}`: true,
		`{run: [cat], terminal: false, stdin: hi, steps: [exec: [echo]], expect: {stdout: hi}}`:    true,
		`{run: [tool], shims: {tool: [{stdout: hi}]}, http: [{path: /}], expect: {output: hi}}`:    true,
		`{run: "sleep ` + mark + ` &", settle: 1ms}`:                                               false,
		`{run: [sleep, "` + mark + `"], timeout: 1ms}`:                                             false,
	} {
		s, permit, err := r.permit(source)
		if err != nil {
			t.Fatal(err)
		}
		for _, mode := range []capture.Confinement{capture.ConfinementIsolated, capture.ConfinementGuarded} {
			runs = append(runs, func() {
				result, err := harness.Run(t.Context(), s, permit, harness.Options{Capture: os.DevNull, Confinement: mode})
				if err != nil || result.Passed() != passes {
					t.Errorf("%s, %s: %v\n%+v", source, mode, err, result)
				}
			})
		}
	}
	soak := func(rounds int) {
		var group sync.WaitGroup
		for _, run := range runs {
			group.Go(func() {
				for round := 0; round < rounds && !t.Failed(); round++ {
					run()
				}
			})
		}
		group.Wait()
	}
	descriptors := func() int {
		entries, _ := os.ReadDir("/proc/self/fd")
		return len(entries)
	}
	soak(1)
	goroutines, files := runtime.NumGoroutine(), descriptors()
	soak(1000)
	testkit.Eventually(t, "goroutines and descriptors to be as before", func() bool { return runtime.NumGoroutine() <= goroutines && descriptors() <= files })
	if left := len(survivors(t, mark)) + len(runFolders(t, temp)); left > 0 {
		t.Errorf("%d processes and folders are left", left)
	}
}
