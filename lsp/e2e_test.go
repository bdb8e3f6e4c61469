//go:build e2e

package lsp_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/procwit/procwit/internal/testkit"
	"github.com/procwit/procwit/internal/testkit/servers"
	"github.com/procwit/procwit/lsp/catalog"
)

func TestE2ENeovimDoesNotNoticeCrashes(t *testing.T) {
	for _, test := range []struct {
		server string
		kills  int
		// editLibrary is false where the server must read the project to answer.
		editLibrary bool
	}{
		{catalog.Gopls, 20, true}, {catalog.Pyright, 20, true}, {catalog.TypeScriptLanguageServer, 20, true},
		{catalog.Gopls, 4, false}, {catalog.Pyright, 4, false}, {catalog.TypeScriptLanguageServer, 4, false},
		{catalog.TypeScript, 4, true}, {catalog.Clangd, 4, false}, {catalog.RustAnalyzer, 4, false},
	} {
		t.Run(fmt.Sprint(test.server, " ", test.kills), func(t *testing.T) {
			user, project := testkit.NewUser(t), servers.For(test.server)
			project.Write(t, user.Dir)
			if test.server == catalog.RustAnalyzer {
				project.Mistake = "mod %s;" // it leaves undeclared names to the compiler, which sees only saved text
			}
			known, err := catalog.Load(user.Dir)
			if err != nil {
				t.Fatal(err)
			}
			plan, _ := json.Marshal(object{
				"command": slices.Concat([]string{testkit.Binary(t), "lsp", "proxy", "--max-restarts=100", "--backoff-max=200ms", project.Program(t)},
					known.Entry(test.server).Command[1:]),
				"library": project.Library, "main": project.Main, "mistake": strings.TrimSpace(project.Mistake),
				"kills": test.kills, "edit_library": test.editLibrary, "worker": test.server == catalog.TypeScriptLanguageServer,
			})
			editor := exec.Command(servers.Installed(t, "nvim/env/bin/nvim"), "--headless", "--clean", "-l",
				filepath.Join(testkit.Root(t), "lsp/testdata/crashes.lua"), user.Write("../plan.json", string(plan)))
			editor.Dir, editor.Env = user.Dir, append(user.Env, project.Env(t)...)
			output, err := editor.CombinedOutput()
			crashes, _ := filepath.Glob(filepath.Join(user.Getenv("XDG_STATE_HOME"), "procwit/crashes/*"))
			if err != nil || len(crashes) != test.kills || strings.Contains(string(output), "procwit:") {
				log, _ := exec.Command("sh", "-c", `tail -n 8 "$0"/nvim/lsp.log | cut -f 4-`, user.Getenv("XDG_STATE_HOME")).Output()
				t.Errorf("%v, after %d crashes:\n%s\n%s", err, len(crashes), output, log)
			}
			servers.ExpectNoProcess(t, user)
		})
	}
}

func TestE2EBackoffInSeconds(t *testing.T) {
	t.Parallel()
	e := newEditor(t, throughBinary)
	e.limits.BackoffBase, e.limits.BackoffMax = time.Second, 8*time.Second
	e.expectWaits("1s", "2s", "4s", "8s", "8s")
}

func TestE2EQuarantineLiftsByItself(t *testing.T) {
	t.Parallel()
	e := newEditor(t, throughBinary)
	e.limits.MaxRestarts, e.limits.RestartWindow = 3, 30*time.Second
	start := time.Now()
	e.enterQuarantine()
	e.leaveQuarantine()
	if time.Since(start) < e.limits.RestartWindow {
		t.Errorf("it lifted after %s", time.Since(start))
	}
}

func TestE2ERandomSessions(t *testing.T) { randomSessions(t, 3, 12, 1000) }

// holdings are what a supervisor could leak.
type holdings struct{ processes, descriptors, goroutines, files int }

func (e *editor) holdings() holdings {
	h := holdings{processes: len(servers.Processes(e.user))}
	pid := os.Getpid()
	if e.proxy != nil {
		pid = e.proxy.Pid
	} else {
		h.goroutines = runtime.NumGoroutine()
	}
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	h.descriptors = len(descriptors)
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, thread := range threads { // zombies have no environment
		children, _ := os.ReadFile(thread)
		h.processes += len(strings.Fields(string(children)))
	}
	_ = filepath.WalkDir(filepath.Dir(e.user.Dir), func(string, fs.DirEntry, error) error {
		h.files++
		return nil
	})
	return h
}

func TestE2ESoakOfCrashes(t *testing.T) {
	for name, door := range map[string]door{"binary": throughBinary, "package": throughPackage} {
		t.Run(name, func(t *testing.T) {
			e := newEditor(t, door)
			e.start("-worker=stubborn")
			e.open(aFile, "unsaved")
			var early holdings
			for i := range 1000 {
				switch report := e.look(aFile); {
				case report.Text != "unsaved":
					t.Fatalf("after %d crashes the server has %+v", i, report)
				case i%3 == 0:
					e.killProcess(report.PID)
				default:
					e.refused(e.request("test/die", order{Then: "crash"}), requestFailed, "exit 3")
				}
				if e.look(aFile); i == 100 { // by now the folder of captures is full
					early = e.holdings()
				}
			}
			t.Logf("after 100 crashes: %+v; after 1,000: %+v", early, e.holdings())
			testkit.Eventually(t, "the holdings were as before", func() bool {
				late := e.holdings()
				return late.processes <= early.processes && late.descriptors <= early.descriptors && late.goroutines <= early.goroutines && late.files <= early.files
			})
			e.expectCrashes(1000)
		})
	}
}
