package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/harness"
	"github.com/procwit/procwit/internal/draft"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/normalize"
)

func (a *app) recordCommand() *cobra.Command {
	var options harness.RecordOptions
	var scenario, leaks string
	command := &cobra.Command{
		Use:   "record [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run a command as your shell would, and record what it does",
		Long: `Run a command as your shell would, with the same folder, environment and network,
and record its screen, processes, ports and file changes. procwit exits with the
command's status.`,
		Example: `  procwit record -o build.pwcap -- make
  procwit record --scenario edit.procwit.yaml -- vim notes.txt`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			options.Argv, options.EndLeaks = args, leaks == "end"
			return a.record(command, options, scenario)
		},
	}
	flags := command.Flags()
	flags.SetInterspersed(false)
	addOutputFlag(command, &options.Options)
	addTracingFlag(command, &options.Options)
	addChoiceFlag(command, "leaks", "what to do with processes that outlive the command: `keep` or end (default keep)", &leaks, "keep", "end")
	flags.StringVar(&scenario, "scenario", "", "also write to `FILE` a scenario that replays what you did")
	flags.StringArrayVar(&options.Watch, "watch", nil, "also record file changes in `DIR` (repeatable)")
	flags.StringArrayVar(&options.Ignore, "ignore", nil, "leave out files that match `GLOB` (repeatable)")
	flags.StringArrayVar(&options.Secrets, "secret", nil, "mask the value of the variable `NAME` (repeatable)")
	flags.BoolVar(&options.Pipes, "pipes", false, "give the command pipes for stdout and stderr, not a terminal")
	return command
}

func (a *app) record(command *cobra.Command, options harness.RecordOptions, scenario string) error {
	if err := checkRecordOptions(options, scenario); err != nil {
		return err
	}
	permit, err := permitRecording(options)
	if err != nil {
		return err
	}
	named := options.Capture != ""
	if !named {
		options.Capture = newCaptureName(options.Argv[0])
	}
	var replay *draft.Draft
	if scenario != "" {
		dir, err := authority.Canonical(".")
		if err != nil {
			return err
		}
		replay = draft.Begin(dir, options.Argv, normalize.InheritedSecrets(os.Environ(), options.Secrets))
		replay.Piped = !term.IsTerminal(int(a.stdin.Fd()))
	}
	options.Stdin, options.Stdout, options.Stderr = a.stdin, a.stdout, a.stderr
	if a.json { // stdout is for the result
		options.Stdout = a.stderr
	}
	signals := make(chan os.Signal, 8)
	for _, s := range []os.Signal{
		syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2,
		syscall.SIGWINCH, syscall.SIGCONT, syscall.SIGPIPE,
	} {
		if s != syscall.SIGHUP || !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	options.Signals, options.Scanning = signals, a.showScan
	result, err := harness.Record(command.Context(), permit, options)
	if err != nil {
		return err
	}
	if replay != nil {
		if err := a.writeDraft(replay, options.Capture, scenario); err != nil {
			return err
		}
	}
	a.noteRecording(result.Facts, options)
	if !named {
		a.noteCapture(options.Capture, "capture")
	}
	if a.json {
		if err := a.printJSON(newRunReport("", options.Capture, result)); err != nil {
			return err
		}
	}
	return statusAsExit(result.Facts.Ended)
}

// showScan reports on a scan of so many files that the user would wonder at the wait.
func (a *app) showScan() (seen func(files int64), done func()) {
	const many, step = 50_000, 1000
	progress := report.NewProgress(a.stderr)
	return func(files int64) {
		if files >= many && files%step == 0 {
			progress.Update(files, "procwit: looking at over "+report.Count(int(files), "file")+"; --ignore leaves some out")
		}
	}, progress.Finish
}

// checkRecordOptions finds before the session what would otherwise spoil it afterwards.
func checkRecordOptions(options harness.RecordOptions, scenario string) error {
	for _, name := range options.Secrets {
		if _, set := os.LookupEnv(name); !set {
			return fault.New(fault.Usage, "--secret names a variable that is not set").Cure("Give the name of an exported variable, not its value.")
		}
	}
	if scenario == "" {
		return nil
	}
	file, err := os.OpenFile(scenario, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return fault.New(fault.Input, "cannot write the scenario: %w", err).Cure("Name a new file in a folder that exists.")
	}
	return errors.Join(file.Close(), os.Remove(scenario))
}

func permitRecording(options harness.RecordOptions) (*authority.Permit, error) {
	request, err := harness.RecordRequest(options)
	if err != nil {
		return nil, err
	}
	permits, err := authority.Open(authority.Options{})
	if err != nil {
		return nil, err
	}
	return permits.AuthorizeOwn(request)
}

func (a *app) writeDraft(replay *draft.Draft, capturePath, path string) error {
	text, err := replay.Scenario(capture.File(capturePath), path)
	if err == nil {
		err = renameio.WriteFile(path, text, 0o644)
	}
	if err != nil {
		return fmt.Errorf("the capture is in %s, but the scenario could not be written: %w", capturePath, err)
	}
	fmt.Fprintf(a.stderr, "procwit: scenario: %s\n", report.Safe(path))
	return nil
}

func (a *app) noteRecording(facts *capture.Facts, options harness.RecordOptions) {
	fate := "left running"
	if options.EndLeaks {
		fate = "ended a leaked process"
	}
	for _, p := range facts.Processes {
		if p.Leaked {
			fmt.Fprintf(a.stderr, "procwit: %s: %d %s\n", fate, p.PID, report.CommandLine(p.Argv...))
		}
	}
	for _, what := range facts.CleanupIncomplete {
		fmt.Fprintln(a.stderr, "procwit: cleanup_incomplete:", report.Safe(what))
	}
}

// statusAsExit turns a command's status into procwit's, as a shell would report it.
func statusAsExit(ended *capture.Ended) error {
	switch {
	case ended == nil:
		return exitUnable
	case ended.Status.Signal != "":
		number, _ := strconv.Atoi(ended.Status.Signal) // a signal without a name is given by number
		return exitSignalBase + exitCode(max(number, int(unix.SignalNum("SIG"+ended.Status.Signal))))
	case ended.Status.Code != 0:
		return exitCode(ended.Status.Code)
	}
	return nil
}
