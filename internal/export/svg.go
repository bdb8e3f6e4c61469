package export

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/internal/screen"
)

// A Moment picks a screen. The zero value is the end of the run.
type Moment struct {
	Checkpoint string         // the first of that name
	At         *time.Duration // counted from the start
}

// A still is a screen without its blank rows at the end.
type still struct {
	cols int
	rows [][]stroke
}

func stillOf(cols int, lines []screen.Line) *still {
	s := &still{cols: cols}
	for _, line := range lines {
		s.rows = append(s.rows, strokesOf(line.Cells()))
	}
	for len(s.rows) > 1 && len(s.rows[len(s.rows)-1]) == 0 {
		s.rows = s.rows[:len(s.rows)-1]
	}
	return s
}

// SVG writes one screen as a picture of a terminal window.
func SVG(w io.Writer, source capture.Source, moment Moment) (capture.Integrity, error) {
	var picture *still
	loader := report.NewLoader()
	integrity, err := capture.Replay(source, capture.SinkFunc(func(at time.Duration, event capture.Event) error {
		checkpoint, _ := event.(capture.Checkpoint)
		if picture == nil && (moment.Checkpoint != "" && checkpoint.Name == moment.Checkpoint || moment.At != nil && at > *moment.At) {
			cols, _ := loader.Player.Size()
			picture = stillOf(cols, loader.Player.Lines())
		}
		return loader.Add(at, event)
	}))
	if err != nil {
		return integrity, err
	}
	summary := loader.Summary(integrity)
	if picture == nil && moment.Checkpoint != "" {
		return integrity, noSuchCheckpoint(moment.Checkpoint, summary)
	}
	title := summary.Title()
	if !integrity.Complete {
		title = "(" + report.Flaw(integrity.Altered) + " capture) " + title
	}
	cols, _ := loader.Player.Size()
	_, err = io.WriteString(w, cmp.Or(picture, stillOf(cols, summary.LastPicture())).svg(title))
	return integrity, err
}

func noSuchCheckpoint(name string, summary *report.Summary) error {
	err := fault.New(fault.Input, "the capture has no checkpoint %q", name)
	if len(summary.Checkpoints) == 0 {
		return err.Cure("It has none at all. Leave --checkpoint out for the final screen, or pick a time with --at.")
	}
	var names []string
	for _, checkpoint := range summary.Checkpoints {
		names = append(names, fmt.Sprintf("%q", checkpoint.Name))
	}
	return err.Cure("Name one of %s.", report.Truncate(strings.Join(names, ", "), 400))
}

// The measures of the picture, in pixels.
const (
	fontSize    = 15
	columnWidth = 9
	rowHeight   = 19
	baseline    = 14
	margin      = 16
	titleHeight = 34
)

func (s *still) svg(title string) string {
	width, height := s.cols*columnWidth+2*margin, titleHeight+len(s.rows)*rowHeight+2*margin
	var out strings.Builder
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" role="img" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d"
 font-family="ui-monospace, SFMono-Regular, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="%[3]d" fill="%[4]s">
<title>%[5]s</title>
<rect width="%[1]d" height="%[2]d" rx="10" fill="%[6]s"/>
<path d="M0 %[7]dH%[1]d" stroke="#2a303b"/>
<text x="%[8]d" y="22" font-size="12" fill="#8d97a7">%[9]s</text>
<g transform="translate(%[8]d %[10]d)">
`, width, height, fontSize, hexColor(screen.DefaultForeground), escapeXML(title), hexColor(screen.DefaultBackground),
		titleHeight, margin, escapeXML(report.Truncate(title, s.cols)), titleHeight+margin)
	for y, row := range s.rows {
		x := 0
		for _, stroke := range row {
			writeStroke(&out, stroke, x*columnWidth, y*rowHeight)
			x += stroke.columns()
		}
	}
	return out.String() + "</g>\n</svg>\n"
}

func writeStroke(out *strings.Builder, s stroke, x, y int) {
	width := s.columns() * columnWidth
	if s.Paint.Background != "" {
		fmt.Fprintf(out, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s" shape-rendering="crispEdges"/>`+"\n", x, y, width, rowHeight, s.Paint.Background)
	}
	if strings.TrimSpace(s.Text) == "" && s.Paint.Decoration == "" {
		return
	}
	// Browsers do not inherit xml:space.
	fmt.Fprintf(out, `<text xml:space="preserve" x="%d" y="%d" textLength="%d"`, x, y+baseline, width)
	attribute := func(present bool, name, value string) {
		if present {
			fmt.Fprintf(out, ` %s="%s"`, name, value)
		}
	}
	attribute(s.Paint.Color != "", "fill", s.Paint.Color)
	attribute(s.Paint.Bold, "font-weight", "bold")
	attribute(s.Paint.Italic, "font-style", "italic")
	attribute(s.Paint.Decoration != "", "text-decoration", s.Paint.Decoration)
	fmt.Fprintf(out, ">%s</text>\n", escapeXML(strings.Repeat(s.Text, max(s.Count, 1))))
}

func escapeXML(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text)) // a Builder does not fail
	return out.String()
}
