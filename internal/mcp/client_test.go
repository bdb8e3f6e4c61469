package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/testkit"
)

// newUser returns a user on a machine that can enforce the default grant, whose daemon ends with the test.
func newUser(t *testing.T) *testkit.User {
	u := testkit.NewUser(t)
	u.Write(".git/HEAD", "")
	if result := u.Run("policy", "explain", u.Write("plain.yaml", "run: 'true'")); result.Code != 0 {
		testkit.Lacking(t, "needs confinement: "+result.Stdout+result.Stderr)
	}
	t.Cleanup(func() { u.Run("daemon", "stop") })
	return u
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// A client is the SDK's, connected to the real binary.
type client struct {
	*sdk.ClientSession
	t       *testing.T
	command *exec.Cmd
	outputs map[string]*jsonschema.Resolved
}

// fields are a call's arguments.
type fields = map[string]any

func connect(t *testing.T, u *testkit.User, flags ...string) *client {
	t.Helper()
	return connectWith(t, u, nil, "", flags...)
}

func connectWith(t *testing.T, u *testkit.User, options *sdk.ClientOptions, protocol string, flags ...string) *client {
	t.Helper()
	c := &client{t: t, command: u.Command(append([]string{"mcp"}, flags...)...), outputs: map[string]*jsonschema.Resolved{}}
	c.command.Stderr = os.Stderr
	var err error
	c.ClientSession, err = sdk.NewClient(&sdk.Implementation{Name: "test"}, options).
		Connect(context.Background(), &sdk.CommandTransport{Command: c.command}, &sdk.ClientSessionOptions{ProtocolVersion: protocol})
	check(t, err)
	t.Cleanup(func() { _ = c.Close() })
	for tool, err := range c.Tools(t.Context(), nil) {
		check(t, err)
		schema := testkit.Decode[jsonschema.Schema](t, string(must(json.Marshal(tool.OutputSchema))))
		c.outputs[tool.Name] = must(schema.Resolve(nil))
	}
	return c
}

// try returns the text of a result, which it holds to the tool's schema and to a size that a model can read.
func (c *client) try(tool string, arguments fields) (text string, failed bool) {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
	check(c.t, err)
	if text = result.Content[0].(*sdk.TextContent).Text; len(text) > 3*maxText {
		c.t.Fatalf("%s gave %d bytes", tool, len(text))
	}
	if !result.IsError {
		check(c.t, c.outputs[tool].Validate(result.StructuredContent))
	}
	return text, result.IsError
}

func use[Out any](c *client, tool string, arguments fields) Out {
	c.t.Helper()
	text, failed := c.try(tool, arguments)
	if failed {
		c.t.Fatalf("%s: %s", tool, text)
	}
	return testkit.Decode[Out](c.t, text)
}

// fails checks that a call fails with a remedy, for that reason or else in that category.
func (c *client) fails(why, tool string, arguments fields) fault.Description {
	c.t.Helper()
	text, failed := c.try(tool, arguments)
	got := testkit.Decode[struct{ Error fault.Description }](c.t, text).Error
	if !failed || got.Reason != why && got.Category != why || got.Remedy == "" {
		c.t.Fatalf("%s %.200v gave %s, want %s with a remedy", tool, arguments, text, why)
	}
	return got
}

// card makes a call that is refused, and returns the id of the card that it raised.
func (c *client) card(reason, tool string, arguments fields) string {
	c.t.Helper()
	remedy := c.fails(reason, tool, arguments).Remedy
	_, rest, found := strings.Cut(remedy, "procwit approve ")
	if !found {
		c.t.Fatalf("no card in: %s", remedy)
	}
	return rest[:len("A1B2-C3D4")]
}

// background makes a call whose end the test may not wait for.
func (c *client) background(ctx context.Context, params *sdk.CallToolParams) <-chan *sdk.CallToolResult {
	done := make(chan *sdk.CallToolResult, 1)
	go func() {
		result, _ := c.CallTool(ctx, params)
		done <- result
	}()
	return done
}

// running says whether a process has marker in its command line.
func running(marker string) bool {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if line, _ := os.ReadFile(path); strings.Contains(string(line), marker) {
			return true
		}
	}
	return false
}

func lines(rows []string) string { return strings.Join(rows, "\n") }
