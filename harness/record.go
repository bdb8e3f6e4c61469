package harness

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/keeper"
	"github.com/procwit/procwit/internal/snapshot"
	"github.com/procwit/procwit/normalize"
	"github.com/procwit/procwit/scenarios"
)

// RecordOptions say what to record. Of [Options], only Capture, Sink, Environ and Tracing apply.
type RecordOptions struct {
	Options
	Argv []string
	// Dir is the working folder, which is watched. The default is the current one.
	Dir string
	// Watch holds more folders to watch, and Ignore globs to leave out.
	Watch, Ignore []string
	// Secrets names variables whose values are masked, whatever their names say.
	Secrets []string
	// EndLeaks ends the processes that outlive the command. By default they are kept.
	EndLeaks bool
	// Pipes gives the command two pipes for its output, in place of a terminal.
	Pipes bool

	// Stdin, Stdout and Stderr are the user's. A nil Stdin has no input, and a
	// nil output is not shown.
	Stdin, Stdout, Stderr *os.File
	// Signals delivers the signals that are meant for the command, and WINCH and CONT.
	Signals <-chan os.Signal
	// Scanning, if set, is called as a scan of the watched folders begins. It returns
	// what to tell, from any goroutine, of the files so far, and of the scan's end.
	Scanning func() (seen func(files int64), done func())
}

func (o RecordOptions) lookPath(dir string) (string, error) {
	if len(o.Argv) == 0 {
		return "", fault.New(fault.Usage, "there is no command to record").Cure("Give one after --.")
	}
	return keeper.LookPath(o.Argv[0], environment(o.environ()).get("PATH"), dir)
}

func (o RecordOptions) secrets() normalize.Secrets {
	return normalize.InheritedSecrets(o.environ(), o.Secrets)
}

// A recording is a command that its user drives.
type recording struct {
	*witness
	options RecordOptions
	console *console
	// redirected is set if the terminal's output goes to a file or a pipe.
	redirected *lineEnds
	// broken gets a value when nobody reads the output any more.
	broken chan struct{}
	// unshown is why output could not be passed on.
	unshown atomic.Pointer[error]
	// sawFile counts a file in the scan that is under way.
	sawFile func()
}

// Record runs a command as the user's shell would: in the same folder, with the
// same environment and network, and with keys, output and resizes passed through.
// The result's facts say how it ended.
func Record(ctx context.Context, permit *authority.Permit, options RecordOptions) (*Result, error) {
	dir, err := authority.Canonical(cmp.Or(options.Dir, "."))
	if err != nil {
		return nil, err
	}
	path, err := options.lookPath(dir)
	if err != nil {
		return nil, err
	}
	env := environment(options.environ())
	header := capture.Header{Mode: capture.ModeRecord, Argv: options.Argv, Inherited: env.names(), Folders: usersFolders(dir, env)}
	r := &recording{options: options, console: newConsole(options), broken: make(chan struct{}, 1)}
	if !options.Pipes {
		header.Terminal = new(r.console.size())
	}
	r.witness, err = newWitness(ctx, permit, options.Options, options.secrets(),
		keeper.Config{Terminal: header.Terminal, AsShell: true, WatchedTemp: string(header.Folders.Temp)})
	if err != nil {
		return nil, err
	}
	r.persistent = true // a full disk must not cost the user an unsaved edit, or half an installation
	if err := r.launch(keeper.Command{Path: path, Argv: options.Argv, Dir: dir, Env: env}, header); err != nil {
		r.console.restore()
		return nil, r.abandon(err)
	}
	r.attend()
	return r.conclude()
}

func usersFolders(dir string, env environment) capture.Folders {
	canonical := func(path string) capture.Text {
		resolved, _ := filepath.EvalSymlinks(path) // one that is missing is none
		return capture.Text(resolved)
	}
	f := capture.Folders{Workspace: capture.Text(dir), Temp: canonical(cmp.Or(env.get("TMPDIR"), "/tmp")), SharedTemp: true}
	if home := env.get("HOME"); filepath.IsAbs(home) && home != "/" {
		f.Home = canonical(home)
	}
	return f
}

func (r *recording) launch(command keeper.Command, header capture.Header) error {
	roots, err := watchedRoots(r.permit, command.Dir, r.options.Watch)
	if err != nil {
		return err
	}
	own := isCapture(r.options.Capture)
	err = r.scan(func() error {
		return r.watch(snapshot.Options{Base: command.Dir, Roots: roots, Ignore: r.options.Ignore, GitIgnored: true}, func(path string) bool {
			r.sawFile()
			return own(path) || filepath.Base(path) == ".git" || r.console.writesTo(path)
		})
	})
	if err != nil {
		return err
	}
	if err := r.openTerminal(); err != nil {
		return err
	}
	relay, err := r.relayInput(&command)
	if err != nil {
		return err
	}
	start := func(command keeper.Command) error { return r.start(command, header) }
	if r.terminal == nil {
		err = r.startWithOutputs(command, r.showOn(r.options.Stdout), r.showOn(r.options.Stderr), start)
	} else {
		err = r.startOnTerminal(command, start)
	}
	relay(err == nil)
	return err
}

