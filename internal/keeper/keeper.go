package keeper

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/sampler"
)

// Config says what a keeper does beyond owning its tree. With the zero value it
// neither observes nor confines.
type Config struct {
	// Sink gets the tree's events from one goroutine, and must not call the keeper.
	Sink func(at time.Duration, event capture.Event)
	// Epoch is the moment from which events are timed.
	Epoch time.Time
	// Tracing forces a way to observe. The default is the best that works.
	Tracing capture.Tracing
	// Lockstep holds a process at each exec and listen until Sink has had the
	// event, so that it falls in its true place among other evidence.
	Lockstep bool

	// Confine holds the tree to the permit. Without it, or where that is not
	// possible, the permit must say Unconfined.
	Confine bool
	// Confinement forces a mode. The default is the strongest that works.
	Confinement capture.Confinement
	// Folder makes a private folder that lives as long as the keeper.
	Folder bool

	// Terminal, if set, gives the keeper a pseudo-terminal of that size.
	Terminal *capture.Size
	// AsShell starts programs as the user's shell would: with the caller's umask
	// and open files, and with setuid working.
	AsShell bool
	// WatchedTemp is a shared folder whose new names are reported at the end.
	WatchedTemp string

	// mostLandlock lets tests pretend to an older kernel.
	mostLandlock int
}

// A Keeper owns one process tree. Its methods may be called from several goroutines.
type Keeper struct {
	permit *authority.Permit
	config Config
	folder *folder

	// modes are the confinements still to be tried; the first is the current one.
	modes []capture.Confinement
	link  *link
	setUp <-chan reply

	ready         func() error
	master, slave *os.File
	closing       func() ([]string, error)
	released      bool
}

// Start launches a keeper, and returns while that still sets itself up.
func Start(permit *authority.Permit, config Config) (*Keeper, error) {
	if permit.Grant() == "" {
		return nil, fault.New(fault.Permission, "nothing starts without a permit")
	}
	k := &Keeper{permit: permit, config: config, modes: modesFor(permit, config)}
	k.ready, k.closing = sync.OnceValue(k.awaitSetUp), sync.OnceValues(k.close)
	if len(k.modes) == 0 {
		return nil, cannotConfine(errors.New("the permit does not allow an unconfined start"))
	}
	var err error
	if config.Folder {
		err = k.launchWithFolder()
	} else {
		err = k.launch()
	}
	if err != nil {
		return nil, err
	}
	k.setUp = k.link.post(k.setUpRequest())
	return k, nil
}

func modesFor(permit *authority.Permit, config Config) []capture.Confinement {
	var modes []capture.Confinement
	for _, mode := range Confinements(permit.Scope().Network) {
		if config.Confine && (config.Confinement == "" || config.Confinement == mode) {
			modes = append(modes, mode)
		}
	}
	forced := config.Confinement != "" && config.Confinement != capture.ConfinementNone
	if permit.Scope().Unconfined && !forced {
		modes = append(modes, capture.ConfinementNone)
	}
	return modes
}

func cannotConfine(cause error) error {
	return fault.New(fault.System, "cannot confine the run: %w", cause).
		Cure("`procwit doctor` says what this machine lacks. To run without confinement, pass `--confinement none --allow unconfined`.")
}

// launch starts a keeper process in the first mode for which the system makes one.
func (k *Keeper) launch() error {
	for {
		link, err := startLink(k.folder.Path(), k.modes[0], k.permit.Scope().Network, k.config.Sink)
		switch {
		case err == nil:
			// The old one goes only now, so that the folder is never without a keeper.
			k.link.abandon()
			k.link = link
			return nil
		case k.modes[0] != capture.ConfinementIsolated || exhausted(err):
			return fault.New(fault.System, "cannot start procwit's keeper process: %w", err).Cure(raiseLimits)
		case len(k.modes) == 1:
			return cannotConfine(fmt.Errorf("make namespaces: %w", err))
		}
		k.modes = k.modes[1:]
	}
}

// launchWithFolder makes the folder only once a keeper knows its name, so that
// there is no moment at which killing the caller would leave it behind.
func (k *Keeper) launchWithFolder() (err error) {
	for _, candidate := range folderCandidates() {
		k.folder = candidate
		if err = k.launch(); err != nil {
			break
		}
		if err = k.folder.make(); err == nil {
			return nil
		}
	}
	k.link.abandon()
	return err
}

func (k *Keeper) setUpRequest() request {
	scope := k.permit.Scope()
	s := &setUp{
		Observe: k.config.Sink != nil, Tracing: k.config.Tracing, Epoch: k.config.Epoch.UnixNano(),
		Lockstep: k.config.Lockstep, AsShell: k.config.AsShell, Terminal: k.config.Terminal,
		WatchedTemp: capture.Text(k.config.WatchedTemp), Confinement: k.modes[0], Network: authority.External,
		MostLandlock: k.config.mostLandlock,
	}
	if s.Confinement != capture.ConfinementNone {
		s.Network, s.Read, s.Write, s.Hidden = scope.Network, k.permit.Readable(), scope.Write, hiddenPaths(k.permit)
	}
	return request{Op: opSetUp, SetUp: s}
}

