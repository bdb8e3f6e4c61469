package mcp

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/internal/fault"
)

const progressPeriod = time.Second

// A call is one use of a tool.
type call struct {
	*server
	request *sdk.CallToolRequest
	// doing is what progress reports say.
	doing atomic.Pointer[string]
	// question, if set, is the result: the client asks its user, and calls again.
	question sdk.InputRequestMap
}

// addTool serves a method of call. The SDK's own typed tools would answer bad
// arguments without a category or a remedy.
func addTool[In, Out any](s *server, tool sdk.Tool, serve func(*call, context.Context, In) (Out, error)) {
	arguments := argumentSchema[In]()
	tool.InputSchema, tool.OutputSchema = arguments.Schema(), schemaOf[Out]()
	s.protocol.AddTool(&tool, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		in, err := decode[In](arguments, request.Params.Arguments)
		if err != nil {
			return failure(fault.New(fault.Usage, "the arguments of %s are wrong: %.500s", tool.Name, err).Cure("Follow the tool's input schema."))
		}
		c := &call{server: s, request: request}
		var out Out
		err = c.work(ctx, func(ctx context.Context) (err error) {
			out, err = serve(c, ctx, in)
			return err
		})
		switch {
		case c.question != nil:
			return &sdk.CallToolResult{InputRequests: c.question}, nil
		case err != nil:
			return failure(err)
		}
		text, err := wire.Codec{}.Marshal(out)
		return &sdk.CallToolResult{Content: textContent(text), StructuredContent: json.RawMessage(text)}, err
	})
}

func textContent(text []byte) []sdk.Content {
	return []sdk.Content{&sdk.TextContent{Text: string(text)}}
}

// failure has no structured content, which clients would hold against the tool's output schema.
func failure(err error) (*sdk.CallToolResult, error) {
	described := fault.Describe(err)
	described.Message = cut(described.Message, maxText)
	text, err := wire.Codec{}.Marshal(struct {
		Error fault.Description `json:"error"`
	}{described})
	return &sdk.CallToolResult{IsError: true, Content: textContent(text)}, err
}

// work calls do with a context that also ends with the connection, and reports progress meanwhile.
func (c *call) work(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	if token := c.request.Params.GetProgressToken(); token != nil {
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			c.reportProgress(ctx, token)
		}()
		defer func() { // no report may follow the result
			cancel()
			<-stopped
		}()
	}
	c.working.RLock()
	defer c.working.RUnlock()
	if c.ctx.Err() != nil {
		return fault.New(fault.Unavailable, "the connection is ending").Cure("Connect again.")
	}
	return do(ctx)
}

// reportProgress counts seconds, which also keeps a client from timing out.
func (c *call) reportProgress(ctx context.Context, token any) {
	ticker := time.NewTicker(progressPeriod)
	defer ticker.Stop()
	for report := (sdk.ProgressNotificationParams{ProgressToken: token}); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if report.Progress++; c.doing.Load() != nil {
			report.Message = *c.doing.Load()
		}
		_ = c.request.Session.NotifyProgress(ctx, &report) // a client that has gone ends the call anyway
	}
}

func (c *call) say(doing string) { c.doing.Store(&doing) }
