package lsp_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/testkit"
	"github.com/procwit/procwit/internal/testkit/servers"
	"github.com/procwit/procwit/internal/testkit/servers/faulty"
	"github.com/procwit/procwit/lsp"
)

func TestMain(m *testing.M) { faulty.Main(m) }

// patience is how long a test waits for what must happen, before it fails.
const patience = time.Minute

type (
	object  = faulty.Object
	message = faulty.Message
	order   = faulty.Order
)

// A door starts a supervisor on the given ends of an editor's pipes, which it
// closes. wait returns the exit code.
type door func(e *editor, limits lsp.Limits, argv []string, in, out, log *os.File) (wait func() int)

func throughBinary(e *editor, limits lsp.Limits, argv []string, in, out, log *os.File) func() int {
	flags := strings.Fields(fmt.Sprintf(
		"lsp proxy --backoff-base %s --backoff-max %s --max-restarts %d --restart-window %s --init-timeout %s --hang-timeout %s --max-memory %d --worker=%s --",
		limits.BackoffBase, limits.BackoffMax, limits.MaxRestarts, limits.RestartWindow, limits.InitTimeout, limits.HangTimeout, limits.MaxMemory, strings.Join(e.workers, ",")))
	command := e.user.Command(append(flags, argv...)...)
	command.Stdin, command.Stdout, command.Stderr = in, out, log
	if err := errors.Join(command.Start(), in.Close(), out.Close(), log.Close()); err != nil {
		e.t.Fatal(err)
	}
	e.proxy = command.Process
	return func() int {
		_ = command.Wait()
		return command.ProcessState.ExitCode()
	}
}

func throughPackage(e *editor, limits lsp.Limits, argv []string, in, out, log *os.File) func() int {
	server := lsp.Server{Path: argv[0], Argv: argv, Dir: e.user.Dir, Env: e.user.Env}
	judge, err := authority.Open(authority.Options{StateDir: e.stateDir(), ConfigDir: e.user.Getenv("XDG_CONFIG_HOME")})
	if err != nil {
		e.t.Fatal(err)
	}
	permit, err := judge.AuthorizeOwn(server.Request())
	if err != nil {
		e.t.Fatal(err)
	}
	supervisor, err := lsp.Start(context.Background(), permit, server, in, out,
		lsp.Options{Limits: &limits, Workers: e.workers, Log: log, CrashDir: filepath.Join(e.stateDir(), "crashes")})
	if err != nil {
		e.t.Fatal(err)
	}
	return func() int {
		if errors.Join(supervisor.Wait(), in.Close(), out.Close(), log.Close()) != nil {
			return 1
		}
		return 0
	}
}

// eachDoor runs a test against the real binary, and against the package in this process.
func eachDoor(t *testing.T, test func(*editor)) {
	t.Parallel()
	t.Run("binary", func(t *testing.T) { test(newEditor(t, throughBinary)) })
	t.Run("package", func(t *testing.T) { test(newEditor(t, throughPackage)) })
}

// An editor is a client that keeps all that it hears. When the test ends it
// checks that each of its requests had one reply, and that no process is left.
type editor struct {
	t    *testing.T
	user *testkit.User
	door door
	// limits let a server crash without end or wait, unless the test says otherwise.
	limits  lsp.Limits
	workers []string
	proxy   *os.Process
	out     *os.File
	// leave closes the editor's end, and returns the supervisor's exit code.
	leave func() int
	// deaf keeps the editor from reading, while it is locked.
	deaf  sync.Mutex
	asked []string
	ids   int

	mu      sync.Mutex
	changed chan struct{}
	heard   []*message
	log     []string
}

func newEditor(t *testing.T, door door) *editor {
	limits := lsp.DefaultLimits()
	limits.BackoffBase, limits.MaxRestarts = 0, 1e6
	return &editor{t: t, user: testkit.NewUser(t), door: door, limits: limits, changed: make(chan struct{})}
}

func (e *editor) stateDir() string { return filepath.Join(e.user.Getenv("XDG_STATE_HOME"), "procwit") }

