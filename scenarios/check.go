package scenarios

import (
	"slices"
	"strings"
)

// checkScenario finds what is wrong between keys that are each right alone.
func checkScenario(n *node, s *Scenario) *Error {
	if name, err := checkKeys(n, s); err != nil {
		return err.at(keyOf(n, name).Line).under(name)
	}
	if err := s.checkRoutes(); err != nil {
		return err
	}
	if err := s.checkSteps(s.Steps); err != nil {
		return err.under("steps")
	}
	if s.Expect != nil {
		return s.checkExpect().under("expect")
	}
	return nil
}

func checkKeys(n *node, s *Scenario) (key string, err *Error) {
	if s.Terminal != nil && keyOf(n, "stdin") != nil {
		return "stdin", problem("a program on a terminal reads what the steps type").cure("Add `terminal: false`, or use `line` steps.")
	}
	for _, key := range []string{"files", "copy"} {
		if s.Dir != "" && keyOf(n, key) != nil {
			return key, problem("with `dir` there is no fresh workspace to fill").cure("Remove one of the two keys.")
		}
	}
	if s.Expect == nil && !s.Golden.Wanted && keyOf(n, "golden") != nil {
		return "golden", problem("without a golden or `expect` nothing would be judged").cure("Add `expect: {exit: 0}`.")
	}
	inherited := map[string]bool{}
	for _, name := range slices.Concat(s.Inherit, s.Secrets) {
		inherited[name] = true
	}
	for _, variable := range s.Env {
		if inherited[variable.Name] {
			return "env", problem("%s is both set and taken from the caller", quote(variable.Name)).cure("Remove it from `env`, or from `inherit` and `secrets`.")
		}
	}
	return "", nil
}

// CheckStep says whether a step from [ParseStep] suits the scenario.
func (s *Scenario) CheckStep(step Step) error { return orNil(s.checkSteps([]Step{step})) }

func (s *Scenario) checkSteps(steps []Step) *Error {
	for step := range Walk(steps) {
		if err := s.checkAction(step.Action); err != nil {
			return err.at(step.Line)
		}
		for _, condition := range step.Conditions() {
			if err := s.checkCondition(condition); err != nil {
				return err.at(step.Line)
			}
		}
	}
	return nil
}

func (s *Scenario) needTerminal(what string) *Error {
	if s.Terminal == nil {
		return problem("`%s` needs a terminal", what).cure("Remove `terminal: false`.")
	}
	return nil
}

func (s *Scenario) checkAction(action Action) *Error {
	switch action := action.(type) {
	case Press:
		return s.needTerminal("press")
	case Paste:
		return s.needTerminal("paste")
	case Click:
		return s.needTerminal("click")
	case Resize:
		return s.needTerminal("resize")
	case Secret:
		if !slices.Contains(s.Secrets, action.Name) {
			// The word is not repeated: it may be the password itself.
			return problem("`secret` takes the name of one of the scenario's secrets").cure("Put the value in a variable, and list its name under `secrets`.")
		}
	}
	return nil
}

func (s *Scenario) checkCondition(condition Condition) *Error {
	switch condition := condition.(type) {
	case ForScreen:
		return s.needTerminal("screen")
	case ForGone:
		return s.needTerminal("gone")
	case ForReady:
		return s.needTerminal("until: ready")
	case ForCall:
		return s.checkCall(strings.Fields(string(condition.Call))[0])
	case ForRequest:
		if len(s.HTTP)+len(s.WebSocket) == 0 {
			return problem("no request can come: there is no stand-in server").cure("Add routes under `http`.")
		}
	case ForMessage:
		if len(s.WebSocket) == 0 {
			return problem("no message can come: there is no WebSocket stand-in").cure("Add routes under `websocket`.")
		}
	}
	return nil
}

func (s *Scenario) checkCall(name string) *Error {
	var names []string
	for _, shim := range s.Shims {
		if shim.Name == name {
			return nil
		}
		names = append(names, shim.Name)
	}
	return unknown("shim", name, names).cure("Add it under `shims`. A real program is a `process`, not a `call`.")
}

func (s *Scenario) checkExpect() *Error {
	e := s.Expect
	if streams := slices.Concat(e.Stdout, e.Stderr); len(streams) > 0 && s.Terminal != nil {
		return problem("a terminal merges stdout and stderr").at(streams[0].Line).cure("Use `output`, or add `terminal: false`.")
	}
	if len(e.Screen) > 0 && s.Terminal == nil {
		return s.needTerminal("screen").at(e.Screen[0].Line)
	}
	for _, check := range e.Calls {
		if err := s.checkCondition(check.Call); err != nil {
			return err.at(check.Line).under("calls")
		}
	}
	var checkpoints []string
	for step := range Walk(s.Steps) {
		if checkpoint, ok := step.Action.(Checkpoint); ok {
			checkpoints = append(checkpoints, checkpoint.Name)
		}
	}
	for _, order := range e.Order {
		for _, event := range order.Events {
			err := s.checkCondition(event)
			if checkpoint, ok := event.(ForCheckpoint); ok && !slices.Contains(checkpoints, checkpoint.Name) {
				err = unknown("checkpoint", checkpoint.Name, checkpoints).cure("Name a checkpoint that a step takes.")
			}
			if err != nil {
				return err.at(order.Line).under("order")
			}
		}
	}
	return nil
}
