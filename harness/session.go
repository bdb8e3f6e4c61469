package harness

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/keeper"
	"github.com/procwit/procwit/internal/snapshot"
	"github.com/procwit/procwit/internal/standin"
	"github.com/procwit/procwit/normalize"
	"github.com/procwit/procwit/scenarios"
)

// A Session is a scenario whose program has started. Its methods are for one
// goroutine at a time.
type Session struct {
	*witness
	scenario *scenarios.Scenario
	options  Options
	folders  folders
	standIns *standin.Set
	bound    *bound

	inherited   environment
	firstOnPath []string
	naming      sync.Mutex
	names       environment

	started time.Time
	// stdin is the program's input, for a run on pipes.
	stdin    *feed
	keyboard keyboard
	// inspecting is the time that the last look at a wait spent on inspecting the tree.
	inspecting time.Duration
	// commands counts the side commands.
	commands int
	// concealed holds the steps that turned out to type a password.
	concealed []scenarios.Step
	// done holds the steps of a live session that succeeded.
	done []scenarios.Step

	// seen is guarded by the stream's lock.
	seen *follower
}

func open(ctx context.Context, scenario *scenarios.Scenario, permit *authority.Permit, options Options, live bool) (*Session, error) {
	if scenario.Source == nil {
		if err := scenario.Validate(); err != nil {
			return nil, err
		}
	}
	if err := checkVariables(permit, scenario); err != nil {
		return nil, err
	}
	inherited, err := inheritedFrom(options.environ(), permit.Scope().Env, scenario)
	if err != nil {
		return nil, err
	}
	w, err := newWitness(ctx, permit, options, normalize.InheritedSecrets(inherited, scenario.Secrets), keeper.Config{
		Confine: options.Confinement != capture.ConfinementNone, Confinement: options.Confinement,
		Folder: true, Terminal: (*capture.Size)(scenario.Terminal), Lockstep: ordersProcesses(scenario.Expect),
	})
	if err != nil {
		return nil, err
	}
	s := &Session{witness: w, scenario: scenario, options: options, inherited: inherited}
	s.seen = newFollower(scenario, live, &w.mu)
	w.follow, w.pumps.awaitRoom = s.seen.add, s.seen.awaitRoom
	if err = s.prepare(); err == nil {
		err = s.startProgram()
	}
	if err != nil {
		s.seen.hold(false)
		s.closeStandIns()
		return nil, w.abandon(err)
	}
	return s, nil
}

// prepare makes all that the program will find.
func (s *Session) prepare() (err error) {
	if s.folders, err = makeFolders(s.keeper.Folder(), s.scenario, s.permit); err != nil {
		return err
	}
	s.names = environment{"HERE=" + s.folders.here, "WORKSPACE=" + s.folders.workspace}
	if err := furnish(s.ctx, s.folders, s.scenario, s.permit); err != nil {
		return err
	}
	if s.options.Bind != nil {
		if s.bound, err = s.options.Bind.install(s.folders.run, s.options.environ(), s.options.Tracing); err != nil {
			return err
		}
		s.firstOnPath = append(s.firstOnPath, s.bound.dir)
	}
	if err := s.startStandIns(); err != nil {
		return err
	}
	roots, err := watchedRoots(s.permit, s.folders.workspace, resolveAll(s.scenario, s.scenario.Watch))
	if err != nil {
		return err
	}
	if len(s.scenario.Write) > 0 || s.scenario.Dir != "" {
		// The keeper makes the writable folders that are missing, which is no change of the program's.
		if err := s.keeper.Ready(); err != nil {
			return err
		}
	}
	own := isCapture(s.options.Capture)
	err = s.watch(snapshot.Options{Base: s.folders.workspace, Roots: roots, Ignore: s.scenario.Ignore}, func(path string) bool {
		return own(path) || path == s.folders.run && s.scenario.Dir != ""
	})
	if err != nil {
		return err
	}
	return s.openTerminal()
}

