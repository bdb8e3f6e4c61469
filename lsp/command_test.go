package lsp_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/procwit/procwit/internal/testkit"
	"github.com/procwit/procwit/internal/testkit/servers"
	"github.com/procwit/procwit/internal/testkit/servers/faulty"
	"github.com/procwit/procwit/lsp/catalog"
)

func TestGoplsKeepsUnsavedTextOverCrashes(t *testing.T) {
	eachDoor(t, func(e *editor) {
		project := servers.For(catalog.Gopls)
		project.Write(e.t, e.user.Dir)
		e.user.Env = append(e.user.Env, project.Env(e.t)...)
		e.launch(project.Program(e.t))
		root := "file://" + e.user.Dir
		e.result(e.request("initialize", object{"rootUri": root, "capabilities": object{}}))
		e.notify("initialized", object{})
		e.notify("textDocument/didOpen", object{"textDocument": object{"uri": root + "/lib.go", "languageId": "go", "text": project.Files["lib.go"]}})
		for round := 1; round <= 2; round++ {
			e.edit(root+"/lib.go", round, replace(faulty.Position{}, faulty.Position{}, "// 😀\n"))
			e.killProcess(e.pid(round))
			reply := e.reply(e.request("textDocument/definition", object{"textDocument": object{"uri": root + "/main.go"}, "position": faulty.Position{Line: 3, Character: 17}}))
			var found []struct {
				Range struct{ Start faulty.Position }
			}
			if _ = json.Unmarshal(reply.Result, &found); len(found) != 1 || found[0].Range.Start != (faulty.Position{Line: 3 + round, Character: 5}) {
				e.t.Fatalf("after crash %d: %s", round, reply.Frame)
			}
		}
		e.shutDown()
	})
}

func TestWrapper(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	server := user.Write("it's a server", "#!/bin/sh\necho \"called with $*\" >&2\n")
	launcher := filepath.Join(user.Dir, "bin", "launcher")
	for range 2 {
		user.Expect(0, "lsp", "wrapper", server, "-o", launcher, "--max-restarts=1", "--max-memory=4GiB")
	}
	for arguments, supervised := range map[string]bool{
		"": true, "serve": true, "--stdio": true, "-logfile x -mode=stdio": true, "version": false, "--version": false, "check main.go": false,
	} {
		command := exec.Command(launcher, strings.Fields(arguments)...)
		command.Env = user.Env
		output, _ := command.CombinedOutput()
		if !strings.Contains(string(output), "called with "+arguments+"\n") || strings.Contains(string(output), "procwit: ") != supervised {
			t.Errorf("with %q the launcher printed:\n%s", arguments, output)
		}
	}
	expectInOrder(t, user.Expect(2, "lsp", "wrapper", server, "-o", server).Stderr, "is not a launcher")
	expectInOrder(t, user.Expect(2, "lsp", "wrapper", launcher, "-o", "second").Stderr, "is itself a launcher")
}

func TestTheProxyRefusesBeforeItStartsAnything(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	server := user.Write("server", "#!/bin/sh\ntouch started\n")
	for flag, want := range map[string]string{
		"--max-restarts=0": "1 or more", "--backoff-base=-1s": "negative", "--restart-window=0": "such as 60s",
		"--max-memory=512": "with its unit", "--max-memory=NaN": "with its unit", "no-such-server": "is not on PATH",
	} {
		expectInOrder(t, user.Expect(2, "lsp", "proxy", flag, server).Stderr, want)
	}
	testkit.WriteFile(t, user.Getenv("XDG_CONFIG_HOME"), "procwit/policy.yaml", "ceiling:\n  capabilities: [capture]\n")
	expectInOrder(t, user.Expect(4, "lsp", "proxy", server).Stderr, "ceiling")
	if _, err := os.Stat(filepath.Join(user.Dir, "started")); err == nil {
		t.Error("the server was started")
	}
}
