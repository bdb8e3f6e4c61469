package mcp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/daemon/agent"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
)

// askByResult is the first version of the protocol in which a server asks by
// ending the call, rather than in the middle of it.
const askByResult = "2026-07-28"

// authorize names the tool in the request, so that an approval for once is good for no other.
func (c *call) authorize(ctx context.Context, request authority.Request) (*authority.Permit, error) {
	request.Tool = c.request.Params.Name
	return c.agent.Authorize(ctx, request, c.elicit)
}

// elicit puts a card to the user through the client's own dialog. The answer
// arrives beside a call's arguments, where a model cannot write.
func (c *call) elicit(ctx context.Context, card authority.Card) (authority.Answer, error) {
	capabilities := c.request.ClientCapabilities()
	if capabilities == nil || capabilities.Elicitation == nil || capabilities.Elicitation.Form == nil && capabilities.Elicitation.URL != nil {
		return "", errors.ErrUnsupported
	}
	if c.request.ProtocolVersion() < askByResult {
		c.say("waiting for the user's answer")
		reply, err := c.request.Session.Elicit(ctx, dialog(card))
		if err != nil {
			return "", err
		}
		return answerOf(reply)
	}
	if reply, ok := c.request.Params.InputResponses[card.Fingerprint].(*sdk.ElicitResult); ok {
		return answerOf(reply)
	}
	c.question = sdk.InputRequestMap{card.Fingerprint: dialog(card)}
	return "", agent.ErrAsked
}

const dialogField = "allow"

func dialog(card authority.Card) *sdk.ElicitParams {
	var text strings.Builder
	fmt.Fprintf(&text, "procwit: %s.\n", report.Safe(card.Summary))
	if card.Command != "" {
		fmt.Fprintf(&text, "\nCommand: %s", report.Safe(card.Command))
	}
	fmt.Fprintf(&text, "\nProject: %s", report.Safe(card.Project))
	for _, need := range card.Needs {
		fmt.Fprintf(&text, "\nNeeds: %s", report.Safe(need))
	}
	return &sdk.ElicitParams{Message: text.String(), RequestedSchema: &jsonschema.Schema{
		Type: "object", Required: []string{dialogField},
		Properties: map[string]*jsonschema.Schema{dialogField: {
			Type: "string", Title: "Allow it?", Description: "once: this call. connection: this scope, until the agent disconnects.",
			Enum: []any{string(authority.Deny), string(authority.Once), string(authority.ForConnection)},
		}},
	}}
}

// answerOf takes a dialog that was dismissed for no answer: clients without a user do that.
func answerOf(reply *sdk.ElicitResult) (authority.Answer, error) {
	switch choice, chosen := reply.Content[dialogField].(string); {
	case reply.Action == "decline":
		return authority.Deny, nil
	case reply.Action == "accept" && chosen:
		return authority.Answer(choice), nil
	}
	return "", errors.New("the dialog was dismissed")
}

// resolve leaves ".." for the file system, which alone knows where it leads after a link.
func (c *call) resolve(path string) string {
	if filepath.IsAbs(path) || path == "" {
		return path
	}
	return c.agent.Root() + "/" + path
}

// relative shortens a path inside the root.
func (c *call) relative(path string) string {
	return strings.TrimPrefix(path, strings.TrimSuffix(c.agent.Root(), "/")+"/")
}

// readable returns the canonical form of paths that the agent may have read.
func (c *call) readable(ctx context.Context, paths ...string) ([]string, error) {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		resolved[i] = c.resolve(path)
	}
	permit, err := c.authorize(ctx, authority.Request{Capability: authority.EvidenceRead, Scope: authority.Scope{Read: resolved}})
	for i := 0; err == nil && i < len(resolved); i++ {
		if resolved[i], err = permit.CheckRead(resolved[i]); err == nil {
			err = checkOrdinary(resolved[i])
		}
	}
	return resolved, err
}

// checkOrdinary refuses a FIFO or a device, which could block for good, or be the client's own input.
func checkOrdinary(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return fault.New(fault.Input, "%s is not a regular file", path).Cure("Name a regular file.")
	}
	return nil
}

// writable returns the canonical form of a path that the agent may have written,
// and makes its folder. The suffix keeps that from being any other file of the project.
func (c *call) writable(ctx context.Context, path, suffix string) (string, error) {
	canonical, err := authority.Canonical(c.resolve(path))
	if err != nil {
		return "", err
	}
	if !strings.HasSuffix(canonical, suffix) {
		return "", fault.New(fault.Input, "%s does not end in %s", canonical, suffix).Cure("Give it a name that does.")
	}
	permit, err := c.authorize(ctx, authority.Request{Capability: authority.EvidenceWrite, Scope: authority.Scope{Write: []string{canonical}}})
	if err == nil {
		canonical, err = permit.CheckWrite(canonical)
	}
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(canonical), 0o755); err != nil {
		return "", cannotWrite(canonical, err)
	}
	return canonical, checkOrdinary(canonical)
}
