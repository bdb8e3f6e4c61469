package authority

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/procwit/procwit/internal/fault"
)

func TestTheDefaultGrantNeedsNoSetUpAndLeavesNoTrace(t *testing.T) {
	w := newWorld(t)
	permit := w.permitted(w.open().Authorize(w.run(Scope{Executables: []string{"/bin/sh"}, Read: []string{w.project}})))
	if permit.Grant() != DefaultGrant || !slices.Equal(permit.Readable(), []string{"/"}) {
		t.Errorf("grant %s, readable %v", permit.Grant(), permit.Readable())
	}
	if made, _ := os.ReadDir(w.home); len(made) > 0 {
		t.Errorf("it made %v", made)
	}
}

func TestARefusalSaysWhatIsMissingAndHowToGrantAllOfIt(t *testing.T) {
	w := newWorld(t)
	t.Chdir(w.mkdir("project/tests"))
	a := w.open()
	w.grant(a, 0, "network=external", "unconfined")
	w.grant(a, 0, "env=TOKEN")
	request := w.run(Scope{Write: []string{w.path("it's out")}, Env: []string{"TOKEN"}, Network: Loopback, Unconfined: true})
	got := w.refused(GrantRequired, errorOf(a.Authorize(request)))
	if want := []string{"write=" + w.path("it's out"), "env=TOKEN"}; !slices.Equal(got.Missing, want) {
		t.Errorf("missing %q, want %q", got.Missing, want)
	}
	want := `procwit policy grant --allow 'write=` + w.dir + `/it'\''s out' --allow env=TOKEN --allow network=loopback --allow unconfined`
	if !strings.Contains(got.Remedy, want+"\n") {
		t.Errorf("remedy %q lacks %q", got.Remedy, want)
	}
	t.Chdir(w.home)
	if got := w.refused(GrantRequired, errorOf(a.Authorize(request))); !strings.Contains(got.Remedy, want+" --project "+w.project) {
		t.Errorf("from another folder, remedy %q does not name the project", got.Remedy)
	}
}

func TestAllowIsWhatTheRunGets(t *testing.T) {
	w := newWorld(t)
	a := w.open("write="+w.path("out"), "env=CI", "network=external", "unconfined")
	permit := w.permitted(a.Authorize(w.run(Scope{Network: Loopback})))
	want := Scope{Write: []string{w.path("out")}, Env: []string{"CI"}, Network: External}
	if diff := cmp.Diff(want, permit.Scope()); diff != "" || permit.Grant() != CommandLineGrant {
		t.Errorf("grant %s\n%s", permit.Grant(), diff)
	}
	w.refused(GrantRequired, errorOf(a.Authorize(w.run(Scope{Env: []string{"LD_PRELOAD"}}))))
}

func TestBadInput(t *testing.T) {
	w := newWorld(t)
	var errs []error
	for _, allow := range []string{"", "write", "write=", "netwerk=external", "network=all", "env=A*", "env=TOKEN=hunter2", "env=PROCWIT_CAPABILITY", "unconfined=false", "capture"} {
		errs = append(errs, errorOf(Open(Options{Allow: []string{allow}})))
	}
	a := w.open()
	errs = append(errs,
		errorOf(a.Authorize(Request{})),
		errorOf(a.Authorize(w.run(Scope{Network: -1}))),
		errorOf(a.Authorize(w.run(Scope{Env: []string{"PROCWIT_X"}}))),
		errorOf(a.Grant(w.project, Extras{}, 0)),
		errorOf(a.Grant(w.project, Extras{Write: []string{"/\xff"}}, 0)),
		errorOf(a.Revoke("nothing")))
	for i, err := range errs {
		if err == nil {
			t.Fatalf("case %d was accepted", i)
		}
		if got := fault.Describe(err); got.Category != fault.Input || got.Remedy == "" || strings.Contains(got.Message, "hunter2") {
			t.Errorf("case %d: %+v", i, got)
		}
	}
}

func TestProjectGrantsExpireAndAreRevoked(t *testing.T) {
	w := newWorld(t)
	a, other := w.open(), w.open()
	request := w.run(Scope{Network: Loopback})
	grant := w.grant(other, time.Hour, "network=external")
	if got := w.permitted(a.Authorize(request)).Grant(); got != grant.ID {
		t.Errorf("grant %s, want %s", got, grant.ID)
	}
	w.now = w.now.Add(time.Hour)
	w.refused(GrantExpired, errorOf(a.Authorize(request)))

	grant = w.grant(other, time.Hour, "network=external")
	if again := w.grant(other, 0, "network=external"); again.ID != grant.ID {
		t.Errorf("a repeated grant became a second one")
	}
	w.permitted(a.Authorize(request))
	w.must(errorOf(other.Revoke(grant.ID)))
	w.refused(GrantRevokedOrConsumed, errorOf(a.Authorize(request)))

	w.now = w.now.Add(lapsedMemory + time.Hour)
	w.grant(other, 0, "lsp")
	if grants, _ := a.Grants(); len(grants) != 1 {
		t.Errorf("lapsed grants are kept for ever: %v", grants)
	}
}

func TestAdministratorGrants(t *testing.T) {
	w := newWorld(t)
	w.write(systemPolicyFile, `grants:
  - allow: [network=loopback]
  - {allow: [env=CI], project: $DIR/project, expires: 2027-01-02T13:00:00Z}`)
	a := w.open()
	w.permitted(a.Authorize(Request{Capability: Capture, Scope: Scope{Network: Loopback}, Project: w.home}))
	w.refused(GrantRequired, errorOf(a.Authorize(Request{Capability: Capture, Scope: Scope{Env: []string{"CI"}}, Project: w.home})))
	request := w.run(Scope{Env: []string{"CI"}})
	id := w.permitted(a.Authorize(request)).Grant()
	if _, err := a.Revoke(id); err == nil || id != "admin-2" {
		t.Errorf("revoking %s: %v", id, err)
	}
	w.now = w.now.Add(time.Hour)
	w.refused(GrantExpired, errorOf(a.Authorize(request)))

	w.write(userPolicyFile, "ceiling: {network: private}")
	w.refused(OutsideCeiling, errorOf(w.open().Authorize(w.run(Scope{Network: Loopback}))))
}

