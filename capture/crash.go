package capture

// Crash says why the supervisor counted a language server as dead.
type Crash struct {
	Cause string `json:"cause"`
	// Methods are the last ones sent to the server, oldest first.
	Methods Argv `json:"methods,omitempty"`
}

// Kind implements [Event].
func (Crash) Kind() string { return "crash" }
