package lsp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.lsp.dev/jsonrpc2"

	"github.com/procwit/procwit/lsp/internal/wire"
)

const (
	cancelMethod = "$/cancelRequest"
	// maxWaiting bounds the messages that wait for a server.
	maxWaiting = 1024
	// maxRepeats bounds how often one is put again to a server that is still loading.
	maxRepeats = 5
)

// A request is one of the editor's that has no reply yet, or a notification that waits for a server.
type request struct {
	*wire.Message
	// order is the mirror's clock when it came.
	order            uint64
	crashes, repeats int
	cancelled        bool
	renews           resultKey
	// twin is an earlier request in flight with the same id, which some clients send.
	twin *request
}

// A ledger knows every request that still needs its one reply, in both directions.
type ledger struct {
	inFlight     map[jsonrpc2.ID]*request
	waiting      []*request
	waitingBytes int
	shutdownSent time.Time
	questions    map[jsonrpc2.ID]question
	aliases      int
}

func newLedger() ledger {
	return ledger{inFlight: map[jsonrpc2.ID]*request{}, questions: map[jsonrpc2.ID]question{}}
}

type cancelParams struct {
	ID wire.Value `json:"id"`
}

func (s *Supervisor) newRequest(m *wire.Message) *request {
	return &request{Message: m, order: s.mirror.tick()}
}

// request takes a request from the editor.
func (s *Supervisor) request(m *wire.Message) {
	p := s.process
	live := p != nil && p.live
	switch {
	case m.Method == "initialize" && s.mirror.initialize == nil && !s.refusing():
		s.mirror.begin(m)
		if live {
			p.initializeSent = time.Now()
			p.send(m.Method, m.Frame)
		}
	case m.Method == "shutdown" && !live:
		s.shutDown = true
		s.stop()
		s.toEditor.Push(wire.Reply(m.RawID, nil))
	case m.Method == "shutdown":
		s.shutDown, s.ledger.shutdownSent = true, time.Now()
		fallthrough
	case live:
		s.forward(p, s.newRequest(m))
	default:
		s.postpone(s.newRequest(m))
	}
}

func (s *Supervisor) refusing() bool {
	return s.status.State == StateQuarantined || s.status.State == StateStopped
}

// forward sends a request to a live process.
func (s *Supervisor) forward(p *process, r *request) {
	frame := r.Frame
	if p.successor {
		if d := s.mirror.documents[subject(r.Message)]; d != nil && d.held {
			s.refuse(r, wire.RequestFailed, Outage{Reason: "held_back"}, s.stamp(Event{Kind: EventHeldBack, Document: d.uri}).String())
			return
		}
		frame = p.withoutOldResult(r)
	}
	r.twin = s.ledger.inFlight[r.ID]
	s.ledger.inFlight[r.ID] = r
	p.trial.disturb()
	p.send(r.Method, frame)
}

// postpone keeps a message for the next live process, or refuses it.
func (s *Supervisor) postpone(r *request) {
	l := &s.ledger
	switch {
	case s.refusing() || len(l.waiting) >= maxWaiting || l.waitingBytes > maxBacklog:
		s.refuseInOutage(r)
	case r.Method == "$/progress" || r.Method == "window/workDoneProgress/cancel": // meant for the old process
	default:
		l.waiting, l.waitingBytes = append(l.waiting, r), l.waitingBytes+len(r.Frame)
	}
}

func (l *ledger) takeWaiting() []*request {
	waiting := l.waiting
	l.waiting, l.waitingBytes = nil, 0
	return waiting
}

// release sends what has waited to a process that has just gone live.
func (s *Supervisor) release(p *process) {
	for _, r := range s.ledger.takeWaiting() {
		switch {
		case s.mirror.changedSince(subject(r.Message), r.order):
			s.refuse(r, wire.ContentModified, Outage{Reason: "crashed"}, "the document changed while "+s.server.Name+" restarted")
		case r.IsRequest():
			s.forward(p, r)
		default:
			p.trial.disturb()
			p.send(r.Method, r.Frame)
		}
	}
}

func (s *Supervisor) cancel(m *wire.Message) {
	var params cancelParams
	wire.Decode(m.Params, &params)
	id, l := wire.ParseID(params.ID), &s.ledger
	if i := slices.IndexFunc(l.waiting, func(r *request) bool { return r.IsRequest() && r.ID == id }); i >= 0 {
		s.refuseCancelled(l.waiting[i])
		l.waitingBytes -= len(l.waiting[i].Frame)
		l.waiting = slices.Delete(l.waiting, i, i+1)
		return
	}
	if r := l.inFlight[id]; r != nil {
		r.cancelled = true
	}
	if p := s.process; p != nil && p.live && !p.mustFinish(l.inFlight[id]) {
		p.send(m.Method, m.Frame)
	}
}

// replyToEditor forwards a process's response, unless the request has had its reply.
func (s *Supervisor) replyToEditor(p *process, m *wire.Message) {
	r := s.ledger.inFlight[m.ID]
	if r == nil {
		s.log.remark(fmt.Sprintf("dropped a response of %s to %.40s, which nothing awaits", s.server.Name, m.RawID))
		return
	}
	if r.twin != nil {
		s.ledger.inFlight[m.ID] = r.twin
	} else {
		delete(s.ledger.inFlight, m.ID)
	}
	if r.repeats < maxRepeats && s.overtaken(p, r, m) {
		r.repeats++
		s.forward(p, r)
		return
	}
	if r.Method == "shutdown" {
		s.ledger.shutdownSent = time.Time{}
	}
	if !m.Failed() {
		p.served = true
		p.noteResult(r)
	}
	s.toEditor.Push(m.Frame)
}

