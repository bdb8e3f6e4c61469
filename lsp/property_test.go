package lsp_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"

	"github.com/procwit/procwit/internal/testkit"
	"github.com/procwit/procwit/internal/testkit/servers/faulty"
)

func TestRandomSessions(t *testing.T) { randomSessions(t, 0, 3, 300) }

// randomSessions mixes edits, requests, cancellations and crashes, without
// waiting for any. Each answer must be about the text that the editor had when
// it asked, and each request must get one reply.
func randomSessions(t *testing.T, firstSeed, seeds uint64, steps int) {
	t.Parallel()
	for seed := firstSeed; seed < firstSeed+seeds; seed++ {
		encoding := []string{"utf-8", "utf-16", "utf-32"}[seed%3]
		t.Run(fmt.Sprint(encoding, " seed ", seed), func(t *testing.T) {
			eachDoor(t, func(e *editor) {
				s := &session{editor: e, random: rand.New(rand.NewPCG(seed, 0)), encoding: encoding, texts: map[string]string{}, wanted: map[string]string{}}
				e.start("-encoding=" + encoding)
				for range steps {
					s.step()
				}
				s.check()
			})
		})
	}
}

type session struct {
	*editor
	random   *rand.Rand
	encoding string
	version  int
	texts    map[string]string // of the open documents
	wanted   map[string]string // by request
}

func (s *session) step() {
	uri := fmt.Sprintf("file:///project/%d.txt", s.random.IntN(3))
	_, open := s.texts[uri]
	switch n := s.random.IntN(100); {
	case !open:
		s.texts[uri] = s.someText(40)
		s.open(uri, s.texts[uri])
	case n < 50:
		s.version++
		s.edit(uri, s.version, s.someChanges(uri)...)
	case n < 52:
		delete(s.texts, uri)
		s.notify("textDocument/didClose", object{"textDocument": object{"uri": uri}})
	case n < 70:
		s.wanted[s.hover(uri, order{})] = s.texts[uri]
	case n < 80:
		id := s.hover(uri, order{})
		s.wanted[id] = s.texts[uri]
		s.reply(id)
	case n < 85:
		s.hover(uri, order{Then: "hold"})
	case n < 93:
		s.notify("$/cancelRequest", object{"id": s.ids - s.random.IntN(3)})
	case n < 95:
		s.request("workspace/executeCommand", order{Then: "crash"})
	default:
		// Only a process that is not known to have ended, whose id is therefore nobody else's.
		if started := len(s.logged(1, " started as process ")); started > len(s.logged(0, " crashed: ")) {
			_ = syscall.Kill(s.pid(started), syscall.SIGKILL)
		}
	}
}

func (s *session) someText(longest int) string {
	pieces := []string{"a", "bc", " ", "é", "中", "😀", "𝒳", "\n", "\r\n", "\r", `"`, `\`}
	var text strings.Builder
	for range s.random.IntN(longest) {
		text.WriteString(pieces[s.random.IntN(len(pieces))])
	}
	return text.String()
}

func (s *session) someChanges(uri string) (changes []object) {
	for range 1 + s.random.IntN(3) {
		text, inserted := s.texts[uri], s.someText(6)
		if s.random.IntN(30) == 0 {
			s.texts[uri], changes = inserted, append(changes, object{"text": inserted})
			continue
		}
		offsets, positions := faulty.Places(text, s.encoding)
		from := s.random.IntN(len(offsets))
		to := min(from+s.random.IntN(5), len(offsets)-1)
		s.texts[uri], changes = text[:offsets[from]]+inserted+text[offsets[to]:], append(changes, replace(positions[from], positions[to], inserted))
	}
	return changes
}

func (s *session) check() {
	answered := 0
	for id, want := range s.wanted {
		var got faulty.Report
		if m := s.reply(id); m.Error == nil {
			answered++
			if err := json.Unmarshal(m.Result, &got); err != nil || got.Text != want {
				s.t.Errorf("request %s found %q, and the editor had %q", id, got.Text, want)
			}
		}
	}
	// A request with effects comes back only after those before it, and so after their crashes.
	testkit.Eventually(s.t, "the crashes ended", func() bool { return s.reply(s.request("test/heard", nil)).Error == nil })
	s.kill()
	for uri, want := range s.texts {
		if got := s.look(uri).Text; got != want {
			s.t.Errorf("in the end the server has %q, and the editor %q", got, want)
		}
	}
	if crashes := len(s.logged(0, " crashed: ")); answered == 0 || crashes < 3 || len(s.logged(0, "panic")) > 0 {
		s.t.Errorf("%d of %d requests were answered, over %d crashes; the server's complaints: %q", answered, len(s.wanted), crashes, s.logged(0, "panic"))
	}
}
