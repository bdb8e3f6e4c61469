package lsp

import (
	"maps"
	"slices"
	"strings"

	"go.lsp.dev/jsonrpc2"

	"github.com/procwit/procwit/lsp/internal/text"
	"github.com/procwit/procwit/lsp/internal/wire"
)

// A mirror is all that the editor has told servers, and a new process must hear again.
type mirror struct {
	initialize   *wire.Message
	initializeID jsonrpc2.ID
	awaited      bool // the editor has had no reply to initialize
	encoding     text.Encoding
	// settings holds the last notification of each kind, in the order in which they came.
	settings       []setting
	added, removed []folder
	documents      map[documentKey]*document
	// closed says when a document was closed, while a request about it may be open.
	closed map[documentKey]uint64
	// notebooks holds each open notebook's notifications.
	notebooks map[documentKey][]*wire.Message
	clock     uint64
}

type setting struct {
	kind string
	*wire.Message
}

type folder struct {
	URI  string `json:"uri"`
	Name string `json:"name"`
}

type foldersParams struct {
	Event struct {
		Added   []folder `json:"added"`
		Removed []folder `json:"removed"`
	} `json:"event"`
}

const foldersMethod = "workspace/didChangeWorkspaceFolders"

func newMirror() mirror {
	return mirror{
		documents: map[documentKey]*document{}, closed: map[documentKey]uint64{},
		notebooks: map[documentKey][]*wire.Message{},
	}
}

// tick orders the editor's messages.
func (m *mirror) tick() uint64 {
	m.clock++
	return m.clock
}

func (m *mirror) begin(initialize *wire.Message) {
	m.initialize, m.initializeID, m.awaited = initialize, initialize.ID, true
}

// track records a notification of state other than a text document's, and says whether it was one.
func (m *mirror) track(message *wire.Message) bool {
	switch message.Method {
	case "initialized", "$/setTrace":
		m.set(message.Method, message)
	case "workspace/didChangeConfiguration":
		// Some editors send one section at a time.
		var sections struct {
			Settings map[string]wire.Value `json:"settings"`
		}
		wire.Decode(message.Params, &sections)
		m.set(message.Method+strings.Join(slices.Sorted(maps.Keys(sections.Settings)), "\x00"), message)
	case foldersMethod:
		var params foldersParams
		wire.Decode(message.Params, &params)
		for _, f := range params.Event.Removed {
			m.removed, m.added = offset(m.removed, m.added, f)
		}
		for _, f := range params.Event.Added {
			m.added, m.removed = offset(m.added, m.removed, f)
		}
	case "notebookDocument/didOpen", "notebookDocument/didChange", "notebookDocument/didClose":
		m.trackNotebook(message)
	default:
		return false
	}
	return true
}

func (m *mirror) set(kind string, message *wire.Message) {
	m.settings = append(slices.DeleteFunc(m.settings, func(s setting) bool { return s.kind == kind }), setting{kind, message})
}

// offset lets f cancel its entry in opposite, or else adds it to same.
func offset(same, opposite []folder, f folder) (_, _ []folder) {
	if i := slices.IndexFunc(opposite, func(other folder) bool { return keyOf(other.URI) == keyOf(f.URI) }); i >= 0 {
		return same, slices.Delete(opposite, i, i+1)
	}
	return append(same, f), opposite
}

func (m *mirror) trackNotebook(message *wire.Message) {
	var params struct {
		Notebook identifier `json:"notebookDocument"`
	}
	wire.Decode(message.Params, &params)
	if key := keyOf(params.Notebook.URI); message.Method == "notebookDocument/didClose" {
		delete(m.notebooks, key)
	} else {
		m.notebooks[key] = append(m.notebooks[key], message)
	}
}

// prime gives an initialized process all the state but the text documents.
func (s *Supervisor) prime(p *process) {
	m := &s.mirror
	for _, setting := range m.settings {
		p.send(setting.Method, setting.Frame)
	}
	if len(m.added)+len(m.removed) > 0 {
		var params foldersParams
		params.Event.Added, params.Event.Removed = m.added, m.removed
		p.send(foldersMethod, wire.Notification(foldersMethod, params))
	}
	for _, messages := range m.notebooks {
		for _, message := range messages {
			p.send(message.Method, message.Frame)
		}
	}
	p.primed = true
}

// goLive opens the documents that a primed process lacks, and lets everything through.
func (s *Supervisor) goLive(p *process) {
	if s.status.State == StateStopped {
		return
	}
	s.mirror.openAll(p)
	p.live = true
	if !p.initializedAt.IsZero() {
		s.status.State = StateRunning
	}
	s.release(p)
}

// refresh asks the editor to fetch again what it has cached, as far as it can.
func (s *Supervisor) refresh() {
	type feature struct {
		Refresh bool `json:"refreshSupport"`
	}
	var params struct {
		Capabilities struct {
			Workspace map[string]wire.Value `json:"workspace"`
		} `json:"capabilities"`
	}
	wire.Decode(s.mirror.initialize.Params, &params)
	for _, name := range []string{"codeLens", "diagnostics", "foldingRange", "inlayHint", "inlineValue", "semanticTokens"} {
		if f := new(feature); wire.Decode(params.Capabilities.Workspace[name], f) && f.Refresh {
			s.ask("workspace/"+strings.Replace(name, "diagnostics", "diagnostic", 1)+"/refresh", nil)
		}
	}
}
