package query

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"go.lsp.dev/uri"

	"github.com/procwit/procwit/internal/version"
	"github.com/procwit/procwit/lsp/internal/text"
	"github.com/procwit/procwit/lsp/internal/wire"
)

// An object is the parameters of a message that is only ever sent.
type object = map[string]any

// A handshake is the initialize request. It outlives the query that waits for it.
type handshake struct {
	done     chan struct{}
	err      error
	encoding text.Encoding
	pulls    bool // the server gives diagnostics on request
}

func (s *session) shakeHands() *handshake {
	h := &handshake{done: make(chan struct{})}
	go func() {
		defer close(h.done)
		var result wire.Value
		if result, h.err = call[wire.Value](s.open, s, "initialize", s.initializeParams()); h.err != nil {
			return
		}
		var offer struct {
			Capabilities struct {
				Diagnostics wire.Value `json:"diagnosticProvider"`
			} `json:"capabilities"`
		}
		wire.Decode(result, &offer)
		h.encoding, h.pulls = cmp.Or(s.dialect.encoding, text.Negotiated(result)), offer.Capabilities.Diagnostics.Kind() == '{'
		s.notify("initialized", object{})
		if settings := s.launch.Entry.Settings; settings != nil && !s.dialect.asksForSettings {
			s.notify("workspace/didChangeConfiguration", object{"settings": settings})
		}
	}()
	return h
}

// awaitHandshake also begins a new one if the last has failed.
func (s *session) awaitHandshake(ctx context.Context) error {
	if s.handshake == nil {
		s.handshake = s.shakeHands()
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-s.handshake.done:
	}
	err := s.handshake.err
	if err == nil {
		return nil
	}
	s.handshake = nil
	if errors.Is(err, errCrashed) {
		return errOvertaken // by a quarantine, which may be over by now
	}
	return unavailable("launch_failed", 0, "`procwit lsp log` may say more.", "initialize failed: %v", err)
}

func (s *session) folders() []object {
	return []object{{"uri": uri.File(s.launch.Root), "name": filepath.Base(s.launch.Root)}}
}

func (s *session) initializeParams() object {
	kinds := make([]int, len(symbolKinds()))
	for i := range kinds {
		kinds[i] = i + 1
	}
	symbolKind := object{"valueSet": kinds}
	params := object{
		"processId":        os.Getpid(),
		"clientInfo":       object{"name": "procwit", "version": version.Number},
		"rootUri":          uri.File(s.launch.Root),
		"workspaceFolders": s.folders(),
		"capabilities": object{
			"window":       object{"workDoneProgress": true},
			"experimental": object{"serverStatusNotification": true},
			"workspace": object{
				"configuration":         true,
				"workspaceFolders":      true,
				"symbol":                object{"symbolKind": symbolKind},
				"workspaceEdit":         object{"documentChanges": true, "resourceOperations": []string{"create", "rename", "delete"}},
				"didChangeWatchedFiles": object{"dynamicRegistration": true, "relativePatternSupport": true},
			},
			"textDocument": object{
				"hover":              object{"contentFormat": []string{"markdown", "plaintext"}},
				"documentSymbol":     object{"hierarchicalDocumentSymbolSupport": true, "symbolKind": symbolKind},
				"callHierarchy":      object{},
				"rename":             object{},
				"diagnostic":         object{"dynamicRegistration": true},
				"publishDiagnostics": object{"versionSupport": true},
			},
		},
	}
	if options := s.launch.Entry.InitializationOptions; options != nil {
		params["initializationOptions"] = options
	}
	return params
}
