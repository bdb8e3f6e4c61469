package keeper

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/sampler"
)

// init makes any binary that imports this package able to be a keeper. It runs
// on the main thread, which the reaper needs: orphans become that thread's children.
//
//nolint:forbidigo // this is the keeper's own main
func init() {
	folder, marked := strings.CutPrefix(os.Getenv(keeperVariable), ":")
	if !marked || os.Args[0] != keeperName {
		return
	}
	lifeline, err := newWire(os.Stdin)
	if err != nil || folder != "" && !strings.HasPrefix(filepath.Base(folder), folderPrefix) {
		os.Exit(1)
	}
	s := &server{wire: lifeline, folder: folder, acks: make(chan struct{}), cut: make(chan struct{})}
	s.tree, s.reaper, s.inspector = newTree(s), newReaper(), sampler.New()
	go func() {
		s.serve()
		s.cleanUp()
		// os.Exit would sleep for a second in a binary built with -race.
		syscall.Exit(0)
	}()
	s.reap()
}

// A server is the keeper process's side of the lifeline.
type server struct {
	setUp
	platform
	wire   *wire
	folder string
	epoch  time.Time

	tree     *tree
	reaper   *reaper
	spawner  chan func()
	terminal *os.File // the slave
	// inspector is the sampler of the goroutine that serves.
	inspector sampler.Sampler
	// made holds the writable roots that did not exist.
	made     []string
	released bool

	lockstep sync.Mutex
	acks     chan struct{}
	// cut is closed when the lifeline has broken.
	cut chan struct{}
}

// serve answers requests until the lifeline breaks.
func (s *server) serve() {
	defer close(s.cut)
	// Only the lifeline ends a keeper. Catching these, where ignoring would be
	// inherited, also gives programs the default for each however procwit was started.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM,
		syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
	for {
		var r request
		line, err := s.wire.lines.ReadBytes('\n')
		if err != nil || json.Unmarshal(line, &r) != nil {
			return
		}
		switch r.Op {
		case opAck:
			s.acks <- struct{}{}
		case opSpawn:
			files, err := s.wire.take(3)
			go func() {
				defer closeAll(files)
				var answer reply
				if err == nil {
					answer, err = s.spawn(r.Seq, r.Spawn, files)
				}
				s.answer(r, answer, err)
			}()
		case opSetUp, opReadiness, opRelease:
			s.handle(r)
		default: // these may wait for an ack, which this loop must be free to read
			go s.handle(r)
		}
	}
}

func (s *server) handle(r request) {
	var answer reply
	var err error
	switch r.Op {
	case opSetUp:
		answer.files, err = s.prepare(*r.SetUp)
	case opSignal:
		err = s.tree.signalRoot(r.PID, r.Signal)
	case opListen:
		answer.files, err = s.listenForCaller()
	case opSample:
		s.tree.sampleOnRequest(r.Seq != 0)
	case opReadiness:
		answer.Readiness, answer.Unread = s.awaitReadiness(r.Want, r.Within)
	case opSettle:
		s.settle(r.Within)
	case opStop:
		answer.Survivors = s.stop(r.Within)
	case opRelease:
		s.release()
	case opDenials:
		s.reportDenials()
	}
	s.answer(r, answer, err)
}

func (s *server) answer(r request, answer reply, err error) {
	defer closeAll(answer.files)
	if r.Seq == 0 {
		return
	}
	if answer.Seq, answer.Files = r.Seq, len(answer.files); err != nil {
		answer.Error = err.Error()
		answer.Errno, _ = errors.AsType[syscall.Errno](err)
	}
	_ = send(s.wire, answer, answer.files...) // serve notices a broken lifeline
}

// prepare sets the keeper up, and returns the terminal's two ends if it has one.
func (s *server) prepare(config setUp) (terminal []*os.File, err error) {
	s.setUp = config
	s.epoch = time.Now().Add(-time.Since(time.Unix(0, config.Epoch)))
	if !s.AsShell {
		syscall.Umask(0o022)
	}
	for _, root := range s.Write {
		if os.Mkdir(root, 0o755) == nil {
			s.made = append(s.made, root)
		}
	}
	if s.folder != "" {
		s.Write = append(s.Write, s.folder)
	}
	if err := s.takeOwnership(); err != nil {
		return nil, err
	}
	if s.Terminal != nil {
		if terminal, err = s.openTerminal(*s.Terminal); err != nil {
			return nil, fmt.Errorf("open a pseudo-terminal: %w", err)
		}
	}
	return terminal, s.startSpawner()
}

func (s *server) listenForCaller() ([]*os.File, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	file, err := listener.File()
	if err != nil {
		return nil, err
	}
	s.ownSocket(file)
	return []*os.File{file}, nil
}

func (s *server) emit(event capture.Event) {
	if s.Observe {
		s.wire.queue(max(time.Since(s.epoch), 0), event)
	}
}

// inStep returns once the caller has had every event so far, if it asked for that.
func (s *server) inStep() {
	if !s.Lockstep {
		return
	}
	s.lockstep.Lock()
	defer s.lockstep.Unlock()
	if send(s.wire, reply{WantsAck: true}) == nil {
		select {
		case <-s.acks:
		case <-s.cut:
		}
	}
}

func (s *server) cleanUp() {
	if !s.released {
		s.stop(0)
	}
	for _, root := range s.made {
		_ = os.Remove(s.reach(root)) // it stays if the run put anything there
	}
	if s.folder != "" {
		_ = removeTree(s.reach(s.folder)) // a caller that still lives reports what is left
	}
}
