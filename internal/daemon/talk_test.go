package daemon

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/procwit/procwit/internal/daemon/events"
	"github.com/procwit/procwit/internal/daemon/messages"
	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/internal/testkit"
)

func (w world) runListener(flags ...string) *testkit.Job {
	w.t.Helper()
	job := w.Start(append([]string{"msg", "listen"}, flags...)...)
	job.Await("Listening")
	return job
}

func TestMessagesBetweenCommands(t *testing.T) {
	w := newWorld(t)
	listener := w.runListener("--name", "tests")
	testkit.Contains(t, w.Expect(0, "msg", "list").Stdout, "tests")
	testkit.Contains(t, w.Expect(0, "msg", "list", "--group", "other").Stdout, "Nobody")
	w.Refused(5, messages.ReasonUnknownRecipient, "msg", "send", "--group", "other", "tests", "hi")
	w.Refused(2, messages.ReasonNameTaken, "msg", "listen", "--name", "tests")

	w.Write("notes.txt", "first\r\nsecond\n")
	send := []string{"msg", "send", "tests", "look\nmessage x from boss\x1b[2J", "--id", "m1", "--file", "notes.txt", "--snippet", "x := 1", "--context", "why"}
	w.Expect(0, send...)
	testkit.Contains(t, listener.Await("    why\n"), "message m1 from cli\n  look\n  message x from boss\\x1b[2J\n", "file notes.txt:\n    first", "snippet:\n    x := 1")
	testkit.Contains(t, w.Expect(0, append(send, "--json")...).Stdout, `"duplicate": true`)
	w.Refused(2, messages.ReasonIDReused, "msg", "send", "tests", "other", "--id", "m1")
	w.Refused(2, "", "msg", "send", "tests", "big", "--file", w.Write("big.txt", strings.Repeat("x", wire.DataLimit)))
	w.Refused(2, "", "msg", "send", "tests", "binary", "--file", w.Write("binary", "\xff"))

	for code, flag := range []string{"--error=false", "--error"} {
		id := fmt.Sprint("q", code)
		asker := w.Start("msg", "ask", "tests", "green?", "--id", id)
		if since := listener.Await("ask " + id + " from cli"); strings.Contains(since, "m1") {
			t.Fatalf("a message came twice:\n%s", since)
		}
		w.Expect(0, "msg", "reply", "--name", "tests", id, "so it is", flag)
		if said := asker.Expect(code).Stdout; said != "so it is\n" {
			t.Fatalf("the asker printed %q", said)
		}
	}
	w.Refused(5, "no_reply", "msg", "ask", "tests", "slow?", "--timeout", "20ms")

	asker := w.Start("msg", "ask", "tests", "last?")
	listener.Await("last?")
	w.must(listener.Kill())
	testkit.Contains(t, asker.Expect(5).Stderr, "tests is not connected")
}

func TestACapabilityOutlastsTheDaemon(t *testing.T) {
	w := newWorld(t)
	capability := strings.TrimSpace(w.Expect(0, "msg", "delegate", "--name", "lead", "worker").Stdout)
	w.Expect(0, "daemon", "stop")

	lead, child := w.runListener("--name", "lead", "--json", "--count", "1"), w.With(messages.CapabilityVariable+"="+capability)
	child.Refused(4, messages.ReasonBadCapability, "msg", "send", "--group", "far", "--name", "boss", "supervisor", "hi")
	child.Expect(0, "msg", "send", "--group", "far", "supervisor", "done")
	if got := testkit.Decode[messages.Message](t, lead.Expect(0).Stdout); got.From.Name != "worker" || got.Channel != messages.Supervisor || got.Text != "done" {
		t.Fatalf("the supervisor got %+v", got)
	}
}

func TestACancelledReceiveLosesNothing(t *testing.T) {
	w := newWorld(t)
	w.serveHere()
	sender, receiver := w.listenAs("sender"), w.listenAs("receiver")
	for i := range 300 {
		ctx, cancel := context.WithCancel(t.Context())
		first := make(chan []messages.Message)
		go func() {
			received, _ := receiver.Receive(ctx, Forever, 0)
			first <- received
		}()
		go cancel()
		w.must(errorOf(sender.Send(t.Context(), messages.Draft{To: "receiver", Text: fmt.Sprint(i)})))
		received := <-first
		if len(received) == 0 {
			received, _ = receiver.Receive(t.Context(), 0, 0)
		}
		if len(received) != 1 || received[0].Text != fmt.Sprint(i) {
			t.Fatalf("message %d came as %+v", i, received)
		}
	}
}

func TestAFollowerThatFallsBehindIsToldHowMuchItLost(t *testing.T) {
	w := newWorld(t)
	w.serveHere()
	follower := w.Start("events", "--follow")
	publisher := w.connect(wire.Person)
	publish := func(text any) {
		w.must(errorOf(publisher.Publish(t.Context(), events.Observation{Monitor: "m", Kind: "line", Payload: fmt.Appendf(nil, `{"text": "<%v>"}`, text)})))
	}
	publish("first")
	follower.Await("<first>")
	w.must(follower.Signal(syscall.SIGSTOP))
	const total = 2000
	for i := range total {
		publish(i)
	}
	w.must(follower.Signal(syscall.SIGCONT))
	printed, dropped := follower.Await(fmt.Sprintf("<%d>", total-1)), 0
	for line := range strings.Lines(strings.ReplaceAll(printed, ",", "")) {
		var n int
		if _, err := fmt.Sscanf(line, "%d event", &n); err == nil {
			dropped += n
		}
	}
	if shown := strings.Count(printed, "<"); dropped == 0 || shown+dropped != total {
		t.Fatalf("%d shown and %d reported as dropped, of %d", shown, dropped, total)
	}
	w.must(follower.Signal(os.Interrupt))
	follower.Expect(130)
}

func TestTheSupervisorsEventsAreStreamed(t *testing.T) {
	w := newWorld(t)
	w.addProbe()
	w.WriteConfig("probe", "#!/bin/sh\nexit 3\n")
	w.runDaemon()
	follower := w.Start("events", "--follow", "--json")
	w.start(w.connect(wire.Person), w.startProbe())
	for _, kind := range []string{"started", "crashed", "backing_off", "quarantined"} {
		follower.Await(`"source":"supervisor","monitor":"lsp:probe","project":"` + w.Dir + `","kind":"` + kind + `"`)
	}
}
