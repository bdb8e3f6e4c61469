package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/harness"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/scenarios"
)

const (
	maxTerminals = 16
	// drawTime bounds the wait for a program to react before its screen is shown as it is.
	drawTime = 2 * time.Second
)

// A terminal is a live session, which calls use in turn.
type terminal struct {
	id, capture, savePath string
	// closing ends a step that would keep the terminal from being closed.
	closing context.Context
	hangUp  context.CancelFunc

	mu      sync.Mutex
	session *harness.Session
}

// terminals are those of one connection.
type terminals struct {
	mu     sync.Mutex
	byID   map[string]*terminal
	places int // taken by those that are open or opening
	opened int
}

func (ts *terminals) reserve() error {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.places == maxTerminals {
		return fault.New(fault.Unavailable, "%d terminals are open", maxTerminals).Cure("Close one with terminal_close.")
	}
	ts.places++
	return nil
}

func (ts *terminals) release() {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.places--
}

func (ts *terminals) add(t *terminal) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.opened++
	t.id = "t" + strconv.Itoa(ts.opened)
	ts.byID[t.id] = t
}

func notOpen(id string) error {
	return fault.New(fault.Usage, "no terminal %.40q is open", id).Cure("Use the id that terminal_open gave, or open another.")
}

// find, with take, leaves the terminal to its caller alone, who must close it.
func (ts *terminals) find(id string, take bool) (*terminal, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t := ts.byID[id]
	if t == nil {
		return nil, notOpen(id)
	}
	if take {
		delete(ts.byID, id)
		ts.places--
	}
	return t, nil
}

// closeAll is for when no call runs any more.
func (ts *terminals) closeAll() {
	var closing sync.WaitGroup
	for _, t := range ts.byID {
		closing.Go(func() { _, _ = t.close() }) // nobody is left to tell, and the capture says how it ended
	}
	closing.Wait()
}

func (t *terminal) close() (*harness.Result, error) {
	t.hangUp()
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.session.Close()
}

type openInput struct {
	Scenario string `json:"scenario" jsonschema:"as for run, without steps and expect, such as {run: [vim, a.txt], files: {a.txt: hello}}"`
	Save     string `json:"save,omitempty" jsonschema:"where terminal_close writes the replay, NAME.procwit.yaml; the scenario's relative paths then start from its folder"`
	Capture  string `json:"capture,omitempty" jsonschema:"where to write the capture, NAME.pwcap; by default a new file in .procwit"`
}

// A view is a terminal at one moment.
type view struct {
	Terminal string   `json:"terminal"`
	Screen   []string `json:"screen" jsonschema:"a row at a time, without the blank ones at the end"`
	Cursor   cursor   `json:"cursor" jsonschema:"counted from 0"`
	Exit     string   `json:"exit,omitempty" jsonschema:"how the program ended, if it has"`
	Failure  string   `json:"failure,omitempty" jsonschema:"the step that failed, and why; the terminal stays open"`
}

type cursor struct {
	Row    int `json:"row"`
	Column int `json:"column"`
}

func (t *terminal) view() view {
	// The status comes first, so that the screen of a program that has ended is its last.
	v := view{Terminal: t.id}
	if status := t.session.Status(); status != nil {
		v.Exit = status.String()
	}
	v.Screen = fitScreen(t.session.Screen())
	v.Cursor.Column, v.Cursor.Row = t.session.Cursor()
	return v
}

