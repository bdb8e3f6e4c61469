package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/procwit/procwit/lsp"
	"github.com/procwit/procwit/sampler"
)

func lspBenchmarks() []benchmark {
	return []benchmark{
		{"lsp-relay", withGopls(benchRelay)},
		{"lsp-edit", benchEdit},
		{"lsp-recovery", withGopls(benchRecovery)},
		{"lsp-query", withGopls(benchQuery)},
	}
}

// withGopls builds the checkout's gopls, and puts it on the lab's PATH.
func withGopls(run func(l *lab, gopls string) ([]row, error)) func(*lab) ([]row, error) {
	return func(l *lab) ([]row, error) {
		gopls, err := filepath.Abs(".tools/bin/gopls")
		if err != nil {
			return nil, err
		}
		build := exec.Command("go", "build", "-C", "tools/gopls", "-o", gopls, "golang.org/x/tools/gopls")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("building gopls: %w\n%s", err, output)
		}
		l.env = append(l.env, "PATH="+filepath.Dir(gopls)+":"+os.Getenv("PATH"), "GOPROXY=off", "GOFLAGS=", "GO_TELEMETRY_CHILD=2")
		return run(l, gopls)
	}
}

const sourceLine = "\tif err := work(\"some text\", count); err != nil { // a remark\n"

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func source(size int) string { return strings.Repeat(sourceLine, size/len(quoted(sourceLine))) }

func benchRelay(l *lab, gopls string) (rows []row, err error) {
	self, _ := os.Executable()
	socket := filepath.Join(l.dir, "echo.socket")
	remote := l.command(self, echoArgument, socket)
	listening, _ := remote.StdoutPipe()
	if err := remote.Start(); err != nil {
		return nil, err
	}
	defer func() { _, _ = remote.Process.Kill(), remote.Wait() }()
	_, _ = listening.Read(make([]byte, 1))

	var relays []*link
	for _, argv := range [][]string{
		{l.procwit, "lsp", "proxy", self, echoArgument}, {"sh", "-c", `cat | "$0" "$1" | cat`, self, echoArgument}, {gopls, "-remote=unix;" + socket},
	} {
		relay, hangUp, err := l.connect(l.command(argv...))
		if err != nil {
			return nil, fmt.Errorf("%v: %w", argv, err)
		}
		defer hangUp()
		relays = append(relays, relay)
	}
	const item = `{"label":"Println","kind":3,"range":{"start":{"line":12,"character":4},"end":{"line":12,"character":9}}},`
	for _, load := range []struct {
		name, arguments string
		trips, rounds   int
		target          float64
	}{
		{"200 bytes", quoted(source(100)), 20, 201, 1.5},
		{"5 MB of source each way", quoted(source(5e6)), 1, 11, 4},
		{"5 MB of small objects each way", strings.Repeat(item, 5e6/len(item)) + "0", 1, 11, 4},
	} {
		params := []byte(`{"command":"echo","arguments":[` + load.arguments + `]}`)
		var contenders []func() error
		for _, relay := range relays {
			contenders = append(contenders, repeat(load.trips, func() error {
				reply, err := relay.call("workspace/executeCommand", params)
				if err == nil && len(reply) < len(load.arguments) {
					err = fmt.Errorf("the reply is no echo: %.200s", reply)
				}
				return err
			}))
		}
		// The forwarder goes apart: it collects its garbage in the time of whoever comes next.
		times, err := race(load.rounds, contenders[:2]...)
		forwarder, forwarderErr := race(load.rounds/2, contenders[2])
		if err := errors.Join(err, forwarderErr); err != nil {
			return nil, err
		}
		trips := time.Duration(load.trips)
		r := ratioRow("proxy round trip, "+load.name, times[0]/trips, "cat", times[1]/trips, load.target)
		r.peer += ", gopls forwarder " + short(forwarder[0]/trips)
		rows = append(rows, r)
	}
	return rows, nil
}

func repeat(times int, work func() error) func() error {
	return func() (err error) {
		for i := 0; i < times && err == nil; i++ {
			err = work()
		}
		return err
	}
}

// benchEdit jumps about the document, and waits each time until the server has the edit.
func benchEdit(l *lab) ([]row, error) {
	const edits = 200
	self, _ := os.Executable()
	proxy, hangUp, err := l.connect(l.command(l.procwit, "lsp", "proxy", self, echoArgument))
	if err != nil {
		return nil, err
	}
	defer hangUp()
	var contenders []func() error
	for _, size := range []int{5e6, 5e3} {
		text, line := source(size), 0
		document, lines := fmt.Sprintf(`{"textDocument":{"uri":"file:///%d.go","version":1`, size), strings.Count(text, "\n")
		if err := proxy.notify("textDocument/didOpen", document+`,"text":`+quoted(text)+"}}"); err != nil {
			return nil, err
		}
		contenders = append(contenders, repeat(edits, func() error {
			line = (line + 7919) % lines
			err := proxy.notify("textDocument/didChange", fmt.Sprintf(
				`%s},"contentChanges":[{"range":{"start":{"line":%d,"character":4},"end":{"line":%[2]d,"character":5}},"text":"x"}]}`, document, line))
			_, callErr := proxy.call("textDocument/hover", []byte("{}"))
			return errors.Join(err, callErr)
		}))
	}
	times, err := race(15, contenders...)
	if err != nil {
		return nil, err
	}
	return []row{ratioRow("an edit of a 5 MB document through the proxy", times[0]/edits, "of a 5 KB one", times[1]/edits, 2)}, nil
}

