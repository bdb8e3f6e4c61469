package capture

// A Stream is where output came from.
type Stream string

// The streams. A terminal merges stdout and stderr.
const (
	Terminal Stream = "terminal"
	Stdout   Stream = "stdout"
	Stderr   Stream = "stderr"
)

// Output is bytes that a program wrote. Where one Output ends and the next
// begins means nothing.
type Output struct {
	Stream  Stream `json:"stream"`
	Command int    `json:"command,omitempty"` // see [Command]
	Data    Bytes  `json:"data"`
}

// Input is bytes that were sent to a program.
type Input struct {
	Command int  `json:"command,omitempty"`
	Data    Text `json:"data,omitempty"`
	// Hidden marks a secret, or input at a password prompt. Data is empty.
	Hidden bool `json:"hidden,omitempty"`
	// Raw says that the terminal was not collecting lines.
	Raw bool `json:"raw,omitempty"`
	EOF bool `json:"eof,omitempty"`
}

// Resize is a change of the terminal's size.
type Resize struct {
	Size
}

// Signal is a signal that procwit sent to the program.
type Signal struct {
	Name string `json:"name"` // without "SIG"
}

// A Checkpoint marks a moment whose screen is evidence. The screen is what the
// output before it draws. The [FileChange] events since the last checkpoint
// belong to it; those after the last one belong to the end of the run.
type Checkpoint struct {
	Name string `json:"name"`
	// Mask is a regular expression for screen text that is not compared.
	Mask string `json:"mask,omitempty"`
	// Live holds the ids of the processes that were alive.
	Live []int `json:"live,omitempty"`
}

// Kind implements [Event].
func (Output) Kind() string { return "output" }

// Kind implements [Event].
func (Input) Kind() string { return "input" }

// Kind implements [Event].
func (Resize) Kind() string { return "resize" }

// Kind implements [Event].
func (Signal) Kind() string { return "signal" }

// Kind implements [Event].
func (Checkpoint) Kind() string { return "checkpoint" }
