package authority

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// maxAuditBytes bounds the audit log, and the one older file kept beside it.
const maxAuditBytes = 1 << 20

// An Entry is one line of the audit log. It holds names and paths, never a
// program's arguments or a variable's value.
type Entry struct {
	Time time.Time `json:"time"`
	// Event is allowed, refused, granted, revoked, approved or denied, or one of the daemon's.
	Event       string     `json:"event"`
	Capability  Capability `json:"capability,omitempty"`
	Project     string     `json:"project,omitempty"`
	Executables []string   `json:"executables,omitempty"`
	// Scope is what was needed, or granted, beyond the default.
	Scope  []string `json:"scope,omitempty"`
	Grant  string   `json:"grant,omitempty"`
	Card   string   `json:"card,omitempty"`
	Reason string   `json:"reason,omitempty"`
	// Reference, Detail and Remedy explain a failure of which a client of the
	// daemon was told only the reference.
	Reference string `json:"reference,omitempty"`
	Detail    string `json:"detail,omitempty"`
	Remedy    string `json:"remedy,omitempty"`
}

func (a *Authority) auditPath() string { return filepath.Join(a.options.StateDir, "audit.jsonl") }

// Record adds an entry to the audit log, if the log can be written. A read-only
// home, as in many containers, must not stop what the user has allowed.
func (a *Authority) Record(entry Entry) {
	entry.Time = a.now().UTC()
	line, err := json.Marshal(entry)
	if err != nil || os.MkdirAll(a.options.StateDir, 0o700) != nil {
		return
	}
	lock := flock.New(filepath.Join(a.options.StateDir, "audit.lock"))
	if lock.Lock() != nil {
		return
	}
	defer lock.Close()
	path := a.auditPath()
	if info, err := os.Lstat(path); err == nil && info.Size()+int64(len(line)) >= maxAuditBytes {
		_ = os.Rename(path, path+".1")
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	_, _ = file.Write(append(line, '\n'))
}

// Log returns the audit log, oldest first. Lines that a full disk tore are left out.
func (a *Authority) Log() ([]Entry, error) {
	entries := []Entry{}
	for _, path := range []string{a.auditPath() + ".1", a.auditPath()} {
		content, err := os.ReadFile(path)
		if err != nil && !absent(err) {
			return nil, failed("cannot read the audit log: %w", err).cured("Make it readable, or move it away.")
		}
		for line := range bytes.Lines(content) {
			var entry Entry
			if json.Unmarshal(line, &entry) == nil {
				entries = append(entries, entry)
			}
		}
	}
	return entries, nil
}
