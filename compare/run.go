package compare

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/normalize"
)

// A stream is kept in memory while it is small. A large one is read again from the capture.
const (
	maxKeptStream = 1 << 20
	maxKept       = 16 << 20
	eventWeight   = 64
)

// A run is what one reading of a capture shows. Identities are known only at
// the end of a run, so its streams are compared in a second reading.
type run struct {
	source    capture.Source
	facts     capture.Facts
	integrity capture.Integrity
	ids       *normalize.Identities
	forGolden bool

	seed    maphash.Seed
	streams map[streamKey]*stream
	kept    int
	// fullScreen is false if the alternate screen was surely never used.
	fullScreen bool
	endedAt    time.Duration
	// undisturbedUntil is a time before procwit began to stop the program, if it did.
	undisturbedUntil time.Duration
	callTimes        []time.Duration
	portTimes        []time.Duration
}

// A streamKey names output, or input if name is empty.
type streamKey struct {
	name    capture.Stream
	command int
}

func (k streamKey) String() string {
	name := string(k.name)
	switch k.name {
	case capture.Terminal:
		name = "output"
	case "":
		name = "input"
	}
	if k.command != 0 {
		return "exec " + strconv.Itoa(k.command) + " " + name
	}
	return name
}

type stream struct {
	events []timedEvent
	size   int
	large  bool
	digest maphash.Hash
}

type timedEvent struct {
	at    time.Duration
	event capture.Event
}

// streamsOf says which streams an event belongs to.
func streamsOf(event capture.Event) (keys [2]streamKey, n int) {
	terminal, input := streamKey{name: capture.Terminal}, streamKey{}
	switch e := event.(type) {
	case capture.Output:
		return [2]streamKey{{e.Stream, e.Command}}, 1
	case capture.Input:
		return [2]streamKey{{command: e.Command}}, 1
	case capture.Checkpoint:
		return [2]streamKey{terminal}, 1
	case capture.Signal:
		return [2]streamKey{input}, 1
	case capture.Resize:
		return [2]streamKey{terminal, input}, 2
	}
	return keys, 0
}

func readRun(source capture.Source, seed maphash.Seed) (*run, error) {
	r := &run{source: source, seed: seed, streams: map[streamKey]*stream{}}
	var err error
	r.integrity, err = capture.Replay(source, capture.Tee(&r.facts, r))
	return r, err
}

// Add implements [capture.Sink].
func (r *run) Add(at time.Duration, event capture.Event) error {
	switch e := event.(type) {
	case capture.Output:
		r.fullScreen = r.fullScreen || e.Stream == capture.Terminal && (bytes.HasPrefix(e.Data, []byte("?")) || bytes.Contains(e.Data, []byte("[?")))
	case capture.Call:
		r.callTimes = append(r.callTimes, at)
	case capture.Listen:
		r.portTimes = append(r.portTimes, at)
	case capture.Step:
		if r.facts.Ended == nil {
			r.undisturbedUntil = at - e.Took
		}
	case capture.Ended:
		if e.Command == 0 {
			r.endedAt = at
		}
	}
	keys, n := streamsOf(event)
	for _, key := range keys[:n] {
		r.keep(key, at, event)
	}
	return nil
}

func (r *run) keep(key streamKey, at time.Duration, event capture.Event) {
	s := r.streams[key]
	if s == nil {
		s = &stream{}
		s.digest.SetSeed(r.seed)
		if r.streams[key] = s; key.name == capture.Terminal {
			fmt.Fprint(&s.digest, r.facts.Header.Terminal)
		}
	}
	size := eventWeight
	switch e := event.(type) {
	case capture.Output:
		_, _ = s.digest.Write(e.Data)
		if size += len(e.Data); !s.large {
			e.Data = bytes.Clone(e.Data)
			event = e
		}
	case capture.Input:
		size += len(e.Data)
	case capture.Checkpoint:
		// Nothing that a program prints can pass for this: it does not know the seed.
		fmt.Fprintf(&s.digest, "%v%q%q", r.seed, e.Name, e.Mask)
	case capture.Resize:
		fmt.Fprint(&s.digest, r.seed, e)
	}
	if s.large {
		return
	}
	s.events, s.size, r.kept = append(s.events, timedEvent{at, event}), s.size+size, r.kept+size
	if s.size > maxKeptStream || r.kept > maxKept {
		s.events, s.large, r.kept = nil, true, r.kept-s.size
	}
}

