package harness

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/keeper"
	"github.com/procwit/procwit/internal/snapshot"
	"github.com/procwit/procwit/internal/version"
	"github.com/procwit/procwit/normalize"
)

// A witness starts one program and gathers the evidence of it. Scenarios and
// recordings differ in what drives the program, and share this.
type witness struct {
	*stream
	// ctx ends when the caller's does, or when the run cannot go on.
	ctx    context.Context
	permit *authority.Permit
	keeper *keeper.Keeper
	pumps  pumps
	// terminal is nil for a run on pipes.
	terminal *terminal
	files    *snapshot.Watcher

	program *keeper.Process
	// ended is closed once the program's end is in the stream.
	ended chan struct{}
	// stopped says that procwit has set about ending the program.
	stopped    atomic.Bool
	executable *executable
	// helpers are the goroutines that end with ctx.
	helpers sync.WaitGroup
}

// newWitness launches the keeper, which sets itself up while the caller goes on.
func newWitness(ctx context.Context, permit *authority.Permit, options Options, secrets normalize.Secrets, config keeper.Config) (*witness, error) {
	w := &witness{permit: permit, ended: make(chan struct{})}
	ctx, abort := context.WithCancelCause(ctx)
	var err error
	if w.stream, err = newStream(options, config.Terminal, secrets, abort); err != nil {
		abort(nil)
		return nil, err
	}
	config.Epoch, config.Tracing, config.Sink = w.epoch, options.Tracing, w.addAt
	if config.Lockstep {
		config.Sink = func(_ time.Duration, event capture.Event) { w.addAfterOutput(event) }
	}
	w.ctx = ctx
	if w.keeper, err = keeper.Start(permit, config); err != nil {
		abort(nil)
		w.discard()
		return nil, err
	}
	return w, nil
}

// abandon undoes a run whose program never started.
func (w *witness) abandon(cause error) error {
	w.abort(nil)
	w.pumps.stop()
	w.helpers.Wait()
	_, _ = w.keeper.Close() // nothing ran, so nothing can be left
	w.discard()
	return w.masked(cause)
}

// masked returns err, or if its text holds a secret an error without that.
func (w *witness) masked(err error) error {
	if err == nil || w.masker.String(err.Error()) == err.Error() {
		return err
	}
	d := fault.Describe(err)
	d.Message, d.Remedy = w.masker.String(d.Message), w.masker.String(d.Remedy)
	return d.Err()
}

// watch takes the state of the files from which changes count.
func (w *witness) watch(options snapshot.Options, skip func(string) bool) (err error) {
	hidden := w.permit.Hidden()
	options.Skip = func(path string) bool { return slices.Contains(hidden, path) || skip(path) }
	w.files, err = snapshot.Take(w.ctx, options)
	return err
}

// start starts the program and the capture. The pumps must be running, so that
// no event can overtake the first output.
func (w *witness) start(command keeper.Command, header capture.Header) (err error) {
	w.executable = openExecutable(command.Path)
	// An exec can hang, as on a network disk, and only killing the keeper ends that.
	started := context.AfterFunc(w.ctx, func() { _ = syscall.Kill(w.keeper.PID(), syscall.SIGKILL) })
	w.program, err = w.keeper.Spawn(command)
	if !started() || err != nil {
		w.executable.close()
		return cmp.Or(context.Cause(w.ctx), err)
	}
	w.executable.startHashing()
	header.Procwit, header.Permit = version.Number, describePermit(w.permit)
	header.Tracing, header.Confinement = w.program.Tracing(), w.keeper.Confinement()
	w.begin(header)
	go func() {
		defer close(w.ended)
		w.awaitEnd(w.program, 0, w.stopped.Load)
	}()
	return nil
}

func (w *witness) awaitEnd(process *keeper.Process, command int, stopped func() bool) {
	<-process.Done()
	if err := process.Err(); err != nil {
		w.abort(err)
		return
	}
	ended := capture.Ended{Command: command, Status: process.Status(), Stopped: stopped()}
	w.catchUp()
	w.addAfterOutput(ended)
}

// addAfterOutput adds an event after all output that was written before it.
func (w *witness) addAfterOutput(event capture.Event) {
	w.pumps.drain()
	w.add(event)
}

func (w *witness) hasEnded() bool {
	select {
	case <-w.ended:
		return true
	default:
		return false
	}
}

// catchUp brings sampled evidence up to date. Traced evidence always is.
func (w *witness) catchUp() {
	if w.program.Tracing() == capture.TracingSampled {
		_ = w.keeper.Sync() // a keeper that has died shows as the program's end
	}
}

// readiness says what the tree is doing, and takes in all that it wrote before.
func (w *witness) readiness(want keeper.Readiness) (state keeper.Readiness, unread bool) {
	state, unread, _ = w.keeper.AwaitReadiness(want, readinessWindow) // as in catchUp
	w.pumps.drain()
	return state, unread
}

// pipe returns the write end of a pipe whose bytes become output events, and
// then go to also. The caller closes it.
func (w *witness) pipe(name capture.Stream, command int, also func([]byte)) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, errNoPipe(err)
	}
	w.pumps.start(reader, true, w.outputTo(name, command, also))
	return writer, nil
}

func errNoPipe(err error) error {
	return fault.New(fault.System, "cannot make a pipe: %w", err).Cure("Raise the limit on open files with `ulimit -n`.")
}

func (w *witness) outputTo(name capture.Stream, command int, also func([]byte)) func([]byte) {
	return func(data []byte) {
		w.add(capture.Output{Stream: name, Command: command, Data: data})
		if also != nil {
			also(data)
		}
	}
}

// addFileChanges adds what has changed since the last call.
func (w *witness) addFileChanges(ctx context.Context) error {
	changes, gaps, err := w.files.Changes(ctx)
	for _, change := range changes {
		w.add(change)
	}
	for _, gap := range gaps {
		w.add(gap)
	}
	return err
}

// endTree kills what is left of the run, and takes in the last of its output.
func (w *witness) endTree() {
	if !w.hasEnded() && !w.stopped.Swap(true) {
		w.add(capture.Gap{Dimension: capture.DimensionExit, Reason: "procwit gave up on the program and killed it, so how it would have ended is not known"})
	}
	if survivors, err := w.keeper.Stop(0); err == nil && len(survivors) == 0 {
		<-w.ended
	}
	w.pumps.stop()
}

// finish closes the keeper and seals the capture. With a cause it is incomplete.
func (w *witness) finish(cause error, last ...capture.Event) (*Result, error) {
	if cause == nil {
		cause = context.Cause(w.ctx)
	}
	w.abort(nil)
	w.helpers.Wait()
	survivors, err := w.keeper.Close()
	<-w.ended
	if cause == nil {
		cause = err
	}
	if len(survivors) > 0 {
		w.add(capture.CleanupIncomplete{What: survivors})
	}
	for _, event := range append(w.executable.events(), last...) {
		w.add(event)
	}
	result, err := w.seal(cause == nil)
	if cause == nil {
		cause = err
	}
	if cause != nil {
		return nil, w.masked(cause)
	}
	return result, nil
}
