package lsp

import (
	"strings"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/normalize"
)

// A Server is the command of a language server that speaks on its standard input and output.
type Server struct {
	// Name is for events and messages. The default is the base name of Path.
	Name string
	// Path is the program, and Argv its arguments, beginning with its own name.
	Path string
	Argv []string
	// Dir and Env are its working folder and its whole environment.
	Dir string
	Env []string
}

// Request returns what the authority must allow for the server to start.
// Servers run a project's build scripts, and nothing confines them.
func (s Server) Request() authority.Request {
	return authority.Request{
		Capability: authority.LSP,
		Scope:      authority.Scope{Executables: []string{s.Path}, Network: authority.External, Unconfined: true},
		Project:    s.Dir,
		Command:    s.Mask(strings.Join(s.Argv, " ")),
	}
}

// Mask hides the secrets of the server's environment in text.
func (s Server) Mask(text string) string { return normalize.NewMasker(nil, s.secrets()).String(text) }

func (s Server) secrets() normalize.Secrets { return normalize.InheritedSecrets(s.Env, nil) }
