package harness

import (
	"context"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/keeper"
	"github.com/procwit/procwit/scenarios"
)

// exec runs a side command to its end, and judges it.
func (s *Session) exec(ctx context.Context, e scenarios.Exec) error {
	command, err := s.command(e.Command)
	if err != nil {
		return failIfInput(err)
	}
	command.Number = s.commands + 1
	judges := newOutputs(e.Expect)
	s.look(func() { s.seen.side, s.seen.sideCommand = judges, command.Number })

	var process *keeper.Process
	input, err := s.startOnPipes(command, e.Stdin, true, func(command keeper.Command) (err error) {
		s.commands++
		s.addAfterOutput(capture.Command{Number: command.Number, Argv: command.Argv})
		process, err = s.keeper.Spawn(command)
		return err
	})
	if err != nil {
		return failIfInput(err)
	}
	var killed atomic.Bool
	stop := context.AfterFunc(ctx, func() {
		killed.Store(true)
		_ = process.SignalGroup(syscall.SIGKILL) // it may just have ended
	})
	s.awaitEnd(process, command.Number, killed.Load)
	stop()
	if input.awaitRecorded(ctx); ctx.Err() != nil {
		return context.Cause(ctx)
	}

	var problems []string
	s.look(func() {
		if problem := judgeExit(e.Expect.Exit, process.Status()); problem != "" {
			problems = append(problems, problem)
			if len(judges.lastError) > 0 {
				problems = append(problems, "its stderr ends "+s.quote(string(judges.lastError)))
			}
		}
		for _, f := range judges.failures(s.quote) {
			problems = append(problems, f.What+": "+f.Message)
		}
	})
	if len(problems) > 0 {
		return fail("%s", strings.Join(problems, "\n"))
	}
	return nil
}

// failIfInput makes a missing program the step's failure: the run may have been meant to make it.
func failIfInput(err error) error {
	if d := fault.Describe(err); d.Category == fault.Input {
		return fail("%s\n%s", d.Message, d.Remedy)
	}
	return err
}