func TestACommandLineStaysBeneathTheCeiling(t *testing.T) {
	w := newWorld(t)
	record := w.run(Scope{Network: External, Unconfined: true})
	w.permitted(w.open().AuthorizeOwn(record))
	file := w.write(systemPolicyFile, "ceiling: {write: [$DIR/out]}")
	w.write(userPolicyFile, "ceiling: {unconfined: true, write: [/]}")
	got := w.refused(OutsideCeiling, errorOf(w.open().AuthorizeOwn(record)))
	if !strings.Contains(got.Message, file) || !slices.Equal(got.Missing, []string{"unconfined"}) {
		t.Errorf("got %+v", got)
	}
	w.refused(OutsideCeiling, errorOf(w.open("write="+w.home).Authorize(w.run(Scope{}))))
}

func TestLanguageServersNeedTheirOwnGrant(t *testing.T) {
	w := newWorld(t)
	server := Request{Capability: LSP, Scope: Scope{Network: External, Unconfined: true}, Project: w.project}
	if got := w.refused(GrantRequired, errorOf(w.open("unconfined", "network=external").Authorize(server))); !slices.Equal(got.Missing, []string{"lsp"}) {
		t.Errorf("missing %v", got.Missing)
	}
	a := w.open("lsp")
	for range 3 {
		w.permitted(a.Authorize(server))
	}
	if log, _ := ReadLog(StateDir()); len(log) != 2 {
		t.Errorf("want the refusal and one use in the log, got %v", log)
	}
	w.refused(GrantRequired, errorOf(a.Authorize(w.run(server.Scope))))
	server.Env = []string{"LD_PRELOAD"}
	w.refused(GrantRequired, errorOf(a.Authorize(server)))
}

func TestAsking(t *testing.T) {
	for answer, want := range map[Answer]struct{ asked, allowed int32 }{Once: {10, 10}, ForProject: {1, 10}, Deny: {1, 0}} {
		w := newWorld(t)
		var asked, allowed atomic.Int32
		w.options.Ask = func(Card) (Answer, error) {
			asked.Add(1)
			return answer, nil
		}
		w.write(userPolicyFile, "ceiling: {network: loopback}")
		a := w.open()
		w.refused(OutsideCeiling, errorOf(a.Authorize(w.run(Scope{Network: External}))))
		var group sync.WaitGroup
		for range 10 {
			group.Go(func() {
				if _, err := a.Authorize(w.run(Scope{Network: Loopback})); err == nil {
					allowed.Add(1)
				}
			})
		}
		group.Wait()
		if asked.Load() != want.asked || allowed.Load() != want.allowed {
			t.Errorf("%s: asked %d, allowed %d; want %+v", answer, asked.Load(), allowed.Load(), want)
		}
	}
}

func TestTheAuditLogIsBoundedAndHoldsNoValues(t *testing.T) {
	w := newWorld(t)
	a := w.open()
	request := w.run(Scope{Env: []string{"TOKEN"}})
	request.Command, request.Parameters = "deploy hunter2", []byte("hunter2")
	w.refused(GrantRequired, errorOf(a.Authorize(request)))
	grant := w.grant(a, 0, "env=TOKEN")
	w.permitted(a.Authorize(request))
	w.must(errorOf(a.Explain(request)))
	w.must(errorOf(a.Revoke(grant.ID)))
	w.approve(w.connect(a), request, Deny)
	log, err := ReadLog(StateDir())
	w.must(err)
	var events []string
	for _, entry := range log {
		events = append(events, entry.Event)
	}
	if want := []string{"refused", "granted", "allowed", "revoked", "denied"}; !slices.Equal(events, want) || strings.Contains(fmt.Sprint(log), "hunter2") {
		t.Errorf("got %v, want %v", log, want)
	}

	for i := range 500 {
		a.Record(Entry{Event: fmt.Sprint(i), Detail: strings.Repeat("x", 10_000)})
	}
	log, _ = ReadLog(StateDir())
	if size := len(log) * 10_000; size > 2*maxAuditBytes || size < maxAuditBytes/2 || log[len(log)-1].Event != "499" {
		t.Errorf("%d entries are kept", len(log))
	}
}

func BenchmarkOpenAndDefaultDecision(b *testing.B) {
	w := newWorld(b)
	request := w.run(Scope{Executables: []string{"/bin/sh"}})
	for b.Loop() {
		w.permitted(w.open().Authorize(request)).Hidden()
	}
}

func BenchmarkDecisionAgainst1000Grants(b *testing.B) {
	w := newWorld(b)
	content := storeContent{Format: storeFormat}
	for i := range 1000 {
		allow := w.extras("write="+w.path(fmt.Sprint("out", i)), "env=CI", "network=loopback")
		content.Grants = append(content.Grants, Grant{ID: fmt.Sprint(i), Lifetime: ForProject, Project: w.project, Allow: allow})
	}
	source, _ := json.Marshal(content)
	w.write(storeFile, string(source))
	a, request := w.open(), w.run(Scope{Write: []string{w.path("out0")}, Env: []string{"CI"}})
	for b.Loop() {
		w.permitted(a.Authorize(request))
	}
}