func (c *call) openTerminal(ctx context.Context, in openInput) (view, error) {
	if err := c.terminals.reserve(); err != nil {
		return view{}, err
	}
	t, err := c.startTerminal(ctx, in)
	if err != nil {
		c.terminals.release()
		return view{}, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	c.terminals.add(t)
	return t.view(), nil
}

func (c *call) startTerminal(ctx context.Context, in openInput) (_ *terminal, err error) {
	t := new(terminal)
	if in.Save != "" {
		if t.savePath, err = c.writable(ctx, in.Save, scenarios.Suffix); err != nil {
			return nil, err
		}
	}
	s, err := c.parse(in.Scenario, t.savePath)
	if err != nil {
		return nil, err
	}
	if len(s.Steps) > 0 || s.Expect != nil {
		return nil, fault.New(fault.Input, "a live terminal's scenario has no steps and no expect").Cure("Give the steps to terminal_step, or the whole scenario to run.")
	}
	permit, options, err := c.prepare(ctx, s, in.Capture, "  # and whatever the agent types")
	if err != nil {
		return nil, err
	}
	if t.session, err = harness.Open(c.ctx, s, permit, options); err != nil {
		return nil, err
	}
	t.capture = options.Capture
	t.closing, t.hangUp = context.WithCancel(c.ctx)
	if t.awaitFirstScreen(ctx); ctx.Err() != nil { // the client would never learn its id
		_, _ = t.close()
		return nil, context.Cause(ctx)
	}
	return t, nil
}

// awaitFirstScreen also waits a little for a program that rests before it draws, as htop does.
func (t *terminal) awaitFirstScreen(ctx context.Context) {
	const blankTime, lookEvery = 500 * time.Millisecond, 5 * time.Millisecond
	for deadline := time.Now().Add(blankTime); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(lookEvery) {
		if v := t.view(); len(v.Screen) > 0 || v.Exit != "" {
			break
		}
	}
	t.session.Settle(ctx, drawTime)
}

// A step is one step of the scenario language, which has its own, better errors than a schema.
type step struct{ json.RawMessage }

type stepInput struct {
	Terminal string `json:"terminal"`
	Steps    []step `json:"steps,omitempty"`
}

func (c *call) stepTerminal(ctx context.Context, in stepInput) (view, error) {
	t, err := c.terminals.find(in.Terminal, false)
	if err != nil {
		return view{}, err
	}
	steps := make([]scenarios.Step, len(in.Steps))
	for i, source := range in.Steps {
		if steps[i], err = scenarios.ParseStep(source.RawMessage); err != nil {
			return view{}, fmt.Errorf("no step was done, because step %d is wrong: %w", i+1, err)
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(t.closing, func() { cancel(notOpen(t.id)) })()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closing.Err() != nil {
		return view{}, notOpen(t.id)
	}
	failure, err := c.doSteps(ctx, t.session, steps)
	if err != nil {
		return view{}, err
	}
	v := t.view()
	v.Failure = cut(failure, maxText)
	return v, nil
}

func (c *call) doSteps(ctx context.Context, session *harness.Session, steps []scenarios.Step) (failure string, err error) {
	for i, step := range steps {
		c.say(fmt.Sprintf("step %d of %d", i+1, len(steps)))
		done, err := session.Do(ctx, step)
		if err != nil {
			return "", fmt.Errorf("step %d: %w", i+1, err)
		}
		if done.Failure != "" {
			return fmt.Sprintf("step %d, %s: %s", i+1, done.Text, done.Failure), nil
		}
	}
	if len(steps) > 0 {
		// After a wait the caller has said which moment it wants.
		if _, waited := steps[len(steps)-1].Action.(scenarios.Wait); !waited {
			session.Settle(ctx, drawTime)
		}
	}
	return "", nil
}

type closeInput struct {
	Terminal string `json:"terminal"`
}

type closeOutput struct {
	ending
	Scenario string `json:"scenario,omitempty" jsonschema:"the replay's text, unless it is in a file"`
	Path     string `json:"path,omitempty" jsonschema:"the replay's file, if it was to be saved or is long"`
}

func (c *call) closeTerminal(ctx context.Context, in closeInput) (out closeOutput, err error) {
	t, err := c.terminals.find(in.Terminal, true)
	if err != nil {
		return out, err
	}
	result, err := t.close()
	if err != nil {
		return out, err
	}
	out.ending = c.ending("", t.capture, result)
	text, err := scenarios.Marshal(t.session.Scenario())
	if err != nil {
		return out, err
	}
	path := t.savePath
	if path == "" && len(text) <= maxText {
		out.Scenario = string(text)
		return out, nil
	}
	if path == "" { // in the root, from which its relative paths start
		path, err = c.writable(ctx, newName("replay", scenarios.Suffix), scenarios.Suffix)
	} else if now, _ := authority.Canonical(path); now != path {
		err = cannotWrite(path, errors.New("a link has taken its place, or its folder's, since it was permitted"))
	}
	if err != nil {
		return out, err
	}
	out.Path = c.relative(path)
	return out, writeFile(path, text, 0o644)
}
