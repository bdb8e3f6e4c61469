package capture

import "time"

// Format is the number of the file format that this package writes.
const Format = 1

// Mode says what made a capture.
type Mode string

// The makers of captures.
const (
	ModeRun    Mode = "run"    // a scenario, or a live terminal
	ModeRecord Mode = "record" // a command run as the user's shell would
	ModeCrash  Mode = "crash"  // a language server that died
	ModeCast   Mode = "cast"   // an asciicast: terminal evidence only
)

// Tracing says how processes and ports were observed.
type Tracing string

// The ways to observe processes.
const (
	TracingEvents  Tracing = "events"  // the kernel reported every fork, exec and exit
	TracingSampled Tracing = "sampled" // short-lived processes may be missing
)

// Confinement says how strongly the kernel held a run to its permit.
type Confinement string

// The strengths of confinement.
const (
	ConfinementIsolated Confinement = "isolated" // namespaces and Landlock
	ConfinementGuarded  Confinement = "guarded"  // Landlock and a network guard
	ConfinementNone     Confinement = "none"
)

// Header is the first event of every capture.
type Header struct {
	Format  int       `json:"format"`
	Procwit string    `json:"procwit"` // the version that wrote the capture
	Mode    Mode      `json:"mode"`
	Name    string    `json:"name,omitempty"`
	Started time.Time `json:"started"`
	Argv    Argv      `json:"argv"`
	// Terminal is the first size of the terminal, and nil for a run on pipes.
	Terminal *Size   `json:"terminal,omitempty"`
	Folders  Folders `json:"folders"`
	// Env holds NAME=VALUE for what procwit or the scenario set; Inherited
	// holds only the names of what came from the caller.
	Env       Argv `json:"env,omitempty"`
	Inherited Argv `json:"inherited,omitempty"`

	ScenarioPath Text `json:"scenario_path,omitempty"`
	// Normalize holds the rules that the scenario named.
	Normalize []Rule `json:"normalize,omitempty"`

	Permit      Permit      `json:"permit"`
	Tracing     Tracing     `json:"tracing"`
	Confinement Confinement `json:"confinement"`
}

// Size is a terminal's size in cells.
type Size struct {
	Cols int `json:"cols"`
	Rows int `json:"rows"`
}

// Folders are the canonical paths that differ from run to run or from
// checkout to checkout. Any may be empty.
type Folders struct {
	// Run holds everything that procwit made for the run, such as Home.
	Run       Text `json:"run,omitempty"`
	Workspace Text `json:"workspace,omitempty"` // the working folder
	Home      Text `json:"home,omitempty"`
	Temp      Text `json:"temp,omitempty"`
	Here      Text `json:"here,omitempty"` // the scenario's folder
	// SharedTemp says that Temp was there before the run, so only the names in
	// [TempNames] are known to be made by it.
	SharedTemp bool `json:"shared_temp,omitempty"`
}

// A Rule is a normalization rule: a built-in one by Name, or a regular
// expression whose matches stand for As.
type Rule struct {
	Name  string `json:"name,omitempty"`
	Match string `json:"match,omitempty"`
	As    string `json:"as,omitempty"`
}

// Permit records what a run was allowed beyond the default grant.
type Permit struct {
	Grant      string `json:"grant"`
	Read       Argv   `json:"read,omitempty"`
	Write      Argv   `json:"write,omitempty"`
	Env        Argv   `json:"env,omitempty"`
	Network    string `json:"network"`
	Unconfined bool   `json:"unconfined,omitempty"`
}

// Executable identifies the file that the run started.
type Executable struct {
	Path   Text   `json:"path"`
	SHA256 string `json:"sha256"`
}

// Scenario is the source of the scenario that was run. It comes at the end,
// when it is known which of its lines were typed at a password prompt.
type Scenario struct {
	Source Text `json:"source"`
}

// A Step is a scenario step that has ended, well or badly.
type Step struct {
	Line int           `json:"line"`
	Text string        `json:"text"` // such as `wait: "Project name:"`
	Took time.Duration `json:"took_ns"`
	// Failure says why the step failed, and is empty if it did not.
	Failure string `json:"failure,omitempty"`
}

// A Command is the start of a side command. Commands count from 1; 0 stands
// for the scenario's own program.
type Command struct {
	Number int  `json:"number"`
	Argv   Argv `json:"argv"`
}

// Ended is the end of the program, or of a side command.
type Ended struct {
	Command int    `json:"command,omitempty"`
	Status  Status `json:"status"`
	// Stopped says that procwit ended it: a stop step, a failed step or a timeout.
	Stopped bool `json:"stopped,omitempty"`
}

// TempNames are names that appeared directly inside the temp folder.
type TempNames struct {
	Names Argv `json:"names"`
}

// A Notice is something about the run that its reader should know, such as an
// access that confinement denied.
type Notice struct {
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

// A Failure is one reason why a scenario did not pass.
type Failure struct {
	Line    int    `json:"line,omitempty"` // in the scenario
	What    string `json:"what"`           // the step or the check
	Message string `json:"message"`
	// Inconclusive says that the evidence could not settle the check.
	Inconclusive bool `json:"inconclusive,omitempty"`
}

// Kind implements [Event].
func (Header) Kind() string { return "header" }

// Kind implements [Event].
func (Executable) Kind() string { return "executable" }

// Kind implements [Event].
func (Scenario) Kind() string { return "scenario" }

// Kind implements [Event].
func (Step) Kind() string { return "step" }

// Kind implements [Event].
func (Command) Kind() string { return "command" }

// Kind implements [Event].
func (Ended) Kind() string { return "ended" }

// Kind implements [Event].
func (TempNames) Kind() string { return "temp" }

// Kind implements [Event].
func (Notice) Kind() string { return "notice" }

// Kind implements [Event].
func (Failure) Kind() string { return "failure" }
