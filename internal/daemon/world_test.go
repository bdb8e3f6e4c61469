package daemon

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/procwit/procwit/internal/daemon/messages"
	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/testkit"
)

// A world is a user whose daemon this process can reach too, and which ends with the test.
type world struct {
	*testkit.User
	t testing.TB
}

func newWorld(t testing.TB) world {
	w := world{testkit.NewUser(t), t}
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"} {
		t.Setenv(name, w.Getenv(name))
	}
	t.Cleanup(func() { w.Run("daemon", "stop") })
	return w
}

func (w world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w world) failsFor(reason string, err error) {
	w.t.Helper()
	if err == nil || fault.Describe(err).Reason != reason {
		w.t.Fatalf("got %v, want an error for the reason %s", err, reason)
	}
}

func (w world) runtimeDir() string { return filepath.Join(w.Getenv("XDG_RUNTIME_DIR"), "procwit") }

func (w world) status() Status {
	w.t.Helper()
	return testkit.Decode[Status](w.t, w.Expect(0, "daemon", "status", "--json").Stdout)
}

// runDaemon runs the real binary as the daemon.
func (w world) runDaemon(flags ...string) *testkit.Job {
	w.t.Helper()
	job := w.Start(append([]string{"daemon", "run"}, flags...)...)
	job.Await("The daemon listens")
	return job
}

// serveHere runs a daemon in this process, where the race detector sees it. The
// channel is closed when it has ended.
func (w world) serveHere(adjust ...func(*server)) (*server, <-chan struct{}) {
	ready, ended := make(chan struct{}), make(chan struct{})
	s, err := newServer(Options{Ready: func(Status) { close(ready) }})
	w.must(err)
	for _, change := range adjust {
		change(s)
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer close(ended)
		err = s.serve(ctx)
	}()
	w.t.Cleanup(func() {
		stop()
		<-ended
	})
	select {
	case <-ready:
	case <-ended:
		w.t.Fatal(err)
	}
	return s, ended
}

func (w world) connect(role wire.Role) *Client {
	w.t.Helper()
	client, err := connect(w.t.Context(), role)
	w.must(err)
	w.t.Cleanup(client.Close)
	return client
}

func (w world) listenAs(name string) *Client {
	w.t.Helper()
	client := w.connect(wire.Agent)
	_, err := client.Join(w.t.Context(), messages.Identity{Name: name, Group: w.Dir, Listen: true})
	w.must(err)
	return client
}

// addProbe adds a server called probe to the catalog, and returns the count of its starts.
func (w world) addProbe() (starts func() int) {
	tally := filepath.Join(w.Getenv("TMPDIR"), "starts")
	program := w.WriteConfig("probe", "#!/bin/sh\nprintf x >>"+tally+"\nwhile read -r _; do :; done\n")
	w.WriteConfig("servers.yaml", "servers:\n  probe: {command: ["+program+"], languages: {probe: [.probe]}}\n")
	return func() int {
		marks, _ := os.ReadFile(tally)
		return len(marks)
	}
}

func (w world) startProbe() startRequest {
	request := startRequest{Deadline: monotonicNow() + maxStartTime}
	request.ID, request.Root = "probe", w.Dir
	return request
}

func (w world) start(client *Client, request startRequest) startResult {
	w.t.Helper()
	result, err := methodStart.call(w.t.Context(), client, request)
	w.must(err)
	return result
}

func errorOf[T any](_ T, err error) error { return err }
