package query

import (
	"context"
	"slices"
	"strings"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/uri"

	"github.com/procwit/procwit/lsp"
	"github.com/procwit/procwit/lsp/internal/wire"
)

// hearing is what a session has heard without asking. The supervisor's events
// come in the same stream, so nothing is ever put down to the wrong process.
type hearing struct {
	mu      sync.Mutex
	changed chan struct{}
	process *process // nil between processes
	outage  lsp.Event
}

// A process is what is known of one life of the server. The hearing's lock guards it.
type process struct {
	alive context.Context
	die   context.CancelCauseFunc

	progress map[jsonrpc2.ID]work
	// checks counts the runs of the project's own checker that have begun.
	checks    int
	published map[string]publication // by path
	pulls     bool                   // it has registered diagnostics on request
	// loaded is a server's own word that it has read the project, and trouble its word that it could not.
	loaded  bool
	trouble string
}

type work struct {
	Kind    string `json:"kind"`
	Title   string `json:"title"`
	Message string `json:"message"`
}

type publication struct {
	URI         string             `json:"uri"`
	Version     *int               `json:"version"`
	Diagnostics []serverDiagnostic `json:"diagnostics"`
}

func newHearing() *hearing { return &hearing{changed: make(chan struct{})} }

// await blocks until met, which runs under the lock whenever something has been heard.
func (h *hearing) await(ctx context.Context, met func() bool) error {
	for {
		h.mu.Lock()
		done, changed := met(), h.changed
		h.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// read runs look under the lock.
func (h *hearing) read(look func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	look()
}

func (h *hearing) event(event lsp.Event) {
	switch event.Kind {
	case lsp.EventStarted:
		p := &process{progress: map[jsonrpc2.ID]work{}, published: map[string]publication{}}
		p.alive, p.die = context.WithCancelCause(context.Background())
		h.process = p
	case lsp.EventCrashed, lsp.EventRecycled, lsp.EventBackingOff, lsp.EventQuarantined:
		if h.process != nil {
			h.process.die(errCrashed)
		}
		h.process, h.outage = nil, event
	}
}

// handle takes the server's requests and notifications, in order.
func (s *session) handle(_ context.Context, request *jsonrpc2.Request) (any, error) {
	params, h := wire.Value(request.Params()), s.heard
	h.mu.Lock()
	defer h.mu.Unlock()
	close(h.changed)
	h.changed = make(chan struct{})
	switch method := request.Method(); {
	case method == lsp.EventMethod:
		h.event(decoded[lsp.Event](params))
	case method == "workspace/configuration":
		return jsonrpc2.RawMessage(wire.Encode(s.configuration(params))), nil
	case method == "workspace/workspaceFolders":
		return s.folders(), nil
	case method == "workspace/applyEdit":
		return object{"applied": false, "failureReason": "procwit only reads files"}, nil
	case h.process != nil && s.hear(h.process, method, params):
	case method == "window/workDoneProgress/create", method == "window/showMessageRequest",
		method == "client/unregisterCapability", strings.HasSuffix(method, "/refresh"):
	case request.IsCall():
		return nil, jsonrpc2.ErrMethodNotFound
	}
	return nil, nil
}

// hear notes what a message says of a process, and says whether it knows the method.
func (s *session) hear(p *process, method string, params wire.Value) bool {
	switch method {
	case "$/progress":
		progress := decoded[struct {
			Token wire.Value `json:"token"`
			Value work       `json:"value"`
		}](params)
		p.noteProgress(wire.ParseID(progress.Token), progress.Value)
	case "textDocument/publishDiagnostics":
		published := decoded[publication](params)
		p.published[pathOf(published.URI)] = published
	case "client/registerCapability":
		p.register(params)
	case "window/logMessage", "window/showMessage":
		message := decoded[work](params).Message
		s.remark(message)
		p.loaded = p.loaded || s.dialect.loadedBy != nil && s.dialect.loadedBy(message)
	case "experimental/serverStatus": // rust-analyzer
		status := decoded[struct {
			Health    string `json:"health"`
			Quiescent bool   `json:"quiescent"`
			Message   string `json:"message"`
		}](params)
		if p.loaded, p.trouble = status.Quiescent, ""; status.Health != "ok" && !isOnlyAboutSysroot(status.Message) {
			p.trouble = status.Message
		}
	case "language/status": // jdtls
		p.loaded = p.loaded || decoded[struct {
			Type string `json:"type"`
		}](params).Type == "ServiceReady"
	default:
		return false
	}
	return true
}

func (p *process) noteProgress(token jsonrpc2.ID, value work) {
	switch value.Kind {
	case "begin":
		p.progress[token] = value
		if wire.IsCargoCheck(token) {
			p.checks++
		}
	case "end":
		delete(p.progress, token)
	}
}

func (p *process) register(params wire.Value) {
	type registration struct {
		Method string `json:"method"`
	}
	p.pulls = p.pulls || slices.Contains(decoded[struct {
		Registrations []registration `json:"registrations"`
	}](params).Registrations, registration{"textDocument/diagnostic"})
}

// configuration answers with each section that is asked for, or null.
func (s *session) configuration(params wire.Value) []any {
	type item struct {
		Section string `json:"section"`
	}
	sections := []any{}
	for _, asked := range decoded[struct {
		Items []item `json:"items"`
	}](params).Items {
		var value any = s.launch.Entry.Settings
		for name := range strings.FieldsFuncSeq(asked.Section, func(r rune) bool { return r == '.' }) {
			section, _ := value.(object)
			value = section[name]
		}
		sections = append(sections, value)
	}
	return sections
}

// decoded returns as much of value as fits T.
func decoded[T any](value wire.Value) (result T) {
	wire.Decode(value, &result)
	return result
}

// pathOf returns the path of a file URI, and any other as it is.
func pathOf(spelling string) string {
	if parsed, err := uri.Parse(spelling); err == nil && parsed.IsFile() {
		return parsed.FsPath()
	}
	return spelling
}