var errEnough = errors.New("no more lines are wanted")

// replay gives take the events of one stream, until m has stopped.
func (r *run) replay(key streamKey, m *lineMaker, take func(capture.Event)) error {
	if s := r.streams[key]; !s.large {
		for _, e := range s.events {
			m.at = e.at
			take(e.event)
		}
		return nil
	}
	_, err := capture.Replay(r.source, capture.SinkFunc(func(at time.Duration, event capture.Event) error {
		if keys, n := streamsOf(event); slices.Contains(keys[:n], key) {
			m.at = at
			take(event)
		}
		if m.stopped {
			return errEnough
		}
		return nil
	}))
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// sections returns those of one dimension. ordered says which processes' children are compared in order.
func (r *run) sections(dimension capture.Dimension, ordered func(place string) bool) []section {
	switch dimension {
	case capture.DimensionExit:
		return []section{listSection(dimension, r.exitLines())}
	case capture.DimensionOutput, capture.DimensionInput:
		return r.streamSections(dimension)
	case capture.DimensionScreens:
		key := streamKey{name: capture.Terminal}
		if r.facts.Header.Terminal == nil || !r.fullScreen && len(r.facts.Checkpoints) == 0 {
			return nil
		}
		return []section{{dimension, string(dimension), r.making(key, r.screenLines), r.streams[key].digest.Sum64()}}
	case capture.DimensionFiles:
		return []section{{dimension: dimension, name: string(dimension), lines: r.fileLines()}}
	case capture.DimensionProcesses:
		return []section{listSection(dimension, r.processLines(ordered))}
	case capture.DimensionPorts:
		return []section{listSection(dimension, r.portLines())}
	case capture.DimensionCalls:
		return []section{listSection(dimension, r.callLines())}
	default:
		return []section{listSection(dimension, r.leakLines())}
	}
}

func (r *run) making(key streamKey, lines func(streamKey, *lineMaker) error) func(func(line) bool) error {
	return func(emit func(line) bool) error { return lines(key, &lineMaker{emit: emit}) }
}

func (r *run) streamSections(dimension capture.Dimension) []section {
	var sections []section
	for _, key := range slices.SortedFunc(maps.Keys(r.streams), compareStreams) {
		s := section{dimension: capture.DimensionOutput, name: key.String(), digest: r.streams[key].digest.Sum64()}
		switch key.name {
		case "":
			s.dimension, s.digest, s.lines = capture.DimensionInput, 0, r.making(key, r.inputLines)
		case capture.Terminal:
			s.lines = r.making(key, r.transcriptLines)
		default:
			s.lines = r.making(key, r.pipeLines)
		}
		if s.dimension == dimension {
			sections = append(sections, s)
		}
	}
	return sections
}

func compareStreams(a, b streamKey) int {
	if a.command != b.command {
		return a.command - b.command
	}
	order := []capture.Stream{capture.Terminal, capture.Stdout, capture.Stderr}
	return slices.Index(order, a.name) - slices.Index(order, b.name)
}

// gaps says why the run's evidence in a dimension is not whole.
func (r *run) gaps(dimension capture.Dimension) []string {
	var reasons []string
	if !r.integrity.Complete {
		reasons = append(reasons, r.integrity.Problem)
	}
	for _, gap := range r.facts.Gaps {
		if gap.Dimension == dimension && !slices.Contains(reasons, gap.Reason) {
			reasons = append(reasons, gap.Reason)
		}
	}
	switch onTerminal := dimension == capture.DimensionOutput || dimension == capture.DimensionScreens || dimension == capture.DimensionInput; {
	case len(reasons) > 0 || onTerminal:
	case dimension == capture.DimensionExit:
		if r.facts.Ended == nil {
			reasons = append(reasons, "it does not say how the program ended")
		}
	case r.facts.Header.Mode == capture.ModeCast:
		reasons = append(reasons, "an asciicast holds only what the terminal saw")
	}
	return reasons
}

// endsEarly says whether a stream of the dimension may stop in the middle of a line.
func (r *run) endsEarly(dimension capture.Dimension) bool { return len(r.gaps(dimension)) > 0 }

func (r *run) sampled() bool { return r.facts.Header.Tracing == capture.TracingSampled }
