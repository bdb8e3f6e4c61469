package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/procwit/procwit/internal/fault"
)

// An exitCode, returned as an error, ends procwit after a result has been printed.
type exitCode int

const (
	exitFailed       exitCode = 1
	exitUsage        exitCode = 2
	exitInconclusive exitCode = 3
	exitRefused      exitCode = 4
	exitUnable       exitCode = 5
	exitSignalBase   exitCode = 128
)

func (c exitCode) Error() string { return "exit " + strconv.Itoa(int(c)) }

// interruptible returns a context that INT, TERM or HUP cancels. A command that
// ends for that reason returns [context.Cause], and procwit exits with 128+N.
// A second signal has its usual effect.
func interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		defer signal.Stop(signals)
		select {
		case received := <-signals:
			number, _ := received.(syscall.Signal)
			cancel(fault.Interruption{Signal: number})
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

// finish prints a command's error, and returns the exit code.
func (a *app) finish(err error) int {
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == a.stdout.Name() && failed.Op == "write" {
		a.json = false // JSON would go to stdout too
		err = fault.New(fault.System, "cannot write to stdout: %w", failed.Err).Cure("Send it to a file on a disk that has room, or to a program that reads it.")
	}
	description := fault.Describe(err)
	if a.json {
		_ = a.printJSON(struct {
			Error fault.Description `json:"error"`
		}{description})
	} else {
		a.printError(description)
	}
	if cause, ok := errors.AsType[fault.Interruption](err); ok {
		return int(exitSignalBase) + int(cause.Signal)
	}
	return int(exitCodeFor(description.Category))
}

func (a *app) printError(description fault.Description) {
	text := "procwit: " + description.Message + "\n"
	if description.Remedy != "" {
		text += description.Remedy + "\n"
	}
	// Messages quote users' paths and text, which must not steer the terminal.
	fmt.Fprint(a.stderr, strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text))
}

func exitCodeFor(category string) exitCode {
	switch category {
	case fault.Usage, fault.Input:
		return exitUsage
	case fault.Inconclusive:
		return exitInconclusive
	case fault.Permission:
		return exitRefused
	default:
		return exitUnable
	}
}

func usageError(command *cobra.Command, err error) error {
	return fault.New(fault.Usage, "%s", strings.TrimSpace(err.Error())).Cure("See `%s --help`.", command.CommandPath())
}

// asksForJSON finds --json on a command line that cobra could not parse.
func asksForJSON(args []string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return slices.Contains(args, "--json")
}

func (a *app) printJSON(result any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}
