package authority

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"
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
	Detail string   `json:"detail,omitempty"`
	// Reference is all that a client of the daemon was told of a failure, which
	// Detail, Category and Remedy explain.
	Reference string `json:"reference,omitempty"`
	Category  string `json:"category,omitempty"`
	Remedy    string `json:"remedy,omitempty"`
}

func auditPath(stateDir string) string { return filepath.Join(stateDir, "audit.jsonl") }

// repeats remembers the entries of the current minute.
type repeats struct {
	mu    sync.Mutex
	since time.Time
	seen  map[string]bool
}

func (r *repeats) isRepeat(entry Entry, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.seen == nil || now.Sub(r.since).Abs() > time.Minute {
		r.since, r.seen = now, map[string]bool{}
	}
	key := fmt.Sprint(entry)
	defer func() { r.seen[key] = true }()
	return r.seen[key]
}

// Record adds an entry to the audit log, if the log can be written. A read-only
// home, as in many containers, must not stop what the user has allowed.
func (a *Authority) Record(entry Entry) {
	// Each language query and each round of a monitor is a decision. They would push all else out of the log.
	if (entry.Capability == LSP || entry.Capability == Watch) && entry.Event == "allowed" && a.repeats.isRepeat(entry, a.now()) {
		return
	}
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
	path := auditPath(a.options.StateDir)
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

// ReadLog returns the audit log in stateDir, oldest first. Lines that a full
// disk tore are left out. It works even while the policy is unusable.
func ReadLog(stateDir string) ([]Entry, error) {
	entries := []Entry{}
	for _, path := range []string{auditPath(stateDir) + ".1", auditPath(stateDir)} {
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
