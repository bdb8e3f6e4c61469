//go:build !linux || portable

package keeper

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
)

// adoptsOrphans is false here, so orphans are known by their group or session.
const adoptsOrphans = false

// Confinements lists the modes worth trying for a run with that network, strongest first.
func Confinements(authority.Network) []capture.Confinement { return nil }

// TriesTracing says that this back end only samples.
func TriesTracing(capture.Tracing) bool { return false }

// Facilities describes what this system offers.
func Facilities() []Facility {
	return []Facility{{
		Name: "portable back end", Detail: "processes are sampled, and nothing is confined",
		Remedy: "Run scenarios with `--allow unconfined`. Tracing and confinement need Linux.",
	}}
}

func setTimerSlack(time.Duration) {}

func forkKeeper(attributes *syscall.ProcAttr, _ capture.Confinement, _ authority.Network) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	return syscall.ForkExec(self, []string{keeperName}, attributes)
}

type platform struct{}

func (*server) takeOwnership() error     { return nil }
func (*server) confineThread() error     { return nil }
func (*server) parentThreads() []int     { return nil }
func (*server) seesListens() bool        { return false }
func (*server) reach(path string) string { return path }
func (*server) resumeRoot(int, bool)     {}
func (*server) ownSocket(*os.File)       {}
func (*server) reportDenials()           {}
func (*server) reportTempNames()         {}

func (s *server) start(command *spawn, files []*os.File) (pid int, traced bool, err error) {
	if s.Tracing == capture.TracingEvents {
		return 0, false, errors.New("event tracing needs Linux")
	}
	s.onSpawner(func() { pid, err = s.forkExec(command, files, false) })
	return pid, false, err
}

// A reaper waits for children, and runs the jobs that must not overlap with that.
type reaper struct{ jobs chan func() }

func newReaper() *reaper { return &reaper{jobs: make(chan func())} }

func (r *reaper) do(job func()) {
	done := make(chan struct{})
	r.jobs <- func() {
		defer close(done)
		job()
	}
	<-done
}

func (s *server) reap() {
	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WUNTRACED, &usage)
		switch {
		case pid > 0 && status.Stopped():
			s.tree.stopped(pid, status.StopSignal())
			continue
		case pid > 0:
			s.tree.reaped(pid, status, &usage)
			continue
		case errors.Is(err, syscall.ECHILD):
			s.tree.becameChildless()
		}
		select {
		case <-children:
		case job := <-s.reaper.jobs:
			job()
		}
	}
}
