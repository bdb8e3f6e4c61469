package report

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/asciicast"
)

// Source is the source for the capture, or the asciicast, at path.
func Source(path string) capture.Source { return ProgressSource(path, nil) }

// ProgressSource is [Source], and shows how much has been read once that takes a while.
func ProgressSource(path string, progress *Progress) capture.Source {
	return func() (capture.Events, error) {
		file, err := os.Open(path)
		if err != nil {
			return capture.File(path)() // for its error
		}
		in := bufio.NewReaderSize(metered(file, progress), 64<<10)
		var events capture.Events
		if head, _ := in.Peek(64); asciicast.Begins(head) {
			events, err = asciicast.NewReader(path, in)
		} else {
			events, err = capture.NewReader(path, in)
		}
		if err != nil {
			return nil, errors.Join(err, file.Close())
		}
		return fileEvents{events, file}, nil
	}
}

type fileEvents struct {
	capture.Events
	file *os.File
}

func (e fileEvents) Close() error { return errors.Join(e.Events.Close(), e.file.Close()) }

// quickWork is how long reading may take before it needs a progress line.
const quickWork = 300 * time.Millisecond

type meter struct {
	file       *os.File
	progress   *Progress
	start      time.Time
	read, size int64
}

func metered(file *os.File, progress *Progress) io.Reader {
	info, err := file.Stat()
	if progress == nil || err != nil || info.Size() == 0 {
		return file
	}
	return &meter{file: file, progress: progress, start: time.Now(), size: info.Size()}
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.file.Read(p)
	if m.read += int64(n); time.Since(m.start) > quickWork {
		percent := min(100*m.read/m.size, 100)
		m.progress.Update(percent, fmt.Sprintf("reading %s: %d%%", m.file.Name(), percent))
	}
	return n, err
}
