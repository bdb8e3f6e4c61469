package query

import (
	"strings"

	"github.com/procwit/procwit/lsp/catalog"
	"github.com/procwit/procwit/lsp/internal/text"
)

// A dialect is how to be sure of one server's answers. The protocol does not say
// when a server is ready or has taken in a change, and each has its own way.
// The zero value is the most careful, for servers that procwit does not know.
type dialect struct {
	// inputs are patterns for the names of files, other than sources and root markers, that answers depend on.
	inputs []string
	// watches says that it takes in a reported change of a source before the next request.
	// Otherwise changed sources are opened, and one that is deleted means a new server.
	watches bool
	// reloads says the same of the other inputs, but for root markers. Otherwise their change means a new server.
	reloads bool
	// prompt says that it answers no request before it is ready to. Otherwise it
	// is waited for until it reports no work and uses no CPU.
	prompt bool
	// announces says that it tells when it has loaded the project; loadedBy recognizes that among its log messages.
	announces bool
	loadedBy  func(message string) bool
	// compiles says that it parses each open file once, with what that includes,
	// and knows other files only from a compilation database.
	compiles        bool
	asksForSettings bool
	diagnostics     diagnosticSource
	// encoding is how it counts characters, if that is not what it says.
	encoding text.Encoding
	// searchLimit is the number of symbols at which it cuts a search short.
	searchLimit int
}

type diagnosticSource int

const (
	pulledOrPushed   diagnosticSource = iota
	pulled                            // also before it has registered that
	fromTSServer                      // its pushed ones have no version
	pulledAndChecked                  // its own, and those of `cargo check`
)

func dialectOf(id string) dialect {
	scriptInputs := []string{"tsconfig*.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock"}
	switch id {
	case catalog.Gopls:
		return dialect{
			inputs:  []string{"go.sum", "go.work.sum", "modules.txt", "*.s", "*.c", "*.h"},
			watches: true, reloads: true, prompt: true, searchLimit: 100,
		}
	case catalog.TypeScript:
		return dialect{inputs: []string{"*.json", "pnpm-lock.yaml", "yarn.lock"}, watches: true, reloads: true, prompt: true}
	case catalog.TypeScriptLanguageServer:
		return dialect{inputs: scriptInputs, prompt: true, diagnostics: fromTSServer}
	case catalog.Pyright:
		return dialect{
			inputs: []string{"uv.lock", "poetry.lock"}, prompt: true, announces: true, asksForSettings: true, diagnostics: pulled,
			loadedBy: func(message string) bool {
				return strings.HasPrefix(message, "Found ") && strings.Contains(message, " source file") || strings.HasPrefix(message, "No source files found")
			},
		}
	case catalog.Pylsp:
		return dialect{encoding: text.UTF32}
	case catalog.RustAnalyzer:
		return dialect{prompt: true, announces: true, diagnostics: pulledAndChecked, searchLimit: 128}
	case catalog.Clangd:
		return dialect{inputs: []string{"compile_commands.json", "*.inc", "*.def", "*.inl", "*.ipp", "*.tpp"}, compiles: true}
	case catalog.Jdtls:
		return dialect{announces: true}
	}
	return dialect{}
}

// isLoadError says whether a progress is the one that gopls leaves open while it cannot load a project.
func (w work) isLoadError() bool { return w.Title == "Error loading workspace" }

// isOnlyAboutSysroot recognizes rust-analyzer's warning that it could not fetch
// the standard library's private dependencies, which no project can name.
func isOnlyAboutSysroot(message string) bool {
	const warning = "Failed to read Cargo metadata with dependencies for "
	return strings.HasPrefix(message, warning+"sysroot") && !strings.Contains(message, warning+"`")
}
