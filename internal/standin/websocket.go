package standin

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/coder/websocket"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/scenarios"
)

// maxPendingReplies bounds the answers to one connection that wait their turn.
// Past it the client's messages wait in the socket.
const maxPendingReplies = 256

// socketRoutes are the routes of the WebSocket server, by what they answer.
type socketRoutes struct {
	connections, messages []*route
	// entrances accept, in silence, a connection that only message routes are about.
	entrances []*route
}

func (s *Set) startWebSocket() error {
	if len(s.config.WebSocket) == 0 {
		return nil
	}
	var routes socketRoutes
	for i, r := range s.config.WebSocket {
		compiled := &route{Route: r.Route, number: i + 1, reply: socketSummary(r), demands: endpointDemands(r.Request)}
		if !r.OnMessage() {
			routes.connections = append(routes.connections, compiled)
			continue
		}
		routes.entrances = append(routes.entrances, &route{Route: scenarios.Route{Line: r.Line}, number: i + 1, reply: "101", demands: compiled.demands})
		compiled.demands = slices.Concat(compiled.demands, bodyDemands("message", r.Receive, r.ReceiveJSON))
		routes.messages = append(routes.messages, compiled)
	}
	return s.serve(capture.WebSocket, "WS_URL", "ws", func(w http.ResponseWriter, r *http.Request) { s.serveSocket(w, r, routes) })
}

func socketSummary(r scenarios.WebSocketRoute) string {
	var parts []string
	switch {
	case r.Status != 0:
		return strconv.Itoa(r.Status)
	case !r.OnMessage():
		parts = append(parts, "101")
	}
	if len(r.Send) > 0 {
		parts = append(parts, "send "+strconv.Itoa(len(r.Send)))
	}
	if r.Close != 0 {
		parts = append(parts, "close "+strconv.Itoa(r.Close))
	}
	if r.Cut {
		parts = append(parts, "cut")
	}
	return strings.Join(parts, ", ")
}

func (s *Set) serveSocket(w http.ResponseWriter, r *http.Request, routes socketRoutes) {
	handshake := newRequest(capture.WebSocket, r, body{})
	candidates := routes.connections
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		candidates = nil
	} else if !slices.ContainsFunc(candidates, func(r *route) bool { return s.fits(r, handshake, true) }) {
		candidates = slices.Concat(candidates, routes.entrances)
	}
	chosen, ok := s.answer(candidates, handshake)
	if !ok {
		refuse(w)
		return
	}
	answer := s.config.WebSocket[chosen.number-1]
	if !s.pause(chosen.Delay) {
		panic(http.ErrAbortHandler)
	}
	if answer.Status != 0 {
		w.WriteHeader(answer.Status)
		return
	}
	offered, _, _ := strings.Cut(r.Header.Get("Sec-WebSocket-Protocol"), ",")
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true, Subprotocols: []string{strings.TrimSpace(offered)}})
	if err != nil {
		return // Accept has told the client why
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(-1) // readBody bounds memory

	// Messages are read and matched as they come, while replies take their time.
	replies := make(chan reply, maxPendingReplies)
	go func() {
		defer close(replies)
		s.receive(conn, handshake, routes.messages, replies)
	}()
	open := answer.OnMessage() || s.play(conn, answer, chosen.lookup)
	for next := range replies {
		switch {
		case open && next.route == nil:
			open = false
			_ = conn.Close(websocket.StatusPolicyViolation, "procwit: no route matches this message")
		case open:
			open = s.pause(next.Delay) && s.play(conn, s.config.WebSocket[next.number-1], next.lookup)
		}
	}
}

// receive hands on a reply for each message, and one without a route for a message that has none.
func (s *Set) receive(conn *websocket.Conn, handshake *call, routes []*route, replies chan<- reply) {
	for {
		_, reader, err := conn.Reader(context.Background())
		if err != nil {
			return
		}
		message, err := readBody(reader)
		if err != nil {
			return
		}
		chosen, _ := s.answer(routes, &call{
			endpoint: handshake.endpoint, body: message,
			event: capture.Call{StandIn: capture.WebSocket, Path: handshake.event.Path, Body: capture.Text(message.text)},
		})
		replies <- chosen
	}
}

// play sends a route's messages and its end, and says whether more can be sent.
func (s *Set) play(conn *websocket.Conn, r scenarios.WebSocketRoute, lookup scenarios.Lookup) bool {
	for _, chunk := range r.Send {
		text, kind := scenarios.Expand(chunk.Text, lookup), websocket.MessageText
		if !utf8.ValidString(text) {
			kind = websocket.MessageBinary
		}
		if !s.pause(chunk.After) || conn.Write(context.Background(), kind, []byte(text)) != nil {
			return false
		}
	}
	switch {
	case r.Cut:
		_ = conn.CloseNow()
	case r.Close != 0:
		_ = conn.Close(websocket.StatusCode(r.Close), "")
	default:
		return true
	}
	return false
}
