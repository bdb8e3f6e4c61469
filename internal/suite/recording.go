package suite

import (
	"context"
	"errors"
	"io"
	"math"
	"os"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/harness"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/scenarios"
)

// A recording is a finished run. Its capture is in a file without a name, so
// nothing is left behind however procwit ends.
type recording struct {
	*harness.Result
	file *os.File
}

func record(ctx context.Context, s *scenarios.Scenario, permit *authority.Permit, options harness.Options) (*recording, error) {
	file, err := os.CreateTemp("", "procwit-capture-")
	if err != nil {
		return nil, fault.New(fault.System, "cannot store the capture: %w", err).Cure("Set TMPDIR to a folder that you can write, on a disk with room.")
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	writer := capture.NewWriter(file)
	options.Sink = writer
	result, err := harness.Run(ctx, s, permit, options)
	if err != nil {
		writer.Discard()
	} else {
		_, err = writer.Close(true)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &recording{result, file}, nil
}

func (r *recording) bytes() io.Reader { return io.NewSectionReader(r.file, 0, math.MaxInt64) }

// source fails once ctx has ended.
func (r *recording) source(ctx context.Context) capture.Source {
	return func() (capture.Events, error) {
		return capture.NewReader("the run's capture", readerUntil{r.bytes(), ctx})
	}
}

func (r *recording) close() {
	if r != nil {
		_ = r.file.Close()
	}
}

type readerUntil struct {
	io.Reader
	ctx context.Context
}

func (r readerUntil) Read(p []byte) (int, error) {
	if err := context.Cause(r.ctx); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