// Ready waits until the keeper has set itself up.
func (k *Keeper) Ready() error { return k.ready() }

func (k *Keeper) awaitSetUp() error {
	for {
		answer, err := k.link.await(k.setUp)
		switch {
		case err == nil && len(answer.files) == 2:
			k.master, k.slave = answer.files[0], answer.files[1]
			return nil
		case err == nil:
			return nil
		case exhausted(err) || k.modes[0] == capture.ConfinementNone:
			return fault.New(fault.System, "cannot set up the run: %w", err).Cure(raiseLimits)
		case len(k.modes) == 1:
			return cannotConfine(err)
		}
		k.modes = k.modes[1:]
		if err := k.launch(); err != nil {
			return err
		}
		k.setUp = k.link.post(k.setUpRequest())
	}
}

func (k *Keeper) call(r request, files ...*os.File) (reply, error) {
	if err := k.Ready(); err != nil {
		return reply{}, err
	}
	return k.link.await(k.link.post(r, files...))
}

// PID returns the keeper's own process id, which is the root of its whole tree.
func (k *Keeper) PID() int { return k.link.pid }

// Folder returns the canonical path of the private folder.
func (k *Keeper) Folder() string { return k.folder.Path() }

// Confinement returns the mode that is in force, once the keeper is ready. A
// run that shares the machine's loopback network has only the guard to hold it
// there, so it counts as guarded whatever else it has.
func (k *Keeper) Confinement() capture.Confinement {
	if k.modes[0] == capture.ConfinementIsolated && k.permit.Scope().Network == authority.Loopback {
		return capture.ConfinementGuarded
	}
	return k.modes[0]
}

// Terminal returns both ends of the pseudo-terminal, once the keeper is ready.
// The master does not block. Close closes them.
func (k *Keeper) Terminal() (master, slave *os.File) { return k.master, k.slave }

// Listen returns a TCP listener on a free loopback port of the tree's network.
func (k *Keeper) Listen() (net.Listener, error) {
	answer, err := k.call(request{Op: opListen})
	if err != nil {
		return nil, err
	}
	defer closeAll(answer.files)
	return net.FileListener(answer.files[0])
}

// Sync returns once Sink has had all that can be known of the tree now.
func (k *Keeper) Sync() error {
	_, err := k.call(request{Op: opSample})
	return err
}

// Nudge asks for a sample soon, without waiting for it.
func (k *Keeper) Nudge() { k.link.tell(request{Op: opSample}) }

// AwaitReadiness watches the tree until it is at least as ready as want and the
// terminal holds no unread input, or it is idle, or for a few milliseconds at most.
func (k *Keeper) AwaitReadiness(want sampler.Readiness, within time.Duration) (state sampler.Readiness, unread bool, err error) {
	answer, err := k.call(request{Op: opReadiness, Want: want, Within: within})
	return answer.Readiness, answer.Unread, err
}

// Settle waits until the tree is empty, and after patience reports what is left as leaks.
func (k *Keeper) Settle(patience time.Duration) error {
	_, err := k.call(request{Op: opSettle, Within: patience})
	return err
}

// Stop sends TERM to the whole tree, and KILL to what is left after grace. With
// no grace it only kills. It returns what it could not end.
func (k *Keeper) Stop(grace time.Duration) (survivors []string, err error) {
	answer, err := k.call(request{Op: opStop, Within: grace})
	return answer.Survivors, err
}

// ReportDenials sends Sink a notice for each kind of access that confinement is known to have denied.
func (k *Keeper) ReportDenials() error {
	_, err := k.call(request{Op: opDenials})
	return err
}

// Release lets what is left of the tree outlive the keeper. Only Close may follow.
func (k *Keeper) Release() error {
	_, err := k.call(request{Op: opRelease})
	k.released = err == nil
	return err
}

// Close kills and reaps the tree, and removes the folder. It returns what it
// could not end or remove.
func (k *Keeper) Close() (survivors []string, err error) { return k.closing() }

func (k *Keeper) close() (survivors []string, err error) {
	if k.Ready() == nil && !k.released {
		survivors, err = k.Stop(0)
	}
	k.link.hangUp()
	if k.master != nil {
		closeAll([]*os.File{k.master, k.slave})
	}
	// Its exit takes 15 ms while the kernel drops a watch on the temp folder. Only a
	// longer run waits for that, so that `time` counts the CPU of its tree.
	if k.config.WatchedTemp != "" && time.Since(k.config.Epoch) < 300*time.Millisecond {
		go reap(k.link.pid)
	} else {
		reap(k.link.pid)
	}
	if problem := k.folder.remove(); problem != nil {
		survivors = append(survivors, problem.Error())
	}
	return survivors, err
}
