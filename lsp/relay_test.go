package lsp_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/procwit/procwit/internal/testkit/servers/faulty"
)

func TestFramesPassByteForByte(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.start()
		body := ` { "params" : {"n":1.0e3,"big":12345678901234567890,"s":"\u00e9é"}, "x-extra":[], "method":"x/unknown","jsonrpc":"2.0"}`
		frame := fmt.Sprintf("Content-Type: application/vscode-jsonrpc; charset=utf-8\r\ncontent-length:%d\r\n\r\n%s", len(body), body)
		e.write(frame)
		expectInOrder(e.t, e.serverHeard(), frame)
		e.result(e.hover("", order{Say: frame}))
		e.hear(frame)
	})
}

func TestNoiseBeforeTheReplyToInitialize(t *testing.T) {
	eachDoor(t, func(e *editor) {
		log := faulty.Encode(object{"method": "window/logMessage", "params": object{"message": "early"}})
		e.start(faulty.OnInitialize(order{Say: "Welcome: v1\n\nno line end" + log}))
		e.hear(log)
		e.logged(1, "Welcome: v1")
		e.kill()
		e.look("")
		e.expectCrashes(1)
	})
}

func TestIDsAreSeparatePerDirection(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.start()
		for _, id := range []string{`0`, `"0"`, `"a b"`, `-7`} {
			question := faulty.Encode(object{"id": json.RawMessage(id), "method": "workspace/configuration"})
			e.write(faulty.Encode(object{"id": json.RawMessage(id), "method": "textDocument/hover", "params": order{Say: question, Then: "hold"}}), id)
			e.hear(question)
			answer := faulty.Encode(object{"id": json.RawMessage(id), "result": "from the editor"})
			e.write(answer)
			expectInOrder(e.t, e.serverHeard(), answer)
			e.notify("$/cancelRequest", object{"id": json.RawMessage(id)})
			e.refused(id, cancelled, "cancelled")
		}
	})
}

func TestBothSidesWriteWithoutReading(t *testing.T) {
	eachDoor(t, func(e *editor) {
		const megabytes = 50
		e.start()
		e.deaf.Lock()
		id := e.hover("", order{Flood: megabytes})
		frame := faulty.Frame(`{"jsonrpc":"2.0","method":"test/flood","params":"` + strings.Repeat("x", 1e6) + `"}`)
		for range megabytes {
			e.write(frame)
		}
		e.deaf.Unlock()
		e.result(id)
		e.look("")
		if n := e.count("test/flood"); n != megabytes {
			e.t.Errorf("the editor got %d of the frames", n)
		}
		e.expectCrashes(0)
	})
}

func TestBadFramesFromTheEditor(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.start()
		e.write(faulty.Frame(`{"id":"broken","method":"x","params":{]}`), `"broken"`)
		e.refused(`"broken"`, parseError, "its JSON is invalid")
		e.write("Content-Length: 999999999999\r\n\r\n"+`{"id":"huge","method":"x","params":[1]}`, `"huge"`)
		e.refused(`"huge"`, parseError, "over the limit of 256 MiB")
		e.write(faulty.Frame(`[1]`))
		e.refused("null", parseError, "not a JSON object")
		e.write(faulty.Frame(`{"method":"textDocument/didSave","params":{]}`))
		e.hear("window/showMessage", "did not get a textDocument/didSave")
		e.write("stray text\n")
		e.look("")
		e.expectCrashes(0)
	})
}

func TestBadFramesFromTheServer(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.start()
		next := func() string { return fmt.Sprint(e.ids + 1) }
		e.refused(e.hover("", order{Say: faulty.Frame(`{"id":` + next() + `,"result":{]}`), Then: "hold"}), internalError, "its JSON is invalid")
		e.refused(e.hover("", order{Say: "Content-Length: 300000000\r\n\r\n" + `{"id":` + next() + `,"result":1}`, Then: "hold"}), internalError, "over the limit")
		e.result(e.hover("", order{Say: faulty.Frame(`{"id":"q","method":"x","params":{]}`)}))
		expectInOrder(e.t, e.serverHeard(), `"id":"q","error":{"code":-32700`)
		e.say(object{"id": e.ids + 1, "result": "the first of two replies"})
		e.say(object{"id": "nobody's", "result": nil})
		e.expectCrashes(0)
	})
}
