package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/daemon"
	"github.com/procwit/procwit/internal/daemon/events"
	"github.com/procwit/procwit/internal/daemon/monitor"
	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
)

// printItem prints one item of a stream: under --json as one line, and otherwise as text.
func (a *app) printItem(item any, text string) error {
	if a.json {
		line, err := wire.Codec{}.Marshal(item)
		if err != nil {
			return err
		}
		text = string(line) + "\n"
	}
	_, err := a.stdout.WriteString(text)
	return err
}

func (a *app) printEvent(event events.Event) error {
	var payload struct{ Text string }
	if json.Unmarshal(event.Payload, &payload) != nil {
		payload.Text = string(event.Payload)
	}
	if event.Truncated {
		payload.Text += " (cut)"
	}
	line := strings.Join([]string{event.Time.Local().Format(time.TimeOnly), event.Monitor, event.Kind, payload.Text}, "  ")
	return a.printItem(event, report.Safe(strings.TrimSpace(line))+"\n")
}

func (a *app) printBatch(batch events.Batch) error {
	if batch.Dropped > 0 {
		err := a.printItem(struct {
			Dropped int `json:"dropped"`
		}{batch.Dropped}, fmt.Sprintf("%s dropped: this reader fell behind\n", report.Count(batch.Dropped, "event")))
		if err != nil {
			return err
		}
	}
	for _, event := range batch.Events {
		if err := a.printEvent(event); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) eventsCommand() *cobra.Command {
	var (
		follow bool
		drop   string
	)
	command := &cobra.Command{
		Use:   "events",
		Short: "Print the recent events of monitors and language servers; with --json, one a line",
		Args:  cobra.NoArgs,
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing events as they come")
	command.Flags().StringVar(&drop, "drop", "oldest", "which events a full queue loses: oldest or newest")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if drop != "oldest" && drop != "newest" {
			return fault.New(fault.Usage, "--drop cannot be %q", drop).Cure("Use oldest or newest.")
		}
		show := func(ctx context.Context, client *daemon.Client) error {
			recent, err := client.Subscribe(ctx, events.Subscription{DropNewest: drop == "newest"})
			for batch := (events.Batch{Events: recent}); err == nil; batch, err = client.Next(ctx, daemon.Forever) {
				if err := a.printBatch(batch); err != nil || !follow {
					return err
				}
			}
			return err
		}
		if follow {
			return withDaemon(command, show)
		}
		_, err := daemon.IfRunning(command.Context(), false, func(client *daemon.Client) (bool, error) { return true, show(command.Context(), client) })
		return err
	}
	return command
}

// watchFlags are the flags that choose a monitor's target.
type watchFlags struct {
	file, url string
	port      int
	fromStart bool
}

func (w watchFlags) target(command *cobra.Command, argv []string) (monitor.Target, error) {
	given := command.Flags().Changed
	switch {
	case (len(argv) > 0) == (given("file") || given("url") || given("port")):
		return nil, fault.New(fault.Usage, "watch needs one thing to watch").Cure("Give one of --file PATH, --url URL, --port N, or -- CMD.")
	case w.fromStart && !given("file"):
		return nil, fault.New(fault.Usage, "--from-start is for a file").Cure("Leave it out, or give --file PATH.")
	case given("file"):
		return monitor.File(w.file, w.fromStart)
	case given("url"):
		return monitor.URL(w.url)
	case given("port"):
		return monitor.Port(w.port)
	}
	return monitor.Command(argv)
}

func (a *app) watchCommand() *cobra.Command {
	var (
		what  watchFlags
		watch monitor.Monitor
		match string
	)
	command := &cobra.Command{
		Use:   "watch (--file PATH | --url URL | --port N | -- CMD…)",
		Short: "Turn a file, a URL, a port or a command's output into events",
		Long:  "Watch one thing until interrupted. Each event is printed, and goes to `procwit events` and to agents.",
		Example: `  procwit watch --file build.log --match 'error|FAIL'
  procwit watch --port 5432
  procwit watch --every 30s -- git status --short`,
	}
	flags := command.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&what.file, "file", "", "report the new lines of `PATH`, and when it comes, goes or is rewritten")
	flags.BoolVar(&what.fromStart, "from-start", false, "with --file, report the lines that it holds already")
	flags.StringVar(&what.url, "url", "", "report each new response to a GET of `URL`")
	flags.IntVar(&what.port, "port", 0, "report when local TCP port `N` opens or closes")
	flags.StringVar(&match, "match", "", "report only what matches `REGEX`")
	flags.StringVar(&watch.Name, "name", "", "the monitor's name in events (default: what it watches)")
	flags.DurationVar(&watch.Every, "every", 2*time.Second, "the pause between looks")
	command.MarkFlagsMutuallyExclusive("file", "url", "port")
	command.RunE = func(command *cobra.Command, argv []string) (err error) {
		const shortestPause = 10 * time.Millisecond
		if watch.Every < shortestPause {
			return fault.New(fault.Usage, "--every %s is too short", watch.Every).Cure("Give at least %s.", shortestPause)
		}
		if watch.Match, err = regexp.Compile(match); err != nil {
			return fault.New(fault.Usage, "--match: %w", err).Cure("Write it in Go's syntax for regular expressions.")
		}
		if watch.Target, err = what.target(command, argv); err != nil {
			return err
		}
		return a.watch(command, watch)
	}
	return command
}

func (a *app) watch(command *cobra.Command, watch monitor.Monitor) error {
	auth, err := authority.Open(authority.Options{})
	if err != nil {
		return err
	}
	// A command line is a person's own grant. A delegated child needs one from the project.
	authorize := auth.AuthorizeOwn
	if daemon.CommandRole() != wire.Person {
		authorize = auth.Authorize
	}
	if _, err := authorize(watch.Request()); err != nil { // before the daemon is started for it
		return err
	}
	return withDaemon(command, func(ctx context.Context, client *daemon.Client) error {
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		go func() {
			<-client.Done()
			stop(client.Err())
		}()
		return watch.Run(ctx, authorize, func(seen events.Observation) error {
			event, err := client.Publish(ctx, seen)
			if event == nil || err != nil {
				return err
			}
			return a.printEvent(*event)
		})
	})
}
