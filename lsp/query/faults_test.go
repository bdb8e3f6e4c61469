package query_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/testkit"
	"github.com/procwit/procwit/internal/testkit/servers"
	"github.com/procwit/procwit/internal/testkit/servers/faulty"
	"github.com/procwit/procwit/lsp/catalog"
	"github.com/procwit/procwit/lsp/query"
)

func faultyEntry(flags ...string) string {
	command, _ := json.Marshal(faulty.Command(flags...))
	return fmt.Sprintf("servers:\n  faulty:\n    command: %s\n    languages: {faulty: [.faulty]}\n    settings: {a: {b: 7}}\n", command)
}

// newFaultyFixture has one file, a.faulty, for a server from the user's configuration.
func newFaultyFixture(t *testing.T, flags ...string) *fixture {
	f := newFixture(t, "")
	f.write("a.faulty", "text\n")
	testkit.WriteFile(t, f.user.Getenv("XDG_CONFIG_HOME"), "procwit/"+catalog.UserFile, faultyEntry(flags...))
	return f
}

func TestTheServersQuestionsAreAnswered(t *testing.T) {
	t.Parallel()
	type object = faulty.Object
	f := newFaultyFixture(t, "-verbose", faulty.OnInitialize(faulty.Order{Say: "a banner\n" +
		faulty.Encode(object{"id": 0, "method": "client/registerCapability", "params": object{"registrations": []object{}}}) +
		faulty.Encode(object{"id": 1, "method": "workspace/configuration", "params": object{"items": []object{{"section": "a.b"}, {"section": "c"}}}}) +
		faulty.Encode(object{"id": "x", "method": "unknown"})}))
	f.run(f.at(query.Hover, "a.faulty", "text"))
	expectText(t, f.user.Expect(0, "lsp", "log").Stdout, `"id":0,"result":null`, `"id":1,"result":[7,null]`, `"id":"x","error":{"code":-32601`)
}

func TestSilenceIsNoCleanBill(t *testing.T) {
	t.Parallel()
	expectText(t, newFaultyFixture(t).user.Expect(3, "lsp", "diagnostics", "a.faulty").Stderr, "published no diagnostics")
}

func TestAServerThatGivesNoAnswer(t *testing.T) {
	t.Parallel()
	f := newFaultyFixture(t, faulty.OnInitialize(faulty.Order{Then: "hold"}))
	expectText(t, f.user.Expect(5, "lsp", "hover", "a.faulty:1:1", "--timeout=200ms").Stderr, "gave no answer in 200ms")
}

func TestAServerThatKeepsCrashing(t *testing.T) {
	t.Parallel()
	f := newFaultyFixture(t, faulty.OnInitialize(faulty.Order{Log: "out of luck\n", Then: "crash"}))
	testkit.Eventually(t, "the server was quarantined", func() bool {
		_, err := f.try(f.at(query.Definition, "a.faulty", "text"))
		if err == nil {
			t.Fatal("a dead server has answered")
		}
		why := fault.Describe(err)
		if why.Category != fault.Unavailable || why.Reason != "backoff" && why.Reason != "quarantined" || why.RetryInMS <= 0 || !strings.Contains(why.Message, "out of luck") {
			t.Fatalf("the error is %+v", why)
		}
		return why.Reason == "quarantined"
	})
	expectText(t, f.user.Expect(0, "lsp", "status").Stdout, "quarantined for", "faulty crashed: exit 3", "procwit show")
	expectText(t, f.user.Expect(0, "lsp", "log", "faulty").Stdout, "out of luck")
	expectText(t, f.user.Expect(0, "lsp", "restart", "another").Stdout, "No such server")
	if f.user.Expect(0, "lsp", "restart"); f.status().State == "quarantined" {
		t.Error("a restart has not lifted the quarantine")
	}
	expectText(t, f.user.Expect(0, "lsp", "stop", "--all").Stdout, "stopped")
	expectText(t, f.user.Expect(0, "lsp", "status").Stdout, "No server is running")
}

