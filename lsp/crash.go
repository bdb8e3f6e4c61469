package lsp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/version"
	"github.com/procwit/procwit/lsp/internal/text"
	"github.com/procwit/procwit/normalize"
	"github.com/procwit/procwit/sampler"
)

const (
	crashesKept = 50
	crashSuffix = ".pwcap"
	// A line of a document counts as quoted from this length on.
	shortestQuote = 12
)

// recordCrash writes the capture of a crash. It returns its path, or "" if it
// could not be written, and the cause as users may see it.
func (s *Supervisor) recordCrash(p *process, end *ending) (path, cause string) {
	s.mu.Lock()
	stderr := s.mirror.withoutDocuments(p.stderrTail.String())
	methods := p.lastMethods()
	s.mu.Unlock()
	cause = end.cause
	if p.initializedAt.IsZero() && end.kind == exited {
		// A server that cannot start usually says why.
		if lines := strings.Split(strings.TrimSpace(s.server.Mask(stderr)), "\n"); lines[0] != "" {
			cause += fmt.Sprintf(", after %.200q", lines[len(lines)-1])
		}
	}
	events := slices.Concat([]capture.Event{s.crashHeader(p)}, s.treeEvents(p, end), []capture.Event{
		capture.Output{Stream: capture.Stderr, Data: []byte(stderr)},
		capture.Ended{Status: end.status, Stopped: end.kind != exited},
		capture.Crash{Cause: cause, Methods: methods},
	})
	dir := cmp.Or(s.options.CrashDir, filepath.Join(authority.StateDir(), "crashes"))
	name := fmt.Sprintf("%s-%s-%d%s", end.at.UTC().Format("20060102-150405.000"), filepath.Base(s.server.Name), p.PID(), crashSuffix)
	path = filepath.Join(dir, name)
	if err := s.writeCrash(path, p, end, events); err != nil {
		s.log.remark("could not keep a capture of the crash: " + err.Error())
		path = ""
	}
	prune(dir)
	return path, s.server.Mask(cause)
}

func (s *Supervisor) crashHeader(p *process) capture.Header {
	header := capture.Header{
		Procwit: version.Number, Mode: capture.ModeCrash, Name: s.server.Name, Started: p.started, Argv: s.server.Argv,
		Folders: capture.Folders{Workspace: capture.Text(s.server.Dir)},
		Permit:  capture.Permit{Grant: s.permit.Grant(), Network: "external", Unconfined: true},
		Tracing: capture.TracingSampled, Confinement: capture.ConfinementNone,
	}
	for _, variable := range s.server.Env {
		name, _, _ := strings.Cut(variable, "=")
		header.Inherited = append(header.Inherited, name)
	}
	return header
}

// treeEvents describes the processes as they were last seen.
func (s *Supervisor) treeEvents(p *process, end *ending) (events []capture.Event) {
	p.tree.mu.Lock()
	processes := p.tree.last
	p.tree.mu.Unlock()
	if len(processes) == 0 {
		processes = []sampler.Process{{PID: p.PID(), Argv: s.server.Argv, Dir: s.server.Dir, Threads: 1}}
	}
	ids := map[int]int{}
	for i, member := range processes {
		id := i + 1
		ids[member.PID] = id
		exit := capture.Exit{ID: id, CPU: member.CPU, PeakMemory: member.Memory, Threads: member.Threads}
		if member.PID == p.PID() {
			exit.Status = &end.status
		}
		events = append(events,
			capture.Fork{ID: id, Parent: ids[member.Parent], PID: member.PID},
			capture.Exec{ID: id, Argv: member.Argv, Dir: capture.Text(member.Dir), Group: member.Group, Session: member.Session},
			exit)
	}
	return events
}

func (s *Supervisor) writeCrash(path string, p *process, end *ending, events []capture.Event) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	writer, err := capture.Create(path)
	if err != nil {
		return err
	}
	masker := normalize.NewMasker(writer, s.server.secrets())
	for _, event := range events {
		at := end.at.Sub(p.started)
		if _, first := event.(capture.Header); first {
			at = 0
		}
		err = errors.Join(err, masker.Add(at, event))
	}
	err = errors.Join(err, masker.Flush())
	_, closeErr := writer.Close(err == nil)
	return cmp.Or(closeErr, err)
}

// prune removes all but the newest captures. Their names begin with their time.
func prune(dir string) {
	entries, _ := os.ReadDir(dir) // what cannot be listed stays
	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool {
		var date, clock, millisecond int
		_, err := fmt.Sscanf(entry.Name(), "%8d-%6d.%3d-", &date, &clock, &millisecond)
		return err != nil || !strings.HasSuffix(entry.Name(), crashSuffix)
	})
	for _, entry := range entries[:max(len(entries)-crashesKept, 0)] {
		_ = os.Remove(filepath.Join(dir, entry.Name()))
	}
}

// withoutDocuments replaces each line of a server's log that quotes an open
// document, plainly or as JSON. Unsaved text must not reach the disk by way of a crash.
func (m *mirror) withoutDocuments(log string) string {
	if log == "" {
		return ""
	}
	lines := strings.SplitAfter(log, "\n")
	plain := make([]string, len(lines))
	unescape := strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\t`, "\t", `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")
	// starts finds, by their first bytes, the lines of the log that may hold a quotation.
	starts := map[string][]int{}
	for i, line := range lines {
		plain[i] = line + unescape.Replace(line)
		for at := range len(plain[i]) - shortestQuote + 1 {
			start := plain[i][at : at+shortestQuote]
			if found := starts[start]; len(found) == 0 || found[len(found)-1] != i {
				starts[start] = append(found, i)
			}
		}
	}
	for _, d := range m.documents {
		for _, line := range text.Lines([]byte(d.text.String())) {
			if line = bytes.TrimSpace(line); len(line) < shortestQuote {
				continue
			}
			quote := line[:min(len(line), 4*shortestQuote)] // logs cut long lines short
			for _, i := range starts[string(line[:shortestQuote])] {
				if strings.Contains(plain[i], string(quote)) {
					lines[i], plain[i] = "[a line that quotes an open document]\n", ""
				}
			}
		}
	}
	return strings.Join(lines, "")
}
