package harness

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
)

// Hashing a program such as node takes longer than most runs, so the hashes of
// large ones are kept, in a fixed number of slots that no run can write.
const (
	cachedAbove = 1 << 20
	cacheSlots  = 256
)

// An executable is the file that a run started. It is opened before the start,
// and hashed while the program runs.
type executable struct {
	path    string
	file    *os.File // nil if it may be run and not read
	version string
	digest  chan string
}

func openExecutable(path string) *executable {
	e := &executable{path: path, digest: make(chan string, 1)}
	if file, err := os.Open(path); err == nil {
		e.file, e.version = file, versionOf(file)
	}
	return e
}

// versionOf returns a text that changes whenever the file does.
func versionOf(file *os.File) string {
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil {
		return ""
	}
	return fmt.Sprintf("%x-%x-%x-%x", stat.Dev, stat.Ino, stat.Size, stat.Ctim.Nano())
}

func (e *executable) close() {
	if e.file != nil {
		_ = e.file.Close()
	}
}

// lastHashed spares a suite from hashing one program for each of its scenarios.
var lastHashed atomic.Pointer[struct{ version, digest string }]

func (e *executable) startHashing() {
	if last := lastHashed.Load(); last != nil && last.version == e.version && e.version != "" {
		e.digest <- last.digest
		return
	}
	go func() {
		digest := e.hash()
		lastHashed.Store(&struct{ version, digest string }{e.version, digest})
		e.digest <- digest
	}()
}

func (e *executable) hash() string {
	info, err := e.file.Stat()
	if err != nil {
		return ""
	}
	if info.Size() <= cachedAbove || e.version == "" {
		return hashOf(e.file)
	}
	slot := filepath.Join(authority.StateDir(), "hashes", fmt.Sprintf("%02x", crc32.ChecksumIEEE([]byte(e.version))%cacheSlots))
	cached, _ := os.ReadFile(slot)
	if digest, ok := strings.CutPrefix(string(cached), e.version+" "); ok && len(digest) == hex.EncodedLen(sha256.Size) {
		return digest
	}
	digest := hashOf(e.file)
	if versionOf(e.file) == e.version && os.MkdirAll(filepath.Dir(slot), 0o700) == nil {
		_ = renameio.WriteFile(slot, []byte(e.version+" "+digest), 0o600) // the next run hashes it again
	}
	return digest
}

func hashOf(file io.Reader) string {
	digest := sha256.New()
	if _, err := io.Copy(digest, file); err != nil {
		return ""
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// events returns what the capture says of the file, once the run is over.
func (e *executable) events() []capture.Event {
	defer e.close()
	events := []capture.Event{capture.Executable{Path: capture.Text(e.path), SHA256: <-e.digest}}
	if e.file != nil && versionOf(e.file) != e.version {
		events = append(events, capture.Notice{Message: e.path + " changed during the run, so its hash may not be that of what ran"})
	}
	return events
}
