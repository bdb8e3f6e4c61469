package standin

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/standin/shim"
	"github.com/procwit/procwit/scenarios"
)

// maxArgv is above what any system lets a command have.
const maxArgv = 16 << 20

// A command is a shim's routes, each beside its answer.
type command struct {
	routes  []*route
	answers []scenarios.ShimRoute
}

func (s *Set) startShims() error {
	if len(s.config.Shims) == 0 {
		return nil
	}
	s.binDir = filepath.Join(s.config.Dir, shim.Folder)
	self, err := os.Executable()
	if err = errors.Join(err, os.MkdirAll(s.binDir, 0o755)); err != nil {
		return err
	}
	commands := map[string]command{}
	for _, fake := range s.config.Shims {
		if err := os.Symlink(self, filepath.Join(s.binDir, fake.Name)); err != nil {
			return err
		}
		c := command{answers: fake.Routes}
		for i, r := range fake.Routes {
			c.routes = append(c.routes, &route{
				Route: r.Route, number: i + 1, reply: capture.Status{Code: r.Exit, Signal: r.Signal}.String(),
				demands: append(argumentDemands(r.Args), bodyDemands("stdin", r.Stdin, nil)...),
			})
		}
		commands[fake.Name] = c
	}
	listener, err := listenIn(s.config.Dir)
	if err != nil {
		return err
	}
	s.openDoor(listener, func(d *door) {
		for {
			conn, err := d.Accept()
			switch {
			case err == nil:
				go s.serveShim(conn, commands)
			case errors.Is(err, net.ErrClosed):
				return
			default: // out of descriptors until some call ends
				time.Sleep(5 * time.Millisecond)
			}
		}
	})
	return nil
}

// listenIn opens the shims' socket, also in a folder whose path is too long for an address.
func listenIn(dir string) (net.Listener, error) {
	path := filepath.Join(dir, shim.Socket)
	if len(path) >= len(syscall.RawSockaddrUnix{}.Path) {
		folder, err := os.Open(dir)
		if err != nil {
			return nil, err
		}
		defer folder.Close()
		path = fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), shim.Socket)
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // by then the path may lead elsewhere
	return listener, nil
}

func argumentDemands(args *scenarios.Args) []demand {
	if args == nil {
		return nil
	}
	if args.Joined != nil {
		return []demand{newDemand("arguments", *args.Joined, func(c *call) []string { return []string{strings.Join(c.event.Argv[1:], " ")} })}
	}
	var demands []demand
	for i, pattern := range args.Each {
		demands = append(demands, newDemand("argument "+strconv.Itoa(i+1), pattern, func(c *call) []string {
			rest := c.event.Argv[min(i+1, len(c.event.Argv)):]
			return rest[:min(1, len(rest))]
		}))
	}
	if !args.More {
		demands = append(demands, newDemand("number of arguments", exactly(strconv.Itoa(len(args.Each))),
			func(c *call) []string { return []string{strconv.Itoa(len(c.event.Argv) - 1)} }))
	}
	return demands
}

func (s *Set) serveShim(conn net.Conn, commands map[string]command) {
	defer conn.Close()
	argv, ok := readArgv(conn)
	if !ok {
		return
	}
	send := func(kind byte, payload string) bool {
		_, err := conn.Write(shim.Frame(kind, payload))
		return err == nil
	}
	fake, c := commands[argv[0]], &call{event: capture.Call{StandIn: capture.Shim, Argv: argv}}
	s.mu.Lock()
	likely := s.first(fake.routes, c, false)
	s.mu.Unlock()
	// Input is read only on request: it may be a terminal, or belong to the caller's loop.
	if likely != nil && fake.answers[likely.number-1].Stdin != nil && send(shim.Stdin, "") {
		c.body, _ = readBody(conn) // a shim that was killed has sent all that it will
		c.event.Body = capture.Text(c.text)
	}
	chosen, ok := s.answer(fake.routes, c)
	if !ok {
		send(shim.Stderr, "procwit: no route of the stand-in for "+argv[0]+" matches this call\n")
		send(shim.Exit, string([]byte{shim.Failed}))
		return
	}
	answer := fake.answers[chosen.number-1]
	if !s.pause(answer.Delay) {
		return
	}
	var now time.Duration
	for _, out := range timeline(answer) {
		if !s.pause(out.at-now) || !send(out.stream, scenarios.Expand(out.text, chosen.lookup)) {
			return
		}
		now = out.at
	}
	if answer.Signal != "" {
		send(shim.Signal, string([]byte{byte(unix.SignalNum("SIG" + answer.Signal))}))
	} else {
		send(shim.Exit, string([]byte{byte(answer.Exit)}))
	}
}

func readArgv(conn io.Reader) ([]string, bool) {
	var header [shim.HeaderSize]byte
	if _, err := io.ReadFull(conn, header[:]); err != nil || header[0] != shim.Argv || shim.PayloadSize(header) > maxArgv {
		return nil, false
	}
	words, err := io.ReadAll(io.LimitReader(conn, int64(shim.PayloadSize(header))))
	return strings.Split(strings.TrimSuffix(string(words), "\x00"), "\x00"), err == nil && len(words) == shim.PayloadSize(header)
}

// An output is a chunk with its stream, and its time from the start of the reply.
type output struct {
	at     time.Duration
	stream byte
	text   string
}

// timeline merges the two streams. Of chunks at the same time, stdout comes first.
func timeline(answer scenarios.ShimRoute) []output {
	var all []output
	add := func(stream byte, chunks []scenarios.Chunk) {
		var at time.Duration
		for _, chunk := range chunks {
			at += chunk.After
			all = append(all, output{at, stream, chunk.Text})
		}
	}
	add(shim.Stdout, answer.Stdout)
	add(shim.Stderr, answer.Stderr)
	slices.SortStableFunc(all, func(a, b output) int { return cmp.Compare(a.at, b.at) })
	return all
}
