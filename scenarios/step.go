package scenarios

import (
	"iter"
	"time"
)

// A Step is one thing to do to the program, or to wait for.
type Step struct {
	Line int
	// At, if set, is when the step begins, counted from the start of the
	// program. It then waits neither for readiness nor for a still screen.
	At *time.Duration
	// Timeout, unless 0, bounds this step. The scenario's own still holds.
	Timeout time.Duration
	Action  Action
}

// An Action is what a step does: one of [Wait], [Type], [Line], [Paste],
// [Secret], [Press], [Click], [Resize], [Signal], [EOF], [Sleep], [Stop],
// [Checkpoint], [Exec], [Choose] and [Repeat], as a value.
//
// Paste, Press, Click and Resize need a terminal, and are refused at load without one.
type Action interface{ action() }

// Wait goes on once its condition is met.
type Wait struct{ For Condition }

// Type sends Text (expanded). A line feed in it is the Enter key.
type Type struct{ Text string }

// Line sends Text (expanded, possibly empty) as [Type] does, and then Enter.
type Line struct{ Text string }

// Paste sends Text (expanded) at once, bracketed if the program asked for that.
type Paste struct{ Text string }

// Secret sends the value of the variable Name, which is one of the scenario's
// Secrets, and then Enter. It is not stored.
type Secret struct{ Name string }

// Press sends keys, one after the other.
type Press struct{ Keys []Key }

// Click waits until Text (expanded) is on the screen, and clicks its first cell.
type Click struct{ Text string }

// Resize changes the terminal's size.
type Resize struct{ Size }

// Signal signals the root process. Name is in capitals and without "SIG".
type Signal struct{ Name string }

// EOF ends the input: the EOF character on a terminal, a close on a pipe.
type EOF struct{}

// Sleep lets time pass.
type Sleep struct{ For time.Duration }

// Stop sends TERM to the whole tree, and KILL to what is left after Grace
// ([DefaultGrace] if 0). However the program then ends, that is expected,
// unless [Expect.Exit] says otherwise.
type Stop struct{ Grace time.Duration }

// Checkpoint records the screen once it is still, the live processes, and the
// file changes since the last checkpoint. A name can recur, as in a [Repeat].
type Checkpoint struct {
	Name string
	// When, if not nil, is waited for first.
	When Condition
	// Mask is a regular expression (not expanded) for screen text that is not compared.
	Mask string
}

// Exec runs a side command on pipes, in the working folder, and waits for its end.
type Exec struct {
	Command Command
	Stdin   Input
	// Expect judges the command. Only Exit, Output, Stdout and Stderr can be
	// set. Without Exit the status must be 0.
	Expect Expect
}

// Choose waits until the condition of one branch is met, and runs that branch's
// steps. Of several that are met at once the first is taken, and only its wait
// consumes anything. It fails when none can be met any more.
type Choose struct{ Branches []Branch }

// A Branch is one alternative of a [Choose]. Steps may be empty.
type Branch struct {
	When  Condition
	Steps []Step
}

// Repeat runs Steps until Until is met. Until is looked at before each round and
// after the last, once the program has reacted to what was sent. If it is still
// not met after Max rounds the step fails. With a nil Until, Steps run Max times.
type Repeat struct {
	Until Condition
	Max   int
	Steps []Step
}

func (Wait) action()       {}
func (Type) action()       {}
func (Line) action()       {}
func (Paste) action()      {}
func (Secret) action()     {}
func (Press) action()      {}
func (Click) action()      {}
func (Resize) action()     {}
func (Signal) action()     {}
func (EOF) action()        {}
func (Sleep) action()      {}
func (Stop) action()       {}
func (Checkpoint) action() {}
func (Exec) action()       {}
func (Choose) action()     {}
func (Repeat) action()     {}

// Walk yields each of steps, followed by the steps nested in it.
func Walk(steps []Step) iter.Seq[Step] {
	return func(yield func(Step) bool) { walk(steps, yield) }
}

func walk(steps []Step, yield func(Step) bool) bool {
	for _, step := range steps {
		if !yield(step) {
			return false
		}
		switch action := step.Action.(type) {
		case Repeat:
			if !walk(action.Steps, yield) {
				return false
			}
		case Choose:
			for _, branch := range action.Branches {
				if !walk(branch.Steps, yield) {
					return false
				}
			}
		}
	}
	return true
}

// Conditions returns what the step itself waits for, without its nested steps.
func (s Step) Conditions() []Condition {
	var conditions []Condition
	add := func(condition Condition) {
		if condition != nil {
			conditions = append(conditions, condition)
		}
	}
	switch action := s.Action.(type) {
	case Wait:
		add(action.For)
	case Checkpoint:
		add(action.When)
	case Repeat:
		add(action.Until)
	case Choose:
		for _, branch := range action.Branches {
			add(branch.When)
		}
	}
	return conditions
}
