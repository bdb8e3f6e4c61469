package mcp

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/testkit"
)

func TestRunShowAndCompare(t *testing.T) {
	u := newUser(t)
	c := connect(t, u)
	u.Write("name.txt", "Ada")
	u.Write("tests/hi.yaml", "run: 'echo hi $(cat name.txt) | tee out.txt'\ncopy: [../name.txt]\nexpect: {output: hi Ada}\n")
	first := use[runOutput](c, "run", fields{"path": "tests/hi.yaml"})
	if first.Verdict != "passed" || first.Exit != "exit 0" || lines(first.Screen) != "hi Ada" || !strings.HasPrefix(first.Capture, ".procwit/") {
		t.Fatalf("got %+v", first)
	}
	u.Expect(0, "verify", first.Capture)
	if ignored, _ := os.ReadFile(u.Dir + "/.procwit/.gitignore"); string(ignored) != "*\n" {
		t.Fatal("captures would be committed")
	}
	for which, want := range map[part]string{partSummary: "hi Ada", partOutput: "hi Ada\r\n", partProcesses: "cat name.txt", partFiles: "out.txt (7 B)\n  hi Ada"} {
		testkit.Contains(t, use[showOutput](c, "show", fields{"capture": first.Capture, "part": which}).Text, want)
	}

	same := use[runOutput](c, "run", fields{"path": "tests/hi.yaml", "capture": "kept/same.pwcap"})
	u.Write("name.txt", "Bob")
	other := use[runOutput](c, "run", fields{"path": "tests/hi.yaml"})
	testkit.Contains(t, other.Verdict+other.Report, "failed", "tests/hi.yaml:3", "hi Ada")
	if got := use[compareOutput](c, "compare", fields{"a": first.Capture, "b": same.Capture}); got.Verdict != compare.Same || same.Capture != "kept/same.pwcap" {
		t.Fatalf("got %+v for %s", got, same.Capture)
	}
	different := use[compareOutput](c, "compare", fields{"a": first.Capture, "b": other.Capture})
	testkit.Contains(t, string(different.Dimensions["output"])+different.Report, "different", "Ada", "Bob")
	if got := use[compareOutput](c, "compare", fields{"a": first.Capture, "b": other.Capture, "normalize": []string{"uuids", "Ada|Bob"}, "ignore": []string{"processes"}}); got.Verdict != compare.Same {
		t.Fatalf("got %+v", got)
	}
	if testkit.Decode[struct{ Running bool }](t, u.Expect(0, "daemon", "status", "--json").Stdout).Running {
		t.Fatal("runs started the daemon")
	}
}

func TestLongResultsComeInPages(t *testing.T) {
	c := connect(t, newUser(t))
	ran := use[runOutput](c, "run", fields{"scenario": "run: \"seq 9000 | sed 's/$/ééééé/'\"\nterminal: {cols: 80, rows: 2000}"})
	if ran.Screen[len(ran.Screen)-1] != cutMark {
		t.Fatal("a huge screen was not cut")
	}
	var got, want strings.Builder
	for i := range 9000 {
		fmt.Fprintf(&want, "%dééééé\r\n", i+1)
	}
	for offset := int64(0); got.Len() == 0 || offset > 0; {
		shown := use[showOutput](c, "show", fields{"capture": ran.Capture, "part": "output", "offset": offset})
		got.WriteString(shown.Text)
		offset = shown.NextOffset
	}
	if got.String() != want.String() {
		t.Fatalf("the pages hold %d bytes, want %d", got.Len(), want.Len())
	}
}

func TestAnAgentIsRefusedPathsOutsideItsRoot(t *testing.T) {
	u := newUser(t)
	outside := filepath.Dir(testkit.WriteFile(t, u.Dir+"-sibling", "s.yaml", "run: [cat, private-word]"))
	check(t, os.Symlink(outside, u.Dir+"/link"), os.Symlink(outside+"/new.pwcap", u.Dir+"/dangling.pwcap"))
	c := connect(t, u)
	for _, dir := range []string{outside, "../" + filepath.Base(outside), "link", "link/../" + filepath.Base(outside)} {
		for _, call := range []struct {
			tool      string
			arguments fields
		}{
			{"run", fields{"path": dir + "/s.yaml"}},
			{"run", fields{"path": dir + "/missing.yaml"}},
			{"run", fields{"path": "plain.yaml", "capture": dir + "/new.pwcap"}},
			{"run", fields{"path": "plain.yaml", "capture": "dangling.pwcap"}},
			{"run", fields{"scenario": "run: 'true'\ncopy: [" + dir + "/s.yaml]"}},
			{"terminal_open", fields{"scenario": "run: [cat]", "save": dir + "/new.procwit.yaml"}},
			{"show", fields{"capture": dir + "/s.yaml"}},
			{"compare", fields{"a": "plain.yaml", "b": dir + "/s.yaml"}},
			{"lsp", fields{"kind": "diagnostics", "path": dir}},
		} {
			testkit.Contains(t, c.fails("grant_required", call.tool, call.arguments).Missing[0], "="+outside)
		}
	}
	if entries, _ := os.ReadDir(outside); len(entries) != 1 {
		t.Fatalf("the folder now holds %v", entries)
	}
	allowed := connect(t, u, "--allow", "read="+outside)
	testkit.Contains(t, lines(use[runOutput](allowed, "run", fields{"path": "link/s.yaml"}).Screen), "private-word")
}

