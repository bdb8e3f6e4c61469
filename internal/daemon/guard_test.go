package daemon

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/procwit/procwit/internal/daemon/messages"
	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/internal/testkit"
	"github.com/procwit/procwit/internal/version"
)

// deadline ends a read that would otherwise hang the test.
func deadline() time.Time { return time.Now().Add(time.Minute) }

// A rawClient writes its records by hand.
type rawClient struct {
	net.Conn
	in      *bufio.Reader
	session wire.Session
}

func (w world) dialRaw() *rawClient {
	w.t.Helper()
	conn, err := net.Dial("unix", filepath.Join(w.runtimeDir(), socketName))
	w.must(err)
	w.t.Cleanup(func() { _ = conn.Close() })
	w.must(conn.SetDeadline(deadline()))
	return &rawClient{Conn: conn, in: bufio.NewReader(conn)}
}

func helloRecord() string {
	return `{"jsonrpc":"2.0","id":0,"method":"hello","params":{"version":"` + version.Number + `","role":"person","nonce":"0123456789abcdef"}}` + "\n"
}

func (c *rawClient) greet(t testing.TB) *rawClient {
	t.Helper()
	fmt.Fprint(c, helloRecord())
	welcome, _ := c.in.ReadString('\n')
	c.session = testkit.Decode[struct{ Result wire.Welcome }](t, welcome).Result.Session
	return c
}

func record(session wire.Session, sequence uint64, method string, body any) string {
	encoded, _ := json.Marshal(body)
	envelope, _ := json.Marshal(wire.Envelope{Session: session, Sequence: sequence, Body: encoded})
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", sequence, method, envelope)
}

// rest returns all that the daemon says until it hangs up.
func (c *rawClient) rest(t testing.TB) string {
	t.Helper()
	said, err := io.ReadAll(c.in)
	if err != nil && !errors.Is(err, syscall.ECONNRESET) {
		t.Fatalf("%v after %q", err, said)
	}
	return string(said)
}

