package mcp

import (
	"context"
	"strings"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/harness"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/scenarios"
)

const captureSuffix = ".pwcap"

type runInput struct {
	Path     string `json:"path,omitempty" jsonschema:"a scenario file"`
	Scenario string `json:"scenario,omitempty" jsonschema:"a scenario's text; its relative paths start from the root"`
	Capture  string `json:"capture,omitempty" jsonschema:"where to write the capture, NAME.pwcap; by default a new file in .procwit"`
}

// An ending is what came of a run or a live terminal.
type ending struct {
	Exit    string   `json:"exit,omitempty" jsonschema:"such as exit 0 or signal TERM"`
	Screen  []string `json:"screen" jsonschema:"the last screen, a row at a time; show has all the output"`
	Report  string   `json:"report,omitempty" jsonschema:"what failed, and what the run was kept from"`
	Capture string   `json:"capture"`
}

type runOutput struct {
	Verdict string `json:"verdict" jsonschema:"passed, failed or inconclusive"`
	ending
}

func (c *call) run(ctx context.Context, in runInput) (out runOutput, err error) {
	s, err := c.scenario(ctx, in)
	if err != nil {
		return out, err
	}
	permit, options, err := c.prepare(ctx, s, in.Capture, "")
	if err != nil {
		return out, err
	}
	options.Sink = capture.SinkFunc(func(_ time.Duration, event capture.Event) error {
		if step, ok := event.(capture.Step); ok {
			c.say("after " + step.Text)
		}
		return nil
	})
	result, err := harness.Run(ctx, s, permit, options)
	if err != nil {
		return out, err
	}
	return runOutput{result.Verdict(), c.ending(s.Path, options.Capture, result)}, nil
}

func (c *call) scenario(ctx context.Context, in runInput) (*scenarios.Scenario, error) {
	if (in.Path == "") == (in.Scenario == "") {
		return nil, fault.New(fault.Usage, "run needs one scenario").Cure("Give either path or scenario.")
	}
	if in.Path == "" {
		return c.parse(in.Scenario, "")
	}
	paths, err := c.readable(ctx, in.Path)
	if err != nil {
		return nil, err
	}
	return scenarios.Load(paths[0])
}

// parse reads a scenario that will be at path, or without one in the root.
func (c *call) parse(text, path string) (*scenarios.Scenario, error) {
	s, err := scenarios.Parse(path, []byte(text))
	if err == nil && path == "" {
		s.Here = c.agent.Root()
	}
	return s, err
}

// prepare gets the permit last, so that no lesser mistake uses up an approval.
// The remark is for the person who is asked.
func (c *call) prepare(ctx context.Context, s *scenarios.Scenario, capturePath, remark string) (permit *authority.Permit, options harness.Options, err error) {
	if capturePath == "" {
		options.Capture, err = c.scratchFile(ctx, "run", captureSuffix)
	} else {
		options.Capture, err = c.writable(ctx, capturePath, captureSuffix)
	}
	if err != nil {
		return nil, options, err
	}
	request, err := harness.Request(s, options)
	if err != nil {
		return nil, options, err
	}
	request.Command += remark
	permit, err = c.authorize(ctx, request)
	return permit, options, err
}

func (c *call) ending(scenarioPath, capturePath string, result *harness.Result) ending {
	var failures strings.Builder
	report.Failures(&failures, report.Style{}, c.relative(scenarioPath), result.Facts, nil)
	e := ending{Screen: fitScreen(result.Screen), Report: cut(failures.String(), maxText), Capture: c.relative(capturePath)}
	if ended := result.Facts.Ended; ended != nil {
		e.Exit = ended.Status.String()
	}
	return e
}

// fitScreen leaves out the blank rows at the end, and those of a huge screen that do not fit.
func fitScreen(rows []string) []string {
	omitted := 0
	if rows = fit(report.TrimRows(rows), &omitted); omitted > 0 {
		rows = append(rows, cutMark)
	}
	return rows
}
