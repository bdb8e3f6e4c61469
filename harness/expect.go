package harness

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/standin"
	"github.com/procwit/procwit/scenarios"
)

// judge adds a failure for each expectation that does not hold. The run has
// ended, so nothing changes its facts any more.
func (s *Session) judge() {
	var expect scenarios.Expect
	if s.scenario.Expect != nil {
		expect = *s.scenario.Expect
	}
	failures := slices.Concat(
		s.judgeEnd(expect), s.seen.program.failures(s.quote), s.judgeScreen(expect.Screen), s.judgeFiles(expect.Files),
		s.judgeProcesses(expect), s.judgePorts(expect.Ports), s.judgeCalls(expect.Calls), s.judgeOrders())
	slices.SortStableFunc(failures, func(a, b capture.Failure) int { return cmp.Compare(a.Line, b.Line) })
	for _, f := range failures {
		s.add(f)
	}
}

// judgeExit says why a status is not the expected one, which by default is 0.
func judgeExit(want *scenarios.Exit, status capture.Status) string {
	if want = cmp.Or(want, &scenarios.Exit{}); want.Accepts(status.Code, status.Signal) {
		return ""
	}
	return fmt.Sprintf("it ended with %s, not %s", status, want)
}

func (s *Session) judgeEnd(expect scenarios.Expect) (failures []capture.Failure) {
	if ended := s.facts.Ended; ended != nil && (expect.Exit != nil || !ended.Stopped && !s.options.AnyExit) {
		if problem := judgeExit(expect.Exit, ended.Status); problem != "" {
			failures = append(failures, capture.Failure{Line: cmp.Or(expect.Exit, &scenarios.Exit{}).Line, What: "exit", Message: problem})
		}
	}
	if leaks := leaked(&s.facts); len(leaks) > 0 && !expect.AllowLeaks && !s.seen.live {
		described := make([]string, len(leaks))
		for i, p := range leaks {
			described[i] = s.commandLine(p.Argv)
		}
		failures = append(failures, capture.Failure{What: "leaks", Message: "still running after the program had ended: " + listOf(described) +
			"\nThey have been ended. If that is meant, say `expect: {leaks: allow}`; if they only need longer, raise `settle`."})
	}
	return failures
}

func leaked(facts *capture.Facts) []*capture.Process {
	return slices.DeleteFunc(slices.Clone(facts.Processes), func(p *capture.Process) bool { return !p.Leaked })
}

func (s *Session) judgeScreen(checks []scenarios.TextCheck) []capture.Failure {
	j := newTextJudge(checks)
	if j == nil {
		return nil
	}
	_, _ = j.Write([]byte(strings.TrimRight(strings.Join(s.screen.Text(), "\n"), "\n")))
	for i, check := range checks {
		// As for a wait, text may run on where the terminal wrapped it.
		if (check.Relation == scenarios.Contains || check.Relation == scenarios.Lacks) && s.screen.Contains(check.Text) {
			j.found[i] = &check.Text
		}
	}
	return j.failures("screen", s.quote)
}

// blindTo says why evidence in a dimension may be missing, or is "".
func (s *Session) blindTo(dimension capture.Dimension) string {
	for _, gap := range s.facts.Gaps {
		if gap.Dimension == dimension {
			return gap.Reason
		}
	}
	if s.facts.Header.Tracing == capture.TracingSampled {
		return "sampling misses what is brief"
	}
	return ""
}

// unseen is the failure of a check that needed something which is not in the evidence.
func (s *Session) unseen(dimension capture.Dimension, line int, what, message string) capture.Failure {
	f := capture.Failure{Line: line, What: what, Message: message}
	if reason := s.blindTo(dimension); reason != "" {
		f.Message, f.Inconclusive = message+", but "+reason, true
	}
	return f
}

func (s *Session) judgeProcesses(expect scenarios.Expect) (failures []capture.Failure) {
	find := func(check scenarios.ProcessCheck) int {
		return slices.IndexFunc(s.facts.Processes, func(p *capture.Process) bool { return executed(p, check.Process) })
	}
	for _, check := range expect.Ran {
		if find(check) < 0 {
			failures = append(failures, s.unseen(capture.DimensionProcesses, check.Line, "ran "+string(check.Process), "no such process was seen"))
		}
	}
	for _, check := range expect.NeverRan {
		what := "never_ran " + string(check.Process)
		if i := find(check); i >= 0 {
			programs := s.facts.Processes[i].Programs
			argv := programs[slices.IndexFunc(programs, func(argv capture.Argv) bool { return check.Process.Matches(argv) })]
			failures = append(failures, capture.Failure{Line: check.Line, What: what, Message: "it ran: " + s.commandLine(argv)})
		} else if f := s.unseen(capture.DimensionProcesses, check.Line, what, "it was not seen"); f.Inconclusive {
			failures = append(failures, f)
		}
	}
	return failures
}

func (s *Session) judgePorts(check *scenarios.PortsCheck) []capture.Failure {
	if check == nil {
		return nil
	}
	ports := ownPorts(&s.facts)
	had := "the run listened on no port"
	if len(ports) > 0 {
		had = "the run listened on " + s.describePorts(ports)
	}
	missing := slices.ContainsFunc(check.Ports, func(port int) bool {
		return port != 0 && !slices.ContainsFunc(ports, func(l capture.Listen) bool { return l.Port == port })
	})
	f := s.unseen(capture.DimensionPorts, check.Line, "ports", had)
	switch {
	case len(check.Ports) == 0 && len(ports) > 0:
		return []capture.Failure{{Line: check.Line, What: "ports", Message: had}}
	case missing || len(ports) < len(check.Ports), len(check.Ports) == 0 && f.Inconclusive:
		return []capture.Failure{f}
	}
	return nil
}

func (s *Session) judgeCalls(checks []scenarios.CallCheck) (failures []capture.Failure) {
	for _, check := range checks {
		count := 0
		for _, call := range s.facts.Calls {
			if standin.Fits(check.Call, call, nil) {
				count++
			}
		}
		wanted := "at least 1"
		if check.Times != nil {
			wanted = strconv.Itoa(*check.Times)
		}
		if check.Times == nil && count == 0 || check.Times != nil && count != *check.Times {
			failures = append(failures, capture.Failure{
				Line: check.Line, What: "calls " + scenarios.Describe(check.Call), Message: fmt.Sprintf("there were %d, not %s", count, wanted),
			})
		}
	}
	return failures
}

func (s *Session) judgeOrders() (failures []capture.Failure) {
	for _, j := range s.seen.orders {
		verdict := j.verdict()
		if verdict == "" {
			continue
		}
		f := capture.Failure{Line: j.order.Line, What: "order", Message: verdict}
		if ordersProcesses(&scenarios.Expect{Order: []scenarios.Order{j.order}}) {
			f = s.unseen(capture.DimensionProcesses, f.Line, f.What, verdict)
		}
		failures = append(failures, f)
	}
	return failures
}
