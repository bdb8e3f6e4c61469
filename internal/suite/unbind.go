package suite

import (
	"context"
	"slices"
	"time"

	"github.com/procwit/procwit/capture"
)

// source gives a run as if the bound command had been the program itself: what
// it is really called, and the script that leads to it, are no differences.
func (c *contender) source(ctx context.Context, run *recording) capture.Source {
	return func() (capture.Events, error) {
		events, err := run.source(ctx)()
		if err != nil {
			return nil, err
		}
		name := c.options.Bind.Name
		return &unbound{Events: events, name: name, path: run.BoundPath, inScript: map[int]bool{}}, nil
	}
}

type unbound struct {
	capture.Events
	name, path string
	inScript   map[int]bool // by process
}

func (u *unbound) Next() (time.Duration, capture.Event, error) {
	for {
		at, event, err := u.Events.Next()
		exec, ok := event.(capture.Exec)
		if !ok {
			return at, event, err
		}
		if u.inScript[exec.ID] {
			delete(u.inScript, exec.ID)
			continue
		}
		// The kernel puts a script's interpreter before it.
		if i := slices.Index(exec.Argv[:min(len(exec.Argv), 2)], u.path); i >= 0 {
			exec.Argv, u.inScript[exec.ID] = append(capture.Argv{u.name}, exec.Argv[i+1:]...), i == 1
		}
		return at, exec, nil
	}
}
