//go:build e2e

package daemon

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/procwit/procwit/internal/daemon/events"
	"github.com/procwit/procwit/internal/daemon/messages"
	"github.com/procwit/procwit/internal/daemon/wire"
)

// peakKiB returns the most memory that a process has had.
func (w world) peakKiB(pid int) (peak int) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	w.must(err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	w.must(errorOf(fmt.Sscan(rest, &peak)))
	return peak
}

// staysFlat does the same work twice. By the end of the first time every bound has been reached.
func (w world) staysFlat(pid int, work func(round int)) {
	work(0)
	first := w.peakKiB(pid)
	work(1)
	second := w.peakKiB(pid)
	w.t.Logf("the daemon's peak was %d KiB, then %d KiB", first, second)
	if second > first*5/4 {
		w.t.Fatal("the daemon's memory grows")
	}
}

// Each of the clients sends that many messages, to all in turn.
const clients, each = 100, 1000

func TestE2EAHundredClientsLoseAndDoubleNothing(t *testing.T) {
	w := newWorld(t)
	daemon := w.runDaemon()
	var all []*Client
	for i := range clients {
		all = append(all, w.listenAs(fmt.Sprint("c", i)))
	}
	w.staysFlat(daemon.Pid, func(round int) {
		group, ctx := errgroup.WithContext(t.Context())
		for i, client := range all {
			group.Go(func() error {
				for n := range each {
					id := fmt.Sprint(round, ".", i, ".", n)
					if err := sendSurely(ctx, client, messages.Draft{ID: id, To: fmt.Sprint("c", (i+n)%clients), Text: id}, n%4 == 0); err != nil {
						return err
					}
				}
				return nil
			})
			group.Go(func() error { return receiveAll(ctx, client, round, i) })
		}
		w.must(group.Wait())
		for _, client := range all {
			if extra, err := client.Receive(t.Context(), 0, 0); err != nil || len(extra) > 0 {
				t.Fatalf("%+v came after the last message: %v", extra, err)
			}
		}
	})
}

// receiveAll knows the next message from each sender, because they come in that sender's order.
func receiveAll(ctx context.Context, client *Client, round, self int) error {
	got := make([]int, clients)
	for count := 0; count < each; {
		received, err := client.Receive(ctx, Forever, 0)
		if err != nil {
			return err
		}
		for _, message := range received {
			var from int
			_, _ = fmt.Sscanf(message.From.Name, "c%d", &from)
			if want := fmt.Sprint(round, ".", from, ".", (self-from+clients)%clients+clients*got[from]); message.Text != want {
				return fmt.Errorf("c%d got %s, want %s", self, message.Text, want)
			}
			got[from]++
			count++
		}
	}
	return nil
}

func sendSurely(ctx context.Context, client *Client, draft messages.Draft, resend bool) error {
	if _, err := client.Send(ctx, draft); err != nil || !resend {
		return err
	}
	receipt, err := client.Send(ctx, draft)
	if err == nil && !receipt.Duplicate {
		return fmt.Errorf("%s was delivered twice", draft.ID)
	}
	return err
}

func TestE2EASubscriberThatNeverReadsCostsABoundedQueue(t *testing.T) {
	const burst = 10_000
	w := newWorld(t)
	daemon := w.runDaemon()
	deaf, publisher := w.connect(wire.Agent), w.connect(wire.Person)
	w.must(errorOf(deaf.Subscribe(t.Context(), events.Subscription{})))
	w.staysFlat(daemon.Pid, func(round int) {
		for i := range burst {
			w.must(errorOf(publisher.Publish(t.Context(), events.Observation{Monitor: "m", Kind: "line", Payload: fmt.Appendf(nil, `"%d %2000d"`, round, i)})))
		}
	})
	if batch, err := deaf.Next(t.Context(), 0); err != nil || len(batch.Events) != events.QueueLength || batch.Dropped != 2*burst-events.QueueLength {
		t.Fatalf("%d events, %d dropped, %v", len(batch.Events), batch.Dropped, err)
	}
}
