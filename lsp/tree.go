package lsp

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/procwit/procwit/sampler"
)

// workerAge is how long a child must have lived for a failing exit code to
// matter. Probes such as `git rev-parse` fail all the time.
const workerAge = 2 * time.Second

// A tree watches the processes of one server, and among them its workers: those
// without which a wrapper goes on, but answers nothing.
type tree struct {
	keeper, server int
	names          []string
	infer          bool

	mu      sync.Mutex
	sampler sampler.Sampler
	last    []sampler.Process // from when the server was last seen alive
	workers []worker
	lost    string
}

type worker struct {
	pid   int
	start uint64
	name  string
	// exit is nil for a worker known by name, whose every end is a crash.
	exit        *exitWatch
	first, seen time.Time
}

// usage is what a whole tree uses.
type usage struct {
	at         time.Time
	cpu        time.Duration
	memory     int64
	running    bool
	lostWorker string
}

// stillSince says whether a tree has done next to nothing since an earlier sample.
func (u usage) stillSince(before usage) bool {
	return !u.running && (u.cpu-before.cpu).Abs() <= u.at.Sub(before.at)/50
}

func newTree(keeper, server int, workers []string) *tree {
	t := &tree{keeper: keeper, server: server, names: workers, sampler: sampler.New()}
	if len(workers) == 0 {
		t.names, t.infer = []string{"tsserver", "tsserver.js"}, true
	}
	return t
}

func (t *tree) sample() usage {
	t.mu.Lock()
	defer t.mu.Unlock()
	u := usage{at: time.Now()}
	for _, p := range t.read() {
		u.cpu, u.memory, u.running = u.cpu+p.CPU, u.memory+p.Memory, u.running || p.State == sampler.Running
	}
	u.lostWorker = t.lost
	return u
}

// lostWorker returns the cause of a crash if a worker has died, and otherwise "".
func (t *tree) lostWorker() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lost == "" && slices.ContainsFunc(t.workers, func(w worker) bool { return !t.seemsAlive(w) }) {
		t.read()
	}
	return t.lost
}

// enlistWorkers takes the children of a server that has just answered initialize for workers.
func (t *tree) enlistWorkers() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.read() {
		if t.infer && p.PID != t.server && alive(p) && !t.knows(p) {
			t.workers = append(t.workers, worker{p.PID, p.Start, p.Name, watchExit(p.PID), time.Now(), time.Now()})
		}
	}
}

// read returns the server's processes, and brings the workers up to date.
func (t *tree) read() []sampler.Process {
	processes, err := t.sampler.Tree(t.keeper)
	if err != nil {
		return nil
	}
	processes = processes[1:] // the keeper
	if !slices.ContainsFunc(processes, func(p sampler.Process) bool { return p.PID == t.server && alive(p) }) {
		return processes // its own end says more than its workers'
	}
	kept := t.workers[:0]
	for _, w := range t.workers {
		if t.stillAlive(w) {
			w.seen = time.Now()
			kept = append(kept, w)
		} else if cause := w.epitaph(); cause != "" && t.lost == "" {
			t.lost = cause
		}
	}
	t.workers = kept
	if t.lost == "" {
		t.last = processes
	}
	for _, p := range processes {
		if name := t.named(p); name != "" && p.PID != t.server && alive(p) && !t.knows(p) && !justForked(p, processes) {
			t.workers = append(t.workers, worker{pid: p.PID, start: p.Start, name: name})
		}
	}
	return processes
}

// justForked says that p still bears its parent's command line. A worker's child
// does until its exec, and must not be taken for a second worker.
func justForked(p sampler.Process, processes []sampler.Process) bool {
	return slices.ContainsFunc(processes, func(parent sampler.Process) bool {
		return parent.PID == p.Parent && slices.Equal(parent.Argv, p.Argv)
	})
}

// stillAlive asks after the worker itself: a walk of the tree can miss a process whose sibling is exiting.
func (t *tree) stillAlive(w worker) bool {
	own, err := t.sampler.Tree(w.pid)
	return err == nil && own[0].Start == w.start && alive(own[0])
}

func (t *tree) seemsAlive(w worker) bool { return hasMemory(w.pid) || t.stillAlive(w) }

// alive is false as soon as a process begins to die: it gives up its memory
// before it closes its files, which is the first that its parent can notice.
func alive(p sampler.Process) bool { return p.State != sampler.Zombie && p.Memory > 0 }

func (t *tree) knows(p sampler.Process) bool {
	return slices.ContainsFunc(t.workers, func(w worker) bool { return w.pid == p.PID })
}

// named returns the name under which p is a worker: that of its program, or of an interpreter's script.
func (t *tree) named(p sampler.Process) string {
	for _, argument := range p.Argv {
		if name := filepath.Base(argument); slices.Contains(t.names, name) {
			return name
		}
	}
	return ""
}

// epitaph returns the cause of a crash, or "" if the worker's end was an ordinary one.
func (w worker) epitaph() string {
	cause := fmt.Sprintf("its worker %s (process %d) died", w.name, w.pid)
	if w.exit == nil {
		return cause
	}
	defer w.exit.close()
	status, known := w.exit.status()
	killed := status.Signaled() && status.Signal() != syscall.SIGPIPE && status.Signal() != syscall.SIGINT
	if known && (killed || status.ExitStatus() > 0 && w.seen.Sub(w.first) >= workerAge) {
		return cause
	}
	return ""
}

func (t *tree) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, w := range t.workers {
		if w.exit != nil {
			w.exit.close()
		}
	}
	t.workers, t.names, t.infer = nil, nil, false
}
