package snapshot

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/capture"
)

// bufferSize is above the limit on content, so that one buffer holds a whole small file.
const bufferSize = 128 << 10

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// readFile hashes a regular file unless old still speaks for it. It returns the
// content if that has changed and may be kept.
func (s *scan) readFile(parent folder, path string, old, e *entry) (*capture.Text, error) {
	if e.stamp == old.stamp && (old.trusted || !old.hashed) {
		*e = *old
		return nil, nil
	}
	mostFile, mostTotal := s.limits.file, s.limits.total
	if s.first {
		mostFile, mostTotal = s.limits.firstFile, s.limits.firstTotal
	}
	if e.size > mostFile {
		return nil, fmt.Errorf("it is larger than %d GiB", mostFile>>30)
	}
	if s.hashed.Add(e.size) > mostTotal {
		return nil, fmt.Errorf("more than %d GiB changed", mostTotal>>30)
	}
	buffer := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	size, err := s.hashFile(parent.fd, e, buffer[:])
	if err != nil {
		return nil, err
	}
	e.size, e.hashed = size, true
	e.written = !s.first && (old.written || e.stamp != old.stamp || e.hash != old.hash)
	e.trusted = s.settled(e.stamp) && !e.written
	if size > s.limits.content {
		return nil, nil
	}
	text := buffer[:size]
	if e.text = old.text; e.hash != old.hash {
		e.text = s.remember(text)
	}
	if s.first || !e.differs(old) || !s.mayKeep(path, text) || s.content.Add(size) > s.limits.allContent {
		return nil, nil
	}
	return new(capture.Text(text)), nil
}

// remember copies a file's text while there is room. Whether that may be kept is asked only if the file changes.
func (s *scan) remember(text []byte) *capture.Text {
	if s.remembered.Add(int64(len(text))) > s.limits.remembered {
		return nil
	}
	return new(capture.Text(text))
}

func (s *scan) mayKeep(path string, text []byte) bool {
	return utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 && !MayHoldSecrets(relative(s.base, path), text)
}

// hashFile reads no more than stat promised, so a growing file cannot hold it up.
// A file that fits in buffer is left there.
func (s *scan) hashFile(dir int, e *entry, buffer []byte) (size int64, err error) {
	if e.size == 0 {
		e.hash = sha256.Sum256(nil)
		return 0, nil
	}
	fd, err := openAt(dir, e.name, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	digest := sha256.New()
	for size < e.size {
		if err := s.ctx.Err(); err != nil {
			return 0, err
		}
		space := buffer[size%bufferSize:]
		space = space[:min(int64(len(space)), e.size-size)]
		var n int
		// Unlike read, pread takes nothing from a FIFO that has taken the file's place.
		if err := uninterrupted(func() (err error) { n, err = unix.Pread(fd, space, size); return err }); err != nil {
			return 0, err
		}
		if n == 0 {
			break
		}
		digest.Write(space[:n])
		size += int64(n)
	}
	digest.Sum(e.hash[:0])
	return size, nil
}

func uninterrupted(call func() error) error {
	for {
		if err := call(); err != unix.EINTR { //nolint:errorlint // system calls return bare numbers
			return err
		}
	}
}

// openAt opens one name for reading. It neither follows a link nor waits for a FIFO's writer.
func openAt(dir int, name string, flags int) (fd int, err error) {
	err = uninterrupted(func() error {
		fd, err = unix.Openat(dir, name, flags|unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
		return err
	})
	return fd, err
}

// openFolder opens an absolute path in which no element is a link, as a base for [openAt].
func openFolder(path string) (int, error) {
	fd, err := openAt(unix.AT_FDCWD, "/", searchOnly|unix.O_DIRECTORY)
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		if err != nil {
			break
		}
		parent := fd
		fd, err = openAt(parent, name, searchOnly|unix.O_DIRECTORY)
		unix.Close(parent)
	}
	return fd, err
}

// readNames lists a folder, and gives up once it has more than most names.
func readNames(fd, most int) (names []string, err error) {
	buffer := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	for len(names) <= most {
		var n int
		if err := uninterrupted(func() (err error) { n, err = unix.ReadDirent(fd, buffer[:]); return err }); err != nil || n == 0 {
			return names, err
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
	return names, nil
}

func readLink(dir int, name string) (string, error) {
	var target [unix.PathMax]byte
	n, err := unix.Readlinkat(dir, name, target[:])
	return string(target[:max(n, 0)]), err
}
