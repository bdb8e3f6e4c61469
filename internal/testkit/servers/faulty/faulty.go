// Package faulty is a language server that fails on request, for the faults
// that a real one cannot be made to have. It shares no code with package lsp,
// which it checks. The test binary itself is the server: see [Main].
package faulty

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	marker = "faulty-server"
	// Poison in a document kills the server.
	Poison = "POISON"
)

// Command returns the command of a server with the flags that [Main] lists.
func Command(flags ...string) []string {
	self, _ := os.Executable()
	return append([]string{self, marker}, flags...)
}

// OnInitialize returns the flag that gives a server an order for each of its starts.
func OnInitialize(order Order) string {
	text, _ := json.Marshal(order)
	return "-initialize=" + string(text)
}

// An Order is what any request or notification may ask of the server, in this sequence.
type Order struct {
	// Say and Log are written as they are, to standard output and standard error.
	Say string `json:"say,omitzero"`
	Log string `json:"log,omitzero"`
	// Flood is a number of megabytes to write, and Grow one to hold on to.
	Flood int `json:"flood,omitzero"`
	Grow  int `json:"grow,omitzero"`
	// Spin keeps the CPU busy.
	Spin time.Duration `json:"spin,omitzero"`
	// Run is a child's command.
	Run []string `json:"run,omitzero"`
	// Then is "crash", "hang", or "hold", which gives no reply unless the request is cancelled.
	Then string `json:"then,omitzero"`
	// Once names a file. If it exists, Then is ignored; if not, it is made.
	Once string `json:"once,omitzero"`
}

// A Report is the result of every request but initialize.
type Report struct {
	PID, Worker int
	// Text and Version are those of the request's document.
	Text    string
	Version int
	// Heard holds all frames so far, in the reply to "test/heard".
	Heard []string `json:",omitzero"`
}

type server struct {
	encoding, onInitialize, worker string
	verbose                        bool

	workerPID int
	documents map[string]Report
	heard     []string
	held      []string
	ballast   [][]byte
}

// Main is the TestMain of a package whose tests use [Command].
func Main(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != marker {
		_ = os.Setenv("GORACE", "atexit_sleep_ms=0") // for keepers and servers
		os.Exit(m.Run())
	}
	s := &server{documents: map[string]Report{}}
	flags := flag.NewFlagSet(marker, flag.ExitOnError)
	flags.StringVar(&s.encoding, "encoding", "utf-16", "how positions count")
	flags.StringVar(&s.onInitialize, "initialize", "{}", "an Order to follow before the reply to initialize")
	flags.StringVar(&s.worker, "worker", "", "the name of a child that ignores TERM and HUP, in a session of its own")
	flags.BoolVar(&s.verbose, "verbose", false, "log each frame that is read")
	_ = flags.Parse(os.Args[2:])
	for in := bufio.NewReader(os.Stdin); ; {
		message, err := Read(in)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		s.handle(message)
	}
}

type params struct {
	Order
	ID           json.RawMessage
	TextDocument struct {
		URI, Text string
		Version   int
	}
	ContentChanges []struct {
		Range *struct{ Start, End Position }
		Text  string
	}
}

func (s *server) handle(m *Message) {
	if len(m.Frame) < 1<<16 {
		s.heard = append(s.heard, m.Frame)
	}
	if s.verbose {
		fmt.Fprintln(os.Stderr, m.Frame)
	}
	var p params
	_ = json.Unmarshal(m.Params, &p)
	s.track(m.Method, p)
	report := s.documents[p.TextDocument.URI]
	report.PID, report.Worker = os.Getpid(), s.workerPID
	reply := Object{"id": m.ID, "result": &report}
	switch m.Method {
	case "initialize":
		_ = json.Unmarshal([]byte(s.onInitialize), &p.Order)
		s.startWorker()
		reply["result"] = Object{"capabilities": Object{"positionEncoding": s.encoding}}
	case "exit":
		os.Exit(0)
	case "test/heard":
		report.Heard = s.heard
	case "$/cancelRequest":
		if i := slices.Index(s.held, string(p.ID)); i >= 0 {
			s.held = slices.Delete(s.held, i, i+1)
			fmt.Print(Encode(Object{"id": p.ID, "error": Object{"code": -32800, "message": "cancelled"}}))
		}
	}
	if held := s.obey(p.Order); held {
		s.held = append(s.held, string(m.ID))
	} else if m.ID != nil && m.Method != "" {
		fmt.Print(Encode(reply))
	}
}

// track dies of what a strict server would: a second opening, a change to a closed document, or a position outside it.
func (s *server) track(method string, p params) {
	uri := p.TextDocument.URI
	d, open := s.documents[uri]
	switch {
	case method == "textDocument/didOpen" && !open:
		d.Text = p.TextDocument.Text
	case method == "textDocument/didClose" && open:
		delete(s.documents, uri)
		return
	case method == "textDocument/didChange" && open:
	case strings.HasPrefix(method, "textDocument/did") && method != "textDocument/didSave":
		panic(method + " is out of turn for " + uri)
	default:
		return
	}
	for _, change := range p.ContentChanges {
		from, to := 0, len(d.Text)
		if change.Range != nil {
			offsets, positions := Places(d.Text, s.encoding)
			from, to = offsets[slices.Index(positions, change.Range.Start)], offsets[slices.Index(positions, change.Range.End)]
		}
		d.Text = d.Text[:from] + change.Text + d.Text[to:]
	}
	if strings.Contains(d.Text, Poison) {
		os.Exit(3)
	}
	d.Version = p.TextDocument.Version
	s.documents[uri] = d
}

func (s *server) startWorker() {
	if s.worker == "" {
		return
	}
	child := exec.Command("sh", "-c", `trap "" TERM HUP; (echo; read never); exit`, s.worker)
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// It holds both ends of its input, which therefore outlasts the server.
	in, out, _ := os.Pipe()
	child.Stdin, child.ExtraFiles = in, []*os.File{out}
	ready, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		panic(err)
	}
	_, _ = ready.Read(make([]byte, 1))
	s.workerPID = child.Process.Pid
}

func (s *server) obey(order Order) (held bool) {
	fmt.Print(order.Say)
	fmt.Fprint(os.Stderr, order.Log)
	for range order.Flood {
		fmt.Print(Frame(`{"jsonrpc":"2.0","method":"test/flood","params":"` + strings.Repeat("x", 1e6) + `"}`))
	}
	if order.Grow > 0 {
		s.ballast = append(s.ballast, bytes.Repeat([]byte{1}, order.Grow*1e6))
	}
	for start := time.Now(); time.Since(start) < order.Spin; {
		runtime.Gosched()
	}
	if order.Run != nil {
		_ = exec.Command(order.Run[0], order.Run[1:]...).Run()
	}
	if order.Once != "" && os.Mkdir(order.Once, 0o700) != nil {
		return false
	}
	switch order.Then {
	case "crash":
		os.Exit(3)
	case "hang":
		time.Sleep(time.Hour)
	}
	return order.Then == "hold"
}
