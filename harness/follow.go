package harness

import (
	"slices"
	"sync"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/scenarios"
)

// lastWords is how much of the latest output is kept to explain a failure.
const lastWords = 8 << 10

// A follower keeps what waits and expectations need of a run's events beyond
// its facts, in bounded memory. The stream's lock guards it.
type follower struct {
	live bool
	// program is the program's own output, and side that of the side command that runs.
	program, side *outputs
	sideCommand   int
	orders        []*orderJudge
	latest        []byte

	// windows is nil if nothing will wait for output.
	windows []*window
	// holding says that the windows are about to be searched, and must lose nothing.
	holding bool
	room    *sync.Cond

	// taken marks the calls that a wait has consumed, by their place.
	taken map[int]bool
}

func newFollower(s *scenarios.Scenario, live bool, lock sync.Locker) *follower {
	f := &follower{live: live, holding: true, room: sync.NewCond(lock), taken: map[int]bool{}}
	var expect scenarios.Expect
	if s.Expect != nil {
		expect = *s.Expect
	}
	f.program = newOutputs(expect)
	for _, order := range expect.Order {
		f.orders = append(f.orders, &orderJudge{order: order})
	}
	waits := live
	for step := range scenarios.Walk(s.Steps) {
		waits = waits || readsOutput(step)
	}
	if waits {
		f.windows = []*window{{}, {}}
	}
	return f
}

func readsOutput(step scenarios.Step) bool {
	return slices.ContainsFunc(step.Conditions(), func(c scenarios.Condition) bool {
		switch c.(type) {
		case scenarios.ForOutput, scenarios.ForRegex:
			return true
		}
		return false
	})
}

// lane numbers a program's streams: a terminal has one, and pipes are two.
func lane(stream capture.Stream) int {
	if stream == capture.Stderr {
		return 1
	}
	return 0
}

func (f *follower) add(event capture.Event) {
	output, ok := event.(capture.Output)
	if !ok {
		for _, order := range f.orders {
			order.add(event)
		}
		return
	}
	f.latest = keepLast(f.latest, output.Data, lastWords)
	if output.Command != 0 {
		if output.Command == f.sideCommand {
			f.side.add(output, false)
		}
		return
	}
	text := f.program.add(output, f.windows != nil || f.orders != nil)
	for _, order := range f.orders {
		order.addText(lane(output.Stream), text)
	}
	if f.windows != nil {
		w := f.windows[lane(output.Stream)]
		if w.text = append(w.text, text...); !f.holding {
			w.shed()
		}
	}
}

// keepLast appends more to tail, which keeps at least its last n bytes.
func keepLast(tail, more []byte, n int) []byte {
	if len(tail) > 2*n {
		tail = append(tail[:0], tail[len(tail)-n:]...)
	}
	if len(more) > n {
		tail, more = tail[:0], more[len(more)-n:]
	}
	return append(tail, more...)
}

func (f *follower) expectEcho(echo []byte) {
	if f.windows != nil || f.orders != nil || f.program.text[0] != nil {
		f.program.plain[0].expectEcho(echo)
	}
}

// hold says whether a full window stops the reading of output, or sheds its oldest text.
func (f *follower) hold(holding bool) {
	f.room.L.Lock()
	defer f.room.L.Unlock()
	f.holding = holding
	f.room.Broadcast()
}

func (f *follower) awaitRoom() {
	f.room.L.Lock()
	defer f.room.L.Unlock()
	for f.holding && slices.ContainsFunc(f.windows, (*window).full) {
		f.room.Wait()
	}
}

// makeRoom is called once the windows have been searched.
func (f *follower) makeRoom() {
	for _, w := range f.windows {
		w.shed()
	}
	f.room.Broadcast()
}
