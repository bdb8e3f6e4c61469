package export

import (
	"bytes"
	"cmp"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/internal/screen"
)

// A recorder is a [capture.Sink] that gathers a run for the page.
type recorder struct {
	*report.Loader
	budget   int
	film     *film
	timeline *timeline
	excerpt  excerpt
	now      time.Duration
	unpinned int // checkpoints without a frame of their own
	sought   *sought
}

// A sought is this run's side of the first divergence, whose screen the film must keep.
type sought struct {
	dimension capture.Dimension
	section   string
	spot      compare.Spot
	frame     *int
}

func newRecorder(budget int, wanted *sought) *recorder {
	r := &recorder{Loader: report.NewLoader(), budget: budget, timeline: newTimeline(), sought: wanted}
	r.film, r.excerpt.budget = newFilm(r.Player.Terminal, r.share(filmShare)), r.share(outputShare)/2
	r.Player.OnLine = r.excerpt.add
	keep := r.Player.OnFrame
	// A program often paints its last picture and leaves the alternate screen in one write.
	r.Player.OnFrame = func(lines []screen.Line) {
		keep(lines)
		wanted := r.reached(capture.DimensionScreens)
		if index := r.film.pin(func() *frame { return r.film.frameOf(lines) }, wanted); wanted {
			r.sought.frame = index
		}
	}
	return r
}

func (r *recorder) share(hundredths int) int { return r.budget / 100 * hundredths }

func (r *recorder) seeking() bool { return r.sought != nil && r.sought.frame == nil }

// reached says whether the divergence is in that dimension, and its time has come.
func (r *recorder) reached(dimension capture.Dimension) bool {
	return r.seeking() && r.sought.dimension == dimension && r.now >= r.sought.spot.At
}

func (r *recorder) keepSought() {
	if r.seeking() {
		r.sought.frame = r.film.pin(r.film.look, true)
	}
}

// Add implements [capture.Sink].
func (r *recorder) Add(at time.Duration, event capture.Event) error {
	if r.now = at; r.seeking() && at > r.sought.spot.At {
		r.keepSought()
	}
	output, ok := event.(capture.Output)
	if !ok || !r.reached(capture.DimensionOutput) || r.sought.section != "output" && r.sought.section != string(capture.Stdout) {
		return r.take(event)
	}
	// One write may scroll the line that differs out of sight.
	for line := range bytes.Lines(output.Data) {
		output.Data = line
		if err := r.take(output); err != nil {
			return err
		}
		if r.excerpt.total+r.Player.LinesAboveCursor() >= r.sought.spot.Line {
			r.keepSought()
		}
	}
	return nil
}

func (r *recorder) take(event capture.Event) error {
	switch event.(type) {
	case capture.Output, capture.Resize:
		r.film.willChange(r.now)
	case capture.Input:
		r.film.willAnswer()
	}
	err := cmp.Or(r.Loader.Add(r.now, event), r.timeline.Add(r.now, event))
	if _, ok := event.(capture.Checkpoint); ok {
		mark := &r.timeline.marks[len(r.timeline.marks)-1]
		if mark.Frame = r.film.pin(r.film.look, false); mark.Frame == nil {
			r.unpinned++
		}
		if r.reached(capture.DimensionScreens) {
			r.keepSought()
		}
	}
	return err
}
