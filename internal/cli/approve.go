package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/daemon"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
)

func (a *app) approveCommand() *cobra.Command {
	var deny, connection bool
	command := &cobra.Command{
		Use:   "approve [ID]",
		Short: "List the cards that agents have raised, or answer one",
		Long: `An agent that lacks a grant raises a card. Approving it allows that one operation
once. The agent then repeats its call.`,
		Args: cobra.MaximumNArgs(1),
	}
	yes := addYesFlag(command)
	command.Flags().BoolVar(&deny, "deny", false, "answer no")
	command.Flags().BoolVar(&connection, "connection", false, "allow the card's scope until the agent disconnects, not just once")
	command.MarkFlagsMutuallyExclusive("deny", "connection")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		switch {
		case len(args) == 0 && (deny || connection || *yes), len(args) == 1 && args[0] == "":
			return fault.New(fault.Usage, "no card is named").Cure("Give its id; `procwit approve` lists them.")
		case len(args) == 0:
			return a.listCards(ctx)
		case deny:
			return a.answerCard(ctx, args[0], authority.Deny, true)
		case connection:
			return a.answerCard(ctx, args[0], authority.ForConnection, *yes)
		}
		return a.answerCard(ctx, args[0], authority.Once, *yes)
	}
	return command
}

func (a *app) listCards(ctx context.Context) error {
	cards, err := daemon.IfRunning(ctx, []daemon.WaitingCard{}, func(client *daemon.Client) ([]daemon.WaitingCard, error) {
		return client.Cards(ctx, "")
	})
	if err != nil {
		return err
	}
	if a.json || len(cards) == 0 {
		return a.printResult(struct {
			Cards []daemon.WaitingCard `json:"cards"`
		}{cards}, "No card is waiting.")
	}
	for _, card := range cards {
		printWaitingCard(a.stdout, card)
	}
	_, err = fmt.Fprintln(a.stdout, "Answer with `procwit approve ID` or `procwit approve ID --deny`.")
	return err
}

func printWaitingCard(w io.Writer, card daemon.WaitingCard) {
	fmt.Fprintf(w, "%s  %s\n", card.ID, report.Safe(card.Summary))
	printField(w, "asked by", card.Asker)
	printCard(w, card.Card)
	printField(w, "expires", "in "+time.Until(card.NotAfter).Round(time.Second).String())
	fmt.Fprintln(w)
}

func (a *app) answerCard(ctx context.Context, id string, answer authority.Answer, confirmed bool) error {
	question, done := "Allow this once?", "Approved %s, once."
	switch answer {
	case authority.ForConnection:
		question, done = "Allow this scope, for any command, until the agent disconnects?", "Approved %s, until the agent disconnects."
	case authority.Deny:
		done = "Denied %s."
	}
	answered, err := daemon.IfRunning(ctx, nil, func(client *daemon.Client) (*daemon.Answered, error) {
		cards, err := client.Cards(ctx, id)
		if err == nil && !confirmed {
			err = a.confirm(question, func() { printWaitingCard(a.stderr, cards[0]) })
		}
		if err != nil {
			return nil, err
		}
		answered := daemon.Answered{ID: cards[0].ID, Fingerprint: cards[0].Fingerprint, Answer: answer}
		return &answered, client.Answer(ctx, answered)
	})
	if err == nil && answered == nil { // without a daemon there are no cards
		_, err = new(authority.Cards).Get(id, time.Now())
	}
	if err != nil {
		return err
	}
	return a.printResult(answered, done, answered.ID)
}
