package report

import (
	"bytes"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/screen"
)

// A Player is a [capture.Sink] that draws a run's screen. A run on pipes is
// drawn as a terminal of the usual size would have shown both streams.
type Player struct {
	*screen.Terminal
}

// NewPlayer returns a player with a blank screen.
func NewPlayer() Player { return Player{screen.New(80, 24)} }

// Add implements [capture.Sink].
func (p Player) Add(_ time.Duration, event capture.Event) error {
	switch e := event.(type) {
	case capture.Header:
		if e.Terminal != nil {
			p.Resize(e.Terminal.Cols, e.Terminal.Rows)
		}
	case capture.Resize:
		p.Resize(e.Cols, e.Rows)
	case capture.Output:
		_, _ = p.Write(TerminalBytes(e))
	}
	return nil
}

// TerminalBytes returns what a terminal receives of some output: nothing of a
// side command's, and a pipe's with a carriage return before each newline.
func TerminalBytes(output capture.Output) []byte {
	switch {
	case output.Command != 0:
		return nil
	case output.Stream == capture.Terminal:
		return output.Data
	}
	return bytes.ReplaceAll(output.Data, []byte("\n"), []byte("\r\n"))
}