func watchedRoots(permit *authority.Permit, workspace string, more []string) ([]string, error) {
	roots := []string{workspace}
	for _, dir := range more {
		root, err := permit.CheckRead(dir)
		if err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
	return roots, nil
}

// isCapture returns a test for the file at path, and the one that is written beside it.
func isCapture(path string) func(string) bool {
	own, err := authority.Canonical(path)
	return func(other string) bool {
		return path != "" && err == nil &&
			(other == own || strings.HasPrefix(other, own+".") && strings.HasSuffix(other, capture.PartialSuffix))
	}
}

func (s *Session) startStandIns() (err error) {
	s.standIns, err = standin.Start(standin.Config{
		Shims: s.scenario.Shims, HTTP: s.scenario.HTTP, WebSocket: s.scenario.WebSocket,
		Dir: filepath.Join(s.folders.run, "shims"), Listen: s.keeper.Listen,
		Lookup: s.lookup, Save: s.save, Sink: s.addAfterOutput,
	})
	if err != nil {
		return err
	}
	s.naming.Lock()
	defer s.naming.Unlock()
	s.names = s.names.with(s.standIns.Env())
	if dir := s.standIns.BinDir(); dir != "" {
		s.firstOnPath = append(s.firstOnPath, dir)
	}
	return nil
}

func (s *Session) closeStandIns() {
	if s.standIns != nil {
		_ = s.standIns.Close() // what it would say is in the events
	}
}

// command finds a program, and returns all that is needed to start it but its files.
func (s *Session) command(c scenarios.Command) (keeper.Command, error) {
	env, _ := s.environment()
	command := keeper.Command{Argv: c.Words(s.lookup), Dir: s.folders.workspace, Env: env}
	name := command.Argv[0]
	var err error
	switch {
	case c.Shell != "":
		command.Path = "/bin/sh"
	case s.bound != nil && filepath.Base(name) == s.bound.name:
		command.Path, command.Argv[0] = s.bound.path(), s.bound.name
	case strings.Contains(name, "/") && !filepath.IsAbs(name):
		from := s.folders.here
		if !exists(from+"/"+name) && exists(s.folders.workspace+"/"+name) {
			from = s.folders.workspace
		}
		// From the workspace a relative name would lead nowhere, and programs find their files by it.
		command.Path, err = keeper.LookPath(name, "", from)
		command.Argv[0] = command.Path
	default:
		command.Path, err = keeper.LookPath(name, env.get("PATH"), s.folders.workspace)
	}
	return command, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (s *Session) startProgram() error {
	command, err := s.command(s.scenario.Run)
	if err != nil {
		return err
	}
	_, own := s.environment()
	header := capture.Header{
		Mode: capture.ModeRun, Name: s.scenario.Name, Argv: command.Argv, Terminal: (*capture.Size)(s.scenario.Terminal),
		Folders: s.folders.event(), Env: capture.Argv(own), Inherited: s.inherited.names(), ScenarioPath: capture.Text(s.scenario.Path),
	}
	for _, rule := range s.scenario.Normalize {
		header.Normalize = append(header.Normalize, capture.Rule(rule))
	}
	if s.terminal == nil {
		s.stdin, err = s.startOnPipes(command, s.scenario.Stdin, !s.seen.live && !s.scenario.SendsInput(), func(c keeper.Command) error { return s.start(c, header) })
	} else {
		command.OnTerminal, s.terminal.echoed = true, s.seen.expectEcho
		s.terminal.answerQueries()
		s.pumps.start(s.terminal.master, false, s.outputTo(capture.Terminal, 0, nil))
		err = s.start(command, header)
	}
	s.started = time.Now()
	return err
}

// play runs the steps, and waits for the program's end.
func (s *Session) play() error {
	ctx, cancel := withTimeout(s.ctx, s.scenario.Timeout, "the scenario's timeout")
	defer cancel()
	if err := s.doAll(ctx, s.scenario.Steps); err != nil {
		return err
	}
	s.seen.hold(false)
	s.stdin.closeWhenFed()
	_, err := s.await(ctx, s.exitProbe())
	if f, failed := asFailure(err); failed {
		f.what, f.message = "the program did not end", f.message+"\nIf it is not meant to end by itself, make `stop: true` the last step."
	}
	return err
}

// conclude ends the run, and judges it unless a step has failed.
func (s *Session) conclude(outcome error) (*Result, error) {
	s.seen.hold(false)
	failed, _ := asFailure(outcome)
	if failed != nil {
		outcome = nil
		s.add(capture.Failure{Line: failed.line, What: failed.what, Message: failed.message})
	}
	if outcome == nil && s.hasEnded() {
		outcome = s.keeper.Settle(s.scenario.Settle)
	}
	s.endTree()
	s.closeStandIns()
	if outcome == nil {
		s.stdin.awaitRecorded(s.ctx)
		outcome = s.addFileChanges(s.ctx)
	}
	if outcome == nil && failed == nil {
		s.judge()
	}
	if outcome == nil {
		s.explainDenials()
	}
	var boundRan bool
	s.look(func() { boundRan = s.bound.ran(&s.facts) })
	result, err := s.finish(outcome, s.source()...)
	if err == nil && s.bound != nil {
		result.BoundRan, result.BoundPath = boundRan, s.bound.path()
	}
	return result, err
}

// ordersProcesses says whether an order needs to know where execs and listens fall among the output.
func ordersProcesses(expect *scenarios.Expect) bool {
	return expect != nil && slices.ContainsFunc(expect.Order, func(order scenarios.Order) bool {
		return slices.ContainsFunc(order.Events, func(event scenarios.Condition) bool {
			switch event.(type) {
			case scenarios.ForProcess, scenarios.ForPort:
				return true
			}
			return false
		})
	})
}
