package standin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/scenarios"
)

// A route is a scenario's route of any stand-in, ready to match.
type route struct {
	scenarios.Route
	number  int    // from 1, within its list
	reply   string // sums up the answer
	demands []demand
	used    int
}

// A demand is a pattern for one piece of a call.
type demand struct {
	piece   string
	pattern scenarios.Pattern
	match   scenarios.Matcher // nil if the pattern has variables
	// values returns the piece's spellings, or its repeats; one must fit.
	values func(*call) []string
	// private keeps the values out of messages.
	private   bool
	needsBody bool
}

func newDemand(piece string, pattern scenarios.Pattern, values func(*call) []string) demand {
	d := demand{piece: piece, pattern: pattern, values: values}
	if !pattern.HasVariables() {
		d.match = pattern.Compile(nil)
	}
	return d
}

func exactly(text string) scenarios.Pattern { return scenarios.Pattern{Equals: &text} }

// bodyDemands returns the demands on a whole body, and on its JSON fields.
func bodyDemands(piece string, whole *scenarios.Pattern, fields []scenarios.NamedPattern) []demand {
	var demands []demand
	if whole != nil {
		demands = append(demands, newDemand(piece, *whole, func(c *call) []string { return []string{c.text} }))
		demands[0].needsBody = *whole != scenarios.Pattern{}
	}
	for _, field := range fields {
		d := newDemand("field "+field.Name, field.Pattern, func(c *call) []string { return c.field(field.Name) })
		d.needsBody = true
		demands = append(demands, d)
	}
	return demands
}

func (d *demand) meet(c *call, lookup scenarios.Lookup) (saved string, ok bool) {
	match := d.match
	if match == nil {
		match = d.pattern.Compile(lookup)
	}
	for _, value := range d.values(c) {
		if saved, ok = match(value); ok {
			break
		}
	}
	return saved, ok
}

// available says whether the route may answer now. s.mu is held.
func (s *Set) available(r *route) bool {
	return (r.State == "" || r.State == s.state) && (r.Times == 0 || r.used < r.Times)
}

// fits says whether the call meets all of a route's demands, or with withBody
// false those that are not about its body.
func (s *Set) fits(r *route, c *call, withBody bool) bool {
	for i := range r.demands {
		if d := &r.demands[i]; withBody || !d.needsBody {
			if _, ok := d.meet(c, s.config.Lookup); !ok {
				return false
			}
		}
	}
	return true
}

func (r *route) needsBody() bool {
	return slices.ContainsFunc(r.demands, func(d demand) bool { return d.needsBody })
}

// first returns the first available route that fits, or nil. s.mu is held.
func (s *Set) first(routes []*route, c *call, withBody bool) *route {
	for _, r := range routes {
		if s.available(r) && s.fits(r, c, withBody) {
			return r
		}
	}
	return nil
}

// A reply is the route that took a call, with the variables as they then were.
// Calls that run at once must not see each other's saved values.
type reply struct {
	*route
	lookup scenarios.Lookup
}

// answer chooses a route for the call, uses it, and reports the call. If there
// is none it fails the run and returns false.
func (s *Set) answer(routes []*route, c *call) (reply, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	whole := c.summary == ""
	s.boundEvidence(c)
	r := s.first(routes, c, whole)
	if r == nil || !whole && r.needsBody() {
		c.event.Reply = "unmatched"
		s.config.Sink(c.event)
		s.reportUnmatched(routes, c, r)
		return reply{}, false
	}
	lookup := s.save(r, c)
	r.used++
	if r.Next != "" {
		s.state = r.Next
	}
	c.event.Route, c.event.Reply = r.number, r.reply
	s.config.Sink(c.event)
	return reply{r, lookup}, true
}

func (s *Set) save(r *route, c *call) scenarios.Lookup {
	var saved []scenarios.Variable
	for i := range r.demands {
		if d := &r.demands[i]; d.pattern.As != "" {
			value, _ := d.meet(c, s.config.Lookup)
			saved = append(saved, scenarios.Variable{Name: d.pattern.As, Value: value})
		}
	}
	if saved == nil {
		return s.config.Lookup
	}
	for _, variable := range saved {
		s.config.Save(variable.Name, variable.Value)
	}
	return func(name string) (string, bool) {
		if i := slices.IndexFunc(saved, func(v scenarios.Variable) bool { return v.Name == name }); i >= 0 {
			return saved[i].Value, true
		}
		return s.config.Lookup(name)
	}
}

