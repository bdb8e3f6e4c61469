package lsp

import (
	"cmp"
	"slices"

	"go.lsp.dev/uri"

	"github.com/procwit/procwit/lsp/internal/text"
	"github.com/procwit/procwit/lsp/internal/wire"
)

const openMethod = "textDocument/didOpen"

// A document is one that the editor has open, with its unsaved text.
type document struct {
	uri        string // as the editor spells it
	languageID string
	version    wire.Value
	text       *text.Buffer
	changed    uint64   // by the mirror's clock
	openIn     *process // the last one to be sent it
	// strikes counts the replays of it that a process did not survive.
	strikes int
	held    bool
}

// A documentKey is the same for all spellings of a URI.
type documentKey string

func keyOf(spelling string) documentKey {
	if parsed, err := uri.Parse(spelling); err == nil && spelling != "" {
		return documentKey(parsed)
	}
	return documentKey(spelling)
}

type identifier struct {
	URI string `json:"uri"`
}

// subject returns the document that a message is about, or "".
func subject(m *wire.Message) documentKey {
	var params struct {
		TextDocument identifier `json:"textDocument"`
		Item         identifier `json:"item"`
	}
	wire.Decode(m.Params, &params)
	return keyOf(cmp.Or(params.TextDocument.URI, params.Item.URI))
}

type documentParams struct {
	TextDocument struct {
		URI        string     `json:"uri"`
		LanguageID string     `json:"languageId"`
		Version    wire.Value `json:"version,omitzero"`
		Text       string     `json:"text"`
	} `json:"textDocument"`
	Changes []struct {
		Range *text.Range `json:"range"`
		Text  string      `json:"text"`
	} `json:"contentChanges,omitzero"`
}

// trackDocument applies and forwards the opening, change or closing of a
// document, and says whether m was one of those.
func (s *Supervisor) trackDocument(m *wire.Message) bool {
	if m.Method != "textDocument/didChange" && m.Method != openMethod && m.Method != "textDocument/didClose" {
		return false
	}
	var params documentParams
	if !wire.Decode(m.Params, &params) {
		s.log.remark("a " + m.Method + " of the editor's does not follow the protocol, and cannot be replayed")
		params = documentParams{}
	}
	p, key := s.process, keyOf(params.TextDocument.URI)
	d := s.mirror.documents[key]
	live, known := p != nil && p.live, p != nil && p.primed && d != nil && d.openIn == p
	if known || live && d == nil {
		p.trial.disturb()
		p.send(m.Method, m.Frame)
	}
	switch {
	case key == "":
		return true
	case m.Method == openMethod:
		fresh := &document{uri: params.TextDocument.URI, languageID: params.TextDocument.LanguageID, text: text.NewBuffer(params.TextDocument.Text)}
		if known || live && d == nil {
			fresh.openIn = p
		}
		d, s.mirror.documents[key] = fresh, fresh
	case d == nil:
		return true
	case m.Method == "textDocument/didClose":
		s.forgetDocument(key)
		return true
	}
	d.edit(params, s.mirror.encoding)
	d.changed = s.mirror.tick()
	if live && d.openIn != p {
		d.open(p)
	}
	return true
}

func (d *document) edit(params documentParams, encoding text.Encoding) {
	for _, change := range params.Changes {
		if change.Range == nil {
			d.text = text.NewBuffer(change.Text)
		} else {
			d.text.Replace(*change.Range, encoding, change.Text)
		}
	}
	d.version, d.strikes, d.held = params.TextDocument.Version, 0, false
}

func (s *Supervisor) forgetDocument(key documentKey) {
	delete(s.mirror.documents, key)
	if len(s.ledger.inFlight)+len(s.ledger.waiting) == 0 {
		clear(s.mirror.closed)
	} else {
		s.mirror.closed[key] = s.mirror.tick()
	}
}

// open sends a process the document as it is now.
func (d *document) open(p *process) {
	var params documentParams
	item := &params.TextDocument
	item.URI, item.LanguageID, item.Version, item.Text = d.uri, d.languageID, d.version, d.text.String()
	p.send(openMethod, wire.Notification(openMethod, params))
	d.openIn = p
}

// unopened returns the documents that p should have and has not, the last edited last.
func (m *mirror) unopened(p *process) []*document {
	var documents []*document
	for _, d := range m.documents {
		if !d.held && d.openIn != p {
			documents = append(documents, d)
		}
	}
	slices.SortFunc(documents, func(a, b *document) int { return cmp.Compare(a.changed, b.changed) })
	return documents
}

func (m *mirror) openAll(p *process) {
	for _, d := range m.unopened(p) {
		d.open(p)
	}
}

func (m *mirror) changedSince(key documentKey, order uint64) bool {
	if d := m.documents[key]; d != nil {
		return d.changed > order
	}
	return m.closed[key] > order
}
