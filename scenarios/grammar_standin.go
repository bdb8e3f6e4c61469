package scenarios

import (
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

const (
	maxRoutes = 10_000
	// moreArgs, at the end of a list of arguments, stands for any further ones.
	moreArgs = "..."
)

func patternForm() form[Pattern] {
	return lazy(func() form[Pattern] {
		o := fields(
			key("equals", "The whole text.", func(p *Pattern) **string { return &p.Equals }, optional(text())),
			key("contains", "Text that must occur.", func(p *Pattern) *string { return &p.Contains }, someText()),
			key("glob", "The whole text, where * is any text and ? any character.", func(p *Pattern) *string { return &p.Glob }, someText()),
			key("regex", "A regular expression that must match.", func(p *Pattern) *string { return &p.Regex }, regex()),
			key("as", "The name of a variable that gets the text, or the regular expression's first group.", func(p *Pattern) *string { return &p.As }, savedName()))
		return exclusive(o.short(), "equals", "contains", "glob", "regex").refined(func(s *schema) {
			s.AnyOf[0].AllOf, s.AllOf = s.AllOf, nil // they are about the mapping alone
		})
	})
}

func (g *grammar) match() form[Pattern] { return named("pattern", &g.pattern) }

func (g *grammar) matchByName(name form[string]) form[[]NamedPattern] {
	return byName(part(func(p *NamedPattern) *string { return &p.Name }, name), part(func(p *NamedPattern) *Pattern { return &p.Pattern }, g.match()))
}

func chunks() form[[]Chunk] {
	return oneOrMany(fields(
		key("text", "What to send.", func(c *Chunk) *string { return &c.Text }, text()).needed(),
		key("after", "The pause before it.", func(c *Chunk) *time.Duration { return &c.After }, duration()),
	).short())
}

// routes is a list of routes with their own fields and the common ones.
func routes[R any](common func(*R) *Route, check func(R) *Error, own ...field[R]) form[[]R] {
	route := fields(append(own, within(common,
		key("times", "How many calls use the route up.", func(r *Route) *int { return &r.Times }, integer(1, maxCount)),
		key("state", `The only state in which the route answers. The first state is "start".`, func(r *Route) *string { return &r.State }, label()),
		key("next", "The state after the route has answered.", func(r *Route) *string { return &r.Next }, label()),
		key("delay", "The pause before the reply.", func(r *Route) *time.Duration { return &r.Delay }, duration()),
	)...)...).form().where(check).lined(func(r *R) *int { return &common(r).Line })
	return list(route).where(func(all []R) *Error {
		if len(all) > maxRoutes {
			return problem("there are more than %d routes", maxRoutes).cure("Let one route answer many calls, with a glob or a regex.")
		}
		return nil
	})
}

func (g *grammar) shims() form[[]Shim] {
	type r = ShimRoute
	return byName(part(func(s *Shim) *string { return &s.Name }, commandName()), part(func(s *Shim) *[]r { return &s.Routes },
		routes(func(r *r) *Route { return &r.Route }, checkShimRoute,
			key("args", `A pattern for each argument, with "..." last for any more; or one pattern for them all, joined by spaces.`, func(r *r) **Args { return &r.Args }, optional(g.args())),
			key("stdin", "A pattern for the input, which the shim then reads.", func(r *r) **Pattern { return &r.Stdin }, optional(g.match())),
			key("stdout", "What to print: text, or a list of timed chunks.", func(r *r) *[]Chunk { return &r.Stdout }, chunks()),
			key("stderr", "What to print on standard error.", func(r *r) *[]Chunk { return &r.Stderr }, chunks()),
			key("exit", "The exit code. The default is 0.", func(r *r) *int { return &r.Exit }, integer(0, 255)),
			key("signal", "A signal by which the shim ends.", func(r *r) *string { return &r.Signal }, signal()),
		)))
}

func checkShimRoute(r ShimRoute) *Error {
	if r.Signal != "" && r.Exit != 0 {
		return problem(`"exit" and "signal" do not go together`).cure("Keep one of them.")
	}
	if slices.Contains(strings.Fields("CHLD CONT STOP TSTP TTIN TTOU URG WINCH IO"), r.Signal) {
		return problem("the signal %s does not end a process", r.Signal).cure("Use one such as TERM, KILL or SEGV.")
	}
	return nil
}

func (g *grammar) args() form[Args] {
	patterns := list(g.match())
	each := form[Args]{
		read: func(n *node, into *Args) *Error {
			fixed := *n
			if i := slices.IndexFunc(n.Content, func(arg *node) bool { return arg.Value == moreArgs }); i >= 0 {
				if i < len(n.Content)-1 {
					return problem("%s must come last", moreArgs).cure("Match the whole line with {glob: …}. For three real dots write {equals: %q}.", moreArgs)
				}
				fixed.Content, into.More = n.Content[:i], true
			}
			return patterns.read(&fixed, &into.Each)
		},
		write: func(args *Args) *node {
			n := patterns.write(&args.Each)
			for i, arg := range n.Content {
				if arg.Value == moreArgs {
					n.Content[i] = mappingNode(word("equals"), arg)
				}
			}
			if args.More {
				n.Content = append(n.Content, textNode(moreArgs))
			}
			return n
		},
		schema: patterns.schema,
	}
	return either(yaml.SequenceNode, each, part(func(a *Args) **Pattern { return &a.Joined }, optional(g.match())), func(a *Args) bool { return a.Joined == nil })
}

func (g *grammar) endpoint() []field[Endpoint] {
	return []field[Endpoint]{
		key("path", "A pattern for the path, without the query. The default is any path.", func(e *Endpoint) *Pattern { return &e.Path }, g.match().where(checkPath)),
		key("query", "Patterns for query parameters, by name.", func(e *Endpoint) *[]NamedPattern { return &e.Query }, g.matchByName(someText())),
		key("request_headers", "Patterns for the request's headers, by name.", func(e *Endpoint) *[]NamedPattern { return &e.Headers }, g.matchByName(token("header"))),
	}
}

func checkPath(p Pattern) *Error {
	start := p.Glob
	if p.Equals != nil {
		start = *p.Equals
		if strings.Contains(start, "?") {
			return problem("the route can never match: a path has no query").cure("Move the parameters to `query`, as in query: {page: 2}.")
		}
	}
	if (p.Equals != nil || p.Glob != "") && !strings.HasPrefix(start, "/") && !strings.HasPrefix(start, "${") && !strings.HasPrefix(p.Glob, "*") {
		return problem("the route can never match: %s does not begin with a slash", quote(start)).cure("Give the path alone, such as /v1/user.")
	}
	return nil
}

// isToken says whether HTTP allows text as a method, or as a header's name.
func isToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) })
}