// launch starts the supervisor, and says nothing to it.
func (e *editor) launch(argv ...string) {
	in, toProxy, errIn := os.Pipe()
	fromProxy, out, errOut := os.Pipe()
	logged, log, errLog := os.Pipe()
	if err := errors.Join(errIn, errOut, errLog); err != nil {
		e.t.Fatal(err)
	}
	wait := e.door(e, e.limits, argv, in, out, log)
	var readers sync.WaitGroup
	readers.Go(func() { e.listen(fromProxy) })
	readers.Go(func() {
		defer logged.Close()
		for lines := bufio.NewScanner(logged); lines.Scan(); {
			e.update(func() { e.log = append(e.log, lines.Text()) })
		}
	})
	e.out, e.leave = toProxy, sync.OnceValue(func() int {
		_ = toProxy.Close()
		defer readers.Wait()
		return wait()
	})
	e.t.Cleanup(e.finish)
}

func (e *editor) listen(pipe *os.File) {
	defer pipe.Close()
	for in := bufio.NewReader(pipe); ; {
		m, err := faulty.Read(in)
		if err != nil {
			if !errors.Is(err, io.EOF) {
				e.t.Error("the editor got a bad frame:", err)
			}
			return
		}
		e.deaf.Lock()
		e.update(func() { e.heard = append(e.heard, m) })
		e.deaf.Unlock()
	}
}

func (e *editor) update(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
	close(e.changed)
	e.changed = make(chan struct{})
}

func (e *editor) finish() {
	e.leave()
	var replied []string
	for _, m := range e.heard {
		if m.Method == "" && string(m.ID) != "null" {
			replied = append(replied, string(m.ID))
		}
	}
	if slices.Sort(replied); !slices.Equal(replied, slices.Sorted(slices.Values(e.asked))) {
		e.t.Errorf("the requests were %v, and the replies %v", e.asked, replied)
	}
	if e.t.Failed() {
		e.t.Log(strings.Join(e.log[max(len(e.log)-60, 0):], "\n"))
	}
	servers.ExpectNoProcess(e.t, e.user)
}

// start launches and initializes a faulty server.
func (e *editor) start(flags ...string) {
	e.t.Helper()
	e.launch(faulty.Command(flags...)...)
	e.result(e.request("initialize", object{"capabilities": object{"workspace": object{"semanticTokens": object{"refreshSupport": true}}}}))
	e.notify("initialized", object{})
}

// write sends bytes as they are. They hold requests with the given ids.
func (e *editor) write(bytes string, ids ...string) {
	e.t.Helper()
	e.asked = append(e.asked, ids...)
	_ = e.out.SetWriteDeadline(time.Now().Add(patience))
	if _, err := e.out.WriteString(bytes); err != nil {
		e.t.Fatal(err)
	}
}

func (e *editor) notify(method string, params any) {
	e.t.Helper()
	e.write(faulty.Encode(object{"method": method, "params": params}))
}

// request returns the id of the request, without waiting for a reply.
func (e *editor) request(method string, params any) string {
	e.t.Helper()
	e.ids++
	e.write(faulty.Encode(object{"id": e.ids, "method": method, "params": params}), fmt.Sprint(e.ids))
	return fmt.Sprint(e.ids)
}

func (e *editor) await(what string, met func() bool) {
	e.t.Helper()
	for expired := time.After(patience); ; {
		e.mu.Lock()
		done, changed := met(), e.changed
		e.mu.Unlock()
		if done {
			return
		}
		select {
		case <-changed:
		case <-expired:
			e.t.Fatal("waited in vain for", what)
		}
	}
}

// message waits for the first one that matches.
func (e *editor) message(what string, matches func(*message) bool) *message {
	e.t.Helper()
	var found *message
	e.await(what, func() bool {
		if i := slices.IndexFunc(e.heard, matches); i >= 0 {
			found = e.heard[i]
		}
		return found != nil
	})
	return found
}

// hear waits for a message that holds all the given texts.
func (e *editor) hear(texts ...string) *message {
	e.t.Helper()
	return e.message(fmt.Sprint(texts), func(m *message) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(m.Frame, text) })
	})
}

// count says how many messages so far had a method.
func (e *editor) count(method string) (n int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, m := range e.heard {
		if m.Method == method {
			n++
		}
	}
	return n
}

