package query

import (
	"cmp"
	"context"
	"strings"

	"go.lsp.dev/uri"

	"github.com/procwit/procwit/lsp/internal/text"
)

// A serverSymbol is a DocumentSymbol, or else a SymbolInformation, of the protocol.
type serverSymbol struct {
	Name      string         `json:"name"`
	Kind      int            `json:"kind"`
	Container string         `json:"containerName"`
	Location  *place         `json:"location"`
	Selection text.Range     `json:"selectionRange"`
	Children  []serverSymbol `json:"children"`
}

// symbolKinds are in the order of the protocol's numbers.
func symbolKinds() []string {
	return []string{
		"file", "module", "namespace", "package", "class", "method", "property", "field", "constructor", "enum", "interface", "function", "variable",
		"constant", "string", "number", "boolean", "array", "object", "key", "null", "enum_member", "struct", "event", "operator", "type_parameter",
	}
}

// named returns the name of one of the protocol's numbers, which start at 1.
func named(names []string, number int, otherwise string) string {
	if number < 1 || number > len(names) {
		return otherwise
	}
	return names[number-1]
}

func (q *inquiry) symbols(ctx context.Context) error {
	found, err := call[[]serverSymbol](ctx, q.session, "textDocument/documentSymbol", about(q.request.Path))
	q.result.Symbols = []Symbol{}
	q.addSymbols(found, "")
	return err
}

func (q *inquiry) addSymbols(found []serverSymbol, container string) {
	for _, s := range found {
		at := cmp.Or(s.Location, &place{URI: string(uri.File(q.request.Path)), Range: s.Selection})
		if location, exists := q.locate(at.URI, at.Range); exists {
			q.result.Symbols = append(q.result.Symbols, Symbol{location, s.Name, named(symbolKinds(), s.Kind, "symbol"), cmp.Or(s.Container, container)})
		}
		q.addSymbols(s.Children, s.Name)
	}
}

// search keeps the symbols whose name holds the one asked for. Each server has its own idea of a fuzzy match.
func (q *inquiry) search(ctx context.Context) error {
	found, err := call[[]serverSymbol](ctx, q.session, "workspace/symbol", object{"query": q.request.Name})
	q.result.Symbols = []Symbol{}
	name := strings.ToLower(q.request.Name)
	for i, s := range found {
		qualified := strings.ToLower(s.Container + "." + s.Name + " " + s.Container + "::" + s.Name)
		if strings.Contains(strings.ToLower(s.Name), name) || strings.ContainsAny(name, ".:") && strings.Contains(qualified, name) {
			q.addSymbols(found[i:i+1], "")
		}
	}
	if limit := q.dialect.searchLimit; limit > 0 && len(found) >= limit {
		q.result.doubt("%s stops at %d symbols, so there may be more", q.launch.ID, limit)
	}
	return err
}
