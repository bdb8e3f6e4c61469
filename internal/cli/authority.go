package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/daemon"
	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
)

func (a *app) authorityCommands() []*cobra.Command {
	return []*cobra.Command{a.policyCommand(), a.approveCommand(), a.daemonCommand(), a.msgCommand(), a.watchCommand(), a.eventsCommand()}
}

// addAllowFlag adds --allow, whose values go to openAuthority.
func addAllowFlag(command *cobra.Command) *[]string {
	allow := command.Flags().StringArray("allow", nil,
		"allow `WHAT`: read=PATH, write=PATH, env=NAME, network=loopback|external, unconfined, lsp or watch (repeatable)")
	_ = command.RegisterFlagCompletionFunc("allow", cobra.FixedCompletions(
		[]string{"read=", "write=", "env=", "network=loopback", "network=external", "unconfined", "lsp", "watch"},
		cobra.ShellCompDirectiveNoSpace|cobra.ShellCompDirectiveNoFileComp))
	return allow
}

// openAuthority returns an authority that, at a terminal, asks for what is missing.
func (a *app) openAuthority(allow []string) (*authority.Authority, error) {
	options := authority.Options{Allow: allow}
	if !a.json && a.canAsk() && daemon.CommandRole() == wire.Person {
		options.Ask = a.askForGrant
	}
	return authority.Open(options)
}

// canAsk says whether a person can see a question and answer it. A background
// job cannot: to read the terminal would stop it.
func (a *app) canAsk() bool {
	if !term.IsTerminal(int(a.stdin.Fd())) || !term.IsTerminal(int(a.stderr.Fd())) {
		return false
	}
	foreground, err := unix.IoctlGetInt(int(a.stdin.Fd()), unix.TIOCGPGRP)
	return err != nil || foreground == syscall.Getpgrp()
}

func (a *app) askForGrant(card authority.Card) (authority.Answer, error) {
	fmt.Fprintln(a.stderr, "\nprocwit: this needs more than the default grant.")
	printCard(a.stderr, card)
	for {
		reply, err := a.prompt("Allow it [o]nce, for this [p]roject, or [N]o? ")
		switch reply {
		case "o", "once", "y", "yes":
			return authority.Once, nil
		case "p", "project":
			return authority.ForProject, nil
		case "", "n", "no":
			return authority.Deny, err
		}
	}
}

func printCard(w io.Writer, card authority.Card) {
	if card.Command != "" {
		printField(w, "command", card.Command)
	}
	printField(w, "project", card.Project)
	printField(w, "needs", card.Needs...)
}

// printField prints a label, and each value on a line of its own.
func printField(w io.Writer, label string, values ...string) {
	for _, value := range values {
		fmt.Fprintf(w, "  %-12s %s\n", label, report.Safe(value))
		label = ""
	}
}

func addYesFlag(command *cobra.Command) *bool {
	return command.Flags().BoolP("yes", "y", false, "do not ask for confirmation")
}

// confirm returns nil only if a person at the terminal says yes to what show prints.
func (a *app) confirm(question string, show func()) error {
	if !a.canAsk() {
		return fault.New(fault.Usage, "this needs confirmation, and there is no terminal to ask on").Cure("Run it at a terminal, or add --yes.")
	}
	show()
	reply, err := a.prompt(question + " [y/N] ")
	if err == nil && reply != "y" && reply != "yes" {
		return fault.New(fault.Permission, "not confirmed, so nothing has changed").Cure("Run it again and answer y to go ahead.")
	}
	return err
}

// printResult prints result under --json, and otherwise one line of text.
func (a *app) printResult(result any, format string, args ...any) error {
	if a.json {
		return a.printJSON(result)
	}
	_, err := fmt.Fprintf(a.stdout, format+"\n", args...)
	return err
}

// prompt returns the reply in lower case. The end of input is an empty reply.
func (a *app) prompt(question string) (string, error) {
	ctx, stop := interruptible(context.Background())
	defer stop()
	fmt.Fprint(a.stderr, question)
	replies := make(chan string, 1)
	go func() { replies <- readLine(a.stdin) }()
	select {
	case reply := <-replies:
		return strings.ToLower(strings.TrimSpace(reply)), nil
	case <-ctx.Done():
		fmt.Fprintln(a.stderr)
		return "", context.Cause(ctx)
	}
}

// readLine takes no input beyond the line, which belongs to whatever runs next.
func readLine(file *os.File) string {
	var line []byte
	for next := make([]byte, 1); ; line = append(line, next[0]) {
		if _, err := file.Read(next); err != nil {
			return ""
		}
		if next[0] == '\n' || next[0] == '\r' {
			return string(line)
		}
	}
}
