package lsp

import (
	"strconv"

	"github.com/procwit/procwit/lsp/internal/wire"
)

// A question is a request to the editor that it has not answered yet.
type question struct {
	asker  *process // nil if the supervisor asked, or the process has ended
	id     wire.Value
	method string
	// original is the asker's own id, if the editor knows the question by another.
	original wire.Value
}

// askEditor forwards a process's request. Each process counts its ids afresh,
// so one may still be taken by a question of its predecessor's.
func (s *Supervisor) askEditor(p *process, m *wire.Message) {
	s.traces.track(p, m)
	q, frame := question{asker: p, id: m.RawID.Clone(), method: m.Method}, m.Frame
	if old, taken := s.ledger.questions[m.ID]; taken && (old.asker != p || old.original != nil) {
		q.id, q.original = s.ledger.alias(m.ID.IsString()), q.id
		frame = m.WithID(q.id)
	}
	s.ledger.questions[wire.ParseID(q.id)] = q
	s.toEditor.Push(frame)
}

// ask sends the editor a request of the supervisor's own, whose reply is of no interest.
func (s *Supervisor) ask(method string, params any) {
	id := s.ledger.alias(true)
	s.ledger.questions[wire.ParseID(id)] = question{id: id, method: method}
	s.toEditor.Push(wire.Request(id, method, params))
}

// alias returns an id that is not in use.
func (l *ledger) alias(asString bool) wire.Value {
	for {
		l.aliases++
		id := wire.Value(strconv.Itoa(1<<30 + l.aliases))
		if asString {
			id = wire.Encode("procwit-" + strconv.Itoa(l.aliases))
		}
		if _, taken := l.questions[wire.ParseID(id)]; !taken {
			return id
		}
	}
}

// replyToServer forwards the editor's response, unless it is meant for an old process.
func (s *Supervisor) replyToServer(m *wire.Message) {
	q, known := s.ledger.questions[m.ID]
	delete(s.ledger.questions, m.ID)
	switch p := s.process; {
	case p == nil, known && q.asker != p, !known && p.successor:
	case q.original != nil:
		p.send("", m.WithID(q.original))
	default:
		p.send("", m.Frame)
	}
}

// withdrawQuestion forwards a process's cancellation under the id that the editor knows.
func (s *Supervisor) withdrawQuestion(p *process, m *wire.Message) {
	var params cancelParams
	wire.Decode(m.Params, &params)
	frame := m.Frame
	for _, q := range s.ledger.questions {
		if q.asker == p && q.original != nil && wire.ParseID(q.original) == wire.ParseID(params.ID) {
			frame = wire.Notification(cancelMethod, cancelParams{q.id})
		}
	}
	s.toEditor.Push(frame)
}

// orphanQuestions cancels those of a process that has ended. Their ids stay taken until the editor replies.
func (s *Supervisor) orphanQuestions() {
	for id, q := range s.ledger.questions {
		if q.asker != nil {
			s.ledger.questions[id] = question{id: q.id}
			s.toEditor.Push(wire.Notification(cancelMethod, cancelParams{q.id}))
		}
	}
}

// awaitsUser says whether p has put a question that a person may take long over.
func (l *ledger) awaitsUser(p *process) bool {
	for _, q := range l.questions {
		if q.asker == p && (q.method == "window/showMessageRequest" || q.method == "workspace/applyEdit") {
			return true
		}
	}
	return false
}