// takeInFlight returns the requests that a process never answered, oldest first.
func (l *ledger) takeInFlight() []*request {
	var all []*request
	for _, r := range l.inFlight {
		for r != nil {
			all = append(all, r)
			r, r.twin = r.twin, nil
		}
	}
	clear(l.inFlight)
	slices.SortFunc(all, func(a, b *request) int { return cmp.Compare(a.order, b.order) })
	return all
}

// reclaim answers what was in flight when a process ended, or keeps it for the next one.
func (s *Supervisor) reclaim(p *process, end *ending) {
	later, crashed := s.ledger.takeWaiting(), Outage{Reason: "crashed"}
	for _, r := range s.ledger.takeInFlight() {
		if end.kind != recycled {
			r.crashes++
		}
		switch {
		case r.cancelled:
			s.refuseCancelled(r)
		case !readOnly(r.Method):
			s.refuse(r, wire.RequestFailed, crashed, fmt.Sprintf("%s ended during %s (%s), which may have had effects and is not sent again",
				s.server.Name, r.Method, s.server.Mask(end.cause)))
		case r.crashes > 1:
			s.refuse(r, wire.RequestFailed, crashed, fmt.Sprintf("%s crashed twice during this %s (%s)", s.server.Name, r.Method, s.server.Mask(end.cause)))
		case p.sentPartial && wantsPartialResults(r.Message):
			s.refuse(r, wire.ContentModified, crashed, s.server.Name+" restarted after it had sent part of a result")
		default:
			later = append(later, r)
		}
	}
	slices.SortFunc(later, func(a, b *request) int { return cmp.Compare(a.order, b.order) })
	for _, r := range later {
		s.ledger.waiting, s.ledger.waitingBytes = append(s.ledger.waiting, r), s.ledger.waitingBytes+len(r.Frame)
	}
}

// stop gives up on servers for good, and answers all that is open.
func (s *Supervisor) stop() {
	s.status.State = StateStopped
	s.retire()
	for _, r := range s.ledger.takeInFlight() {
		if r.Method == "shutdown" {
			s.toEditor.Push(wire.Reply(r.RawID, nil))
		} else {
			s.refuseInOutage(r)
		}
	}
	s.failWaiting()
}

func (s *Supervisor) failWaiting() {
	if s.mirror.awaited {
		s.refuseInOutage(&request{Message: s.mirror.initialize})
		s.mirror.initialize, s.mirror.awaited = nil, false
	}
	for _, r := range s.ledger.takeWaiting() {
		s.refuseInOutage(r)
	}
}

func (s *Supervisor) refuseInOutage(r *request) {
	wait := max(milliseconds(time.Until(s.retryAt)), 1)
	switch s.status.State {
	case StateStopped:
		s.refuse(r, jsonrpc2.InvalidRequest, Outage{Reason: "stopped"}, s.server.Name+" has been shut down")
	case StateQuarantined:
		event := s.stamp(Event{Kind: EventQuarantined, Cause: s.status.LastCrash.Cause, RetryInMS: wait})
		s.refuse(r, wire.RequestFailed, Outage{"quarantined", wait}, event.String())
	default:
		s.refuse(r, wire.RequestFailed, Outage{"backoff", wait}, fmt.Sprintf("%s is restarting, and %d messages already wait", s.server.Name, len(s.ledger.waiting)))
	}
}

func (s *Supervisor) refuseCancelled(r *request) {
	s.refuse(r, wire.RequestCancelled, Outage{Reason: "backoff"}, "cancelled while "+s.server.Name+" restarted")
}

// refuse answers a request in the server's place. A notification is just dropped.
func (s *Supervisor) refuse(r *request, code jsonrpc2.Code, outage Outage, message string) {
	if r.IsRequest() {
		s.toEditor.Push(wire.Failure(r.RawID, wire.Error{Code: code, Message: "procwit: " + message, Data: wire.Encode(outage)}))
	}
}

// awaitsServer says whether a request is in flight that the server should answer in time.
func (l *ledger) awaitsServer() bool {
	for _, r := range l.inFlight {
		if r.Method != "workspace/diagnostic" { // servers hold it open until something changes
			return true
		}
	}
	return false
}

// readOnly says whether the protocol defines method as free of effects. Those
// that compute edits, such as rename, leave it to the editor to apply them.
func readOnly(method string) bool {
	area, name, _ := strings.Cut(method, "/")
	switch area {
	case "textDocument", "callHierarchy", "typeHierarchy":
		return true
	case "workspace":
		return name == "symbol" || name == "diagnostic" || name == "textDocumentContent" || strings.HasPrefix(name, "will")
	}
	return name == "resolve"
}

func wantsPartialResults(m *wire.Message) bool {
	var params struct {
		Token wire.Value `json:"partialResultToken"`
	}
	return wire.Decode(m.Params, &params) && params.Token != nil
}
