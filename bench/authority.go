package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/harness"
	"github.com/procwit/procwit/scenarios"
)

func authorityBenchmarks() []benchmark {
	return []benchmark{{"decision", decision}, {"mcp-step", mcpStep}}
}

func millisecondsRow(work string, took time.Duration, peer string, value time.Duration, target float64) row {
	return row{work: work, ours: short(took), peer: peer, value: float64(value) / float64(time.Millisecond), unit: " ms", target: target}
}

// decision times the worst case: every grant is for this project, and only the oldest covers the request.
func decision(l *lab) ([]row, error) {
	grants := make([]string, 1000)
	for i := range grants {
		grants[i] = fmt.Sprintf(`{"id": "%08x", "lifetime": "project", "project": %q, "allow": ["write=/srv/%d", "env=V%[3]d"]}`, i, l.dir, i)
	}
	if err := l.write("state/grants.json", `{"format": 1, "grants": [`+strings.Join(grants, ",")+"]}"); err != nil {
		return nil, err
	}
	auth, err := authority.Open(authority.Options{StateDir: filepath.Join(l.dir, "state"), ConfigDir: l.dir})
	if err != nil {
		return nil, err
	}
	request := authority.Request{Capability: authority.Capture, Project: l.dir, Scope: authority.Scope{Write: []string{"/srv/0/out"}, Env: []string{"V0"}}}
	times, err := race(1000, func() error {
		_, err := auth.Authorize(request)
		return err
	})
	if err != nil {
		return nil, err
	}
	return []row{millisecondsRow("a decision against 1,000 grants, logged", times[0], "none", times[0], 1)}, nil
}

// mcpStep times one turn with a program on a full screen: a line, and the wait
// for its answer. Over MCP that includes the client's own work.
func mcpStep(l *lab) ([]row, error) {
	const scenario = "run: [sed, -u, s/^/answer:/]"
	line := strings.Repeat("word ", 14)
	steps := []json.RawMessage{fmt.Appendf(nil, `{"line": %q}`, line), fmt.Appendf(nil, `{"wait": %q}`, "answer:"+line)}
	ctx := context.Background()

	session, err := l.openSession(ctx, scenario)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	parsed := make([]scenarios.Step, len(steps))
	for i, source := range steps {
		if parsed[i], err = scenarios.ParseStep(source); err != nil {
			return nil, err
		}
	}
	inGo := func() error {
		for _, step := range parsed {
			if done, err := session.Do(ctx, step); err != nil || done.Failure != "" {
				return errors.Join(err, errors.New(done.Failure))
			}
		}
		return nil
	}

	client, err := sdk.NewClient(&sdk.Implementation{Name: "bench"}, nil).Connect(ctx, &sdk.CommandTransport{Command: l.command(l.procwit, "mcp")}, nil)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	call := func(tool string, arguments map[string]any) error {
		result, err := client.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: arguments})
		if err != nil {
			return err
		}
		if text := result.Content[0].(*sdk.TextContent).Text; result.IsError || strings.Contains(text, `"failure"`) {
			return errors.New(text)
		}
		return nil
	}
	if err := call("terminal_open", map[string]any{"scenario": scenario}); err != nil {
		return nil, err
	}
	times, err := race(1000, func() error { return call("terminal_step", map[string]any{"terminal": "t1", "steps": steps}) }, inGo)
	if err != nil {
		return nil, err
	}
	return []row{millisecondsRow("what MCP adds to a turn at a live terminal", times[0], "in Go "+short(times[1]), times[0]-times[1], 2)}, nil
}

func (l *lab) openSession(ctx context.Context, source string) (*harness.Session, error) {
	s, err := scenarios.Parse(filepath.Join(l.dir, "live.yaml"), []byte(source))
	if err != nil {
		return nil, err
	}
	options := harness.Options{Capture: filepath.Join(l.dir, "live.pwcap")}
	request, err := harness.Request(s, options)
	if err != nil {
		return nil, err
	}
	auth, err := authority.Open(authority.Options{StateDir: l.dir + "/state", ConfigDir: l.dir + "/config"})
	if err != nil {
		return nil, err
	}
	permit, err := auth.Authorize(request)
	if err != nil {
		return nil, err
	}
	return harness.Open(ctx, s, permit, options)
}
