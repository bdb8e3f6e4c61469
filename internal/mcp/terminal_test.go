package mcp

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/testkit"
)

const greeter = `run: 'while printf "Name? " && read name; do echo "hello $name"; done; exit 3'`

func (c *client) steps(terminal string, steps ...fields) view {
	c.t.Helper()
	return use[view](c, "terminal_step", fields{"terminal": terminal, "steps": steps})
}

func TestALiveTerminalClosesIntoACaptureAndAScenario(t *testing.T) {
	c := connect(t, newUser(t))
	first := use[view](c, "terminal_open", fields{"scenario": greeter})
	id := first.Terminal
	if lines(first.Screen) != "Name?" || first.Cursor != (cursor{0, 6}) {
		t.Fatalf("the first view is %+v", first)
	}
	if got := c.steps(id, fields{"line": "Ada <😀>"}); lines(got.Screen) != "Name? Ada <😀>\nhello Ada <😀>\nName?" {
		t.Fatalf("got %+v", got)
	}
	testkit.Contains(t, c.fails(fault.Input, "terminal_step", fields{"terminal": id, "steps": []fields{{"line": "Eve"}, {"pres": "Up"}}}).Message, "step 2", "pres")
	testkit.Contains(t, c.steps(id, fields{"wait": "goodbye", "timeout": "20ms"}, fields{"line": "Eve"}).Failure, "step 1", "goodbye")
	if got := c.steps(id); strings.Contains(lines(got.Screen), "Eve") || got.Exit != "" {
		t.Fatalf("a step ran beside a bad one: %+v", got)
	}
	if got := c.steps(id, fields{"line": "Bob"}, fields{"wait": "hello Bob"}, fields{"press": "Ctrl+D"}); got.Exit != "exit 3" {
		t.Fatalf("got %+v", got)
	}

	closed := use[closeOutput](c, "terminal_close", fields{"terminal": id})
	c.fails(fault.Usage, "terminal_step", fields{"terminal": id})
	replayed := use[runOutput](c, "run", fields{"scenario": closed.Scenario})
	verdict := use[compareOutput](c, "compare", fields{"a": closed.Capture, "b": replayed.Capture})
	if replayed.Verdict != "passed" || verdict.Verdict != compare.Same {
		t.Fatalf("%s\nreplays as %+v\n%s", closed.Scenario, replayed, verdict.Report)
	}
}

func TestASavedScenarioReplaysFromItsOwnFolder(t *testing.T) {
	u := newUser(t)
	u.Write("tests/note.txt", "beside it\n")
	c := connect(t, u)
	id := use[view](c, "terminal_open", fields{"scenario": "{run: [cat, note.txt, '-'], copy: [note.txt]}", "save": "tests/cat.procwit.yaml"}).Terminal
	c.steps(id, fields{"wait": "beside it"})
	closed := use[closeOutput](c, "terminal_close", fields{"terminal": id})
	if closed.Path != "tests/cat.procwit.yaml" {
		t.Fatalf("got %+v", closed)
	}
	u.Expect(0, "run", closed.Path)

	id = use[view](c, "terminal_open", fields{"scenario": "run: [cat]", "save": "moved/cat.procwit.yaml"}).Terminal
	check(t, os.Remove(u.Dir+"/moved"), os.Symlink(u.Getenv("TMPDIR"), u.Dir+"/moved"))
	c.fails(fault.System, "terminal_close", fields{"terminal": id})
}

func TestAPasswordReachesNeitherTheScenarioNorTheCapture(t *testing.T) {
	u := newUser(t)
	c := connect(t, u)
	id := use[view](c, "terminal_open", fields{"scenario": `run: 'stty -echo; printf "Password: "; read word; echo; echo ${#word} letters'`}).Terminal
	c.steps(id, fields{"line": "hunter2hunter2"}, fields{"wait": "14 letters"})
	closed, _ := c.try("terminal_close", fields{"terminal": id})
	shown := u.Expect(0, "show", "--json", testkit.Decode[closeOutput](t, closed).Capture).Stdout
	if strings.Contains(closed+shown, "hunter2") || !strings.Contains(closed, "secret: PASSWORD") {
		t.Fatalf("%s\n%s", closed, shown)
	}
}

func TestTerminalsAreBoundedAndAWaitingStepHoldsUpNothing(t *testing.T) {
	u := newUser(t)
	c := connect(t, u)
	c.fails(fault.Input, "terminal_open", fields{"scenario": "run: [no-such-program]"})
	for range maxTerminals {
		use[view](c, "terminal_open", fields{"scenario": greeter})
	}
	c.fails(fault.Unavailable, "terminal_open", fields{"scenario": greeter})

	marker := u.Dir + "/marker"
	waiting := c.background(t.Context(), &sdk.CallToolParams{Name: "terminal_step", Arguments: fields{
		"terminal": "t1", "steps": []fields{{"exec": []string{"sh", "-c", "sleep 600; :", marker}, "timeout": "10m"}},
	}})
	testkit.Eventually(t, "the step begins", func() bool { return running(marker) })
	testkit.Contains(t, lines(c.steps("t2", fields{"line": "Ada"}).Screen), "hello Ada")
	use[closeOutput](c, "terminal_close", fields{"terminal": "t1"})
	if result := <-waiting; result == nil || !result.IsError || running(marker) {
		t.Fatalf("the step gave %+v, or its command lives", result)
	}
	use[view](c, "terminal_open", fields{"scenario": greeter})
}

func TestTerminalsEndWithTheirConnection(t *testing.T) {
	u := newUser(t)
	for name, c := range map[string]struct {
		end  func(*os.Process, io.Closer) error
		code int
	}{
		"closed":     {func(_ *os.Process, input io.Closer) error { return input.Close() }, 0},
		"terminated": {func(p *os.Process, _ io.Closer) error { return p.Signal(syscall.SIGTERM) }, 143},
		"killed":     {func(p *os.Process, _ io.Closer) error { return p.Kill() }, -1},
	} {
		marker, command := u.Dir+"/"+name, u.Command("mcp")
		input := must(command.StdinPipe())
		job := testkit.StartJob(t, command)
		send := func(record string) { must(io.WriteString(input, `{"jsonrpc":"2.0",`+record+"}\n")) }
		send(`"id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}`)
		send(`"method":"notifications/initialized"`)
		send(`"id":2,"method":"tools/call","params":{"name":"terminal_open","arguments":{"capture":"` + name + `.pwcap","scenario":"run: [cat]"}}`)
		job.Await(`"terminal":"t1"`)
		send(`"id":3,"method":"tools/call","params":{"name":"terminal_step","arguments":{"terminal":"t1","steps":[{"exec":["sh","-c","sleep 600; :","` + marker + `"],"timeout":"10m"}]}}`)
		testkit.Eventually(t, "the step begins", func() bool { return running(marker) })
		check(t, c.end(job.Process, input))
		job.Expect(c.code)
		if c.code >= 0 {
			if running(marker) {
				t.Fatalf("%s: a process outlived the server", name)
			}
			u.Expect(0, "show", name+".pwcap")
		}
		testkit.Eventually(t, "the terminal ends", func() bool { return !running(marker) })
	}
}
