package monitor

import (
	"cmp"
	"context"
	"io"
	"os"

	"github.com/kballard/go-shellquote"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/keeper"
)

// Command runs argv as the user's shell would, and again after each pause. It
// reports each line of output as it comes, and the exit. Nothing outlives a round.
func Command(argv []string) (Target, error) {
	path, err := keeper.LookPath(argv[0], os.Getenv("PATH"), ".")
	return command{path, argv}, err
}

type command struct {
	path string
	argv []string
}

func (c command) name() string { return "command:" + shellquote.Join(c.argv...) }

func (c command) scope() authority.Scope {
	return authority.Scope{Executables: []string{c.path}, Network: authority.External, Unconfined: true}
}

func (c command) look(ctx context.Context, permit *authority.Permit, report func(sighting) error) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	owner, err := keeper.Start(permit, keeper.Config{})
	if err != nil {
		return err
	}
	defer owner.Close()
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	process, err := owner.Spawn(keeper.Command{Path: c.path, Argv: c.argv, Dir: dir, Env: os.Environ(), Stdout: input, Stderr: input})
	_ = input.Close()
	if err != nil {
		return err
	}
	go func() {
		select {
		case <-process.Done():
		case <-ctx.Done():
		}
		_, _ = owner.Close() // which ends the output, even if a child kept the pipe
	}()
	lines := &lineWriter{report: report}
	if _, err := io.Copy(lines, output); err != nil {
		return err
	}
	<-process.Done()
	if err := cmp.Or(ctx.Err(), process.Err(), lines.flush()); err != nil {
		return err
	}
	return report(sighting{kind: "exit", state: true, Text: process.Status().String()})
}
