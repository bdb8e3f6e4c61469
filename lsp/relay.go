package lsp

import (
	"errors"
	"fmt"
	"io"
	"time"

	"go.lsp.dev/jsonrpc2"

	"github.com/procwit/procwit/lsp/internal/text"
	"github.com/procwit/procwit/lsp/internal/wire"
)

const (
	// maxBacklog is how many bytes may wait for one side before the other is no longer read.
	maxBacklog = 256 << 20
	// largeFrame is the size from which larger pipes pay. They are rationed per user, so most never get them.
	largeFrame = 256 << 10
	// emptyAnswer is the size below which a result may mean "nothing found".
	emptyAnswer = 64
)

func (s *Supervisor) newReader(in io.Reader, from string) *wire.Reader {
	return wire.NewReader(in, func(text []byte) {
		s.log.remark(fmt.Sprintf("skipped text from %s that is not a frame, or too large a one: %.200q", from, s.server.Mask(string(text))))
	})
}

// readEditor relays the editor's messages until it leaves.
func (s *Supervisor) readEditor(in io.Reader) {
	defer s.leave()
	reader := s.newReader(in, "the editor")
	for s.leaving.Err() == nil {
		m, err := reader.Next()
		refusal, refused := errors.AsType[*wire.Refusal](err)
		if err != nil && !refused {
			return
		}
		s.mu.Lock()
		if refused {
			s.refuseFromEditor(refusal)
		} else {
			s.fromEditor(m)
		}
		p := s.process
		s.unlock()
		if p != nil {
			p.out.Wait(maxBacklog, nil)
			s.makeRoom(p, m)
		}
	}
}

// readServer relays a process's messages until it falls silent.
func (s *Supervisor) readServer(p *process) {
	reader := s.newReader(p.stdout, s.server.Name)
	for {
		m, err := reader.Next()
		refusal, refused := errors.AsType[*wire.Refusal](err)
		if err != nil && !refused {
			p.fail(endNow(silenced, "it closed its output"))
			return
		}
		// A wrapper that has lost its worker goes on answering, with nothing.
		if !refused && m.Method == "" && len(m.Result) < emptyAnswer {
			if cause := p.tree.lostWorker(); cause != "" {
				p.fail(endNow(workerLost, cause))
				return
			}
		}
		s.mu.Lock()
		p.heard++
		if refused {
			s.refuseFromServer(p, refusal)
		} else {
			s.fromServer(p, m)
		}
		s.unlock()
		s.toEditor.Wait(maxBacklog, p.Done())
		s.makeRoom(p, m)
	}
}

func (s *Supervisor) makeRoom(p *process, m *wire.Message) {
	if m != nil && len(m.Frame) >= largeFrame {
		s.widen()
		p.widen()
	}
}

func (s *Supervisor) fromEditor(m *wire.Message) {
	p := s.process
	switch {
	case m.Method == "":
		s.replyToServer(m)
	case m.Method == "exit":
		if p != nil && p.live {
			p.send(m.Method, m.Frame)
		}
		s.leave()
	case m.IsRequest():
		s.request(m)
	case m.Method == cancelMethod:
		s.cancel(m)
	case s.trackDocument(m):
	case s.mirror.track(m):
		if p != nil && p.primed {
			p.send(m.Method, m.Frame)
		}
	case p != nil && p.live:
		p.trial.disturb()
		p.send(m.Method, m.Frame)
	default:
		s.postpone(s.newRequest(m))
	}
}

func (s *Supervisor) fromServer(p *process, m *wire.Message) {
	switch {
	case m.IsRequest():
		s.askEditor(p, m)
	case m.Method == cancelMethod:
		s.withdrawQuestion(p, m)
	case m.Method != "":
		s.traces.track(p, m)
		s.toEditor.Push(m.Frame)
	case !m.ID.IsValid(): // an error about a frame that it could not read
		s.toEditor.Push(m.Frame)
	case !p.initializeSent.IsZero() && p.initializedAt.IsZero() && m.ID == s.mirror.initializeID:
		s.finishInitialize(p, m)
	case p.trial.answered(m):
	default:
		s.replyToEditor(p, m)
	}
}

// finishInitialize takes a process's reply to initialize. The editor gets only the first.
func (s *Supervisor) finishInitialize(p *process, m *wire.Message) {
	awaited := s.mirror.awaited
	if awaited {
		s.mirror.awaited = false
		s.toEditor.Push(m.Frame)
	}
	switch {
	case m.Failed() && awaited:
		// The editor may try again, with this same process.
		s.mirror.initialize, p.initializeSent = nil, time.Time{}
		if !p.live {
			s.prime(p)
			s.goLive(p)
		}
		return
	case m.Failed():
		var failure wire.Error
		wire.Decode(m.Error, &failure)
		p.fail(endNow(rejected, "initialize failed: "+failure.Message))
		return
	case awaited:
		s.mirror.encoding = text.Negotiated(m.Result)
	case text.Negotiated(m.Result) != s.mirror.encoding:
		p.fail(endNow(rejected, "it now counts positions in another encoding, so the editor must start it afresh"))
		return
	}
	p.initializedAt, p.hasty = time.Now(), isHasty(m.Result)
	p.tree.enlistWorkers()
	s.unregister()
	if p.live {
		s.status.State = StateRunning
	}
	close(p.initialized)
}

// refuseFromEditor answers a frame that cannot be forwarded.
func (s *Supervisor) refuseFromEditor(refusal *wire.Refusal) {
	s.log.remark("from the editor, " + refusal.Reason)
	m, failure := refusal.Message, wire.Error{Code: jsonrpc2.ParseError, Message: "procwit: " + refusal.Reason}
	if _, asked := s.ledger.questions[m.ID]; asked && m.Method == "" {
		s.replyToServer(wire.FailureMessage(m.RawID, failure))
	} else if m.Method == "" || m.IsRequest() {
		s.toEditor.Push(wire.Failure(m.RawID, failure))
	} else {
		s.tell(fmt.Sprintf("%s did not get a %s: %s", s.server.Name, m.Method, refusal.Reason))
	}
}

// refuseFromServer sees to it that whoever waits for a frame that cannot be forwarded gets an error.
func (s *Supervisor) refuseFromServer(p *process, refusal *wire.Refusal) {
	reason := "from " + s.server.Name + ", " + refusal.Reason
	s.log.remark(reason)
	switch m := refusal.Message; {
	case m.IsRequest():
		p.send("", wire.Failure(m.RawID, wire.Error{Code: jsonrpc2.ParseError, Message: "procwit: " + refusal.Reason}))
	case m.ID.IsValid():
		s.fromServer(p, wire.FailureMessage(m.RawID, wire.Error{Code: jsonrpc2.InternalError, Message: "procwit: " + reason}))
	}
}
