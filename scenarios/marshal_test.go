package scenarios

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

func checkRoundTrip(t testing.TB, s *Scenario) {
	t.Helper()
	text, err := Marshal(s)
	if err != nil {
		t.Fatal(err)
	}
	byRelation := cmpopts.SortSlices(func(a, b TextCheck) bool { return a.String() < b.String() })
	same(t, s, mustParse(t, string(text)), meaning, byRelation)
}

func TestMarshalRoundTrips(t *testing.T) {
	checkRoundTrip(t, mustParse(t, sample(t, "everything.yaml")))
	checkRoundTrip(t, mustParse(t, sample(t, "pipes.yaml")))
}

func TestAnyTextSurvivesMarshal(t *testing.T) {
	pieces := rapid.SampledFrom(append(strings.Fields(`- --- ... : # ' " \ ! & * << ? [ { , true ~ 010 1e3 a é 😀 | > %`), " ", "\n", "\r", "\t", "\xff", "\u0085", "\u2028", "\ufeff", "\x1b"))
	for seed := range 500 {
		text := strings.Join(rapid.SliceOfN(pieces, 1, 4).Example(seed), "")
		s := mustParse(t, "run: x")
		s.Run = Command{Argv: []string{text, text}}
		s.Files = []File{{Path: "a" + text, Content: text}}
		s.Steps = []Step{{Action: Line{text}}, {Action: Wait{ForScreen{text}}}}
		s.Expect = &Expect{Files: []FileCheck{{Path: text, Content: []TextCheck{{Relation: Contains, Text: text}}}}}
		checkRoundTrip(t, s)
	}
}

func TestValidate(t *testing.T) {
	for want, spoil := range map[string]func(*Scenario){
		"run: the list is empty":              func(s *Scenario) { s.Run = Command{} },
		"timeout: the time must be more":      func(s *Scenario) { s.Timeout = 0 },
		"steps: the step does not say":        func(s *Scenario) { s.Steps = []Step{{}} },
		"steps.wait: the wait does not say":   func(s *Scenario) { s.Steps = []Step{{Action: Wait{}}} },
		`files: "../a" leaves the workspace`:  func(s *Scenario) { s.Files = []File{{Path: "../a"}} },
		"sigterm is not in its usual form":    func(s *Scenario) { s.Steps = []Step{{Action: Signal{"sigterm"}}} },
		"expect.output: nothing is checked":   func(s *Scenario) { s.Expect = &Expect{Output: []TextCheck{{Text: "a"}}} },
		"steps: `until: ready` needs a termi": func(s *Scenario) { s.Terminal, s.Steps = nil, []Step{{Action: Wait{ForReady{}}}} },
	} {
		s := New("x")
		if err := s.Validate(); err != nil {
			t.Fatal(err)
		}
		spoil(s)
		if err := s.Validate(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestStepString(t *testing.T) {
	for source, want := range map[string]string{
		`wait: "Project name:"`:                      `wait: "Project name:"`,
		`{wait: {port: any, as: P}, timeout: 2s}`:    `wait: {port: any, as: P}, timeout: 2s`,
		`press: [ctrl+c, up]`:                        `press: [Ctrl+C, Up]`,
		`{exec: [ls], expect: {exit: 1}}`:            `exec: [ls]`,
		`choose: [{when: a}, {when: {until: exit}}]`: `choose: a or {until: exit}`,
		`repeat: {until: a, steps: [line: b]}`:       `repeat until a`,
	} {
		step, err := ParseStep([]byte(source))
		if err != nil {
			t.Fatal(err)
		}
		same(t, want, step.String())
	}
}
