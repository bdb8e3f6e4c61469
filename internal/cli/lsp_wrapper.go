package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/keeper"
	"github.com/procwit/procwit/internal/report"
)

const (
	launcherHead = "#!/bin/sh\n# Written by `procwit lsp wrapper`.\n"
	launcherBody = `# A call that starts the server goes through the proxy. Any other, such as one
# with a subcommand or --version, goes straight to the program.
direct= serve= after_flag=
for argument do
	case $argument in
	version | help | -version | --version | -V | -help | --help | -h | --check | --check=*) direct=1; break ;;
	serve | server | lsp | start | stdio | language-server) serve=1 after_flag= ;;
	-*=*) after_flag= ;;
	-*) after_flag=1 ;;
	*) [ -n "$after_flag$serve" ] || { direct=1; break; }; after_flag= ;;
	esac
done
[ -z "$direct" ] || exec %s "$@"
exec %s "$@"
`
)

func (a *app) wrapperCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "wrapper SERVER -o PATH [flags] [-- ARG…]",
		Short:   "Write a launcher for editors that take a server's path and no arguments",
		Long:    "The launcher runs SERVER through the proxy, with the flags given here. Calls such as\n\"gopls version\" pass straight through.",
		Example: "  procwit lsp wrapper gopls -o ~/.local/bin/gopls-supervised",
		Args:    cobra.MinimumNArgs(1),
	}
	supervisor := pflag.NewFlagSet("", pflag.ContinueOnError)
	options := addSupervisorFlags(supervisor)
	command.Flags().AddFlagSet(supervisor)
	output := command.Flags().StringP("output", "o", "", "write the launcher to `PATH`")
	_ = command.MarkFlagRequired("output")
	command.RunE = func(_ *cobra.Command, argv []string) error {
		self, selfErr := os.Executable()
		dir, dirErr := os.Getwd()
		if err := errors.Join(options.Limits.Validate(), selfErr, dirErr); err != nil {
			return err
		}
		server, err := keeper.LookPath(argv[0], os.Getenv("PATH"), dir)
		if err != nil {
			return err
		}
		if isLauncher(server) {
			return fault.New(fault.Input, "%s is itself a launcher", server).Cure("Name the real server by its path.")
		}
		proxy := slices.Concat([]string{self, "lsp", "proxy"}, givenFlags(supervisor), []string{"--", server}, argv[1:])
		script := launcherHead + fmt.Sprintf(launcherBody, shellquote.Join(server), shellquote.Join(proxy...))
		if err := writeLauncher(*output, script); err != nil {
			return err
		}
		if a.json {
			return a.printJSON(struct {
				Launcher string `json:"launcher"`
				Server   string `json:"server"`
			}{*output, server})
		}
		_, err = fmt.Fprintf(a.stdout, "wrote %s, which supervises %s\n", report.Safe(*output), report.Safe(server))
		return err
	}
	return command
}

func givenFlags(flags *pflag.FlagSet) (given []string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		value := flag.Value.String()
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			value = strings.Join(list.GetSlice(), ",")
		}
		if flag.Changed {
			given = append(given, "--"+flag.Name+"="+value)
		}
	})
	return given
}

// writeLauncher replaces nothing but an older launcher: the slip at hand is to name the server itself.
func writeLauncher(path, script string) error {
	if info, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) && (err != nil || !info.Mode().IsRegular() || info.Size() > 0 && !isLauncher(path)) {
		return fault.New(fault.Input, "%s exists and is not a launcher of procwit's", path).Cure("Choose another path, or remove the file.")
	}
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = renameio.WriteFile(path, []byte(script), 0o755, renameio.WithTempDir(filepath.Dir(path)))
	}
	if err == nil {
		err = os.Chmod(path, 0o755) // an empty file that was there has passed on its mode
	}
	if err != nil {
		return fault.New(fault.Input, "cannot write %s: %w", path, err).Cure("Choose a folder that you can write to.")
	}
	return nil
}

func isLauncher(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, int64(len(launcherHead))))
	return bytes.Equal(head, []byte(launcherHead))
}
