package messages

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/procwit/procwit/internal/fault"
)

// An office is a hub under test.
type office struct {
	*testing.T
	hub *Hub
}

func newOffice(t *testing.T) office { return office{t, NewHub(t.TempDir())} }

func (o office) join(who Identity) *Member {
	o.Helper()
	who.Listen = true
	m, err := o.hub.Join(who)
	if err != nil {
		o.Fatal(err)
	}
	return m
}

func (o office) delegate(supervisor *Member, child string) string {
	o.Helper()
	capability, err := supervisor.Delegate(child)
	if err != nil {
		o.Fatal(err)
	}
	return capability
}

// family returns a supervisor, and its child in another group.
func (o office) family() (lead, child *Member) {
	lead = o.join(Identity{Name: "lead", Group: "a"})
	return lead, o.join(Identity{Group: "b", Fallback: "unnamed", Capability: o.delegate(lead, "child")})
}

func (o office) send(from *Member, draft Draft) Receipt {
	o.Helper()
	receipt, err := from.Send(draft)
	if err != nil {
		o.Fatal(err)
	}
	return receipt
}

// holds empties a mailbox, and checks the texts that were in it.
func (o office) holds(m *Member, want ...string) []Message {
	o.Helper()
	taken := m.take(0)
	var got []string
	for _, message := range taken {
		got = append(got, message.Text)
	}
	if !slices.Equal(got, want) {
		o.Fatalf("%s received %q, want %q", m.peer.Name, got, want)
	}
	return taken
}

func errorOf[T any](_ T, err error) error { return err }

func (o office) refused(reason string, err error) {
	o.Helper()
	if err == nil {
		o.Fatalf("no error, want %s", reason)
	}
	if got := fault.Describe(err); got.Reason != reason || got.Remedy == "" {
		o.Fatalf("got %+v, want %s with a remedy", got, reason)
	}
}

// ask starts a question, and returns a way to wait for its outcome. It needs synctest.
func ask(ctx context.Context, from *Member, draft Draft) func() (Message, error) {
	var reply Message
	done := make(chan error)
	go func() {
		var err error
		reply, err = from.Ask(ctx, draft)
		done <- err
	}()
	synctest.Wait()
	return func() (Message, error) {
		err := <-done
		return reply, err
	}
}

func TestAClientSeesAndReachesOnlyItsGroup(t *testing.T) {
	o := newOffice(t)
	one, two := o.join(Identity{Name: "one", Group: "a"}), o.join(Identity{Name: "two", Group: "a"})
	far, namesake := o.join(Identity{Name: "far", Group: "b"}), o.join(Identity{Name: "two", Group: "b"})
	if got := one.Peers(); !slices.Equal(got, []Peer{one.Peer(), two.Peer()}) {
		t.Fatalf("one sees %v", got)
	}
	for _, to := range []string{"far", far.Peer().ID, namesake.Peer().ID, Supervisor} {
		o.refused(ReasonUnknownRecipient, errorOf(one.Send(Draft{To: to})))
	}
	o.send(one, Draft{To: "two", Text: "by name"})
	o.send(one, Draft{To: two.Peer().ID, Text: "by id"})
	o.holds(two, "by name", "by id")
	o.holds(far)
	o.holds(namesake)
	o.refused(ReasonNameTaken, errorOf(o.hub.Join(Identity{Name: "two", Group: "a", Key: "another"})))
}

func TestNoNameCanPassForAnAddress(t *testing.T) {
	o := newOffice(t)
	gone := o.join(Identity{Name: "gone", Group: "a"})
	gone.Leave()
	for _, name := range []string{gone.Peer().ID, Supervisor, "", "a/b", strings.Repeat("n", 129)} {
		o.refused(ReasonInvalid, errorOf(o.hub.Join(Identity{Name: name, Group: "a", Listen: true})))
		o.refused(ReasonInvalid, errorOf(gone.Delegate(name)))
	}
}

