package lsp

import (
	"strings"
	"time"

	"github.com/procwit/procwit/lsp/internal/wire"
)

const pullMethod = "textDocument/diagnostic"

// A resultKey names a result that later requests can ask for the changes to.
type resultKey struct {
	method   string
	document documentKey
}

// withoutOldResult asks a new process for a whole result where the editor may be
// asking for the changes since one of an old process. Both may count their ids from 1.
func (p *process) withoutOldResult(r *request) []byte {
	method := strings.TrimSuffix(r.Method, "/delta")
	if method != "textDocument/semanticTokens/full" && method != pullMethod && method != "workspace/diagnostic" {
		return r.Frame
	}
	r.renews = resultKey{method, subject(r.Message)}
	var params map[string]wire.Value
	if p.renewed[r.renews] || !wire.Decode(r.Params, &params) {
		return r.Frame
	}
	if params["previousResultIds"] != nil {
		params["previousResultIds"] = wire.Value("[]")
	}
	delete(params, "previousResultId")
	return wire.Request(r.RawID, method, params)
}

// noteResult records that the editor now has a result of p's to build on.
func (p *process) noteResult(r *request) {
	if r.renews.method != "" && !r.cancelled {
		p.renewed[r.renews] = true
	}
}

// mustFinish says whether the cancellation of r is kept from p. A restart makes an
// editor pull diagnostics in a burst, each pull cancelling the last. pyright
// answers a cancelled one with none, and later says that they are unchanged.
func (p *process) mustFinish(r *request) bool {
	return r != nil && r.Method == pullMethod && p.settling()
}

// overtaken says whether a process dropped r only because it was still loading the project.
func (s *Supervisor) overtaken(p *process, r *request, reply *wire.Message) bool {
	var failure wire.Error
	return p.hasty && p.live && p.settling() && wire.Decode(reply.Error, &failure) && failure.Code == wire.ContentModified &&
		readOnly(r.Method) && !r.cancelled && !s.mirror.changedSince(subject(r.Message), r.order)
}

// settling says whether p has had its replay only lately.
func (p *process) settling() bool { return time.Since(p.trial.replayed) < loadLimit }
