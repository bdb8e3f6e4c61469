package authority

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/testkit"
)

// A world is a user with a home, a repository and a clock of their own.
type world struct {
	testing.TB
	dir, home, project string
	options            Options
	now                time.Time
}

func newWorld(t testing.TB) *world {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w := &world{TB: t, dir: dir, now: time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)}
	w.home, w.project = w.mkdir("home"), filepath.Dir(w.mkdir("project/.git"))
	t.Setenv("HOME", w.home)
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"} {
		t.Setenv(name, "")
	}
	w.options = Options{SystemPolicy: w.path("etc/policy.yaml"), Now: func() time.Time { return w.now }}
	return w
}

const (
	systemPolicyFile = "etc/policy.yaml"
	userPolicyFile   = "home/.config/procwit/policy.yaml"
	storeFile        = "home/.local/state/procwit/grants.json"
)

func (w *world) path(name string) string { return w.dir + "/" + name }

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) mkdir(name string) string {
	w.Helper()
	w.must(os.MkdirAll(w.path(name), 0o755))
	return w.path(name)
}

// write replaces $DIR in content with the world's folder.
func (w *world) write(name, content string) string {
	w.Helper()
	return testkit.WriteFile(w, w.dir, name, os.Expand(content, func(string) string { return w.dir }))
}

func (w *world) link(name, target string) string {
	w.Helper()
	_ = os.Remove(w.path(name))
	w.must(os.Symlink(target, w.path(name)))
	return w.path(name)
}

func (w *world) open(allow ...string) *Authority {
	w.Helper()
	options := w.options
	options.Allow = allow
	a, err := Open(options)
	w.must(err)
	return a
}

func (w *world) connect(a *Authority) *Connection {
	w.Helper()
	connection, err := a.Connect(w.project)
	w.must(err)
	return connection
}

func (w *world) extras(allow ...string) Extras {
	w.Helper()
	extras, err := ParseAllow(allow)
	w.must(err)
	return extras
}

func (w *world) grant(a *Authority, lasts time.Duration, allow ...string) Grant {
	w.Helper()
	grant, err := a.Grant(w.project, w.extras(allow...), lasts)
	w.must(err)
	return grant
}

func (w *world) run(scope Scope) Request {
	return Request{Capability: Capture, Scope: scope, Project: w.project}
}

func (w *world) permitted(permit *Permit, err error) *Permit {
	w.Helper()
	w.must(err)
	return permit
}

// approve raises a card for the request, and answers it.
func (w *world) approve(connection *Connection, request Request, answer Answer) Card {
	w.Helper()
	card, err := connection.Card(request)
	w.must(err)
	w.must(connection.Answer(card.ID, card.Fingerprint, answer))
	return card
}

// errorOf drops a call's result.
func errorOf[T any](_ T, err error) error { return err }

// refused checks that err refuses for that reason, with a remedy.
func (w *world) refused(reason Reason, err error) fault.Description {
	w.Helper()
	if err == nil {
		w.Fatalf("allowed, want %s", reason)
	}
	described := fault.Describe(err)
	if described.Reason != string(reason) || described.Category != fault.Permission || described.Remedy == "" {
		w.Fatalf("got %+v, want a refusal for %s with a remedy", described, reason)
	}
	return described
}
