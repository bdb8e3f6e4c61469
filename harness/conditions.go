package harness

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/standin"
	"github.com/procwit/procwit/scenarios"
)

// probeFor returns a probe for a condition, with its variables expanded.
func (s *Session) probeFor(condition scenarios.Condition) probe {
	switch c := condition.(type) {
	case scenarios.ForOutput:
		return s.outputProbe(searchText(s.expand(c.Text)), "")
	case scenarios.ForRegex:
		regex, err := scenarios.CompileRegex(c.Regex, s.lookup)
		if err != nil {
			return func(phase, time.Duration) outlook { return outlook{never: err.Error()} }
		}
		return s.outputProbe(searchRegex(regex), c.As)
	case scenarios.ForScreen:
		return s.screenProbe(s.expand(c.Text))
	case scenarios.ForGone:
		return s.goneProbe(s.expand(c.Text))
	case scenarios.ForReady:
		return s.readyProbe()
	case scenarios.ForStable:
		return s.stillProbe(max(s.scenario.StableFor, quietEnough), nil)
	case scenarios.ForPort:
		return s.portProbe(c)
	case scenarios.ForFile:
		return s.fileProbe(s.expand(c.Path), s.expand(c.Contains))
	case scenarios.ForProcess:
		return s.processProbe(c.Process.Expand(s.lookup))
	case scenarios.ForCall, scenarios.ForRequest, scenarios.ForMessage:
		return s.callProbe(c)
	}
	return s.exitProbe()
}

func (s *Session) exitProbe() probe {
	return func(now phase, _ time.Duration) outlook { return outlook{met: now > running} }
}

func (s *Session) outputProbe(wanted search, as string) probe {
	cursors := make([]cursor, len(s.seen.windows))
	for i := range cursors {
		cursors[i].window = s.seen.windows[i]
	}
	rested := s.restProbe(s.scenario.StableFor)
	return func(now phase, waited time.Duration) (o outlook) {
		var unfinished bool
		take := func(anyway bool) {
			for i := range cursors {
				c := &cursors[i]
				match, group, found := c.next(wanted)
				if unfinished = found && as != "" && !anyway && mayGoOn(c.text, group[1]); !found {
					continue
				}
				if o.met = !unfinished; o.met {
					if as != "" {
						s.save(as, string(c.text[group[0]:group[1]]))
					}
					c.drop(match[1])
				}
				return
			}
		}
		if s.look(func() { take(now >= silent) }); unfinished {
			rest := rested(now, waited)
			if !rest.met {
				return rest
			}
			s.look(func() { take(true) })
		}
		if o.met {
			return o
		}
		return s.unless(now, silent, 0)
	}
}

// mayGoOn says whether a value that ends at end may be only the first half of a word.
func mayGoOn(text []byte, end int) bool {
	last, _ := utf8.DecodeLastRune(text[:end])
	return end == len(text) && !unicode.IsSpace(last)
}

func (s *Session) screenProbe(text string) probe {
	return func(now phase, _ time.Duration) (o outlook) {
		if s.look(func() { o.met = s.screen.Contains(text) }); o.met {
			return o
		}
		return s.unless(now, silent, 0)
	}
}

// goneProbe is not fooled by the moment between clearing a screen and drawing it again.
func (s *Session) goneProbe(text string) probe {
	var absentSince time.Time
	present := func() (present bool) {
		s.look(func() { present = s.screen.Contains(text) || s.screen.Synchronizing() && !s.hasEnded() })
		return present
	}
	return func(now phase, waited time.Duration) outlook {
		if present() {
			absentSince = time.Time{}
			return s.unless(now, silent, 0)
		}
		if absentSince.IsZero() {
			absentSince = time.Now()
		}
		settled := now >= silent || time.Since(absentSince) >= restPatience || s.resting()
		return outlook{met: settled && !present(), again: min(lookAgainAfter(waited), quietEnough)}
	}
}

