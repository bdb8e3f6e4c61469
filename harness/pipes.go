package harness

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/keeper"
	"github.com/procwit/procwit/internal/snapshot"
	"github.com/procwit/procwit/scenarios"
)

// startOnPipes has start start a command with three pipes, and feeds it input.
func (s *Session) startOnPipes(command keeper.Command, input scenarios.Input, thenEOF bool, start func(keeper.Command) error) (*feed, error) {
	source, secret, err := s.openInput(input)
	if err != nil {
		return nil, err
	}
	f := &feed{w: s.witness, command: command.Number, fed: make(chan struct{})}
	if command.Stdin, f.pipe, err = os.Pipe(); err != nil {
		return nil, errors.Join(errNoPipe(err), source.Close())
	}
	defer command.Stdin.Close()
	f.close = sync.OnceFunc(func() { _ = f.pipe.Close() })
	if err = s.startWithOutputs(command, nil, nil, start); err != nil {
		f.close()
		return nil, errors.Join(err, source.Close())
	}
	s.helpers.Go(func() {
		f.pour(source, secret)
		if thenEOF {
			f.close()
			return
		}
		<-s.ctx.Done()
		f.close()
	})
	return f, nil
}

// startWithOutputs has start start a command whose stdout and stderr are pipes.
func (w *witness) startWithOutputs(command keeper.Command, stdout, stderr func([]byte), start func(keeper.Command) error) error {
	var err error
	if command.Stdout, err = w.pipe(capture.Stdout, command.Number, stdout); err != nil {
		return err
	}
	defer command.Stdout.Close()
	if command.Stderr, err = w.pipe(capture.Stderr, command.Number, stderr); err != nil {
		return err
	}
	defer command.Stderr.Close()
	return start(command)
}

func (s *Session) openInput(input scenarios.Input) (source io.ReadCloser, secret bool, err error) {
	if input.File == "" {
		return io.NopCloser(strings.NewReader(input.Text)), false, nil
	}
	path, err := s.permit.CheckRead(s.scenario.Resolve(input.File))
	if err != nil {
		return nil, false, err
	}
	file, _, err := openRegular(path)
	if err != nil {
		return nil, false, fault.New(fault.Input, "cannot read the input: %w", err).Cure("The path under `stdin` is relative to the scenario's folder.")
	}
	head := make([]byte, bufio.MaxScanTokenSize)
	n, _ := file.ReadAt(head, 0) // pour meets the same error
	return file, snapshot.MayHoldSecrets(path, head[:n]), nil
}

// A feed is the standard input of a command on pipes. A nil feed is none.
type feed struct {
	w       *witness
	command int
	pipe    *os.File
	close   func()
	// fed is closed once the input that the scenario gives at the start is written.
	fed   chan struct{}
	ended bool
}

// pour records all of source even if the program stops reading, so that the
// evidence does not depend on when that was.
func (f *feed) pour(source io.ReadCloser, secret bool) {
	defer close(f.fed)
	defer source.Close()
	buffer, _ := pumpBuffers.Get().(*[pumpBuffer]byte)
	defer pumpBuffers.Put(buffer)
	for f.w.ctx.Err() == nil {
		n, err := source.Read(buffer[:])
		if n > 0 {
			_ = f.write(f.w.ctx, buffer[:n], secret)
		}
		if err != nil {
			if err != io.EOF {
				f.w.abort(fault.New(fault.Input, "cannot read the input: %w", err))
			}
			return
		}
	}
}

func (f *feed) write(ctx context.Context, input []byte, secret bool) error {
	event := capture.Input{Command: f.command, Data: capture.Text(input)}
	if secret {
		event.Data, event.Hidden = "", true
	}
	f.w.add(event)
	return writeUntil(ctx, f.pipe, input)
}

// awaitRecorded returns once the first input is written, or ctx has ended.
func (f *feed) awaitRecorded(ctx context.Context) {
	if f != nil {
		select {
		case <-f.fed:
		case <-ctx.Done():
		}
	}
}

func (f *feed) send(ctx context.Context, input []byte, secret bool) error {
	if f.awaitRecorded(ctx); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if f.ended {
		return fail("an earlier step has ended the input")
	}
	err := f.write(ctx, input, secret)
	if errors.Is(err, syscall.EPIPE) {
		return fail("the program has ended, or has closed its input")
	}
	return err
}

func (f *feed) end(ctx context.Context) error {
	if f.awaitRecorded(ctx); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	f.ended = true
	f.w.add(capture.Input{Command: f.command, EOF: true})
	f.close()
	return nil
}

// closeWhenFed ends the input after the last step.
func (f *feed) closeWhenFed() {
	if f != nil {
		f.w.helpers.Go(func() {
			<-f.fed
			f.close()
		})
	}
}
