package query

import (
	"context"

	"github.com/procwit/procwit/lsp"
	"github.com/procwit/procwit/lsp/catalog"
)

// A Kind is a kind of question.
type Kind string

// The questions, with the fields of a [Request] that each reads.
const (
	Definition     Kind = "definition"     // Path, Line, Column
	References     Kind = "references"     // Path, Line, Column
	Implementation Kind = "implementation" // Path, Line, Column
	Hover          Kind = "hover"          // Path, Line, Column
	Callers        Kind = "callers"        // Path, Line, Column
	Rename         Kind = "rename"         // Path, Line, Column, Name
	Symbols        Kind = "symbols"        // Path
	Search         Kind = "search"         // Name, and Path if not all of Dir
	Diagnostics    Kind = "diagnostics"    // Paths
)

// A Request is one question. Lines and columns start at 1, and columns count characters.
type Request struct {
	Kind Kind `json:"kind"`
	// Dir is what relative paths start from. The default is the current folder.
	Dir    string `json:"dir,omitzero"`
	Path   string `json:"path,omitzero"`
	Line   int    `json:"line,omitzero"`
	Column int    `json:"column,omitzero"`
	// Name is the name to search for, or the new one.
	Name string `json:"name,omitzero"`
	// Paths are files and folders.
	Paths []string `json:"paths,omitzero"`
	// TimeoutMS bounds the wait for one server's answer. The default is [DefaultTimeout].
	TimeoutMS int64 `json:"timeout_ms,omitzero"`
}

// A Result is an answer. Only the field for the request's kind is set, and its paths are absolute.
type Result struct {
	// Locations answer definition, references, implementation and callers.
	Locations []Location `json:"locations,omitzero"`
	// Hover is Markdown.
	Hover *string `json:"hover,omitzero"`
	// Symbols answer symbols and search.
	Symbols     []Symbol     `json:"symbols,omitzero"`
	Diagnostics []Diagnostic `json:"diagnostics,omitzero"`
	// Edits are what a rename would change. No file is written.
	Edits []Edit `json:"edits,omitzero"`
	// Unconfirmed says why the answer may be stale or incomplete, and is empty if it is neither.
	Unconfirmed string `json:"unconfirmed,omitzero"`
}

// A Location is a range in a file.
type Location struct {
	// Path is a URI for what a server shows that is not a file.
	Path      string `json:"path"`
	Line      int    `json:"line"`
	Column    int    `json:"column"`
	EndLine   int    `json:"end_line"`
	EndColumn int    `json:"end_column"`
	// Text is the line, without the blanks around it. Of a very long line it is the part near the column.
	Text string `json:"text"`
	// Caller is the function that holds a call.
	Caller string `json:"caller,omitzero"`
}

// A Symbol is a declaration.
type Symbol struct {
	Location
	Name string `json:"name"`
	// Kind is such as "function" or "struct".
	Kind      string `json:"kind"`
	Container string `json:"container,omitzero"`
}

// A Diagnostic is a problem in a file.
type Diagnostic struct {
	Location
	// Severity is "error", "warning", "information" or "hint".
	Severity string `json:"severity"`
	Message  string `json:"message"`
	Source   string `json:"source,omitzero"`
	Code     string `json:"code,omitzero"`
}

// An Edit is the change to one file.
type Edit struct {
	Path string `json:"path"`
	// NewPath is set if the file moves.
	NewPath string `json:"new_path,omitzero"`
	// Diff is a unified diff, with paths relative to the request's Dir, for `git apply` or `patch -p1`.
	Diff string `json:"diff"`
}

// An Asker puts a request with canonical paths to one server. set holds the
// caller's values of the variables that the server's entry leaves to clients.
type Asker func(ctx context.Context, target catalog.Target, set []string, request Request) (*Result, error)

// A Selector picks servers of a pool. The zero value picks all.
type Selector struct {
	ID string `json:"id,omitzero"`
	// Dir picks the servers whose root holds this canonical folder, or lies in it.
	Dir string `json:"dir,omitzero"`
}

// Status describes a server of a pool. Its Server is the catalog's id.
type Status struct {
	lsp.Status
	Program string `json:"program"`
	IdleMS  int64  `json:"idle_ms"`
}

// A Log is the end of what a server and its supervisor have logged, with secrets masked.
type Log struct {
	Server string `json:"server"`
	Root   string `json:"root"`
	Text   string `json:"text"`
}