func TestBadRequestsStartNothingAndDisturbNobody(t *testing.T) {
	w := newWorld(t)
	starts := w.addProbe()
	w.runDaemon()
	// One client waits for a reply throughout, and another is asked to work after each case.
	bystander, asker := w.listenAs("bystander"), w.Start("msg", "ask", "bystander", "--id", "q", "still there?")
	w.must(errorOf(bystander.Receive(t.Context(), Forever, 0)))
	undisturbed := func(after string) {
		t.Helper()
		if status, err := methodStatus.call(t.Context(), bystander, none{}); err != nil || status.Servers > 0 || starts() > 0 {
			t.Fatalf("after %s: %+v, %d starts, %v", after, status, starts(), err)
		}
	}
	start := func(session wire.Session, sequence uint64) string {
		return record(session, sequence, methodStart.name, w.startProbe())
	}

	early := w.dialRaw()
	fmt.Fprint(early, start(wire.Session{}, 1))
	testkit.Contains(t, early.rest(t), "before the hello")
	undisturbed("a request before the hello")

	other := w.dialRaw().greet(t).session
	for name, c := range map[string]struct {
		records func(wire.Session) string
		why     string
	}{
		"a replay": {func(s wire.Session) string {
			return strings.Repeat(record(s, 1, methodStatus.name, none{}), 2) + start(s, 2)
		}, "out of sequence"},
		"another connection's record": {func(wire.Session) string { return start(other, 1) }, "not this connection's"},
		"a skipped number":            {func(s wire.Session) string { return start(s, 2) }, "out of sequence"},
		"a wrong client nonce":        {func(s wire.Session) string { s.ClientNonce += "x"; return start(s, 1) }, "not this connection's"},
		"a wrong server nonce":        {func(s wire.Session) string { s.ServerNonce = other.ServerNonce; return start(s, 1) }, "not this connection's"},
		"a wrong generation":          {func(s wire.Session) string { s.Generation = other.Generation; return start(s, 1) }, "not this connection's"},
		"a second hello":              {func(s wire.Session) string { return helloRecord() + start(s, 1) }, "malformed"},
		"an oversized record":         {func(s wire.Session) string { return strings.Repeat(" ", wire.ControlLimit) + start(s, 1) }, "over 64 KiB"},
		"a record without end":        {func(wire.Session) string { return strings.Repeat("x", 2*wire.DataLimit) }, "too large"},
		"a torn record":               {func(s wire.Session) string { return start(s, 1)[:90] + "\n" + start(s, 1) }, "not a JSON-RPC request"},
		"a batch":                     {func(s wire.Session) string { return "[" + strings.TrimSpace(start(s, 1)) + "]\n" }, "not a JSON-RPC request"},
		"an unknown method":           {func(s wire.Session) string { return record(s, 1, "exec", none{}) + start(s, 2) }, "unknown method"},
		"an unknown field": {func(s wire.Session) string {
			return strings.Replace(start(s, 1), `"body":{`, `"body":{"path":"probe",`, 1) + start(s, 2)
		}, "malformed"},
	} {
		client := w.dialRaw().greet(t)
		fmt.Fprint(client, c.records(client.session)) // the daemon may hang up half way
		testkit.Contains(t, name+": "+client.rest(t), c.why)
		undisturbed(name)
	}

	for name, c := range map[string]struct {
		change       func(*startRequest)
		outcome, why string
	}{
		"a path for an id":     {func(r *startRequest) { r.ID = w.Getenv("XDG_CONFIG_HOME") + "/procwit/probe" }, outcomeDenied, "not a catalog id"},
		"an unknown id":        {func(r *startRequest) { r.ID = "sh" }, outcomeDenied, "no server"},
		"a relative root":      {func(r *startRequest) { r.Root = "." }, outcomeDenied, "absolute"},
		"a forbidden variable": {func(r *startRequest) { r.Variables = []string{"LD_PRELOAD=hunter2"} }, outcomeDenied, "may not set"},
		"a long variable":      {func(r *startRequest) { r.Variables = []string{"PATH=" + strings.Repeat("x", 4092)} }, outcomeDenied, "4096 bytes"},
		"65 variables":         {func(r *startRequest) { r.Variables = slices.Repeat([]string{"PATH=/bin"}, 65) }, outcomeDenied, "64 variables"},
		"an added argument":    {func(r *startRequest) { r.Arguments = []string{"-x"} }, outcomeDenied, "0 arguments"},
		"a past deadline":      {func(r *startRequest) { r.Deadline = monotonicNow() }, outcomeDeadlineExpired, "had passed"},
	} {
		request := w.startProbe()
		c.change(&request)
		result := w.start(w.connect(wire.Person), request)
		if result.Outcome != c.outcome || result.Handle != "" {
			t.Fatalf("%s gave %+v", name, result)
		}
		testkit.Contains(t, result.explain(request.ID).Error(), c.why)
		undisturbed(name)
	}
	if result := w.start(w.connect(wire.Agent), w.startProbe()); result.Outcome != outcomeDenied {
		t.Fatalf("an agent without a grant got %+v", result)
	}
	undisturbed("an agent without a grant")
	if log := w.Expect(0, "policy", "log").Stdout; strings.Contains(log, "hunter2") || !strings.Contains(log, "poisoned") {
		t.Fatalf("the audit log is:\n%s", log)
	}

	w.must(errorOf(bystander.Send(t.Context(), messages.Draft{ReplyTo: "q", Text: "yes"})))
	testkit.Contains(t, asker.Expect(0).Stdout, "yes")
	// The same record, sent properly, does start it.
	proper := w.dialRaw().greet(t)
	fmt.Fprint(proper, start(proper.session, 1))
	testkit.Eventually(t, "the server starts", func() bool { return starts() > 0 })
}

func TestAConnectionStartsOneServerBeforeADeadlineThatOnlyShrinks(t *testing.T) {
	w := newWorld(t)
	w.addProbe()
	w.serveHere()
	late, past := w.connect(wire.Person), w.startProbe()
	past.Deadline = monotonicNow()
	w.start(late, past)
	if result := w.start(late, w.startProbe()); result.Outcome != outcomeDeadlineExpired {
		t.Fatalf("a later deadline gave %+v", result)
	}

	client := w.connect(wire.Person)
	first, second := w.start(client, w.startProbe()), w.start(client, w.startProbe())
	if first.Handle == "" || second.Outcome != reasonBusy {
		t.Fatalf("two starts gave %+v and %+v", first, second)
	}
	w.failsFor(outcomeDenied, errorOf(methodQuery.call(t.Context(), late, queryRequest{Handle: first.Handle})))
}

func TestAnotherUsersConnectionIsRejected(t *testing.T) {
	w := newWorld(t)
	if os.Geteuid() == 0 { // then the daemon can really be another user's, and its folder does not keep this process out
		const nobody = 65534
		base := filepath.Dir(w.Dir)
		program, err := os.ReadFile(testkit.Binary(t))
		w.must(errors.Join(err, os.WriteFile(base+"/procwit", program, 0o755)))
		for _, dir := range []string{base, w.Getenv("XDG_RUNTIME_DIR"), w.Getenv("XDG_STATE_HOME"), w.Getenv("XDG_CONFIG_HOME")} {
			w.must(os.Chown(dir, nobody, nobody))
		}
		command := w.Command("daemon", "run")
		command.Path, command.SysProcAttr = base+"/procwit", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		testkit.StartJob(t, command).Await("The daemon listens")
		w.Refused(4, "", "msg", "list")
		if _, err := wire.CheckPeer(w.dialRaw().Conn.(*net.UnixConn), 0); !errors.Is(err, wire.ErrStranger) {
			t.Fatalf("a client took the daemon for its own: %v", err)
		}
	} else {
		w.serveHere(func(s *server) { s.uid++ })
	}
	stranger := w.dialRaw()
	fmt.Fprint(stranger, helloRecord())
	if said := stranger.rest(t); said != "" {
		t.Fatalf("the daemon told a stranger %q", said)
	}
	testkit.Contains(t, w.Expect(0, "policy", "log").Stdout, "rejected", "another user")
}

