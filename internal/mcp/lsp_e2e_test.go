//go:build e2e

package mcp

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/procwit/procwit/internal/testkit"
	"github.com/procwit/procwit/internal/testkit/servers"
	"github.com/procwit/procwit/lsp"
	"github.com/procwit/procwit/lsp/catalog"
)

// goUser returns a user with a Go project, and the place in it where greet is called.
func goUser(t *testing.T) (u *testkit.User, line, column int) {
	project := servers.For(catalog.Gopls)
	u = newUser(t).With(project.Env(t)...)
	project.Write(t, u.Dir)
	line, column = servers.Find(project.Files[project.Main], "greet")
	return u, line, column
}

func TestE2ETheTypeScriptClientDrivesVimAndAsksForADefinition(t *testing.T) {
	testkit.Need(t, "vim")
	u, line, column := goUser(t)
	check(t, os.Mkdir(u.Dir+"/_aside", 0o755), os.Symlink(u.Write("../outside.go", "package outside\n"), u.Dir+"/_aside/link.go"))
	node := exec.Command(testkit.Need(t, "node"), must(filepath.Abs("testdata/client.cjs")), testkit.Binary(t), fmt.Sprint(line), fmt.Sprint(column))
	node.Dir, node.Env = u.Dir, u.With("NODE_PATH="+servers.Installed(t, "mcp/node_modules")).Env
	testkit.Contains(t, testkit.StartJob(t, node).Expect(0).Stdout, "all held")
	u.Expect(0, "run", "vim.procwit.yaml")
}

func TestE2EAnAgentNeedsAGrantForAServerAndHearsOfItsCrash(t *testing.T) {
	u, line, column := goUser(t)
	u.Write("many.go", "package main\n"+strings.Repeat("var _ = greet(\"again\")\n", 1000))
	c, question := connect(t, u), fields{"kind": "references", "path": "main.go", "line": line, "column": column}
	card := c.card("grant_required", "lsp", question)
	if started := use[eventsOutput](c, "events", nil).Events; len(started) > 0 {
		t.Fatalf("a refused question started %+v", started)
	}
	u.Expect(0, "approve", card, "--yes")
	if got := use[lspOutput](c, "lsp", question); got.Omitted == 0 || len(got.Locations)+got.Omitted != 1002 {
		t.Fatalf("%d references, and %d omitted", len(got.Locations), got.Omitted)
	}
	c.card("grant_revoked_or_consumed", "lsp", question) // although the server is warm

	started := testkit.Decode[lsp.Event](t, string(use[eventsOutput](c, "events", nil).Events[0].Payload))
	if started.Kind != lsp.EventStarted || started.PID <= 0 {
		t.Fatalf("the first event is %+v", started)
	}
	check(t, syscall.Kill(started.PID, syscall.SIGKILL))
	for kinds := ""; !strings.Contains(kinds, "crashed backing_off") || !strings.Contains(kinds, "recovered"); {
		batch := use[eventsOutput](c, "events", fields{"wait_seconds": 60})
		if len(batch.Events) == 0 {
			t.Fatalf("the events were only: %s", kinds)
		}
		for _, event := range batch.Events {
			kinds += event.Kind + " "
		}
	}
}
