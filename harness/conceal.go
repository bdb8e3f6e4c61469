package harness

import (
	"strings"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/normalize"
	"github.com/procwit/procwit/scenarios"
)

// describe spells a step for the capture. Its text is masked first, since a
// secret that has been quoted or cut can no longer be recognized.
func (s *Session) describe(step scenarios.Step, hidden bool) string {
	mask := s.masker.String
	if hidden {
		mask = func(string) string { return normalize.Masked }
	}
	switch action := step.Action.(type) {
	case scenarios.Line:
		step.Action = scenarios.Line{Text: mask(action.Text)}
	case scenarios.Type:
		step.Action = scenarios.Type{Text: mask(action.Text)}
	case scenarios.Paste:
		step.Action = scenarios.Paste{Text: mask(action.Text)}
	case scenarios.Press:
		if hidden {
			return "press: " + normalize.Masked
		}
	case scenarios.Wait:
		if output, ok := action.For.(scenarios.ForOutput); ok {
			step.Action = scenarios.Wait{For: scenarios.ForOutput{Text: mask(output.Text)}}
		}
	case scenarios.Exec:
		command := scenarios.Command{Shell: mask(action.Command.Shell)}
		for _, word := range action.Command.Argv {
			command.Argv = append(command.Argv, mask(word))
		}
		step.Action = scenarios.Exec{Command: command}
	}
	return s.masker.String(step.String())
}

// source returns the scenario's text without what it typed at password prompts.
// If that cannot be found where its step is, the capture goes without the text.
func (s *Session) source() []capture.Event {
	if s.scenario.Source == nil {
		return nil
	}
	lines := strings.SplitAfter(string(s.scenario.Source), "\n")
	original := strings.SplitAfter(string(s.scenario.Source), "\n")
	for _, step := range s.concealed {
		text, ok := typedText(step)
		if ok && text == "" {
			continue
		}
		if !ok || step.Line < 1 || step.Line > len(lines) || !strings.Contains(original[step.Line-1], text) {
			return nil
		}
		lines[step.Line-1] = strings.ReplaceAll(lines[step.Line-1], text, normalize.Masked)
	}
	return []capture.Event{capture.Scenario{Source: capture.Text(strings.Join(lines, ""))}}
}

func typedText(step scenarios.Step) (string, bool) {
	switch action := step.Action.(type) {
	case scenarios.Line:
		return action.Text, true
	case scenarios.Type:
		return action.Text, true
	case scenarios.Paste:
		return action.Text, true
	}
	return "", false
}
