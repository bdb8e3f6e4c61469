package capture

// StandIn is a kind of fake that a scenario scripts.
type StandIn string

// The stand-ins.
const (
	Shim      StandIn = "shim"
	HTTP      StandIn = "http"
	WebSocket StandIn = "websocket"
)

// A Call is one use of a stand-in: a fake command, an HTTP request, or a
// WebSocket connection or message.
type Call struct {
	StandIn StandIn `json:"stand_in"`
	// Route counts from 1 within its list, and is 0 if no route matched.
	Route int `json:"route"`

	Argv Argv `json:"argv,omitempty"` // of a shim, with its name first

	Method  string `json:"method,omitempty"`
	Path    Text   `json:"path,omitempty"`
	Query   Text   `json:"query,omitempty"`
	Headers Argv   `json:"headers,omitempty"` // "Name: value", sorted
	Body    Text   `json:"body,omitempty"`

	// Reply sums up the answer, such as "200", "exit 1" or "disconnect".
	Reply string `json:"reply,omitempty"`
}

// Kind implements [Event].
func (Call) Kind() string { return "call" }
