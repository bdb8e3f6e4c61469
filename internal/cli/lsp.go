package cli

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/keeper"
	"github.com/procwit/procwit/lsp"
)

func (a *app) lspCommands() []*cobra.Command {
	command := &cobra.Command{
		Use:   "lsp",
		Short: "Keep a language server alive behind an editor, or ask one a question",
		RunE:  needSubcommand,
	}
	addGroup(command, "For editors:", a.proxyCommand(), a.wrapperCommand())
	addGroup(command, "Queries:", a.queryCommands()...)
	addGroup(command, "The servers that answer them:", a.serverCommands()...)
	return []*cobra.Command{command}
}

func addGroup(parent *cobra.Command, title string, commands ...*cobra.Command) {
	parent.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		parent.AddCommand(command)
	}
}

func (a *app) proxyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "proxy [flags] -- SERVER [ARG…]",
		Short: "Run a language server for an editor, and restart it unnoticed when it crashes",
		Long: `Goes wherever an editor names its server's command. After a crash or a hang it
starts the server again, gives it the editor's settings and unsaved text, and sees
to it that every request gets one reply. Each crash leaves a capture for "procwit show".`,
		Example: "  procwit lsp proxy -- gopls\n  procwit lsp proxy --max-memory 4GiB -- pyright-langserver --stdio",
		Args:    cobra.MinimumNArgs(1),
	}
	command.Flags().SetInterspersed(false)
	options := addSupervisorFlags(command.Flags())
	command.RunE = func(command *cobra.Command, argv []string) error {
		dir, err := os.Getwd()
		if err != nil {
			return err
		}
		path, err := keeper.LookPath(argv[0], os.Getenv("PATH"), dir)
		if err != nil {
			return err
		}
		server := lsp.Server{Path: path, Argv: argv, Dir: dir, Env: os.Environ()}
		options.Renew = func() (*authority.Permit, error) {
			judge, err := authority.Open(authority.Options{})
			if err != nil {
				return nil, err
			}
			return judge.AuthorizeOwn(server.Request())
		}
		permit, err := options.Renew()
		if err != nil {
			return err
		}
		in, restoreIn := pollable(a.stdin)
		defer restoreIn()
		out, restoreOut := pollable(a.stdout)
		defer restoreOut()
		// A write to a broken descriptor 2 would end the proxy; to a copy of it, it just fails.
		options.Log = duplicate(a.stderr)
		ctx, cancel := interruptible(command.Context())
		defer cancel()
		supervisor, err := lsp.Start(ctx, permit, server, in, out, *options)
		if err != nil {
			return err
		}
		switch err := supervisor.Wait(); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, lsp.ErrNoShutdown):
			return exitFailed
		default:
			return err
		}
	}
	return command
}

func addSupervisorFlags(flags *pflag.FlagSet) *lsp.Options {
	limits := lsp.DefaultLimits()
	options := &lsp.Options{Limits: &limits}
	flags.DurationVar(&limits.BackoffBase, "backoff-base", limits.BackoffBase, "the wait after a first crash, doubled for each recent one; 0 turns it off")
	flags.DurationVar(&limits.BackoffMax, "backoff-max", limits.BackoffMax, "the longest wait after a crash")
	flags.IntVar(&limits.MaxRestarts, "max-restarts", limits.MaxRestarts, "quarantine the server at `N` crashes within the window, or in a row")
	flags.DurationVar(&limits.RestartWindow, "restart-window", limits.RestartWindow, "how long a crash counts")
	flags.DurationVar(&limits.InitTimeout, "init-timeout", limits.InitTimeout, "how long initialize may take; 0 for no limit")
	flags.DurationVar(&limits.HangTimeout, "hang-timeout", limits.HangTimeout, "how long requests may wait while the server does nothing; 0 for no limit")
	flags.Var((*byteSize)(&limits.MaxMemory), "max-memory", "replace the server when its processes use more than `SIZE`, such as 4GiB")
	flags.StringSliceVar(&options.Workers, "worker", nil, "count the end of the child program or script `NAME` as a crash, and that of no other child")
	return options
}

// A byteSize is a flag's value such as 512MB or 4GiB.
type byteSize int64

func (b *byteSize) Type() string   { return "size" }
func (b *byteSize) String() string { return strconv.FormatInt(int64(*b), 10) }

// Set does by hand what a library would add a tenth of a millisecond to every start for.
func (b *byteSize) Set(text string) error {
	text = strings.Replace(strings.ToUpper(text), "OFF", "0", 1)
	number := strings.TrimRight(text, "KMGTIB")
	scale := map[string]float64{
		"": 1, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "KI": 1 << 10, "MI": 1 << 20, "GI": 1 << 30, "TI": 1 << 40,
	}[strings.TrimSuffix(text[len(number):], "B")]
	size, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if size *= scale; err != nil || scale == 0 || size != 0 && !(size >= 1e6 && size <= 1<<60) {
		return errors.New("give a size of at least 1MB with its unit, such as 512MB or 4GiB")
	}
	*b = byteSize(size)
	return nil
}

// pollable puts an editor's pipe or socket into non-blocking mode, in which the
// relay can write from the thread that has read. restore undoes that, for whoever shares it.
func pollable(file *os.File) (_ *os.File, restore func()) {
	fd := int(file.Fd())
	info, err := file.Stat()
	flags, flagsErr := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil || flagsErr != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 || syscall.SetNonblock(fd, true) != nil {
		return file, func() {}
	}
	return duplicate(file), func() { _ = syscall.SetNonblock(fd, flags&unix.O_NONBLOCK != 0) }
}

func duplicate(file *os.File) *os.File {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return file
	}
	return os.NewFile(uintptr(fd), file.Name())
}
