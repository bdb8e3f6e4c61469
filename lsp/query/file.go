package query

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"unicode/utf8"

	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/lsp/internal/text"
)

const (
	maxFileSize = 32 << 20
	// maxExcerpt is how many bytes of a line a location shows.
	maxExcerpt = 400
	bom        = "\xEF\xBB\xBF"
)

// A file is a source as an editor would show it: without a byte order mark.
type file struct {
	path   string
	text   []byte
	hadBOM bool
	lines  [][]byte // made when first needed
}

func readFile(path string) (*file, error) {
	unreadable := func(err error) error {
		if inner, ok := errors.AsType[*fs.PathError](err); ok {
			err = inner.Err
		}
		return fault.New(fault.Input, "cannot read %s: %w", path, err).Cure("Name a source file that you can read.")
	}
	source, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO would block
	if err != nil {
		return nil, unreadable(err)
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil, fault.New(fault.Input, "%s is not a regular file of at most %d MiB", path, maxFileSize>>20).Cure("Name a source file.")
	}
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(source, maxFileSize)); err != nil {
		return nil, unreadable(err)
	}
	f := &file{path: path}
	f.text, f.hadBOM = bytes.CutPrefix(content.Bytes(), []byte(bom))
	if bytes.HasPrefix(f.text, []byte{0xFF, 0xFE}) || bytes.HasPrefix(f.text, []byte{0xFE, 0xFF}) {
		return nil, fault.New(fault.Input, "%s is in UTF-16", path).Cure("Save it as UTF-8.")
	}
	return f, nil
}

func (f *file) line(index int) (line []byte, ok bool) {
	if f.lines == nil {
		f.lines = text.Lines(f.text)
	}
	if index < 0 || index >= len(f.lines) {
		return nil, false
	}
	return f.lines[index], true
}

// position turns a user's line and column into a server's.
func (f *file) position(line, column int, encoding text.Encoding) (text.Position, error) {
	const counting = "Lines and columns start at 1, and columns count characters."
	content, ok := f.line(line - 1)
	last := len(f.lines)
	if last > 1 && len(f.lines[last-1]) == 0 {
		last-- // nobody counts what follows the final line end
	}
	if !ok || line > last {
		return text.Position{}, fault.New(fault.Input, "line %d is outside %s, whose last line is %d", line, f.path, last).Cure(counting)
	}
	offset, beyond := text.UTF32.Advance(content, column-1)
	if column < 1 || beyond > 0 {
		return text.Position{}, fault.New(fault.Input, "column %d is outside line %d of %s, which has %d characters",
			column, line, f.path, utf8.RuneCount(content)).Cure(counting)
	}
	return text.Position{Line: line - 1, Character: encoding.Units(content[:offset])}, nil
}

// column turns a server's position into a user's column, and gives the text around it.
func (f *file) column(p text.Position, encoding text.Encoding) (column int, excerpt []byte, ok bool) {
	line, ok := f.line(p.Line)
	offset, _ := encoding.Advance(line, p.Character)
	start := 0
	if len(line) > maxExcerpt {
		start = max(offset-maxExcerpt/4, 0)
	}
	return utf8.RuneCount(line[:offset]) + 1, line[start:min(start+maxExcerpt, len(line))], ok
}
