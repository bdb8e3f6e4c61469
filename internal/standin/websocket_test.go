package standin

import (
	"fmt"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

// talk connects, sends messages, and returns the next replies or how the connection ended.
func (r *rig) talk(path string, replies int, messages ...string) []string {
	conn, response, err := websocket.Dial(r.t.Context(), r.url+path, nil) //nolint:bodyclose // the library closes it
	if err != nil {
		return []string{response.Status}
	}
	defer func() { _ = conn.CloseNow() }()
	for _, message := range messages {
		if err := conn.Write(r.t.Context(), websocket.MessageText, []byte(message)); err != nil {
			r.t.Fatal(err)
		}
	}
	var got []string
	for range replies {
		kind, text, err := conn.Read(r.t.Context())
		if err != nil {
			return append(got, fmt.Sprint("end ", int(websocket.CloseStatus(err))))
		}
		if kind == websocket.MessageBinary {
			text = fmt.Appendf(nil, "%x", text)
		}
		got = append(got, string(text))
	}
	return got
}

func TestWebSocketRoutes(t *testing.T) {
	r := newRig(t, `
websocket:
  - {path: /private, status: 401}
  - {path: /feed, send: one, cut: true, times: 1}
  - {path: /feed, send: [two, {after: 20ms, text: !!binary /wA=}], times: 1}
  - {path: /feed, receive: {regex: '^ping (.*)', as: N}, send: 'pong ${N}'}
  - {path: /rpc, receive_json: {op: bye}, close: 4000}
`)
	same(t, []string{"401 Unauthorized"}, r.talk("/private", 0))
	same(t, []string{"one", "end -1"}, r.talk("/feed", 2))
	same(t, []string{"two", "ff00", "pong 1", "pong 2"}, r.talk("/feed", 4, "ping 1", "ping 2"))
	same(t, []string{"end 4000"}, r.talk("/rpc", 1, `{"op": "bye"}`))
	same(t, []string{"end 1008"}, r.talk("/rpc", 1, `{"op": "hi"}`))
	same(t, []string{"501 Not Implemented"}, r.talk("/feed", 0))
	r.expectReplies("1: 401", "2: 101, send 1, cut", "3: 101, send 2", "4: send 1", "4: send 1", "5: 101", "5: close 4000", "5: 101", "0: unmatched", "0: unmatched")
	for i, want := range []string{`field op: it wants bye, but the call has "hi"`, "it is used up"} {
		if message := r.facts.Failures[i].Message; !strings.Contains(message, want) {
			t.Errorf("got %q, want %q in it", message, want)
		}
	}
	if headers := strings.Join(r.facts.Calls[1].Headers, "\n"); strings.Contains(headers, "Key") {
		t.Errorf("the random key is evidence:\n%s", headers)
	}
}

func TestMessagesSentJustBeforeTheEndAreEvidence(t *testing.T) {
	for range 100 {
		r := newRig(t, "\nwebsocket: [{receive: {}, send: ok}]")
		r.talk("/", 0, "a", "b", "c")
		r.expectReplies("1: 101", "1: send 1", "1: send 1", "1: send 1")
	}
}

func TestLongMessageIsAGap(t *testing.T) {
	r := newRig(t, "\nwebsocket: [{receive: {}, send: ok}]")
	same(t, []string{"ok"}, r.talk("/", 1, strings.Repeat("x", 3*maxBody)))
	same(t, 1, len(r.end().Gaps))
}
