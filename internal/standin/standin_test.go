package standin

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/scenarios"
)

// A rig is a set of stand-ins, with what it reported.
type rig struct {
	*Set
	t     testing.TB
	url   string
	saved sync.Map

	mu    sync.Mutex
	facts capture.Facts
}

func newRig(t testing.TB, routes string) *rig { return newRigIn(t, t.TempDir(), routes) }

func newRigIn(t testing.TB, dir, routes string) *rig {
	t.Helper()
	s, err := scenarios.Parse("test.yaml", []byte("run: x"+routes))
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t}
	r.Set, err = Start(Config{
		Shims: s.Shims, HTTP: s.HTTP, WebSocket: s.WebSocket, Dir: dir,
		Listen: func() (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") },
		Lookup: func(name string) (string, bool) {
			value, ok := r.saved.Load(name)
			return fmt.Sprint(value), ok
		},
		Save: func(name, value string) { r.saved.Store(name, value) },
		Sink: func(event capture.Event) {
			r.mu.Lock()
			defer r.mu.Unlock()
			_ = r.facts.Add(0, event)
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	if len(r.Env()) > 0 {
		_, r.url, _ = strings.Cut(r.Env()[0], "=")
	}
	return r
}

// end closes the stand-ins, and returns what they reported.
func (r *rig) end() *capture.Facts {
	_ = r.Close()
	return &r.facts
}

// expectReplies closes the stand-ins, and checks each call's route and reply.
func (r *rig) expectReplies(want ...string) {
	r.t.Helper()
	var got []string
	for _, call := range r.end().Calls {
		got = append(got, fmt.Sprint(call.Route, ": ", call.Reply))
	}
	same(r.t, want, got)
	if failed := slices.Contains(got, "0: unmatched"); failed != (len(r.facts.Failures) > 0) {
		r.t.Errorf("failures: %+v", r.facts.Failures)
	}
}

func same[T any](t testing.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestNoRoutesStartNothing(t *testing.T) {
	set, err := Start(Config{})
	if err != nil || set.BinDir() != "" || set.Env() != nil || set.Close() != nil {
		t.Fatalf("got %+v, %v", set, err)
	}
}

func TestFits(t *testing.T) {
	get := capture.Call{StandIn: capture.HTTP, Method: "GET", Path: "/a%20b", Query: "x=1&y=2"}
	push := capture.Call{StandIn: capture.Shim, Argv: []string{"git", "-C", "d", "push"}}
	message := capture.Call{StandIn: capture.WebSocket, Path: "/a b", Body: "a ping"}
	for condition, want := range map[scenarios.Condition][3]bool{
		scenarios.ForRequest{Method: "GET", Target: "/a b"}:  {true},
		scenarios.ForRequest{Target: "/a%20b?y=2"}:           {true},
		scenarios.ForRequest{Target: "/a b?y=3"}:             {},
		scenarios.ForRequest{Method: "POST", Target: "/a b"}: {},
		scenarios.ForRequest{Target: "/a"}:                   {},
		scenarios.ForCall{Call: "git push"}:                  {1: true},
		scenarios.ForCall{Call: "git pull"}:                  {},
		scenarios.ForMessage{Text: "ping"}:                   {2: true},
	} {
		if got := [3]bool{Fits(condition, get, nil), Fits(condition, push, nil), Fits(condition, message, nil)}; got != want {
			t.Errorf("%s fits %v, want %v", scenarios.Describe(condition), got, want)
		}
	}
}
