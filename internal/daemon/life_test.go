package daemon

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/internal/testkit"
	"github.com/procwit/procwit/internal/version"
)

func TestTheDaemonStartsOnlyWhenItIsNeeded(t *testing.T) {
	w := newWorld(t)
	testkit.Contains(t, w.Expect(0, "daemon", "stop").Stdout, "was not running")
	testkit.Contains(t, w.Expect(0, "approve").Stdout, "No card")
	w.Refused(4, "unknown", "approve", "--yes", "A1B2-C3D4")
	w.Expect(0, "events")
	if w.status().Running {
		t.Fatal("a command that only looks started the daemon")
	}

	w.Expect(0, "msg", "list")
	testkit.Contains(t, w.Expect(0, "daemon", "status").Stdout, "is running", w.runtimeDir())
	if info, err := os.Stat(w.runtimeDir()); err != nil || info.Mode().Perm() != 0o700 {
		t.Fatalf("the socket's folder: %v, %v", info, err)
	}
	w.Refused(5, reasonAlreadyRunning, "daemon", "run")
	w.With("PROCWIT_CAPABILITY=x").Refused(4, reasonNotAPerson, "daemon", "stop")
	testkit.Contains(t, w.Expect(0, "daemon", "stop").Stdout, "has stopped")
	if w.status().Running {
		t.Fatal("it still runs")
	}
}

func TestTwentyClientsAtOnceGetOneDaemon(t *testing.T) {
	w := newWorld(t)
	// Its socket stays behind.
	killed := w.runDaemon()
	w.must(killed.Kill())
	killed.Wait()

	var listeners []*testkit.Job
	for name := range strings.SplitSeq("abcdefghijklmnopqrst", "") {
		listeners = append(listeners, w.Start("msg", "listen", "--name", name))
	}
	for _, listener := range listeners {
		listener.Await("Listening")
	}
	if status := w.status(); status.Clients != 20 {
		t.Fatalf("the daemon has %d of 20 clients", status.Clients)
	}
	w.Expect(0, "daemon", "stop")
	for _, listener := range listeners {
		testkit.Contains(t, listener.Expect(5).Stderr, "lost the connection")
	}
}

func TestTheDaemonLeavesWhenIdleAndNotBefore(t *testing.T) {
	w := newWorld(t)
	s, _ := w.serveHere()
	client := w.connect(wire.Person)
	idle := func() bool { // as if long enough had passed
		s.mu.Lock()
		s.lastUsed = s.lastUsed.Add(-DefaultIdle)
		s.mu.Unlock()
		return s.stopIfIdle(DefaultIdle)
	}
	if idle() {
		t.Fatal("it left a client")
	}
	w.addProbe()
	w.start(client, w.startProbe())
	client.Close()
	testkit.Eventually(t, "the client has gone", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(s.sessions) == 0
	})
	if idle() {
		t.Fatal("it left a warm server")
	}
	w.Expect(0, "daemon", "stop")

	testkit.Contains(t, w.runDaemon("--idle", "20ms").Expect(0).Stderr, "idle")
	if _, err := os.Lstat(s.socketPath()); err == nil {
		t.Fatal("the socket was left behind")
	}
}

// A daemon that leaves all the time meets clients at every stage of its leaving.
func TestAClientThatMeetsALeavingDaemonGetsANewOne(t *testing.T) {
	w := newWorld(t)
	for range 15 {
		leaving := w.runDaemon("--idle", "5ms")
		w.Expect(0, "msg", "list")
		leaving.Expect(0)
		w.Expect(0, "daemon", "stop")
	}
}

func TestADaemonOfAnotherVersionMakesWay(t *testing.T) {
	w := newWorld(t)
	starts := w.addProbe()
	old, ended := w.serveHere(func(s *server) { s.version = "0.0.1" })
	if status := w.status(); status.Version != "0.0.1" {
		t.Fatalf("to look replaced the daemon: %+v", status)
	}
	if _, err := methodStart.call(t.Context(), w.connect(wire.Person), w.startProbe()); err == nil || starts()+old.pool.Len() > 0 {
		t.Fatalf("it served a client of another version: %v", err)
	}

	var clients []*testkit.Job
	for range 5 {
		clients = append(clients, w.Start("msg", "list"))
	}
	for _, client := range clients {
		client.Expect(0)
	}
	<-ended
	if status := w.status(); status.Version != version.Number || status.PID == os.Getpid() {
		t.Fatalf("the daemon is %+v", status)
	}
}

func TestHangupReloadsThePolicy(t *testing.T) {
	w := newWorld(t)
	w.addProbe()
	daemon := w.runDaemon()
	w.start(w.connect(wire.Person), w.startProbe())

	w.WriteConfig("policy.yaml", "ceiling: [")
	w.must(daemon.Signal(syscall.SIGHUP))
	daemon.Await("keeping the old policy")
	if servers := w.status().Servers; servers != 1 {
		t.Fatalf("%d servers after a failed reload", servers)
	}

	w.WriteConfig("policy.yaml", "ceiling: {capabilities: [capture]}")
	w.must(daemon.Signal(syscall.SIGHUP))
	daemon.Await("reloaded the policy")
	if servers := w.status().Servers; servers != 0 {
		t.Fatalf("%d servers above the new ceiling", servers)
	}
	w.WriteConfig("policy.yaml", "ceiling: [")
	if result := w.start(w.connect(wire.Person), w.startProbe()); result.Outcome != outcomeDenied {
		t.Fatalf("a broken policy lifted the ceiling: %+v", result)
	}
	w.must(daemon.Signal(syscall.SIGTERM))
	daemon.Expect(0)
}

func TestTheDaemonKeepsNoDescriptorOfItsStarter(t *testing.T) {
	w := newWorld(t)
	reader, writer, err := os.Pipe()
	w.must(err)
	defer reader.Close()
	starter := w.Command("msg", "list")
	starter.ExtraFiles = []*os.File{writer}
	job := testkit.StartJob(t, starter)
	w.must(writer.Close())
	job.Expect(0)
	w.must(reader.SetReadDeadline(deadline()))
	w.must(errorOf(io.ReadAll(reader)))
}

func TestTheRuntimeFolder(t *testing.T) {
	w := newWorld(t)
	deep := w.With("XDG_RUNTIME_DIR=" + filepath.Join(w.Getenv("TMPDIR"), strings.Repeat("deep/", 40)))
	deep.Expect(0, "msg", "list")
	testkit.Contains(t, deep.Expect(0, "daemon", "stop").Stdout, "has stopped")

	unset := w.With("XDG_RUNTIME_DIR=")
	unset.Expect(0, "msg", "list")
	testkit.Contains(t, unset.Expect(0, "daemon", "status").Stdout, w.Getenv("XDG_STATE_HOME"))
	unset.Expect(0, "daemon", "stop")

	w.must(os.Mkdir(w.runtimeDir(), 0o700))
	w.must(os.Chmod(w.runtimeDir(), 0o755))
	testkit.Contains(t, w.Refused(4, "", "msg", "list").Message, "not yours alone")
}