func token(what string) form[string] {
	return text().where(func(name string) *Error {
		if !isToken(name) {
			return problem("%s is not the name of a %s", quote(name), what).cure("Write one word of letters, digits and dashes.")
		}
		return nil
	})
}

func replyHeaders() form[[]Variable] {
	name := token("header").where(func(name string) *Error {
		if slices.Contains([]string{"authorization", "cookie", "user-agent", "accept", "host", "x-api-key"}, strings.ToLower(name)) {
			return problem("%s is a request's header, and `headers` are those of the reply", name).cure("Move it to `request_headers`.")
		}
		return nil
	})
	return variables(name, text().where(func(value string) *Error {
		if strings.ContainsAny(value, "\r\n\x00") {
			return problem("a header's value is one line").cure("Remove the line break.")
		}
		return nil
	}))
}

func (g *grammar) httpRoutes() form[[]HTTPRoute] {
	type r = HTTPRoute
	method := convert(token("method"), strings.ToUpper, func(s string) string { return s })
	return routes(func(r *r) *Route { return &r.Route }, checkHTTPRoute, slices.Concat(
		[]field[r]{key("method", "The method. The default is any.", func(r *r) *string { return &r.Method }, method)},
		within(func(r *r) *Endpoint { return &r.Request }, g.endpoint()...),
		[]field[r]{
			key("request_body", "A pattern for the request's body.", func(r *r) **Pattern { return &r.RequestBody }, optional(g.match())),
			key("request_json", "Patterns for fields of a JSON body, by paths such as user.name.", func(r *r) *[]NamedPattern { return &r.RequestJSON }, g.matchByName(someText())),
			key("status", "The reply's status. The default is 200.", func(r *r) *int { return &r.Status }, integer(200, 599)),
			key("headers", "The reply's headers.", func(r *r) *[]Variable { return &r.Headers }, replyHeaders()),
			key("body", "The reply's body: text, or a list of timed chunks.", func(r *r) *[]Chunk { return &r.Body }, chunks()),
			key("cut", "Drops the connection instead of finishing the reply.", func(r *r) *bool { return &r.Cut }, boolean()),
		})...)
}

func checkHTTPRoute(r HTTPRoute) *Error {
	if (r.Status == 204 || r.Status == 304) && len(r.Body) > 0 {
		return problem("a reply with status %d has no body", r.Status).cure("Remove `body`. To match the request's body, use `request_body`.")
	}
	return nil
}

func (g *grammar) webSocketRoutes() form[[]WebSocketRoute] {
	type r = WebSocketRoute
	return routes(func(r *r) *Route { return &r.Route }, checkWebSocketRoute, append(
		within(func(r *r) *Endpoint { return &r.Request }, g.endpoint()...),
		key("receive", "A pattern for a message. Without it the route answers a new connection.", func(r *r) **Pattern { return &r.Receive }, optional(g.match())),
		key("receive_json", "Patterns for fields of a JSON message.", func(r *r) *[]NamedPattern { return &r.ReceiveJSON }, g.matchByName(someText())),
		key("status", "A status with which to refuse the handshake.", func(r *r) *int { return &r.Status }, integer(300, 599)),
		key("send", "A message to send, or a list of timed ones.", func(r *r) *[]Chunk { return &r.Send }, chunks()),
		key("close", "A code with which to close the connection, such as 1000.", func(r *r) *int { return &r.Close }, integer(1000, 4999)),
		key("cut", "Drops the connection without closing it.", func(r *r) *bool { return &r.Cut }, boolean()),
	)...)
}

func checkWebSocketRoute(r WebSocketRoute) *Error {
	switch {
	case r.Status != 0 && (r.OnMessage() || len(r.Send) > 0 || r.Close != 0 || r.Cut):
		return problem("a refused handshake has no messages and no end").cure("Keep `status` alone, or remove it.")
	case r.Close != 0 && r.Cut:
		return problem(`"close" and "cut" do not go together`).cure("Keep one of them.")
	case 1004 <= r.Close && r.Close <= 1006, 1015 <= r.Close && r.Close < 3000:
		return problem("the close code %d is reserved", r.Close).cure("Use 1000 to 1003, 1007 to 1014, or 3000 to 4999. A client sees 1006 after `cut: true`.")
	}
	return nil
}
