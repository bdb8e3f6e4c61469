package lsp

import (
	"bytes"
	"io"

	"github.com/procwit/procwit/lsp/internal/wire"
)

// maxLogBacklog bounds what is kept for a log that nobody reads.
const maxLogBacklog = 4 << 20

// A journal writes to the log without ever holding up the relay or the server.
type journal struct{ out *wire.Outbox }

func newJournal(out io.Writer) *journal {
	if out == nil {
		out = io.Discard
	}
	// The wrapper keeps the outbox from the descriptor, which others share and may set to block.
	return &journal{wire.NewOutbox(struct{ io.Writer }{out})}
}

func (j *journal) Write(p []byte) (int, error) {
	if queued, _ := j.out.Backlog(); queued < maxLogBacklog {
		j.out.Push(bytes.Clone(p))
		j.out.Flush()
	}
	return len(p), nil
}

func (j *journal) remark(line string) { _, _ = io.WriteString(j, "procwit: "+line+"\n") }

func (j *journal) close() { j.out.Drain(partingTime / 4) }
