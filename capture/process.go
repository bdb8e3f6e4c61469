package capture

import (
	"encoding/json"
	"strconv"
	"time"
)

// Fork is the birth of a process. It runs its parent's program until an [Exec].
type Fork struct {
	// ID numbers the run's processes from 1, and is never reused as a PID can be.
	ID int `json:"id"`
	// Parent is 0 for a process that procwit started, or whose parent is unknown.
	Parent  int `json:"parent"`
	PID     int `json:"pid"`
	Command int `json:"command,omitempty"` // set when it is the root of a side [Command]
}

// Exec is a process starting a program.
type Exec struct {
	ID      int  `json:"id"`
	Argv    Argv `json:"argv"`
	Dir     Text `json:"dir,omitempty"`
	Group   int  `json:"group,omitempty"`
	Session int  `json:"session,omitempty"`
}

// Usage is a sample of a live process's resources.
type Usage struct {
	ID      int           `json:"id"`
	CPU     time.Duration `json:"cpu_ns"` // in all, so far
	Memory  int64         `json:"memory"` // resident bytes
	Threads int           `json:"threads"`
}

// Exit is the end of a process. CPU and memory are its own, without its children's.
type Exit struct {
	ID int `json:"id"`
	// Status is nil when sampling saw only that the process was gone.
	Status     *Status       `json:"status,omitempty"`
	CPU        time.Duration `json:"cpu_ns"`
	PeakMemory int64         `json:"peak_memory"` // resident bytes
	Threads    int           `json:"threads"`     // the most at one time
}

// Listen is a TCP port on which a process began to listen.
type Listen struct {
	Port int `json:"port"`
	// Process is 0 for a stand-in's port.
	Process int    `json:"process"`
	Address string `json:"address,omitempty"`
	// Ephemeral says that the system chose the port.
	Ephemeral bool `json:"ephemeral,omitempty"`
	// StandIn is "http" or "websocket" for a port that procwit serves.
	StandIn string `json:"stand_in,omitempty"`
}

// A Leak is a process that was still alive after the program had ended.
type Leak struct {
	ID int `json:"id"`
}

// CleanupIncomplete names what procwit tried to end or remove, and could not.
type CleanupIncomplete struct {
	What Argv `json:"what"`
}

// Status is how a process ended: with Code, or by Signal if that is set.
type Status struct {
	Code   int
	Signal string // without "SIG"
}

// String describes the status as "exit 1" or "signal TERM".
func (s Status) String() string {
	if s.Signal != "" {
		return "signal " + s.Signal
	}
	return "exit " + strconv.Itoa(s.Code)
}

// MarshalJSON writes both keys, with null for the one that does not apply.
func (s Status) MarshalJSON() ([]byte, error) {
	if s.Signal != "" {
		return append(appendQuoted([]byte(`{"code":null,"signal":`), []byte(s.Signal)), '}'), nil
	}
	return []byte(`{"code":` + strconv.Itoa(s.Code) + `,"signal":null}`), nil
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (s *Status) UnmarshalJSON(data []byte) error {
	type plain Status
	return json.Unmarshal(data, (*plain)(s))
}

// Kind implements [Event].
func (Fork) Kind() string { return "fork" }

// Kind implements [Event].
func (Exec) Kind() string { return "exec" }

// Kind implements [Event].
func (Usage) Kind() string { return "usage" }

// Kind implements [Event].
func (Exit) Kind() string { return "exit" }

// Kind implements [Event].
func (Listen) Kind() string { return "listen" }

// Kind implements [Event].
func (Leak) Kind() string { return "leak" }

// Kind implements [Event].
func (CleanupIncomplete) Kind() string { return "cleanup_incomplete" }
