package mcp

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/procwit/procwit/internal/daemon/messages"
	"github.com/procwit/procwit/internal/testkit"
)

func TestAgentsAskAndAnswer(t *testing.T) {
	u := newUser(t)
	asker, expert := connect(t, u, "--name", "asker"), connect(t, u, "--name", "expert")
	question := &sdk.CallToolParams{Name: "message_send", Arguments: fields{
		"to": "expert", "text": "why?", "wait_seconds": 600, "attachments": []fields{{"type": "snippet", "content": "x := 1"}},
	}}
	answered := asker.background(t.Context(), question)
	got := use[receiveOutput](expert, "message_receive", fields{"wait_seconds": 60})
	if got.Self != "expert" || !slices.Equal(got.Peers, []string{"asker"}) || got.Messages[0].Kind != messages.Question || got.Messages[0].Attachments[0].Content != "x := 1" {
		t.Fatalf("got %+v", got)
	}
	use[sendOutput](expert, "message_send", fields{"reply_to": got.Messages[0].ID, "text": "because"})
	testkit.Contains(t, (<-answered).Content[0].(*sdk.TextContent).Text, `"text":"because"`)

	answered = asker.background(t.Context(), question)
	use[receiveOutput](expert, "message_receive", fields{"wait_seconds": 60})
	check(t, expert.command.Process.Kill())
	testkit.Contains(t, (<-answered).Content[0].(*sdk.TextContent).Text, messages.ReasonDisconnected)
	u.Refused(2, messages.ReasonNameTaken, "mcp", "--name", "asker")
}

func TestManyAndLongMessagesAllArrive(t *testing.T) {
	u := newUser(t)
	c := connect(t, u, "--name", "me")
	var sent, got []string
	for i := range 60 {
		size := 1000
		if i == 30 {
			size = 500_000
		}
		sent = append(sent, fmt.Sprint(i, strings.Repeat("x", size)))
		use[sendOutput](c, "message_send", fields{"to": "me", "text": sent[i]})
	}
	for more := true; more; {
		received := use[receiveOutput](c, "message_receive", nil)
		for _, m := range received.Messages {
			if m.Whole != "" {
				m.Message = testkit.Decode[messages.Message](t, string(must(os.ReadFile(u.Dir+"/"+m.Whole))))
			}
			got = append(got, m.Text)
		}
		more = received.More > 0
	}
	if !slices.Equal(got, sent) {
		t.Fatalf("%d messages came, or not as they were sent", len(got))
	}
}

func TestAnAgentHearsOnlyItsOwnProjectsEvents(t *testing.T) {
	u := newUser(t)
	c := connect(t, u)
	use[eventsOutput](c, "events", nil)
	other := u.In(u.Getenv("TMPDIR"))
	other.Start("watch", "--file", other.Write("log", "theirs\n"), "--from-start").Await("theirs")
	var log strings.Builder
	for i := range 300 {
		fmt.Fprintln(&log, i, strings.Repeat("x", 5000))
	}
	u.Start("watch", "--file", u.Write("log", log.String()+"last\n"), "--from-start").Await("last")

	heard := 0
	for more := true; more; {
		batch := use[eventsOutput](c, "events", nil)
		for _, event := range batch.Events {
			if event.Project != u.Dir {
				t.Fatalf("the agent heard %+v", event)
			}
		}
		heard, more = heard+len(batch.Events)+batch.Dropped, batch.More > 0
	}
	if heard != 302 { // the lines, and that the file is present
		t.Fatalf("%d events were given or counted as dropped", heard)
	}
}

func TestASupervisorKeepsItsNameAndChildrenAcrossDaemons(t *testing.T) {
	u := newUser(t)
	lead := connect(t, u, "--name", "lead")
	child := u.With(messages.CapabilityVariable + "=" + use[delegateOutput](lead, "delegate", fields{"child": "*"}).Capability)
	u.Expect(0, "daemon", "stop")
	use[receiveOutput](lead, "message_receive", nil)
	send := []string{"msg", "send", "--group", "far", "--name", "child", "supervisor", "hello"}
	child.Expect(0, send...)
	testkit.Contains(t, use[receiveOutput](lead, "message_receive", nil).Messages[0].Text, "hello")

	check(t, lead.Close())
	testkit.Eventually(t, "the name is free", func() bool { return !strings.Contains(u.Expect(0, "msg", "list").Stdout, "lead") })
	connect(t, u, "--name", "lead")
	child.Refused(5, messages.ReasonDisconnected, send...)
}
