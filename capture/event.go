package capture

import "time"

// An Event is one thing that happened in a run. Events are values of the
// types in this package; switch on the type to use one.
type Event interface {
	// Kind names the event in the file.
	Kind() string
}

// A Sink consumes a run's events in order. at counts from the start of the
// run. The bytes of an [Output] are valid only during the call.
type Sink interface {
	Add(at time.Duration, event Event) error
}

// SinkFunc makes a function a [Sink].
type SinkFunc func(at time.Duration, event Event) error

// Add calls f.
func (f SinkFunc) Add(at time.Duration, event Event) error { return f(at, event) }

// Tee returns a sink that gives each event to every one of sinks in turn.
func Tee(sinks ...Sink) Sink {
	return SinkFunc(func(at time.Duration, event Event) error {
		for _, sink := range sinks {
			if err := sink.Add(at, event); err != nil {
				return err
			}
		}
		return nil
	})
}

// A Dimension is one aspect of behaviour that is compared on its own.
type Dimension string

// The dimensions, in the order that reports list them.
const (
	DimensionExit      Dimension = "exit"
	DimensionOutput    Dimension = "output"
	DimensionScreens   Dimension = "screens"
	DimensionInput     Dimension = "input"
	DimensionFiles     Dimension = "files"
	DimensionProcesses Dimension = "processes"
	DimensionPorts     Dimension = "ports"
	DimensionCalls     Dimension = "calls"
	DimensionLeaks     Dimension = "leaks"
)

// Dimensions lists every dimension.
func Dimensions() []Dimension {
	return []Dimension{
		DimensionExit, DimensionOutput, DimensionScreens, DimensionInput, DimensionFiles,
		DimensionProcesses, DimensionPorts, DimensionCalls, DimensionLeaks,
	}
}

// A Gap says that evidence is missing in one dimension: a limit was hit, or
// something could not be observed.
type Gap struct {
	Dimension Dimension `json:"dimension"`
	Reason    string    `json:"reason"`
}

// Kind implements [Event].
func (Gap) Kind() string { return "gap" }
