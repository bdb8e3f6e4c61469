package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/daemon"
	"github.com/procwit/procwit/internal/daemon/messages"
	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
)

// A messenger is the msg commands, with the flags that they share.
type messenger struct {
	*app
	who messages.Identity
}

func (a *app) msgCommand() *cobra.Command {
	m := &messenger{app: a}
	command := &cobra.Command{
		Use:   "msg",
		Short: "Exchange messages with editors, agents and scripts",
		Long: `Clients see and reach only their own group. A child that has a capability from
` + "`msg delegate`" + ` in PROCWIT_CAPABILITY also reaches its supervisor, as "supervisor".`,
		Example: `  procwit msg listen --name tests
  procwit msg ask tests "is main green?"
  procwit msg reply --name tests ID yes`,
		RunE: needSubcommand,
	}
	command.PersistentFlags().StringVar(&m.who.Name, "name", "", `who you are (default: the name in the capability, or "cli")`)
	command.PersistentFlags().StringVar(&m.who.Group, "group", "", "your group (default: the project of the current folder)")
	command.AddCommand(m.listCommand(), m.sendCommand(), m.askCommand(), m.replyCommand(), m.listenCommand(), m.delegateCommand())
	return command
}

// joined calls use with a connection that has its name and group.
func (m *messenger) joined(command *cobra.Command, use func(context.Context, *daemon.Client, messages.Peer) error) (err error) {
	m.who.Fallback, m.who.Capability = "cli", os.Getenv(messages.CapabilityVariable)
	if m.who.Group == "" {
		if m.who.Group, err = authority.ProjectRoot("."); err != nil {
			return err
		}
	}
	return withDaemon(command, func(ctx context.Context, client *daemon.Client) error {
		self, err := client.Join(ctx, m.who)
		if err != nil {
			return err
		}
		return use(ctx, client, self)
	})
}

func (m *messenger) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List who listens in your group",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return m.joined(command, func(ctx context.Context, client *daemon.Client, self messages.Peer) error {
				peers, err := client.Peers(ctx)
				if err != nil {
					return err
				}
				if m.json || len(peers) == 0 {
					return m.printResult(struct {
						Peers []messages.Peer `json:"peers"`
					}{peers}, "Nobody listens in %s.", report.Safe(self.Group))
				}
				for _, peer := range peers {
					fmt.Fprintf(m.stdout, "%s  %s\n", peer.ID, peer.Name)
				}
				return nil
			})
		},
	}
}

// draftCommand makes a command that writes a message, whose text is its second argument.
func (m *messenger) draftCommand(use, short string, deliver func(ctx context.Context, client *daemon.Client, first string, draft messages.Draft) error) *cobra.Command {
	var (
		draft                     messages.Draft
		files, snippets, contexts []string
	)
	command := &cobra.Command{Use: use, Short: short, Long: short + ". With - as TEXT it is read from standard input.", Args: cobra.ExactArgs(2)}
	command.Flags().StringVar(&draft.ID, "id", "", "the message's `ID`; to send it again then delivers nothing more")
	command.Flags().StringArrayVar(&files, "file", nil, "attach the text of `PATH` (repeatable)")
	command.Flags().StringArrayVar(&snippets, "snippet", nil, "attach `TEXT` as code (repeatable)")
	command.Flags().StringArrayVar(&contexts, "context", nil, "attach `TEXT` as background (repeatable)")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if draft.Text = args[1]; draft.Text == "-" {
			if draft.Text, err = readMessageText("standard input", m.stdin); err != nil {
				return err
			}
		}
		for _, path := range files {
			content, err := readAttachment(path)
			if err != nil {
				return err
			}
			draft.Attachments = append(draft.Attachments, messages.Attachment{Type: "file", Name: path, Content: content})
		}
		for _, snippet := range snippets {
			draft.Attachments = append(draft.Attachments, messages.Attachment{Type: "snippet", Content: snippet})
		}
		for _, background := range contexts {
			draft.Attachments = append(draft.Attachments, messages.Attachment{Type: "context", Content: background})
		}
		return m.joined(command, func(ctx context.Context, client *daemon.Client, _ messages.Peer) error {
			return deliver(ctx, client, args[0], draft)
		})
	}
	return command
}

func readAttachment(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fault.New(fault.Input, "cannot attach a file: %w", err).Cure("Check its path.")
	}
	defer file.Close()
	return readMessageText(path, file)
}