// scan reads the watched folders, which can take long. No command runs then, so
// a signal is meant for procwit.
func (r *recording) scan(read func() error) error {
	r.sawFile = func() {}
	if r.options.Scanning != nil {
		var files atomic.Int64
		seen, done := r.options.Scanning()
		defer done()
		r.sawFile = func() { seen(files.Add(1)) }
	}
	result := make(chan error)
	go func() { result <- read() }()
	for {
		select {
		case err := <-result:
			return cmp.Or(context.Cause(r.ctx), err)
		case received := <-r.options.Signals:
			if signal, _ := received.(syscall.Signal); signal == syscall.SIGINT || signal == syscall.SIGTERM || signal == syscall.SIGQUIT {
				r.abort(fault.Interruption{Signal: signal})
			}
		}
	}
}

func (r *recording) startOnTerminal(command keeper.Command, start func(keeper.Command) error) (err error) {
	command.OnTerminal = true
	show := r.showOn(r.console.display)
	if r.console.display != r.options.Stdout {
		if command.Stdout, err = r.pipe(capture.Stdout, 0, r.showOn(r.options.Stdout)); err != nil {
			return err
		}
		defer command.Stdout.Close()
	} else if !isTerminal(r.console.display) {
		r.redirected = &lineEnds{show: show}
		show = r.redirected.write
	}
	if isTerminal(r.console.display) && !isTerminal(r.options.Stderr) {
		if command.Stderr, err = r.pipe(capture.Stderr, 0, r.showOn(r.options.Stderr)); err != nil {
			return err
		}
		defer command.Stderr.Close()
	}
	r.console.lendModes(r.terminal)
	if r.console.eager {
		r.console.takeKeyboard()
	}
	if r.console.keyboard == nil {
		r.terminal.answerQueries()
	}
	r.pumps.start(r.terminal.master, false, r.outputTo(capture.Terminal, 0, show))
	if err := start(command); err != nil {
		return err
	}
	r.helpers.Go(func() { r.relayKeys(command.Stdin == nil) })
	return nil
}

// showOn returns what passes output on to one of the user's files.
func (r *recording) showOn(file *os.File) func([]byte) {
	var nudged time.Time
	return func(output []byte) {
		// A server says that it listens when it does, so that is the moment to look for ports.
		if time.Since(nudged) > 10*time.Millisecond {
			nudged = time.Now()
			r.keeper.Nudge()
		}
		if file == nil {
			return
		}
		if _, err := file.Write(output); errors.Is(err, syscall.EPIPE) {
			wake(r.broken)
		} else if err != nil && !errors.Is(err, syscall.EIO) { // a terminal that has hung up sends HUP
			r.unshown.Store(&err)
		}
	}
}

// attend passes signals and resizes on until the command has ended.
func (r *recording) attend() {
	var overdue <-chan time.Time
	for {
		select {
		case <-r.ended:
			return
		case <-r.ctx.Done():
			return
		case <-r.program.Suspended():
			r.console.suspend(r.options.Signals)
			r.followSize()
			r.pass(syscall.SIGCONT)
		case <-r.broken:
			_ = r.program.SignalGroup(syscall.SIGPIPE)
		case <-overdue:
			return
		case received := <-r.options.Signals:
			signal, _ := received.(syscall.Signal)
			if r.forward(signal); overdue == nil && (signal == syscall.SIGTERM || signal == syscall.SIGHUP) {
				overdue = time.After(recordGrace)
			}
		}
	}
}

// recordGrace is how long a command has to end once procwit has been told to.
const recordGrace = 10 * time.Second

func (r *recording) forward(signal syscall.Signal) {
	switch signal {
	case syscall.SIGWINCH, syscall.SIGCONT:
		r.followSize()
	case syscall.SIGPIPE: // showOn knows whether it was the output's
	default:
		r.pass(signal)
	}
}

func (r *recording) pass(signal syscall.Signal) {
	r.addAfterOutput(capture.Signal{Name: keeper.SignalName(signal)})
	_ = r.program.SignalGroup(signal) // it may just have ended
}

func (r *recording) followSize() {
	if r.terminal == nil {
		return
	}
	var now capture.Size
	r.look(func() { now.Cols, now.Rows = r.screen.Size() })
	if size := r.console.size(); size != now {
		_ = r.terminal.resize(size) // only a terminal that is gone refuses
	}
}

func (r *recording) conclude() (*Result, error) {
	var err error
	whole := r.hasEnded() && r.ctx.Err() == nil
	if whole {
		err = r.keeper.Settle(scenarios.DefaultSettle)
	}
	if whole && err == nil && !r.options.EndLeaks {
		err = r.keeper.Release()
		r.pumps.stop()
	} else {
		if whole && err == nil && len(r.leaks()) > 0 {
			_, _ = r.keeper.Stop(scenarios.DefaultGrace) // finish names any survivor
		}
		r.endTree()
	}
	r.redirected.flush()
	r.console.restore()
	if err == nil && r.ctx.Err() == nil {
		err = r.scan(func() error { return r.addFileChanges(r.ctx) })
	}
	result, err := r.finish(err)
	if unshown := r.unshown.Load(); err == nil && unshown != nil {
		return nil, fault.New(fault.System, "cannot pass the command's output on: %w", *unshown).Cure("The capture has all of it: see `procwit show --raw`.")
	}
	return result, err
}

func (r *recording) leaks() (leaks []*capture.Process) {
	r.look(func() { leaks = leaked(&r.facts) })
	return leaks
}
