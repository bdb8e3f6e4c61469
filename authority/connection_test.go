package authority

import (
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// winners runs try 100 times at once, and counts its successes.
func winners(try func() error) int32 {
	var won atomic.Int32
	var group sync.WaitGroup
	start := make(chan struct{})
	for range 100 {
		group.Go(func() {
			<-start
			if try() == nil {
				won.Add(1)
			}
		})
	}
	close(start)
	group.Wait()
	return won.Load()
}

func TestOneCardAndOneOnceGrantHaveOneWinner(t *testing.T) {
	w := newWorld(t)
	connection, request := w.connect(w.open()), w.run(Scope{Network: External})
	card, err := connection.Card(request)
	w.must(err)
	if won := winners(func() error { return connection.Answer(card.ID, card.Fingerprint, Once) }); won != 1 {
		t.Errorf("%d answers were accepted", won)
	}
	for range 2 {
		if decision, _ := connection.Explain(request); decision.Grant != card.ID {
			t.Fatalf("explain: %+v", decision)
		}
	}
	if won := winners(func() error { return errorOf(connection.Authorize(request)) }); won != 1 {
		t.Errorf("the grant was used %d times", won)
	}
	w.refused(GrantRevokedOrConsumed, errorOf(connection.Authorize(request)))
}

func TestAOnceGrantIsBoundToItsOperation(t *testing.T) {
	w := newWorld(t)
	a := w.open()
	connection, request := w.connect(a), w.run(Scope{Network: External})
	request.Tool, request.Parameters = "run", []byte(`{"scenario": "a"}`)
	w.approve(connection, request, Once)
	for _, change := range []func(*Request){
		func(r *Request) { r.Tool = "terminal" },
		func(r *Request) { r.Parameters = []byte(`{"scenario": "b"}`) },
		func(r *Request) { r.Command = "curl" },
		func(r *Request) { r.Network = Loopback },
		func(r *Request) { r.Executables = []string{"/bin/sh"} },
		func(r *Request) { r.Project = w.mkdir("project/clone/.git") },
	} {
		other := request
		change(&other)
		w.refused(GrantRequired, errorOf(connection.Authorize(other)))
	}
	w.refused(GrantRequired, errorOf(w.connect(a).Authorize(request)))

	w.write(userPolicyFile, "ceiling: {env: []}")
	w.must(a.Reload())
	w.refused(GrantRequired, errorOf(connection.Authorize(request)))

	w.approve(connection, request, Once)
	w.now = w.now.Add(CardValidity)
	w.refused(GrantExpired, errorOf(connection.Authorize(request)))
}

func TestAConnectionGrantEndsWithItsConnection(t *testing.T) {
	w := newWorld(t)
	a := w.open()
	connection, request := w.connect(a), w.run(Scope{Network: External})
	w.approve(connection, request, ForConnection)
	w.permitted(connection.Authorize(request))
	w.permitted(connection.Authorize(w.run(Scope{Network: Loopback})))
	w.refused(GrantRequired, errorOf(connection.Authorize(w.run(Scope{Unconfined: true}))))
	w.refused(GrantRequired, errorOf(w.connect(a).Authorize(request)))
	connection.Close()
	w.refused(GrantRevokedOrConsumed, errorOf(connection.Authorize(request)))
}

func TestAnAgentStaysInsideItsRoot(t *testing.T) {
	w := newWorld(t)
	a := w.open()
	connection := w.connect(a)
	outside := w.write("project2/run.pwcap", "")
	for path, allowed := range map[string]bool{
		w.path("project/run.pwcap"): true, outside: false, w.link("project/link", outside): false,
		w.path("project/../project2"): false, w.link("project/dangling", w.path("new")): false,
	} {
		_, readErr := connection.Authorize(Request{Capability: EvidenceRead, Scope: Scope{Read: []string{path}}})
		_, writeErr := connection.Authorize(Request{Capability: EvidenceWrite, Scope: Scope{Write: []string{path}}})
		if (readErr == nil) != allowed || (writeErr == nil) != allowed {
			t.Errorf("%s: read: %v; write: %v", path, readErr, writeErr)
		}
	}
	permit := w.permitted(connection.Authorize(Request{Capability: EvidenceRead, Scope: Scope{Read: []string{w.project}}}))
	w.refused(OutsidePermit, errorOf(permit.CheckRead(w.path("project/link"))))
	w.refused(OutsidePermit, errorOf(permit.Program("/bin/sh")))
	w.refused(GrantRequired, errorOf(connection.Authorize(w.run(Scope{Write: []string{w.project}}))))

	w.must(errorOf(a.Grant(w.path("project2"), w.extras("unconfined"), 0)))
	w.refused(GrantRequired, errorOf(connection.Authorize(Request{Capability: Capture, Scope: Scope{Unconfined: true}, Project: w.path("project2")})))
}

func TestCards(t *testing.T) {
	w := newWorld(t)
	connection, request := w.connect(w.open()), w.run(Scope{Write: []string{w.path("hunter2")}, Network: External})
	request.Tool, request.Command, request.Parameters = "run", "deploy hunter2", []byte("hunter2")
	card, err := connection.Card(request)
	w.must(err)
	if !regexp.MustCompile(`^[0-9A-F]{4}-[0-9A-F]{4}$`).MatchString(card.ID) || card.Summary != "run in project needs write, network" || len(card.Needs) != 2 {
		t.Errorf("got %+v", card)
	}
	w.now = w.now.Add(time.Minute)
	if again, _ := connection.Card(request); again.ID != card.ID {
		t.Errorf("asking again replaced the card that the person is reading")
	}

	var cards Cards
	w.must(cards.Add(card))
	w.refused(CardDuplicate, cards.Add(card))
	stretched := card
	stretched.NotAfter = card.NotAfter.Add(-time.Second)
	w.refused(CardFingerprintMismatch, cards.Add(stretched))
	w.refused(CardUnknown, errorOf(cards.Resolve("0000-0000", card.Fingerprint, w.now)))
	w.refused(CardFingerprintMismatch, errorOf(cards.Resolve(card.ID, card.Operation, w.now)))
	w.refused(CardNotYetValid, errorOf(cards.Resolve(card.ID, card.Fingerprint, card.NotBefore.Add(-1))))
	w.refused(CardExpired, errorOf(cards.Resolve(card.ID, card.Fingerprint, card.NotAfter)))
	w.refused(CardNoClock, errorOf(cards.Resolve(card.ID, card.Fingerprint, time.Time{})))

	w.now = card.NotAfter.Add(-time.Second)
	newer, err := connection.Card(request)
	w.must(err)
	w.must(cards.Add(newer))
	w.refused(CardSuperseded, errorOf(cards.Resolve(card.ID, card.Fingerprint, w.now)))
	if pending := cards.Pending(w.now); len(pending) != 1 || pending[0].ID != newer.ID {
		t.Errorf("pending: %v", pending)
	}
	w.must(errorOf(cards.Resolve(strings.ToLower(newer.ID), newer.Fingerprint, w.now)))
	w.refused(CardDuplicate, errorOf(cards.Resolve(newer.ID, newer.Fingerprint, w.now)))
}