func readMessageText(name string, from io.Reader) (string, error) {
	text, err := io.ReadAll(io.LimitReader(from, wire.DataLimit))
	switch {
	case err != nil:
		return "", fault.New(fault.Input, "cannot read %s: %w", name, err).Cure("Name a text file.")
	case len(text) == wire.DataLimit || !utf8.Valid(text):
		return "", fault.New(fault.Input, "%s is not UTF-8 text of under 1 MiB", name).Cure("Send its path instead.")
	}
	return string(text), nil
}

func (m *messenger) send(ctx context.Context, client *daemon.Client, draft messages.Draft) error {
	receipt, err := client.Send(ctx, draft)
	if err != nil {
		return err
	}
	return m.printResult(receipt, "%s", receipt.ID)
}

func (m *messenger) sendCommand() *cobra.Command {
	return m.draftCommand("send TO TEXT", "Send a message, and print its id",
		func(ctx context.Context, client *daemon.Client, to string, draft messages.Draft) error {
			draft.To = to
			return m.send(ctx, client, draft)
		})
}

func (m *messenger) replyCommand() *cobra.Command {
	var failed bool
	command := m.draftCommand("reply ID TEXT", "Answer a message that you received",
		func(ctx context.Context, client *daemon.Client, id string, draft messages.Draft) error {
			draft.ReplyTo, draft.Error = id, failed
			return m.send(ctx, client, draft)
		})
	command.Flags().BoolVar(&failed, "error", false, "say that it failed; the asker exits 1")
	return command
}

func (m *messenger) askCommand() *cobra.Command {
	var timeout time.Duration
	command := m.draftCommand("ask TO TEXT", "Send a question, and print its reply",
		func(ctx context.Context, client *daemon.Client, to string, draft messages.Draft) error {
			draft.To = to
			reply, err := client.Ask(ctx, draft, timeout)
			if err == nil {
				err = m.printResult(reply, "%s", strings.TrimSuffix(messageBody("", reply), "\n"))
			}
			if err == nil && reply.Error {
				return exitFailed
			}
			return err
		})
	command.Flags().DurationVar(&timeout, "timeout", 10*time.Minute, "how long to wait for the reply")
	return command
}

// messageBody indents all that the sender wrote, so that none of it can pass for a heading.
func messageBody(indent string, message messages.Message) string {
	var body strings.Builder
	body.WriteString(report.Indent(indent, message.Text))
	for _, attachment := range message.Attachments {
		body.WriteString(report.Indent(indent, strings.TrimSpace(attachment.Type+" "+report.Safe(attachment.Name))+":"))
		body.WriteString(report.Indent(indent+"  ", attachment.Content))
	}
	return body.String()
}

func messageHeading(message messages.Message) string {
	heading := fmt.Sprintf("%s %s from %s", message.Kind, message.ID, message.From.Name)
	if message.Channel != "" {
		heading += " in " + report.Safe(message.From.Group) + ", by the supervisor channel"
	}
	if message.ReplyTo != "" {
		heading += ", to " + message.ReplyTo
	}
	if message.Error {
		heading += ", an error"
	}
	if message.Card != "" {
		heading += "; a person answers with `procwit approve " + message.Card + "`"
	}
	return heading
}

func (m *messenger) listenCommand() *cobra.Command {
	var count uint16
	command := &cobra.Command{
		Use:   "listen",
		Short: "Print messages as they come; with --json, one a line",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			m.who.Listen = true
			return m.joined(command, func(ctx context.Context, client *daemon.Client, self messages.Peer) error {
				fmt.Fprintf(m.stderr, "Listening as %s in %s.\n", self.Name, report.Safe(self.Group))
				return m.listen(ctx, client, int(count))
			})
		},
	}
	command.Flags().Uint16Var(&count, "count", 0, "stop after `N` messages")
	return command
}

func (m *messenger) listen(ctx context.Context, client *daemon.Client, count int) error {
	for got := 0; count == 0 || got < count; {
		received, err := client.Receive(ctx, daemon.Forever, max(0, count-got))
		if err != nil {
			return err
		}
		for _, message := range received {
			if err := m.printItem(message, messageHeading(message)+"\n"+messageBody("  ", message)); err != nil {
				return err
			}
		}
		got += len(received)
	}
	return nil
}

func (m *messenger) delegateCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "delegate CHILD",
		Short:   "Print a capability with which CHILD reaches you from any group; * is whoever uses it first",
		Example: `  PROCWIT_CAPABILITY=$(procwit msg delegate --name lead worker) procwit mcp`,
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return m.joined(command, func(ctx context.Context, client *daemon.Client, _ messages.Peer) error {
				capability, err := client.Delegate(ctx, args[0])
				if err != nil {
					return err
				}
				return m.printResult(struct {
					Capability string `json:"capability"`
				}{capability}, "%s", capability)
			})
		},
	}
}
