package query

import (
	"context"
	"maps"
	"slices"
	"strings"

	"go.lsp.dev/uri"

	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/lsp/internal/text"
	"github.com/procwit/procwit/lsp/internal/wire"
)

// SeverityError is the severity of a [Diagnostic] that stops a build.
const SeverityError = "error"

func severities() []string { return []string{SeverityError, "warning", "information", "hint"} }

type serverDiagnostic struct {
	Range    text.Range `json:"range"`
	Severity int        `json:"severity"`
	Code     wire.Value `json:"code"`
	Source   string     `json:"source"`
	Message  string     `json:"message"`
}

func (q *inquiry) diagnose(ctx context.Context) error {
	from := q.diagnosticSource()
	if q.dialect.diagnostics == pulledAndChecked {
		if err := q.patiently(ctx, "is still running its check", q.awaitCheck); err != nil {
			return err
		}
	}
	q.result.Diagnostics = []Diagnostic{}
	for _, path := range q.request.Paths {
		found, err := from(ctx, path)
		if err != nil && fault.Describe(err).Category == fault.Input { // such as a file that no build includes
			q.result.doubt("%s was not checked: %v", path, err)
		} else if err != nil {
			return err
		}
		for _, d := range found {
			if line, ok := q.files[path].line(d.Range.Start.Line); ok && d.Source == "pyflakes" { // it counts bytes
				offset, _ := text.UTF8.Advance(line, d.Range.Start.Character)
				d.Range.Start.Character = q.handshake.encoding.Units(line[:offset])
			}
			location, _ := q.locate(string(uri.File(path)), d.Range)
			code := strings.Trim(string(d.Code), `"`)
			if d.Code.Kind() == 'n' {
				code = ""
			}
			q.result.Diagnostics = append(q.result.Diagnostics, Diagnostic{location, named(severities(), d.Severity, SeverityError), d.Message, d.Source, code})
		}
	}
	return nil
}

func (q *inquiry) diagnosticSource() func(ctx context.Context, path string) ([]serverDiagnostic, error) {
	pulls := q.handshake.pulls
	q.heard.read(func() { pulls = pulls || q.process.pulls })
	switch source := q.dialect.diagnostics; {
	case source == fromTSServer:
		return q.askTSServer
	case source == pulledAndChecked:
		return q.pullAndCheck
	case source == pulled || pulls:
		return q.pull
	}
	return q.awaitPublication
}

func (q *inquiry) pull(ctx context.Context, path string) ([]serverDiagnostic, error) {
	report, err := call[struct {
		Items []serverDiagnostic `json:"items"`
	}](ctx, q.session, "textDocument/diagnostic", about(path))
	return report.Items, err
}

// awaitPublication waits for the diagnostics of a version that is newer than every change on disk.
func (q *inquiry) awaitPublication(ctx context.Context, path string) (found []serverDiagnostic, err error) {
	d := q.showAnew(q.files[path])
	var published publication
	arrived := func() bool {
		published = q.process.published[path]
		return published.Version != nil && *published.Version == d.version
	}
	err = q.patiently(ctx, "has not caught up with "+path, func(ctx context.Context) error {
		if q.dialect.compiles {
			return q.heard.await(ctx, arrived)
		}
		// An unknown server may publish in stages, without a version, or not at all for a clean file.
		confirmed := false
		if q.heard.read(func() { confirmed = arrived() }); confirmed && d.settled {
			return nil
		}
		for range quietRounds {
			if err := q.awaitCalm(ctx, firstCalmSpan); err != nil {
				return err
			}
			if q.heard.read(func() { confirmed = arrived() }); confirmed {
				d.settled = true
				return nil
			}
		}
		q.result.doubt("%s published no diagnostics for this version of %s", q.launch.ID, path)
		return nil
	})
	return published.Diagnostics, err
}

// quietRounds is for how many calm spans a server may hold its diagnostics back.
const quietRounds = 5

// askTSServer goes past typescript-language-server to the compiler, which answers for the text that it has.
func (q *inquiry) askTSServer(ctx context.Context, path string) (found []serverDiagnostic, err error) {
	type point struct {
		Line   int `json:"line"`
		Offset int `json:"offset"`
	}
	type response struct {
		Success bool `json:"success"`
		Body    []struct {
			Start    point      `json:"start"`
			End      point      `json:"end"`
			Text     string     `json:"text"`
			Code     wire.Value `json:"code"`
			Category string     `json:"category"`
		} `json:"body"`
	}
	for _, command := range []string{"syntacticDiagnosticsSync", "semanticDiagnosticsSync"} {
		reply, err := call[response](ctx, q.session, "workspace/executeCommand", object{
			"command": "typescript.tsserverRequest", "arguments": []any{command, object{"file": uri.File(path)}},
		})
		if err != nil {
			return nil, err
		}
		if !reply.Success {
			q.result.doubt("tsserver did not check %s", path)
		}
		for _, d := range reply.Body {
			found = append(found, serverDiagnostic{
				Range: text.Range{
					Start: text.Position{Line: d.Start.Line - 1, Character: d.Start.Offset - 1},
					End:   text.Position{Line: d.End.Line - 1, Character: d.End.Offset - 1},
				},
				Severity: slices.Index([]string{"error", "warning", "message", "suggestion"}, d.Category) + 1,
				Code:     d.Code, Source: "typescript", Message: d.Text,
			})
		}
	}
	return found, nil
}

// awaitCheck has rust-analyzer run `cargo check` on the files as they are. Its own analysis misses most errors.
func (q *inquiry) awaitCheck(ctx context.Context) error {
	now := mark{q.process, q.changes}
	if q.checked == now {
		return nil
	}
	idle := func() bool {
		return !slices.ContainsFunc(slices.Collect(maps.Keys(q.process.progress)), wire.IsCargoCheck)
	}
	// A check that is under way may have read the old files.
	var begun int
	if err := q.flush(ctx); err != nil {
		return err
	}
	if err := q.heard.await(ctx, func() bool { begun = q.process.checks; return idle() }); err != nil {
		return err
	}
	q.notify("rust-analyzer/runFlycheck", object{"textDocument": nil})
	for finished := false; !finished; {
		if err := q.heard.await(ctx, func() bool { return q.process.checks > begun && idle() }); err != nil {
			return err
		}
		// It publishes what it found after it has reported the end.
		if err := q.flush(ctx); err != nil {
			return err
		}
		q.heard.read(func() { finished = idle() })
	}
	q.checked = now
	return nil
}

// pullAndCheck adds to the compiler's diagnostics those of rust-analyzer's own that say something else.
func (q *inquiry) pullAndCheck(ctx context.Context, path string) (found []serverDiagnostic, err error) {
	own, err := q.pull(ctx, path)
	q.heard.read(func() { found = slices.Clone(q.process.published[path].Diagnostics) })
	for _, d := range own {
		if !slices.ContainsFunc(found, func(other serverDiagnostic) bool {
			return other.Range.Start.Line == d.Range.Start.Line && string(other.Code) == string(d.Code)
		}) {
			found = append(found, d)
		}
	}
	return found, err
}