func (s *Session) processProbe(wanted scenarios.Invocation) probe {
	// Processes before first have exited, and did not fit.
	first := 0
	return func(now phase, waited time.Duration) (o outlook) {
		s.catchUp()
		s.look(func() {
			o.met = slices.ContainsFunc(s.facts.Processes[first:], func(p *capture.Process) bool { return executed(p, wanted) })
			for first < len(s.facts.Processes) && s.facts.Processes[first].Exited {
				first++
			}
		})
		if o.met {
			return o
		}
		return s.unless(now, over, s.sampleAgainAfter(waited))
	}
}

func executed(p *capture.Process, wanted scenarios.Invocation) bool {
	return slices.ContainsFunc(p.Programs, func(argv capture.Argv) bool { return wanted.Matches(argv) })
}

func (s *Session) sampleAgainAfter(waited time.Duration) time.Duration {
	if s.program.Tracing() == capture.TracingSampled {
		return lookAgainAfter(waited) + time.Millisecond
	}
	return 0
}

// portProbe lets a program that may open several ports come to rest, so that
// no race decides between one port and "several fit".
func (s *Session) portProbe(wanted scenarios.ForPort) probe {
	wanted.Process = wanted.Process.Expand(s.lookup)
	rested := s.restProbe(0)
	return func(now phase, waited time.Duration) outlook {
		ports := s.portsThatFit(wanted)
		if len(ports) == 0 {
			return s.unless(now, over, s.sampleAgainAfter(waited))
		}
		if wanted.Port == 0 {
			if rest := rested(now, waited); !rest.met {
				return rest
			}
			ports = s.portsThatFit(wanted)
		}
		if len(ports) > 1 {
			return outlook{never: "several ports fit: " + s.describePorts(ports) + "\nName the number, or add `process`."}
		}
		if wanted.As != "" {
			s.save(wanted.As, strconv.Itoa(ports[0].Port))
		}
		return outlook{met: true}
	}
}

// portsThatFit prefers ports whose process is alive: a server is often started
// after a helper has bound a port just to find a free one.
func (s *Session) portsThatFit(wanted scenarios.ForPort) []capture.Listen {
	s.catchUp()
	var live, dead []capture.Listen
	s.look(func() {
		for _, l := range ownPorts(&s.facts) {
			owner := s.facts.Process(l.Process)
			switch {
			case wanted.Port != 0 && l.Port != wanted.Port:
			case wanted.Process != "" && (owner == nil || !wanted.Process.Matches(owner.Argv) && !executed(owner, wanted.Process)):
			case owner != nil && owner.Exited:
				dead = append(dead, l)
			default:
				live = append(live, l)
			}
		}
	})
	if len(live) > 0 {
		return live
	}
	return dead
}

// ownPorts returns the last listener on each port that is not a stand-in's.
func ownPorts(facts *capture.Facts) []capture.Listen {
	var ports []capture.Listen
	seen := map[int]bool{}
	for _, l := range slices.Backward(facts.Ports) {
		if l.StandIn == "" && !seen[l.Port] {
			ports, seen[l.Port] = append(ports, l), true
		}
	}
	slices.Reverse(ports)
	return ports
}

func (s *Session) describePorts(ports []capture.Listen) string {
	described := make([]string, len(ports))
	s.look(func() {
		for i, l := range ports {
			described[i] = strconv.Itoa(l.Port)
			if owner := s.facts.Process(l.Process); owner != nil {
				described[i] += " (" + s.commandLine(owner.Argv) + ")"
			}
		}
	})
	return listOf(described)
}

// listOf joins the first few of items.
func listOf(items []string) string {
	const most = 8
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

func (s *Session) callProbe(wanted scenarios.Condition) probe {
	next := 0
	return func(now phase, _ time.Duration) (o outlook) {
		s.look(func() {
			for ; next < len(s.facts.Calls) && !o.met; next++ {
				if o.met = !s.seen.taken[next] && standin.Fits(wanted, s.facts.Calls[next], s.lookup); o.met {
					s.seen.taken[next] = true
				}
			}
		})
		if o.met {
			return o
		}
		return s.unless(now, over, 0)
	}
}