func TestMalformedCallsGetATypedErrorWithARemedy(t *testing.T) {
	u := newUser(t)
	check(t, syscall.Mkfifo(u.Dir+"/fifo", 0o600), os.Symlink("plain.yaml", u.Dir+"/link.pwcap"))
	c := connect(t, u)
	for _, call := range []struct {
		why, tool string
		arguments fields
	}{
		{fault.Usage, "run", nil},
		{fault.Usage, "run", fields{"path": 7}},
		{fault.Usage, "run", fields{"path": "plain.yaml", "allow": "unconfined"}},
		{fault.Usage, "run", fields{"path": "plain.yaml", "scenario": "run: 'true'"}},
		{fault.Input, "run", fields{"scenario": "rum: 'true'"}},
		{fault.Input, "run", fields{"scenario": "run: [no-such-program]"}},
		{fault.Input, "run", fields{"scenario": strings.Repeat("#", 9<<20)}},
		{fault.Input, "run", fields{"path": "fifo"}},
		{fault.Input, "run", fields{"path": "a\x00b"}},
		{fault.Input, "run", fields{"path": "plain.yaml", "capture": ".git/HEAD"}},
		{fault.Input, "run", fields{"path": "plain.yaml", "capture": "link.pwcap"}},
		{fault.Input, "show", fields{"capture": "plain.yaml"}},
		{fault.Input, "show", fields{"capture": ""}},
		{fault.Usage, "show", fields{"capture": "x", "part": "all"}},
		{fault.Usage, "show", fields{"capture": "x", "offset": -1}},
		{fault.Usage, "compare", fields{"a": "x"}},
		{fault.Input, "terminal_open", fields{"scenario": "run: [cat]\nsteps: [{line: x}]"}},
		{fault.Usage, "terminal_step", fields{"terminal": "t1"}},
		{fault.Usage, "terminal_close", fields{"terminal": "t1"}},
		{fault.Usage, "lsp", fields{"kind": "rewrite", "path": "plain.yaml"}},
		{fault.Usage, "lsp", fields{"kind": "hover"}},
		{fault.Input, "message_send", fields{"text": "to nobody"}},
		{fault.Usage, "message_send", fields{"to": "x", "text": "", "channel": "supervisor"}},
		{fault.Input, "message_send", fields{"to": "x", "text": strings.Repeat("x", 1<<20)}},
		{fault.Input, "delegate", fields{"child": "a b"}},
		{fault.Usage, "events", fields{"wait_seconds": -1}},
		{fault.Usage, "events", fields{"wait_seconds": 1e30}},
	} {
		c.fails(call.why, call.tool, call.arguments)
	}
	use[runOutput](c, "run", fields{"path": "plain.yaml"})
}

func TestALongRunReportsProgressAndCanBeCancelled(t *testing.T) {
	u := newUser(t)
	progress := make(chan string, 100)
	c := connectWith(t, u, &sdk.ClientOptions{ProgressNotificationHandler: func(_ context.Context, report *sdk.ProgressNotificationClientRequest) {
		progress <- report.Params.Message
	}}, "")
	marker := u.Dir + "/marker"
	params := &sdk.CallToolParams{Name: "run", Arguments: fields{"scenario": "run: [sh, -c, 'echo up; sleep 600; :', " + marker + "]\ntimeout: 10m\nsteps: [{wait: up}]"}}
	params.SetProgressToken("p")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := c.background(ctx, params)
	for said := ""; !strings.Contains(said, "wait: up"); {
		select {
		case said = <-progress:
		case result := <-done:
			t.Fatalf("the run ended with %+v", result)
		}
	}
	if !running(marker) {
		t.Fatal("the program does not run")
	}
	cancel()
	testkit.Eventually(t, "the program ends", func() bool { return !running(marker) })
	use[runOutput](c, "run", fields{"path": "plain.yaml"})
}
