package keeper

import (
	"os"
	"slices"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/sampler"
)

// A pace is how often to sample: soon after a change, less while nothing
// happens, and never so often that it takes more than one part in share of a core.
type pace struct {
	soonest, latest time.Duration
	share           time.Duration
}

func (t *tree) pace() pace {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.partial || !t.server.seesListens() {
		return pace{10 * time.Millisecond, 100 * time.Millisecond, 25}
	}
	// Tracing reports everything but resources over time.
	return pace{100 * time.Millisecond, time.Second, 200}
}

func (t *tree) sampleForever() {
	interval := t.pace().soonest
	for {
		select {
		case <-time.After(interval):
		case <-t.nudges:
		}
		start := time.Now()
		changed := t.sample()
		cost, pace := time.Since(start), t.pace()
		if interval = min(interval*5/4, pace.latest); changed {
			interval = pace.soonest
		}
		// Cost is elapsed time, which a busy machine inflates; the cap keeps that from blinding us.
		rest := min(cost*pace.share, 10*pace.latest)
		time.Sleep(rest)
		interval = max(interval-rest, 0)
	}
}

func (t *tree) sampleOnRequest(now bool) {
	if now {
		t.sample()
	} else {
		wake(t.nudges)
	}
}

// sample brings the tree up to date, and reports whether anything had changed.
// It holds mu throughout, so that it cannot bring back a process whose exit the
// tracer reported in the meantime.
func (t *tree) sample() (changed bool) {
	t.sampling.Lock()
	defer t.sampling.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.childless && adoptsOrphans {
		for _, m := range t.eldestFirst() {
			t.remove(m, nil)
		}
		return false
	}
	// Members are roots too: a list of children can skip one while its siblings exit.
	roots := []int{os.Getpid()}
	for _, m := range t.eldestFirst() {
		roots = append(roots, m.pid)
	}
	if !adoptsOrphans {
		roots = append(roots, t.leaders...)
	}
	processes, _ := t.sampler.Tree(roots...) // the keeper itself always exists
	alive := make(map[*member]bool, len(processes))
	for _, p := range processes {
		if m := t.identify(p); m != nil {
			alive[m] = true
			changed = t.update(m, p) || changed
		}
	}
	for _, m := range t.eldestFirst() {
		if !alive[m] && !m.traced && m.spawned == 0 {
			t.remove(m, nil)
			changed = true
		}
	}
	t.samplePorts()
	return changed
}

// identify returns the member that p is, which may be a new one, or nil if p is dead or not ours.
func (t *tree) identify(p sampler.Process) *member {
	m, parent := t.members[p.PID], t.members[p.Parent]
	if m != nil && !m.traced && m.spawned == 0 && m.start != 0 && m.start != p.Start { // its PID was used again
		t.remove(m, nil)
		m = nil
	}
	orphan := p.Parent == os.Getpid()
	switch {
	case p.State == sampler.Zombie && !orphan:
		return nil
	case m != nil || p.State == sampler.Zombie:
		return m
	case parent != nil || orphan || slices.Contains(t.leaders, p.Group) || !adoptsOrphans && p.Session == os.Getpid() && p.PID != os.Getpid():
		return t.add(p.PID, parent, 0)
	case !adoptsOrphans && slices.Contains(t.leaders, p.Session):
		return t.add(p.PID, nil, 0)
	}
	return nil
}

func (t *tree) update(m *member, p sampler.Process) (changed bool) {
	changed, m.start = m.start == 0, p.Start
	if t.partial && !m.traced && len(p.Argv) > 0 && !slices.Equal(p.Argv, m.argv) {
		t.exec(m, p.Argv, p.Dir)
		changed = true
	}
	m.use(p.CPU, p.Memory, p.Threads)
	// An idle process that only ticks would otherwise fill a long capture.
	const notableCPU = 5 * time.Millisecond
	if p.State != sampler.Zombie && (p.CPU-m.usage.CPU >= notableCPU || p.Memory != m.usage.Memory || p.Threads != m.usage.Threads) {
		m.usage = capture.Usage{ID: m.id, CPU: p.CPU, Memory: p.Memory, Threads: p.Threads}
		t.server.emit(m.usage)
		changed = true
	}
	return changed
}

// samplePorts needs both locks.
func (t *tree) samplePorts() {
	if !t.server.Observe || t.server.seesListens() {
		return
	}
	start := time.Now()
	processes := make([]sampler.Process, 0, len(t.members))
	for _, m := range t.eldestFirst() {
		processes = append(processes, sampler.Process{PID: m.pid, Argv: m.argv})
	}
	listeners, err := t.sampler.Listeners(processes)
	if err != nil && t.listening == nil {
		t.server.emit(capture.Gap{Dimension: capture.DimensionPorts, Reason: err.Error()})
	}
	listening := make(map[sampler.Listener]bool, len(listeners))
	for _, l := range listeners {
		key := sampler.Listener{Address: l.Address}
		if listening[key] = true; !t.listening[key] && t.members[l.PID] != nil {
			t.server.emit(capture.Listen{
				Port: int(l.Address.Port()), Address: l.Address.Addr().String(), Process: t.members[l.PID].id, Ephemeral: l.Ephemeral,
			})
		}
	}
	t.listening, t.portsRested = listening, time.Now().Add(20*time.Since(start))
}
