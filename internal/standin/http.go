package standin

import (
	"cmp"
	"encoding/json"
	"io"
	"log"
	"mime"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/scenarios"
)

// unmatchedStatus is a server's error that clients do not retry.
const unmatchedStatus = http.StatusNotImplemented

// An endpoint is what a request, or the handshake before a message, asked for.
type endpoint struct {
	paths  []string // decoded, and as sent
	query  url.Values
	header http.Header
}

func endpointDemands(e scenarios.Endpoint) []demand {
	demands := []demand{newDemand("path", e.Path, func(c *call) []string { return c.paths })}
	for _, parameter := range e.Query {
		demands = append(demands, newDemand("parameter "+parameter.Name, parameter.Pattern, func(c *call) []string { return c.query[parameter.Name] }))
	}
	for _, header := range e.Headers {
		name := http.CanonicalHeaderKey(header.Name)
		d := newDemand("header "+name, header.Pattern, func(c *call) []string { return c.header[name] })
		d.private = !slices.Contains([]string{"Accept", "Content-Type", "User-Agent"}, name)
		demands = append(demands, d)
	}
	return demands
}

// newRequest makes a call of a request. Its event leaves out what is random, or
// follows from the rest, so that equal behaviour gives equal evidence.
func newRequest(kind capture.StandIn, r *http.Request, sent body) *call {
	c := &call{body: sent, endpoint: &endpoint{paths: []string{r.URL.Path, r.URL.EscapedPath()}, header: r.Header}}
	if r.URL.RawQuery != "" {
		c.query = r.URL.Query()
	}
	steady := func(text string) string { return text }
	if contentType := r.Header.Get("Content-Type"); strings.HasPrefix(contentType, "multipart/") {
		if _, parameters, _ := mime.ParseMediaType(contentType); parameters["boundary"] != "" {
			boundary := parameters["boundary"]
			steady = strings.NewReplacer("--"+boundary, "--BOUNDARY", "="+boundary, "=BOUNDARY", `="`+boundary+`"`, "=BOUNDARY").Replace
		}
	}
	c.event = capture.Call{
		StandIn: kind, Method: r.Method, Path: capture.Text(c.paths[1]), Query: capture.Text(r.URL.RawQuery), Body: capture.Text(steady(sent.text)),
	}
	// net/http moves Host out of the headers. It is evidence if it names another server.
	if own, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); ok && r.Host != own.String() {
		c.event.Headers = append(c.event.Headers, "Host: "+r.Host)
	}
	for name, values := range r.Header {
		if name != "Content-Length" && name != "Sec-Websocket-Key" {
			for _, value := range values {
				c.event.Headers = append(c.event.Headers, name+": "+steady(value))
			}
		}
	}
	slices.Sort(c.event.Headers)
	r.Header["Host"] = []string{r.Host}
	return c
}

// serve runs an HTTP server behind a door.
func (s *Set) serve(kind capture.StandIn, variable, scheme string, handle http.HandlerFunc) error {
	listener, err := s.listen(kind, variable, scheme)
	if err != nil {
		return err
	}
	s.openDoor(listener, func(d *door) {
		server := http.Server{
			ErrorLog:                     log.New(io.Discard, "", 0),
			DisableGeneralOptionsHandler: true,
			Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				d.busy.Add(1)
				defer d.busy.Done()
				w.Header()["Date"] = nil // a program that prints the reply prints the same each time
				handle(w, r)
			}),
		}
		_ = server.Serve(d) // it ends when the door closes
	})
	return nil
}

func refuse(w http.ResponseWriter) {
	http.Error(w, "procwit: no route of the stand-in matches this request", unmatchedStatus)
}

func (s *Set) startHTTP() error {
	if len(s.config.HTTP) == 0 {
		return nil
	}
	var routes []*route
	for i, r := range s.config.HTTP {
		demands := slices.Concat(endpointDemands(r.Request), bodyDemands("body", r.RequestBody, r.RequestJSON))
		if r.Method != "" {
			demands = slices.Insert(demands, 1, newDemand("method", exactly(r.Method), func(c *call) []string { return []string{c.event.Method} }))
		}
		summary := strconv.Itoa(cmp.Or(r.Status, http.StatusOK))
		if isSilent(r) {
			summary = "cut"
		} else if r.Cut {
			summary += ", cut"
		}
		routes = append(routes, &route{Route: r.Route, number: i + 1, reply: summary, demands: demands})
	}
	return s.serve(capture.HTTP, "HTTP_URL", "http", func(w http.ResponseWriter, r *http.Request) {
		var sent body
		if r.Body != http.NoBody {
			sent, _ = readBody(r.Body) // of a request that broke off, what came is the evidence
		}
		if chosen, ok := s.answer(routes, newRequest(capture.HTTP, r, sent)); !ok {
			refuse(w)
		} else if !s.respond(w, s.config.HTTP[chosen.number-1], chosen.lookup) {
			panic(http.ErrAbortHandler) // how net/http is told to drop a connection
		}
	})
}

func isSilent(r scenarios.HTTPRoute) bool { return r.Cut && r.Status == 0 && len(r.Body) == 0 }

// respond says whether the reply is to be finished properly.
func (s *Set) respond(w http.ResponseWriter, r scenarios.HTTPRoute, lookup scenarios.Lookup) bool {
	if !s.pause(r.Delay) || isSilent(r) {
		return false
	}
	for _, header := range r.Headers {
		w.Header().Add(header.Name, scenarios.Expand(header.Value, lookup))
	}
	texts := make([]string, len(r.Body))
	for i, chunk := range r.Body {
		texts[i] = scenarios.Expand(chunk.Text, lookup)
	}
	streamed := r.Cut || len(r.Body) > 1 || len(r.Body) == 1 && r.Body[0].After > 0
	describeBody(w.Header(), strings.Join(texts, ""), streamed)
	w.WriteHeader(cmp.Or(r.Status, http.StatusOK))
	flush := func() bool { return !streamed || http.NewResponseController(w).Flush() == nil }
	for i, text := range texts {
		if !flush() || !s.pause(r.Body[i].After) {
			return false
		}
		if _, err := io.WriteString(w, text); err != nil {
			return false
		}
	}
	return flush() && !r.Cut
}

// describeBody adds the headers that the route left out.
func describeBody(header http.Header, text string, streamed bool) {
	if text == "" {
		return
	}
	if header["Content-Type"] == nil {
		if (text[0] == '{' || text[0] == '[') && json.Valid([]byte(text)) {
			header["Content-Type"] = []string{"application/json"}
		} else {
			header["Content-Type"] = []string{http.DetectContentType([]byte(text[:min(len(text), 512)]))}
		}
	}
	if header["Content-Length"] == nil && !streamed {
		header["Content-Length"] = []string{strconv.Itoa(len(text))}
	}
}