func TestAProjectsOwnServerNeedsAGrant(t *testing.T) {
	t.Parallel()
	for name, content := range map[string]string{
		catalog.ProjectFile:       strings.Replace(faultyEntry(), ".faulty", ".go", 1),
		"node_modules/.bin/gopls": "#!/bin/sh\nexec " + strings.Join(faulty.Command(), " ") + "\n",
	} {
		f := newFixture(t, "")
		f.write("a.go", "text\n")
		f.write(name, content)
		expectText(t, f.user.Expect(4, "lsp", "hover", "a.go:1:1").Stderr, "the project chooses the server", "policy grant --allow lsp")
		expectText(t, f.user.Expect(0, "lsp", "status").Stdout, "No server is running")
		f.user.Expect(0, "policy", "grant", "--allow", "lsp", "--yes")
		f.user.Expect(0, "lsp", "hover", "a.go:1:1")
	}
}

// running returns the processes of the user's whose command line holds a text.
func (f *fixture) running(text string) (pids []int) {
	for pid, command := range servers.Processes(f.user) {
		if strings.Contains(command, text) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// isRight says whether a definition was right, and fails the test unless it otherwise was unavailable.
func (f *fixture) isRight() bool {
	result, err := f.try(f.at(query.Definition, f.Main, "greet"))
	if err != nil && fault.Describe(err).Category == fault.Unavailable {
		return false
	}
	if err != nil || result.Unconfirmed != "" || len(result.Locations) != 1 ||
		fmt.Sprintf("%s:%d:%d", result.Locations[0].Path, result.Locations[0].Line, result.Locations[0].Column) != f.dir+"/"+f.place(f.Library) {
		f.t.Errorf("a wrong answer: %+v, %v", result, err)
	}
	return true
}

func TestTwentyClientsGetOneDaemonAndOneServer(t *testing.T) {
	t.Parallel()
	f := newFixture(t, catalog.Gopls)
	var clients sync.WaitGroup
	for range 20 {
		clients.Go(func() {
			if !f.isRight() {
				t.Error("the server was unavailable")
			}
		})
	}
	clients.Wait()
	daemons, started := f.running(" daemon run "), strings.Count(f.user.Expect(0, "lsp", "log").Stdout, "started as process")
	if len(daemons) != 1 || started != 1 || !slices.Equal(f.running("/gopls "), []int{f.status().PID}) {
		t.Errorf("%d servers were started, and these run: %v", started, servers.Processes(f.user))
	}
}

func TestKillsUnderEightClients(t *testing.T) {
	t.Parallel()
	newFixture(t, catalog.Gopls).killUnderLoad(2)
}

// killUnderLoad kills the server and the daemon in turn, each time that all clients have had right answers again.
func (f *fixture) killUnderLoad(kills int) {
	const clients = 8
	var right, unavailable atomic.Int64
	var done atomic.Bool
	var group sync.WaitGroup
	defer group.Wait()
	defer done.Store(true)
	for range clients {
		group.Go(func() {
			for !done.Load() {
				if f.isRight() {
					right.Add(1)
				} else {
					unavailable.Add(1)
				}
			}
		})
	}
	awaitAnswers := func() {
		goal := right.Load() + 3*clients
		testkit.Eventually(f.t, "right answers came", func() bool { return right.Load() >= goal })
	}
	for i := range kills {
		awaitAnswers()
		victim := f.status().PID
		if i%2 == 1 {
			victim = f.daemonPID()
		}
		if victim <= 0 || syscall.Kill(victim, syscall.SIGKILL) != nil {
			f.t.Fatalf("cannot kill process %d", victim)
		}
	}
	awaitAnswers()
	f.t.Logf("%d right answers and %d of exit 5, over %d kills", right.Load(), unavailable.Load(), kills)
}

func (f *fixture) daemonPID() int {
	var status struct{ PID int }
	if err := json.Unmarshal([]byte(f.user.Expect(0, "daemon", "status", "--json").Stdout), &status); err != nil {
		f.t.Fatal(err)
	}
	return status.PID
}