// The call of greet is at main.go:4:10, and its declaration in lib.go.
const callerSource = "package main\n\nfunc main() {\n\tprintln(greet())\n}\n"

// writeModule makes a Go module with ten files in each of some more packages.
func (l *lab) writeModule(dir string, packages int) error {
	var imports strings.Builder
	var err error
	for p := range packages {
		fmt.Fprintf(&imports, "import _ \"example.test/demo/p%d\"\n", p)
		for f := range 10 {
			err = errors.Join(err, l.write(fmt.Sprintf("%s/p%d/f%d.go", dir, p, f), fmt.Sprintf("package p%d\n\nfunc F%d(n int) int { return n + %[2]d }\n", p, f)))
		}
	}
	return errors.Join(err, l.write(dir+"/go.mod", "module example.test/demo\n\ngo 1.24\n"), l.write(dir+"/main.go", callerSource),
		l.write(dir+"/lib.go", "package main\n\n"+imports.String()+"\nfunc greet() string { return \"hello\" }\n"))
}

func benchRecovery(l *lab, gopls string) ([]row, error) {
	if err := l.writeModule(".", 0); err != nil {
		return nil, err
	}
	document := fmt.Sprintf(`{"textDocument":{"uri":"file://%s/main.go"`, l.dir)
	open := func(server *link) error {
		return server.notify("textDocument/didOpen", document+`,"languageId":"go","version":1,"text":`+quoted(callerSource)+"}}")
	}
	ask := func(server *link) error {
		reply, err := server.call("textDocument/definition", []byte(document+`},"position":{"line":3,"character":9}}`))
		if err == nil && !bytes.Contains(reply, []byte("lib.go")) {
			err = fmt.Errorf("a wrong answer: %s", reply)
		}
		return err
	}
	backoff := lsp.DefaultLimits().BackoffBase
	command := l.command(l.procwit, "lsp", "proxy", "--max-restarts=100", "--backoff-max="+backoff.String(), gopls)
	proxy, hangUp, err := l.connect(command)
	if err != nil {
		return nil, err
	}
	defer hangUp()
	if err := errors.Join(open(proxy), ask(proxy)); err != nil {
		return nil, err
	}
	// Each server's background work ends before the next is timed.
	const rest = 500 * time.Millisecond
	var recoveries, starts []time.Duration
	for range 11 {
		time.Sleep(rest)
		tree, err := sampler.New().Tree(command.Process.Pid)
		server := slices.IndexFunc(tree, func(p sampler.Process) bool { return p.Name == "gopls" })
		if server < 0 {
			return nil, errors.Join(err, errors.New("the proxy has no gopls"))
		}
		start := time.Now()
		if err := errors.Join(syscall.Kill(tree[server].PID, syscall.SIGKILL), ask(proxy)); err != nil {
			return nil, err
		}
		recoveries = append(recoveries, time.Since(start)-backoff)

		time.Sleep(rest)
		start = time.Now()
		cold, stop, err := l.connect(l.command(gopls))
		if err != nil {
			return nil, err
		}
		err = errors.Join(open(cold), ask(cold))
		starts = append(starts, time.Since(start))
		if stop(); err != nil {
			return nil, err
		}
	}
	return []row{ratioRow("kill -9 of gopls to a right answer, less the backoff", median(recoveries), "its cold start", median(starts), 1.2)}, nil
}

func benchQuery(l *lab, gopls string) (rows []row, err error) {
	defer l.run(l.procwit, "daemon", "stop") //nolint:errcheck // it leaves by itself too
	for _, packages := range []int{0, 120} {
		dir := strconv.Itoa(packages)
		if err := l.writeModule(dir, packages); err != nil {
			return nil, err
		}
		definition := func(argv ...string) func() error {
			return func() error {
				command := l.command(append(argv, "definition", "main.go:4:10")...)
				command.Dir = filepath.Join(l.dir, dir)
				if output, err := command.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("lib.go:")) {
					return errors.Join(err, fmt.Errorf("%v printed %q", argv, output))
				}
				return nil
			}
		}
		times, err := race(21, definition(l.procwit, "lsp"), definition(gopls))
		if err != nil {
			return nil, err
		}
		rows = append(rows, row{
			work: fmt.Sprintf("lsp definition, warm, in a module of %d files", 2+10*packages), ours: short(times[0]), peer: "gopls definition " + short(times[1]),
			value: float64(times[1]) / float64(times[0]), unit: "× faster", target: 25, atLeast: true,
		})
	}
	return rows, nil
}