func TestAChildReachesItsSupervisorAndNoOneElse(t *testing.T) {
	o := newOffice(t)
	lead, child := o.family()
	colleague, namesake := o.join(Identity{Name: "colleague", Group: "a"}), o.join(Identity{Name: "lead", Group: "b"})
	for _, to := range []string{Supervisor, "lead", lead.Peer().ID} {
		o.send(child, Draft{To: to, Text: "up"})
		if got := o.holds(lead, "up")[0]; got.Channel != Supervisor || got.From != child.Peer() || got.From.Name != "child" {
			t.Fatalf("the supervisor got %+v", got)
		}
	}
	o.holds(namesake)
	o.refused(ReasonUnknownRecipient, errorOf(child.Send(Draft{To: colleague.Peer().ID})))
	o.refused(ReasonUnknownRecipient, errorOf(namesake.Send(Draft{To: lead.Peer().ID})))
	o.refused(ReasonUnknownRecipient, errorOf(lead.Send(Draft{To: child.Peer().ID})))

	child.Escalate("A1B2-C3D4", "needs network")
	if got := o.holds(lead, "needs network")[0]; got.Kind != Approval || got.Card != "A1B2-C3D4" {
		t.Fatalf("the card came as %+v", got)
	}
}

func TestACapabilityIsBoundToItsName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOffice(t)
		lead := o.join(Identity{Name: "lead", Group: "a"})
		named, open := o.delegate(lead, "child"), o.delegate(lead, AnyChild)
		use := func(hub *Hub, name, capability string) error {
			return errorOf(hub.Join(Identity{Name: name, Group: "b", Capability: capability}))
		}
		o.refused(ReasonBadCapability, use(o.hub, "other", named))
		o.join(Identity{Name: "first", Group: "b", Capability: open})
		restarted := NewHub(o.hub.keys.dir)
		o.refused(ReasonBadCapability, use(restarted, "second", open))
		if err := use(restarted, "first", open); err != nil {
			t.Fatal(err)
		}

		o.refused(ReasonBadCapability, use(NewHub(t.TempDir()), "child", named))
		for i := range named {
			o.refused(ReasonBadCapability, use(o.hub, "child", named[:i]+string(named[i]^1)+named[i+1:]))
		}
		time.Sleep(capabilityLife)
		o.refused(ReasonBadCapability, use(o.hub, "child", named))
	})
}

func TestOnlyTheSupervisorRestoresItsChannel(t *testing.T) {
	o := newOffice(t)
	lead := o.join(Identity{Name: "lead", Group: "a", Key: "secret"})
	child := o.join(Identity{Name: "child", Group: "b", Capability: o.delegate(lead, "child")})
	lead.Leave()

	namesake := o.join(Identity{Name: "lead", Group: "a", Key: "guess"})
	o.refused(ReasonDisconnected, errorOf(child.Send(Draft{To: Supervisor})))
	o.holds(namesake)
	namesake.Leave()

	lead = o.join(Identity{Name: "lead", Group: "a", Key: "secret"})
	o.send(child, Draft{To: Supervisor, Text: "back"})
	o.holds(lead, "back")
}

func TestAReplyCrossesOnlyBackAlongARecordedCrossing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOffice(t)
		lead, child := o.family()
		colleague := o.join(Identity{Name: "colleague", Group: "a"})
		o.send(child, Draft{ID: "up", To: Supervisor})

		o.refused(ReasonUnknownMessage, errorOf(lead.Send(Draft{ReplyTo: "invented"})))
		o.refused(ReasonUnknownMessage, errorOf(colleague.Send(Draft{ReplyTo: "up"})))
		o.refused(ReasonUnknownMessage, errorOf(child.Send(Draft{ReplyTo: "up"}))) // the same direction
		o.refused(ReasonInvalid, errorOf(lead.Send(Draft{ReplyTo: "up", To: "colleague"})))

		time.Sleep(10*time.Minute - time.Second)
		o.send(lead, Draft{ReplyTo: "up", Text: "down"})
		if got := o.holds(child, "down")[0]; got.Channel != Supervisor || got.Kind != Reply {
			t.Fatalf("the reply came as %+v", got)
		}
		time.Sleep(time.Second)
		o.refused(ReasonUnknownMessage, errorOf(lead.Send(Draft{ReplyTo: "up"})))
	})
}

func TestOnlyTheLast10000CrossingsAreKept(t *testing.T) {
	o := newOffice(t)
	lead, child := o.family()
	for i := range 10_001 {
		o.send(child, Draft{ID: fmt.Sprint(i), To: Supervisor})
		lead.take(0)
	}
	o.refused(ReasonUnknownMessage, errorOf(lead.Send(Draft{ReplyTo: "0"})))
	o.send(lead, Draft{ReplyTo: "1"})
}

