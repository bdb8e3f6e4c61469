package fault

import "syscall"

// An Interruption is the error of work that a signal ended.
type Interruption struct{ Signal syscall.Signal }

func (i Interruption) Error() string { return "stopped by a signal: " + i.Signal.String() }

// Category is [Interrupted].
func (Interruption) Category() string { return Interrupted }

// Remedy is empty: the user meant it.
func (Interruption) Remedy() string { return "" }
