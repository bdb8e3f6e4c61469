package scenarios

import "time"

// StartState is the state in which a scenario's stand-ins begin. They share one.
const StartState = "start"

// Route is what the routes of all stand-ins have in common. A call takes the
// first route of its list that fits it, is in its state and is not used up.
type Route struct {
	Line int
	// Times, unless 0, is how many calls use the route up.
	Times int
	// State, if set, is the only state in which the route answers. Next, if
	// set, is the state after it has.
	State, Next string
	// Delay passes before the reply begins.
	Delay time.Duration
}

// A Pattern matches one piece of a call. At most one of Equals, Contains, Glob
// and Regex is set, and it is expanded; with none, anything fits.
type Pattern struct {
	Equals   *string
	Contains string
	// Glob must match the whole. Its * is any text, slashes too, and ? any character.
	Glob string
	// Regex must match somewhere; see [CompileRegex].
	Regex string
	// As, if set, names the variable that gets the first group of Regex, or its
	// whole match, or else the whole piece.
	As string
}

// A NamedPattern matches a header, a query parameter or a JSON field, which must be present.
type NamedPattern struct {
	Name string
	Pattern
}

// A Chunk is a part of a reply. Text is expanded. After passes between the
// chunk before it and this one.
type Chunk struct {
	After time.Duration
	Text  string
}

// A Shim is a fake command.
type Shim struct {
	Name   string
	Routes []ShimRoute
}

// Args matches a shim's arguments, without its name.
type Args struct {
	// Each has a pattern for each argument, and More allows further ones.
	Each []Pattern
	More bool
	// Joined, if set, is matched instead, against the arguments joined by spaces.
	Joined *Pattern
}

// A ShimRoute is one answer of a fake command.
type ShimRoute struct {
	Route
	// Args is nil if any arguments fit.
	Args *Args
	// Stdin, if set, makes the shim read its input, which must fit.
	Stdin *Pattern

	Stdout, Stderr []Chunk
	// The shim ends by Signal if that is set, else with Exit.
	Exit   int
	Signal string
}

// Endpoint matches an HTTP request, or the handshake of a WebSocket.
type Endpoint struct {
	Path           Pattern
	Query, Headers []NamedPattern
}

// An HTTPRoute is one answer of the server at HTTP_URL.
type HTTPRoute struct {
	Route
	// Method is in capitals, and empty if any fits.
	Method  string
	Request Endpoint
	// RequestBody, if set, matches the whole body. RequestJSON matches fields of
	// a JSON body, named by paths such as "user.roles.0".
	RequestBody *Pattern
	RequestJSON []NamedPattern

	// Status is 0 if the scenario does not say, which means 200.
	Status  int
	Headers []Variable // values are expanded
	Body    []Chunk
	// Cut drops the connection instead of finishing the reply. With neither
	// Status nor Body nothing is sent first.
	Cut bool
}

// A WebSocketRoute is one answer of the server at WS_URL: to a message if
// Receive or ReceiveJSON is set, else to a new connection.
type WebSocketRoute struct {
	Route
	Request     Endpoint
	Receive     *Pattern
	ReceiveJSON []NamedPattern

	// Status, unless 0, refuses the handshake.
	Status int
	// Send holds one message in each chunk.
	Send []Chunk
	// Close, unless 0, then closes the connection with that code. Cut drops it.
	Close int
	Cut   bool
}

// OnMessage says whether the route answers messages, and not connections.
func (r WebSocketRoute) OnMessage() bool { return r.Receive != nil || len(r.ReceiveJSON) > 0 }