// boundEvidence puts a summary in the place of a body that is past a limit.
func (s *Set) boundEvidence(c *call) {
	summary := c.summary
	if s.kept += len(c.event.Body); s.kept > maxBodies && c.event.Body != "" {
		summary, _ = summarize(strings.NewReader(string(c.event.Body)))
	}
	if summary == "" {
		return
	}
	c.event.Body = capture.Text(summary)
	if !s.gapped {
		s.gapped = true
		s.config.Sink(capture.Gap{Dimension: capture.DimensionCalls, Reason: fmt.Sprintf(
			"a body over %d MiB, or after the first %d MiB of bodies, is kept only as its size and hash", maxBody>>20, maxBodies>>20)})
	}
}

// reportUnmatched fails the run. undecided is a route that needs a body which was too long to keep.
func (s *Set) reportUnmatched(routes []*route, c *call, undecided *route) {
	// A client in a retry loop would bury the first failure, which is the telling one.
	const mostFailures = 10
	if s.failures > mostFailures {
		return
	}
	failure := capture.Failure{What: string(c.event.StandIn), Message: "no route matches " + c.String()}
	switch {
	case undecided != nil && s.failures > 0:
		return // the run has not passed either way
	case undecided != nil:
		failure.Line, failure.Inconclusive = undecided.Line, true
		failure.Message = fmt.Sprintf("cannot tell whether route %d matches %s: the body is over %d MiB", undecided.number, c, maxBody>>20)
	case s.failures == mostFailures:
		failure.Message = "more calls match no route; the capture lists them all"
	case len(routes) > 0:
		nearest, reasons := s.nearest(routes, c)
		failure.Line = nearest.Line
		failure.Message += fmt.Sprintf("\nthe nearest is route %d, on line %d:\n  %s", nearest.number, nearest.Line, strings.Join(reasons, "\n  "))
	}
	s.failures++
	s.config.Sink(failure)
}

// nearest returns the route that comes closest to taking the call, and why it does not.
func (s *Set) nearest(routes []*route, c *call) (nearest *route, why []string) {
	var least float64
	for _, r := range routes {
		if distance, reasons := s.distance(r, c); nearest == nil || distance < least {
			nearest, why, least = r, reasons, distance
		}
	}
	return nearest, why
}

func (s *Set) distance(r *route, c *call) (distance float64, reasons []string) {
	// A route that fits but for its count or state is nearer than any that does not fit.
	const unavailable = 0.001
	if r.Times > 0 && r.used >= r.Times {
		distance += unavailable
		reasons = append(reasons, fmt.Sprintf("it is used up (times: %d)", r.Times))
	}
	if r.State != "" && r.State != s.state {
		distance += unavailable
		reasons = append(reasons, fmt.Sprintf("state: it wants %s, but the state is %s", r.State, s.state))
	}
	for i := range r.demands {
		d := &r.demands[i]
		if _, ok := d.meet(c, s.config.Lookup); ok {
			continue
		}
		values := d.values(c)
		wants, has, unlike := d.pattern.String(), "none", 1.0
		if d.private {
			wants = "a certain value"
		}
		if len(values) > 0 && d.private {
			has = "another"
		} else if len(values) > 0 {
			has = `"` + shown(values[0]) + `"`
			unlike = unlikeness(d.pattern, shown(values[0]))
		}
		if d.piece == "path" || d.piece == "argument 1" { // these say most about what was meant
			unlike *= 4
		}
		distance += 0.1 + unlike
		reasons = append(reasons, fmt.Sprintf("%s: it wants %s, but the call has %s", d.piece, wants, has))
	}
	return distance, reasons
}

// unlikeness is from 0 for the pattern's own text to 1 for one with nothing in common.
func unlikeness(pattern scenarios.Pattern, text string) float64 {
	want := pattern.Contains + pattern.Glob + pattern.Regex
	if pattern.Equals != nil {
		want = *pattern.Equals
	}
	want = shown(want)
	return float64(levenshtein.ComputeDistance(want, text)) / float64(max(len(want), len(text), 1))
}
