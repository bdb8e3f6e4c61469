package lsp

import (
	"maps"
	"slices"

	"go.lsp.dev/jsonrpc2"

	"github.com/procwit/procwit/lsp/internal/wire"
)

const (
	progressMethod    = "$/progress"
	diagnosticsMethod = "textDocument/publishDiagnostics"
	unregisterMethod  = "client/unregisterCapability"
)

// traces are what servers have put into the editor, and only they would take away again.
type traces struct {
	progress      map[jsonrpc2.ID]wire.Value // the open tokens
	registrations []registration
	diagnosed     map[documentKey]diagnosis // where the editor shows some
}

type registration struct {
	ID     string `json:"id"`
	Method string `json:"method"`
}

type unregisterParams struct {
	Registrations []registration `json:"unregisterations"` // the protocol's spelling
}

type diagnosis struct {
	uri string
	// stale says that an old process published it.
	stale bool
}

type progressParams struct {
	Token wire.Value `json:"token"`
	Value struct {
		Kind string `json:"kind"`
	} `json:"value"`
}

type diagnosticsParams struct {
	URI         string     `json:"uri"`
	Diagnostics []struct{} `json:"diagnostics"`
}

func newTraces() traces {
	return traces{progress: map[jsonrpc2.ID]wire.Value{}, diagnosed: map[documentKey]diagnosis{}}
}

// track notes what a request or notification of p's leaves in the editor.
func (t *traces) track(p *process, m *wire.Message) {
	switch m.Method {
	case progressMethod:
		var params progressParams
		wire.Decode(m.Params, &params)
		switch params.Value.Kind {
		case "begin":
			t.progress[wire.ParseID(params.Token)] = params.Token
		case "end":
			delete(t.progress, wire.ParseID(params.Token))
		case "report":
		default:
			p.sentPartial = true
		}
	case diagnosticsMethod:
		var params diagnosticsParams
		if wire.Decode(m.Params, &params); len(params.Diagnostics) > 0 {
			t.diagnosed[keyOf(params.URI)] = diagnosis{uri: params.URI}
		} else {
			delete(t.diagnosed, keyOf(params.URI))
		}
	case "client/registerCapability":
		var params struct {
			Registrations []registration `json:"registrations"`
		}
		wire.Decode(m.Params, &params)
		t.drop(params.Registrations)
		t.registrations = append(t.registrations, params.Registrations...)
	case unregisterMethod:
		var params unregisterParams
		wire.Decode(m.Params, &params)
		t.drop(params.Registrations)
	}
}

// checking says whether rust-analyzer runs `cargo check`, which it does only once it has loaded the project.
func (t *traces) checking() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(t.progress)), wire.IsCargoCheck)
}

func (t *traces) drop(gone []registration) {
	t.registrations = slices.DeleteFunc(t.registrations, func(r registration) bool { return slices.Contains(gone, r) })
}

// endTraces takes back what must not outlast a process even for a moment.
func (s *Supervisor) endTraces() {
	for _, token := range s.traces.progress {
		params := progressParams{Token: token}
		params.Value.Kind = "end"
		s.toEditor.Push(wire.Notification(progressMethod, params))
	}
	clear(s.traces.progress)
	for key, d := range s.traces.diagnosed {
		s.traces.diagnosed[key] = diagnosis{d.uri, true}
	}
	s.orphanQuestions()
}

// unregister takes back the old process's capabilities. It waits for the new
// process, because until then the editor must go on sending what they ask for.
func (s *Supervisor) unregister() {
	if len(s.traces.registrations) > 0 {
		s.ask(unregisterMethod, unregisterParams{s.traces.registrations})
		s.traces.registrations = nil
	}
}

// clearStaleDiagnostics removes those that the new process has not confirmed: it
// says nothing about a file that was mended while no server ran. Clearing them
// any earlier would make the others flicker.
func (s *Supervisor) clearStaleDiagnostics() {
	maps.DeleteFunc(s.traces.diagnosed, func(_ documentKey, d diagnosis) bool {
		if d.stale {
			s.toEditor.Push(wire.Notification(diagnosticsMethod, diagnosticsParams{URI: d.uri}))
		}
		return d.stale
	})
}
