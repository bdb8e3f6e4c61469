package query

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/procwit/procwit/lsp/internal/text"
	"github.com/procwit/procwit/lsp/internal/wire"
)

// An inquiry is one attempt at a request.
type inquiry struct {
	*session
	process *process
	request Request
	files   map[string]*file
	result  *Result
	// again says that the answer must be asked for once more, now that a file is open.
	again bool
}

// A place is a Location or a LocationLink of the protocol.
type place struct {
	URI       string     `json:"uri"`
	Range     text.Range `json:"range"`
	TargetURI string     `json:"targetUri"`
	Target    text.Range `json:"targetSelectionRange"`
}

func (q *inquiry) run(ctx context.Context) error {
	q.trim()
	if err := q.sync(); err != nil {
		return err
	}
	for _, path := range q.request.files() {
		f, err := q.file(path)
		if err != nil {
			return err
		}
		if q.dialect.compiles {
			q.showAnew(f)
		} else {
			q.show(f)
		}
	}
	if err := q.catchUp(ctx); err != nil {
		return err
	}
	for q.again = true; q.again; {
		q.again, q.result = false, &Result{Unconfirmed: q.result.Unconfirmed}
		if err := q.ask(ctx); err != nil {
			return err
		}
	}
	q.noteTrouble()
	return nil
}

func (q *inquiry) ask(ctx context.Context) error {
	switch q.request.Kind {
	case Symbols:
		return q.symbols(ctx)
	case Search:
		return q.search(ctx)
	case Diagnostics:
		return q.diagnose(ctx)
	}
	position, err := q.files[q.request.Path].position(q.request.Line, q.request.Column, q.handshake.encoding)
	if err != nil {
		return err
	}
	params := about(q.request.Path)
	params["position"] = position
	switch q.request.Kind {
	case Hover:
		return q.hover(ctx, params)
	case Callers:
		return q.callers(ctx, params)
	case Rename:
		return q.rename(ctx, params)
	case References:
		params["context"] = object{"includeDeclaration": true}
	}
	found, err := call[wire.Value](ctx, q.session, "textDocument/"+string(q.request.Kind), params)
	q.result.Locations = []Location{}
	for _, p := range oneOrMany[place](found) {
		if p.TargetURI != "" {
			p.URI, p.Range = p.TargetURI, p.Target
		}
		if location, exists := q.locate(p.URI, p.Range); exists {
			q.result.Locations = append(q.result.Locations, location)
		}
	}
	return err
}

// oneOrMany decodes a result that may be null, a value or a list of values.
func oneOrMany[T any](value wire.Value) []T {
	switch value.Kind() {
	case '[':
		return decoded[[]T](value)
	case '{', '"':
		return []T{decoded[T](value)}
	}
	return nil
}

// file reads each file once, so that all of an answer is about one text.
func (q *inquiry) file(path string) (*file, error) {
	if f := q.files[path]; f != nil {
		return f, nil
	}
	f, err := readFile(path)
	if err == nil {
		q.files[path] = f
	}
	return f, err
}

// mentioned returns a file that an answer points into at a line.
func (q *inquiry) mentioned(path string, line int) (*file, error) {
	f, err := q.file(path)
	// Of the servers that read a byte order mark from disk, some count it and some do not.
	if err == nil && f.hadBOM && line == 0 && q.documents[path] == nil && q.isSource(path) {
		q.show(f)
		q.again = true
	}
	return f, err
}

// locate puts a server's range into the user's terms. An index can outlive a file, which then does not exist.
func (q *inquiry) locate(spelling string, r text.Range) (location Location, exists bool) {
	location = Location{Path: pathOf(spelling), Line: r.Start.Line + 1, Column: r.Start.Character + 1, EndLine: r.End.Line + 1, EndColumn: r.End.Character + 1}
	if !filepath.IsAbs(location.Path) {
		return location, true
	}
	f, err := q.mentioned(location.Path, r.Start.Line)
	if errors.Is(err, fs.ErrNotExist) {
		return location, false
	} else if err != nil {
		q.result.doubt("%v", err)
		return location, true
	}
	column, excerpt, inside := f.column(r.Start, q.handshake.encoding)
	if !inside && r.Start != (text.Position{Line: len(f.lines)}) {
		q.result.doubt("%s points past the end of %s", q.launch.ID, f.path)
	}
	location.Column, location.Text = column, strings.ToValidUTF8(string(bytes.TrimSpace(excerpt)), "\uFFFD")
	location.EndColumn, _, _ = f.column(r.End, q.handshake.encoding)
	return location, true
}

func (q *inquiry) hover(ctx context.Context, params object) error {
	type markup struct {
		Language string `json:"language"`
		Value    string `json:"value"`
	}
	found, err := call[struct {
		Contents wire.Value `json:"contents"`
	}](ctx, q.session, "textDocument/hover", params)
	var parts []string
	for _, part := range oneOrMany[wire.Value](found.Contents) {
		switch m := decoded[markup](part); {
		case part.Kind() == '"':
			parts = append(parts, decoded[string](part))
		case m.Language != "":
			parts = append(parts, "```"+m.Language+"\n"+m.Value+"\n```")
		default:
			parts = append(parts, m.Value)
		}
	}
	q.result.Hover = new(strings.TrimSpace(strings.Join(parts, "\n\n")))
	return err
}

func (q *inquiry) callers(ctx context.Context, params object) error {
	type incoming struct {
		From struct {
			Name string `json:"name"`
			URI  string `json:"uri"`
		} `json:"from"`
		Ranges []text.Range `json:"fromRanges"`
	}
	callees, err := call[[]wire.Value](ctx, q.session, "textDocument/prepareCallHierarchy", params)
	if err != nil {
		return err
	}
	q.result.Locations = []Location{}
	for _, callee := range callees {
		calls, err := call[[]incoming](ctx, q.session, "callHierarchy/incomingCalls", object{"item": callee})
		if err != nil {
			return err
		}
		for _, c := range calls {
			for _, r := range c.Ranges {
				if location, exists := q.locate(c.From.URI, r); exists {
					location.Caller = c.From.Name
					q.result.Locations = append(q.result.Locations, location)
				}
			}
		}
	}
	return nil
}