func TestAClientThatStallsDelaysNobody(t *testing.T) {
	w := newWorld(t)
	w.serveHere()
	w.dialRaw() // it never says hello
	deaf := w.dialRaw().greet(t)
	// It asks and never reads, until the daemon stops reading it.
	for sequence := uint64(1); ; sequence++ {
		w.must(deaf.SetWriteDeadline(time.Now().Add(100 * time.Millisecond)))
		if _, err := fmt.Fprint(deaf, record(deaf.session, sequence, methodStatus.name, none{})); err != nil {
			break
		}
		if sequence > 100_000 {
			t.Fatal("the daemon holds replies without bound")
		}
	}
	client := w.listenAs("me")
	w.must(errorOf(client.Send(t.Context(), messages.Draft{To: "me"})))
	w.Expect(0, "daemon", "stop")
}

// FuzzRecords sends anything as the first record, as a later one, and as the
// body of each method. The daemon must answer in JSON, start nothing and keep nothing.
func FuzzRecords(f *testing.F) {
	w := newWorld(f)
	f.Setenv("PATH", w.Dir) // so that no real server is found
	s, err := newServer(Options{})
	w.must(err)
	delete(s.routes, methodStop.name)
	methods := slices.Sorted(maps.Keys(s.routes))
	for name, body := range map[string]string{
		methodStart.name:     `{"id":"gopls","root":"/nonexistent","variables":["A=b"],"deadline_ns":1}`,
		methodQuery.name:     `{"handle":"h","request":{"kind":"hover"}}`,
		methodRaise.name:     `{"id":"A1B2-C3D4","fingerprint":"f","not_after":"2030-01-01T00:00:00Z"}`,
		methodAnswer.name:    `{"id":"A1B2-C3D4","fingerprint":"f","answer":"once"}`,
		methodJoin.name:      `{"name":"n","group":"g","capability":"e30.AAAA"}`,
		methodSend.name:      `{"to":"me","text":"t","attachments":[{"type":"file","content":"c"}]}`,
		methodAsk.name:       `{"id":"q","to":"me"}`,
		methodReceive.name:   `{"after":0,"wait_ns":-1,"limit":-3}`,
		methodPublish.name:   `{"monitor":"m","kind":"k","payload":{"a":[1e400,"\ud800"]}}`,
		methodSubscribe.name: `{"root":"/"}`,
		methodNext.name:      helloRecord(),
	} {
		f.Add(uint8(slices.Index(methods, name)), body)
	}
	f.Fuzz(func(t *testing.T, method uint8, input string) {
		for _, talk := range []func(*rawClient) string{
			func(*rawClient) string { return input + "\n" },
			func(c *rawClient) string { c.greet(t); return input + "\n" },
			func(c *rawClient) string {
				session := c.greet(t).session
				request := strings.Replace(record(session, 2, methods[int(method)%len(methods)], "BODY"), `"BODY"`, input, 1)
				return record(session, 1, methodJoin.name, messages.Identity{Name: "me", Group: "g", Listen: true}) + request
			},
		} {
			ours, theirs := net.Pipe()
			ended, heard := make(chan struct{}), make(chan []byte)
			go func() {
				defer close(ended)
				defer theirs.Close()
				s.converseWith(context.Background(), theirs, 0)
			}()
			client := &rawClient{Conn: ours, in: bufio.NewReader(ours)}
			records := talk(client)
			go func() {
				said, _ := io.ReadAll(client.in)
				heard <- said
			}()
			fmt.Fprint(client, records)
			fmt.Fprint(client, "\n") // which is read only once the records have been, and is the end
			<-ended
			for line := range bytes.Lines(<-heard) {
				if !json.Valid(line) {
					t.Fatalf("the daemon said %q", line)
				}
			}
			_ = ours.Close()
		}
		if status := s.status(); len(s.sessions)+status.Servers+status.Cards+status.Subscribers > 0 {
			t.Fatalf("the daemon is left with %+v", status)
		}
	})
}