func TestAChannelMarkerFromAClientIsRefused(t *testing.T) {
	o := newOffice(t)
	lead, child := o.family()
	o.refused(ReasonChannelForged, errorOf(child.Send(Draft{To: Supervisor, Channel: Supervisor})))
	o.refused(ReasonChannelForged, errorOf(lead.Ask(t.Context(), Draft{To: "lead", Channel: Supervisor})))
	o.holds(lead)
}

func TestSendingIsIdempotent(t *testing.T) {
	o := newOffice(t)
	one, two := o.join(Identity{Name: "one", Group: "a"}), o.join(Identity{Name: "two", Group: "a"})
	draft := Draft{ID: "m", To: "two", Text: "hi", Attachments: []Attachment{{"file", "a.txt", "A"}, {"snippet", "", "B"}, {"context", "", "C"}}}
	if first, again := o.send(one, draft), o.send(one, draft); first.Duplicate || !again.Duplicate {
		t.Fatalf("the receipts are %+v and %+v", first, again)
	}
	if diff := cmp.Diff(draft, o.holds(two, "hi")[0].Draft); diff != "" {
		t.Fatal(diff)
	}
	one.Leave()
	one = o.join(Identity{Name: "one", Group: "a"})
	o.send(one, draft)
	o.holds(two)

	for _, other := range []Draft{
		{ID: "m", To: "two", Text: "ho", Attachments: draft.Attachments},
		{ID: "m", To: "one", Text: "hi", Attachments: draft.Attachments},
		{ID: "m", To: "two", Text: "hi"},
	} {
		o.refused(ReasonIDReused, errorOf(one.Send(other)))
	}
	o.refused(ReasonInvalid, errorOf(one.Send(Draft{To: "two", Attachments: []Attachment{{Type: "image"}}})))
	o.refused(ReasonInvalid, errorOf(one.Send(Draft{To: "two", Attachments: slices.Repeat(draft.Attachments, 22)})))
}

func TestWhatWasNeverReadCanBeSentAgain(t *testing.T) {
	o := newOffice(t)
	one, two := o.join(Identity{Name: "one", Group: "a"}), o.join(Identity{Name: "two", Group: "a"})
	draft := Draft{ID: "m", To: "two", Text: "hi"}
	o.send(one, draft)
	two.Leave()
	two = o.join(Identity{Name: "two", Group: "a"})
	o.send(one, draft)
	o.holds(two, "hi")
}

func TestAFullMailboxRefusesAndLosesNothing(t *testing.T) {
	o := newOffice(t)
	for name, c := range map[string]struct{ size, fit int }{"small": {1, 1024}, "large": {1_000_000, 8}} {
		m, draft := o.join(Identity{Name: name, Group: "a"}), Draft{To: name, Text: strings.Repeat("x", c.size)}
		for range c.fit {
			o.send(m, draft)
		}
		draft.ID = "last"
		o.refused(ReasonMailboxFull, errorOf(m.Send(draft)))
		m.take(1)
		o.send(m, draft)
		if held := len(m.take(0)); held != c.fit {
			t.Fatalf("%s held %d", name, held)
		}
	}
}

func TestAsking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOffice(t)
		lead, child := o.family()
		question := Draft{ID: "q", To: Supervisor, Text: "why?"}

		ctx, cancel := context.WithCancel(t.Context())
		abandoned, first, second := ask(ctx, child, question), ask(t.Context(), child, question), ask(t.Context(), child, question)
		cancel()
		if _, err := abandoned(); err == nil {
			t.Fatal("a cancelled question was answered")
		}
		o.holds(lead, "why?")
		o.send(lead, Draft{ReplyTo: "q", Text: "no idea", Error: true})
		for _, outcome := range []func() (Message, error){first, second} {
			if reply, err := outcome(); err != nil || reply.Text != "no idea" || !reply.Error {
				t.Fatalf("got %+v, %v", reply, err)
			}
		}
		o.holds(child)
		o.refused(ReasonAnswered, errorOf(child.Ask(t.Context(), question)))
	})
}

func TestADisconnectFailsPendingAsksAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOffice(t)
		lead, child := o.family()
		start, outcome := time.Now(), ask(t.Context(), child, Draft{To: Supervisor})
		lead.Leave()
		o.refused(ReasonDisconnected, errorOf(outcome()))
		if waited := time.Since(start); waited != 0 {
			t.Fatalf("it took %s", waited)
		}
	})
}
