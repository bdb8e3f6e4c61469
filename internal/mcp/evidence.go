package mcp

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/internal/daemon/events"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/internal/screen"
	"github.com/procwit/procwit/normalize"
)

// A part is one view of a capture.
type part string

const (
	partSummary   part = "summary"
	partOutput    part = "output"
	partProcesses part = "processes"
	partFiles     part = "files"
)

type showInput struct {
	Capture string `json:"capture"`
	Part    part   `json:"part,omitempty" jsonschema:"by default summary"`
	Offset  int64  `json:"offset,omitempty" jsonschema:"the byte at which the page starts"`
}

type showOutput struct {
	Text       string `json:"text"`
	Bytes      int64  `json:"bytes" jsonschema:"the size of the whole part"`
	NextOffset int64  `json:"next_offset,omitempty" jsonschema:"where the next page starts, if there is one"`
	Incomplete string `json:"incomplete,omitempty" jsonschema:"why the capture is not whole"`
}

// A page keeps a window of all that is written to it.
type page struct {
	offset, written int64
	kept            []byte
}

func (p *page) Write(data []byte) (int, error) {
	rest := data[min(max(p.offset-p.written, 0), int64(len(data))):]
	p.kept = append(p.kept, rest[:min(len(rest), maxText+utf8.UTFMax-len(p.kept))]...)
	p.written += int64(len(data))
	return len(data), nil
}

func (c *call) show(ctx context.Context, in showInput) (out showOutput, err error) {
	if in.Offset < 0 {
		return out, fault.New(fault.Usage, "the offset is negative").Cure("Give 0, or the next_offset of the last page.")
	}
	paths, err := c.readable(ctx, in.Capture)
	if err != nil {
		return out, err
	}
	window, loader := &page{offset: in.Offset}, report.NewLoader()
	var sink capture.Sink = loader
	if in.Part == partOutput {
		sink = plainOutput(window)
	}
	integrity, err := capture.Replay(report.Until(ctx, report.Source(paths[0])), sink)
	if err == nil && in.Part != partOutput {
		err = writePart(window, in.Part, loader.Summary(integrity))
	}
	out = showOutput{Text: events.Cut(string(window.kept), maxText), Bytes: window.written, Incomplete: integrity.Problem}
	if end := in.Offset + int64(len(out.Text)); end < out.Bytes {
		out.NextOffset = end
	}
	return out, err
}

// plainOutput writes what the program and its side commands printed, without escape sequences.
func plainOutput(w io.Writer) capture.Sink {
	var (
		stripper screen.Stripper
		plain    []byte
	)
	return capture.SinkFunc(func(_ time.Duration, event capture.Event) (err error) {
		if output, ok := event.(capture.Output); ok {
			plain = stripper.Append(plain[:0], output.Data)
			_, err = w.Write(plain)
		}
		return err
	})
}

func writePart(w io.Writer, which part, summary *report.Summary) error {
	switch which {
	case partProcesses:
		for _, p := range summary.Processes {
			end := "end not seen"
			if p.Exit != nil {
				end = p.Exit.String()
			}
			fmt.Fprintf(w, "%d (parent %d, %s, %s): %s\n", p.ID, p.Parent, end, p.Duration, report.CommandLine(p.Argv...))
		}
	case partFiles:
		for _, change := range summary.Files {
			fmt.Fprintf(w, "%s %s (%s)\n", change.Change, report.FileName(change), report.DescribeFile(change))
			if change.After != nil && change.After.Content != nil {
				fmt.Fprint(w, report.Indent("  ", string(*change.After.Content)))
			}
		}
	default:
		return report.Show(w, report.Style{}, summary)
	}
	return nil
}

type compareInput struct {
	A         string              `json:"a" jsonschema:"a capture"`
	B         string              `json:"b" jsonschema:"another capture"`
	Ignore    []capture.Dimension `json:"ignore,omitempty" jsonschema:"dimensions to leave out: exit, output, screens, input, files, processes, ports, calls, leaks"`
	Normalize []string            `json:"normalize,omitempty" jsonschema:"forms that match each other: timestamps, durations, uuids, addresses, or a regular expression"`
}

type compareOutput struct {
	Verdict    compare.Verdict                       `json:"verdict" jsonschema:"same, different or inconclusive"`
	Dimensions map[capture.Dimension]compare.Verdict `json:"dimensions"`
	Report     string                                `json:"report"`
}

func (c *call) compare(ctx context.Context, in compareInput) (out compareOutput, err error) {
	paths, err := c.readable(ctx, in.A, in.B)
	if err != nil {
		return out, err
	}
	options := compare.Options{Ignore: in.Ignore, Names: [2]string{c.relative(paths[0]), c.relative(paths[1])}}
	for _, text := range in.Normalize {
		rule := capture.Rule{Match: text}
		if slices.Contains(normalize.RuleNames(), text) {
			rule = capture.Rule{Name: text}
		}
		options.Rules = append(options.Rules, rule)
	}
	result, err := compare.Captures(report.Until(ctx, report.Source(paths[0])), report.Until(ctx, report.Source(paths[1])), options)
	if err != nil {
		return out, err
	}
	var text strings.Builder
	report.Comparison(&text, report.Style{}, result, options.Names)
	return compareOutput{result.Verdict, result.Dimensions, cut(text.String(), maxText)}, nil
}
