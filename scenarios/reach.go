package scenarios

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A filter is a route of any stand-in, reduced to the calls that it takes.
type filter struct {
	Route
	// demands holds a pattern for each piece of a call, which must be present.
	demands map[string]Pattern
	// class separates routes that never compete.
	class string
	// bucket names the demand that tells most routes apart.
	bucket string
}

func (f *filter) demand(piece string, p *Pattern) {
	if p != nil {
		f.demands[piece] = *p
	}
}

func (f *filter) demandEach(prefix string, patterns []NamedPattern, spell func(string) string) {
	for _, p := range patterns {
		f.demands[prefix+spell(p.Name)] = p.Pattern
	}
}

func shimFilter(r ShimRoute) filter {
	f := filter{Route: r.Route, demands: map[string]Pattern{}, bucket: "args"}
	f.demand("stdin", r.Stdin)
	if r.Args == nil {
		return f
	}
	f.demand("args", r.Args.Joined)
	var words []string
	for i, arg := range r.Args.Each {
		f.demands["arg "+strconv.Itoa(i)] = arg
		if arg.Equals != nil {
			words = append(words, *arg.Equals)
		}
	}
	if r.Args.Joined == nil && !r.Args.More {
		f.demands["count"] = Pattern{Equals: new(strconv.Itoa(len(r.Args.Each)))}
		if len(words) == len(r.Args.Each) {
			f.demands["args"] = Pattern{Equals: new(strings.Join(words, " "))}
		}
	}
	return f
}

func endpointFilter(route Route, e Endpoint, body *Pattern, fields []NamedPattern) filter {
	f := filter{Route: route, demands: map[string]Pattern{}, bucket: "path"}
	if e.Path != (Pattern{As: e.Path.As}) {
		f.demands["path"] = e.Path
	}
	if body != nil && *body != (Pattern{As: body.As}) {
		f.demands["body"] = *body
	}
	f.demandEach("query ", e.Query, strings.Clone)
	f.demandEach("header ", e.Headers, strings.ToLower)
	f.demandEach("json ", fields, strings.Clone)
	return f
}

// checkRoutes refuses a route that can never match.
func (s *Scenario) checkRoutes() *Error {
	type routeList struct {
		key     string
		filters []filter
	}
	lists := []routeList{{key: "http"}, {key: "websocket"}}
	for _, r := range s.HTTP {
		f := endpointFilter(r.Route, r.Request, r.RequestBody, r.RequestJSON)
		if r.Method != "" {
			f.demands["method"] = Pattern{Equals: &r.Method}
		}
		lists[0].filters = append(lists[0].filters, f)
	}
	for _, r := range s.WebSocket {
		f := endpointFilter(r.Route, r.Request, r.Receive, r.ReceiveJSON)
		f.class = strconv.FormatBool(r.OnMessage())
		lists[1].filters = append(lists[1].filters, f)
	}
	for _, shim := range s.Shims {
		list := routeList{key: "shims." + shim.Name}
		for _, r := range shim.Routes {
			list.filters = append(list.filters, shimFilter(r))
		}
		lists = append(lists, list)
	}

	leadsTo := map[string][]string{}
	for _, list := range lists {
		for _, f := range list.filters {
			leadsTo[f.State] = append(leadsTo[f.State], f.Next)
		}
	}
	reached := reachable(leadsTo)
	for _, list := range lists {
		for _, f := range list.filters {
			if f.State != "" && !reached[f.State] {
				err := unknown("state", f.State, slices.Sorted(maps.Keys(reached))).at(f.Line).under(list.key)
				err.Message = "the route can never match: " + err.Message
				return err.cure("Let a route lead there with `next`. The first state is %q.", StartState)
			}
		}
		if err := findHidden(list.filters); err != nil {
			return err.under(list.key)
		}
	}
	return nil
}

// reachable returns the states that some calls lead to. The key "" holds what any state leads to.
func reachable(leadsTo map[string][]string) map[string]bool {
	reached := map[string]bool{}
	for pending := []string{"", StartState}; len(pending) > 0; pending = pending[1:] {
		if state := pending[0]; !reached[state] {
			reached[state] = true
			pending = append(pending, leadsTo[state]...)
		}
	}
	delete(reached, "")
	return reached
}

// findHidden finds a route all of whose calls an earlier one takes for ever.
func findHidden(filters []filter) *Error {
	// Routes with different fixed paths cannot hide each other, which keeps long lists quick.
	// Past this many rivals a route is compared only with the latest.
	const mostRivals = 200
	endless := map[string][]filter{}
	matchers := map[Pattern]Matcher{}
	for _, f := range filters {
		bucket := ""
		if fixed := f.demands[f.bucket].Equals; fixed != nil {
			bucket = "=" + *fixed
		}
		for _, rivals := range [][]filter{endless[""], endless[bucket]} {
			for _, earlier := range rivals[max(0, len(rivals)-mostRivals):] {
				if earlier.covers(f, matchers) {
					return problem("the route can never match: the one on line %d takes all its calls", earlier.Line).at(f.Line).
						cure("Move this route up, or give the earlier one `times` or a `state`.")
				}
			}
		}
		if f.Times == 0 {
			endless[bucket] = append(endless[bucket], f)
		}
	}
	return nil
}

// covers says that f surely takes every call that other would.
func (f filter) covers(other filter, matchers map[Pattern]Matcher) bool {
	if f.class != other.class || f.State != "" && f.State != other.State {
		return false
	}
	for piece, wide := range f.demands {
		narrow, demanded := other.demands[piece]
		wide.As, narrow.As = "", ""
		switch {
		case !demanded:
			return false
		case wide == narrow, wide == Pattern{}:
		case narrow.Equals == nil:
			return false
		case wide.Equals != nil:
			if *wide.Equals != *narrow.Equals {
				return false
			}
		default:
			if matchers[wide] == nil {
				matchers[wide] = wide.Compile(nil)
			}
			if _, fits := matchers[wide](*narrow.Equals); !fits || wide.HasVariables() || narrow.HasVariables() {
				return false
			}
		}
	}
	return true
}