// logged waits until at least n lines of the log hold a text, and returns what follows it in each.
func (e *editor) logged(n int, text string) (rests []string) {
	e.t.Helper()
	e.await(fmt.Sprintf("%d × %q in the log", n, text), func() bool {
		rests = nil
		for _, line := range e.log {
			if _, rest, found := strings.Cut(line, text); found {
				rests = append(rests, rest)
			}
		}
		return len(rests) >= n
	})
	return rests
}

func (e *editor) reply(id string) *message {
	e.t.Helper()
	return e.message("the reply to "+id, func(m *message) bool { return m.Method == "" && string(m.ID) == id })
}

// result waits for a reply that must be a success.
func (e *editor) result(id string) (report faulty.Report) {
	e.t.Helper()
	m := e.reply(id)
	if m.Error != nil {
		e.t.Fatalf("request %s failed: %+v", id, *m.Error)
	}
	_ = json.Unmarshal(m.Result, &report)
	return report
}

// refused waits for a reply that must be an error with a code and a text.
func (e *editor) refused(id string, code int, text string) *message {
	e.t.Helper()
	m := e.reply(id)
	if m.Error == nil || m.Error.Code != code || !strings.Contains(m.Error.Message, text) {
		e.t.Fatalf("want error %d with %q, got %.400s", code, text, m.Frame)
	}
	return m
}

// The protocol's error codes.
const parseError, invalidRequest, internalError, cancelled, contentModified, requestFailed = -32700, -32600, -32603, -32800, -32801, -32803

// hover sends a read-only request about a document.
func (e *editor) hover(uri string, o order) string {
	e.t.Helper()
	return e.request("textDocument/hover", struct {
		order
		Document object `json:"textDocument"`
	}{o, object{"uri": uri}})
}

// look returns what the server knows of a document.
func (e *editor) look(uri string) faulty.Report {
	e.t.Helper()
	return e.result(e.hover(uri, order{}))
}

// serverHeard returns the frames that the current process has read.
func (e *editor) serverHeard() string {
	e.t.Helper()
	return strings.Join(e.result(e.request("test/heard", nil)).Heard, "\n")
}

func (e *editor) open(uri, text string) {
	e.t.Helper()
	e.notify("textDocument/didOpen", object{"textDocument": object{"uri": uri, "languageId": "text", "version": 1, "text": text}})
}

func (e *editor) edit(uri string, version int, changes ...object) {
	e.t.Helper()
	e.notify("textDocument/didChange", object{"textDocument": object{"uri": uri, "version": version}, "contentChanges": changes})
}

func replace(from, to faulty.Position, text string) object {
	return object{"range": object{"start": from, "end": to}, "text": text}
}

// say has the server send a message.
func (e *editor) say(m object) {
	e.t.Helper()
	e.result(e.hover("", order{Say: faulty.Encode(m)}))
}

// pid waits for the nth process to start.
func (e *editor) pid(n int) int {
	e.t.Helper()
	pid, _ := strconv.Atoi(e.logged(n, " started as process ")[n-1])
	return pid
}

// shutDown ends the session as the protocol says, which must work in every state.
func (e *editor) shutDown() {
	e.t.Helper()
	e.result(e.request("shutdown", nil))
	e.notify("exit", nil)
	e.logged(1, " stopped")
	if code := e.leave(); code != 0 {
		e.t.Errorf("exit %d after shutdown and exit", code)
	}
}

// kill ends the server, and returns once the supervisor has noticed.
func (e *editor) kill() {
	e.t.Helper()
	e.killProcess(e.look("").PID)
}

func (e *editor) killProcess(pid int) {
	e.t.Helper()
	before := len(e.logged(0, " crashed: "))
	if pid <= 0 {
		e.t.Fatal("there is no process to kill")
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		e.t.Fatal(err)
	}
	e.logged(before+1, " crashed: ")
}

// expectCrashes ends the session, and checks how often the server crashed in it.
func (e *editor) expectCrashes(n int) {
	e.t.Helper()
	e.leave()
	if crashes := e.logged(0, " crashed: "); len(crashes) != n {
		e.t.Errorf("want %d crashes, got %q", n, crashes)
	}
}

// expectInOrder checks that text holds the parts, one after the other.
func expectInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", part, text)
		}
	}
}
