package keeper

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/sampler"
)

// A member is a live process of the tree.
type member struct {
	id, pid int
	born    time.Time
	// start is the sampler's mark of it, and 0 until it has been sampled.
	start uint64
	argv  []string
	// traced says that the tracer, not sampling, reports its execs and its exit.
	traced bool
	// spawned is the request that started it, if the keeper did.
	spawned int
	leaked  bool

	threads int
	peak    capture.Exit
	usage   capture.Usage // as last reported
}

// A tree is the keeper's record of its live processes. Tracing and sampling
// both feed it, and it turns what they find into events.
type tree struct {
	server *server
	// sampling is held by whoever uses the sampler. It is taken before mu.
	sampling sync.Mutex
	sampler  sampler.Sampler
	nudges   chan struct{}
	observe  sync.Once
	// listening holds the ports that sampling saw last.
	listening   map[sampler.Listener]bool
	portsRested time.Time

	mu      sync.Mutex
	members map[int]*member // by PID
	lastID  int
	// leaders are the PIDs, and so the process groups, of what the keeper spawned.
	leaders []int
	// partial says that some process is not traced.
	partial bool
	// childless says that the kernel has told the reaper that no child is left.
	childless bool
	// killing says that whatever is born is to be killed at once.
	killing bool
	// emptied is signalled when the tree may have become empty.
	emptied chan struct{}
}

func newTree(s *server) *tree {
	return &tree{
		server: s, sampler: sampler.New(), members: map[int]*member{}, childless: true,
		nudges: make(chan struct{}, 1), emptied: make(chan struct{}, 1),
	}
}

func (t *tree) isCut() bool {
	select {
	case <-t.server.cut:
		return true
	default:
		return false
	}
}

// add records a birth. The caller holds mu, as for exec and remove.
func (t *tree) add(pid int, parent *member, command int) *member {
	t.lastID++
	m := &member{id: t.lastID, pid: pid, born: time.Now(), threads: 1, peak: capture.Exit{ID: t.lastID, Threads: 1}}
	fork := capture.Fork{ID: m.id, PID: pid, Command: command}
	if parent != nil {
		fork.Parent, m.argv = parent.id, parent.argv
	}
	t.members[pid] = m
	t.server.emit(fork)
	return m
}

func (t *tree) exec(m *member, argv []string, dir string) {
	m.argv = argv
	group, _ := unix.Getpgid(m.pid)
	session, _ := unix.Getsid(m.pid)
	t.server.emit(capture.Exec{ID: m.id, Argv: argv, Dir: capture.Text(dir), Group: max(group, 0), Session: max(session, 0)})
}

func (t *tree) remove(m *member, status *capture.Status) {
	delete(t.members, m.pid)
	m.peak.Status = status
	t.server.emit(m.peak)
}

func (m *member) use(cpu time.Duration, memory int64, threads int) {
	m.peak.CPU, m.peak.PeakMemory, m.peak.Threads = max(m.peak.CPU, cpu), max(m.peak.PeakMemory, memory), max(m.peak.Threads, threads)
}

func (m *member) String() string {
	return "process " + strconv.Itoa(m.pid) + " (" + strings.Join(m.argv, " ") + ")"
}

func (t *tree) addRoot(pid, seq int, command *spawn, traced bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	m := t.add(pid, nil, command.Number)
	m.spawned, m.traced = seq, traced
	t.leaders = append(t.leaders, pid)
	t.partial, t.childless, t.killing = t.partial || !traced, false, false
	if !traced {
		t.exec(m, command.Argv, string(command.Dir))
	}
	if t.server.Observe || !adoptsOrphans {
		t.observe.Do(func() { go t.sampleForever() })
	}
}

// reaped records the end of a process whose status the kernel has given.
func (t *tree) reaped(pid int, wait syscall.WaitStatus, usage *syscall.Rusage) {
	t.mu.Lock()
	m := t.members[pid]
	if m == nil {
		t.mu.Unlock()
		return
	}
	status := capture.Status{Code: wait.ExitStatus()}
	if wait.Signaled() {
		status = capture.Status{Signal: SignalName(wait.Signal())}
	}
	if m.peak.CPU == 0 { // it was never sampled, so a figure that includes its children is the best there is
		m.peak.CPU = time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	t.remove(m, &status)
	t.mu.Unlock()
	if m.spawned != 0 {
		_ = send(t.server.wire, reply{Spawned: m.spawned, Status: &status}) // serve notices a broken lifeline
	}
}

// stopped tells the caller when the suspend key has stopped a process that it spawned.
func (t *tree) stopped(pid int, by syscall.Signal) {
	t.mu.Lock()
	m := t.members[pid]
	t.mu.Unlock()
	if m != nil && m.spawned != 0 && by == syscall.SIGTSTP {
		_ = send(t.server.wire, reply{Spawned: m.spawned})
	}
}

func (t *tree) becameChildless() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.childless = true
	wake(t.emptied)
}

// signalRoot signals a spawned process or, for a negative target, its group.
func (t *tree) signalRoot(target int, signal syscall.Signal) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if m := t.members[max(target, -target)]; m == nil || m.spawned == 0 {
		return syscall.ESRCH
	}
	return syscall.Kill(target, signal)
}

// eldestFirst lists the members. The caller holds mu.
func (t *tree) eldestFirst() []*member {
	return slices.SortedFunc(maps.Values(t.members), func(a, b *member) int { return cmp.Compare(a.id, b.id) })
}

// SignalName spells a signal without "SIG", or as its number if it has no name.
func SignalName(signal syscall.Signal) string {
	return cmp.Or(strings.TrimPrefix(unix.SignalName(signal), "SIG"), strconv.Itoa(int(signal)))
}

// wake signals a channel of capacity one without waiting.
func wake(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
