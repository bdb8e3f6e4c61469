package monitor

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/fault"
)

// File follows a file by name. It reports present, absent, changed (other than
// by appending) and each new line, also across rotation. What the file holds at
// the first look is skipped, unless fromStart.
func File(path string, fromStart bool) (Target, error) {
	canonical, err := authority.Canonical(path)
	return &file{path: path, canonical: canonical, skip: !fromStart}, err
}

const tailBytes = 4096

type file struct {
	path, canonical string
	skip            bool

	open   *os.File
	info   fs.FileInfo
	offset int64
	tail   []byte // the bytes before offset, by which an append is told from a rewrite
	lines  lineWriter
}

func (f *file) name() string           { return "file:" + f.canonical }
func (f *file) scope() authority.Scope { return authority.Scope{Read: []string{f.path}} }

func (f *file) look(_ context.Context, permit *authority.Permit, report func(sighting) error) error {
	defer func() { f.skip = false }()
	f.lines.report = report
	path, err := permit.CheckRead(f.path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if f.open != nil && !os.SameFile(f.info, info) {
		// What was written just before a rotation is still to be had from the old file.
		if err := errors.Join(f.follow(), f.lines.flush(), f.open.Close()); err != nil {
			return err
		}
		f.open = nil
	}
	if err == nil && f.open == nil {
		err = f.begin(path, info)
	}
	if errors.Is(err, fs.ErrNotExist) {
		f.info = nil
		return report(sighting{kind: "absent", state: true})
	}
	if err != nil {
		return fault.New(fault.Input, "cannot watch %s: %w", f.path, err).Cure("Name a regular file that you can read, or one that is still to be made.")
	}
	if err := report(sighting{kind: "present", state: true}); err != nil {
		return err
	}
	rewritten := !bytes.Equal(f.tail, f.readTail())
	if f.info != nil && (rewritten || !os.SameFile(f.info, info) || info.Size() == f.info.Size() && !info.ModTime().Equal(f.info.ModTime())) {
		if err := report(sighting{kind: "changed", Modified: info.ModTime().UTC()}); err != nil {
			return err
		}
	}
	if f.info = info; rewritten {
		f.offset, f.tail, f.lines.line = 0, nil, nil
	}
	return f.follow()
}

func (f *file) begin(path string, info fs.FileInfo) (err error) {
	if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	if f.open, err = os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0); err != nil {
		return err
	}
	if f.offset = 0; f.skip {
		f.offset = info.Size()
	}
	f.tail = f.readTail()
	return nil
}

func (f *file) readTail() []byte {
	tail := make([]byte, min(f.offset, tailBytes))
	n, _ := f.open.ReadAt(tail, f.offset-int64(len(tail)))
	return tail[:n]
}

// follow reports the lines past offset. One without an end is reported once the file has stopped growing.
func (f *file) follow() error {
	buffer := make([]byte, 16*tailBytes)
	for grew := false; ; grew = true {
		// One read takes the tail and what follows it, so that no rewrite can come between the two.
		n, err := f.open.ReadAt(buffer, f.offset-int64(len(f.tail)))
		fresh, appended := bytes.CutPrefix(buffer[:n], f.tail)
		switch {
		case err != nil && err != io.EOF:
			return err
		case !appended || len(fresh) == 0 && grew:
			return nil
		case len(fresh) == 0:
			return f.lines.flush()
		}
		f.offset, f.tail = f.offset+int64(len(fresh)), append(f.tail[:0], buffer[max(0, n-tailBytes):n]...)
		if _, err := f.lines.Write(fresh); err != nil {
			return err
		}
	}
}
