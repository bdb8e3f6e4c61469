package lsp_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/procwit/procwit/internal/testkit/servers/faulty"
)

const aFile, otherFile = "file:///project/a.txt", "file:///project/other.txt"

func TestUnsavedTextSurvivesACrash(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.start()
		e.open(aFile, "😀😀 one\r\ntwo")
		e.edit("file:///project/%61.txt", 7, replace(faulty.Position{Character: 5}, faulty.Position{Character: 8}, "ü"))
		e.open(otherFile, "closed")
		e.notify("textDocument/didClose", object{"textDocument": object{"uri": otherFile}})
		e.killProcess(e.pid(1))
		if got := e.look(aFile); got.Text != "😀😀 ü\r\ntwo" || got.Version != 7 {
			e.t.Errorf("the new server has %+v", got)
		}
		if heard := e.serverHeard(); strings.Contains(heard, otherFile) {
			e.t.Errorf("a closed document was replayed:\n%s", heard)
		}
	})
}

func TestStateIsReplayed(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.start()
		folder := func(name string) []object { return []object{{"uri": "file:///" + name, "name": name}} }
		e.notify("workspace/didChangeConfiguration", object{"settings": object{"go": "outdated"}})
		e.notify("workspace/didChangeConfiguration", object{"settings": object{"go": "current"}})
		e.notify("workspace/didChangeConfiguration", object{"settings": object{"editor": "another section"}})
		e.notify("workspace/didChangeWorkspaceFolders", object{"event": object{"added": folder("outdated")}})
		e.notify("workspace/didChangeWorkspaceFolders", object{"event": object{"added": folder("added"), "removed": folder("outdated")}})
		e.notify("notebookDocument/didOpen", object{"notebookDocument": object{"uri": "file:///notes.ipynb"}})
		e.open(aFile, "text")
		e.kill()
		heard := e.serverHeard()
		expectInOrder(e.t, heard, `"initialize"`, "refreshSupport", `"initialized"`, "current", "another section", "file:///added", "notes.ipynb", aFile)
		if strings.Contains(heard, "outdated") {
			e.t.Errorf("old state was replayed:\n%s", heard)
		}
		e.hear("workspace/semanticTokens/refresh")
		if e.count("workspace/codeLens/refresh") > 0 {
			e.t.Error("the editor was asked for a refresh that it does not offer")
		}
	})
}

func TestTracesOfTheOldProcessAreTakenBack(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.start()
		e.say(object{"method": "$/progress", "params": object{"token": "indexing", "value": object{"kind": "begin"}}})
		e.say(object{"id": 1, "method": "client/registerCapability", "params": object{"registrations": []object{{"id": "watch", "method": "x"}}}})
		e.write(faulty.Encode(object{"id": 1, "result": nil}))
		e.say(object{"method": "textDocument/publishDiagnostics", "params": object{"uri": aFile, "diagnostics": []object{{"message": "old"}}}})
		e.kill()
		e.hear("$/progress", `"indexing"`, `"end"`)
		e.hear("client/unregisterCapability", `"watch"`)
		e.hear("publishDiagnostics", aFile, `"diagnostics":[]`)
	})
}

func TestAnswersReachOnlyTheProcessThatAsked(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.start()
		e.say(object{"id": 5, "method": "window/showMessageRequest", "params": "old question"})
		e.kill()
		e.hear("$/cancelRequest", `"id":5`)
		e.say(object{"id": 5, "method": "window/showMessageRequest", "params": "new question"})
		e.write(faulty.Encode(object{"id": 5, "result": "old answer"}))
		e.write(faulty.Encode(object{"id": e.hear("new question").ID, "result": "new answer"}))
		if heard := e.serverHeard(); strings.Contains(heard, "old answer") || !strings.Contains(heard, `{"id":5,"jsonrpc":"2.0","result":"new answer"}`) {
			e.t.Errorf("the new process heard:\n%s", heard)
		}
	})
}

func TestRequestsInFlightAtACrash(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.start()
		e.open(aFile, "kept")
		e.open(otherFile, "old")
		holdOnce := func(name string) order { return order{Then: "hold", Once: filepath.Join(e.user.Dir, name)} }
		readOnly, outdated := e.hover(aFile, holdOnce("1")), e.hover(otherFile, holdOnce("2"))
		withEffects := e.request("workspace/executeCommand", holdOnce("3"))
		e.edit(otherFile, 2, object{"text": "new"})
		e.kill()
		if got := e.result(readOnly).Text; got != "kept" {
			e.t.Errorf("the request that was sent again found %q", got)
		}
		e.refused(outdated, contentModified, "the document changed")
		e.refused(withEffects, requestFailed, "is not sent again")
		if heard := e.serverHeard(); strings.Contains(heard, "executeCommand") {
			e.t.Errorf("the command ran twice:\n%s", heard)
		}
	})
}

func TestAnOldResultIsNoBaseForANewProcess(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.start()
		e.kill()
		for _, id := range []string{"from the old", "from the new"} {
			e.result(e.request("textDocument/semanticTokens/full/delta", object{"textDocument": object{"uri": aFile}, "previousResultId": id}))
		}
		heard := e.serverHeard()
		expectInOrder(e.t, heard, `"textDocument/semanticTokens/full"`, "from the new")
		if strings.Contains(heard, "from the old") {
			e.t.Errorf("the new process heard:\n%s", heard)
		}
	})
}

func TestRequestsDuringBackoff(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.limits.BackoffBase, e.limits.BackoffMax = time.Hour, time.Hour
		e.start()
		e.kill()
		id := e.hover(aFile, order{})
		e.notify("$/cancelRequest", object{"id": json.RawMessage(id)})
		e.refused(id, cancelled, "cancelled")
		first := e.hover(aFile, order{})
		for range 1023 {
			e.hover(aFile, order{})
		}
		if outage := e.refused(e.hover(aFile, order{}), requestFailed, "1024 messages already wait").Error.Data; outage.Reason != "backoff" || outage.RetryInMS == 0 {
			e.t.Errorf("the error's data is %+v", outage)
		}
		e.shutDown()
		e.refused(first, invalidRequest, "shut down")
	})
}

func TestPoisonRequest(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.start()
		e.open(aFile, "innocent")
		e.refused(e.hover(aFile, order{Then: "crash"}), requestFailed, "crashed twice during this textDocument/hover")
		if got := e.look(aFile).Text; got != "innocent" {
			e.t.Errorf("the server has %q", got)
		}
		e.expectCrashes(2)
	})
}

func TestPoisonDocument(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.start()
		e.open(aFile, "fine")
		e.edit(aFile, 2, object{"text": faulty.Poison})
		e.open(otherFile, "innocent")
		e.hear("window/showMessage", aFile, "held back until it is edited")
		if got := e.look(otherFile).Text; got != "innocent" {
			e.t.Errorf("the other document is %q", got)
		}
		e.refused(e.hover(aFile, order{}), requestFailed, "held back")
		e.edit(aFile, 3, replace(faulty.Position{}, faulty.Position{Character: 1}, "no "))
		if got := e.look(aFile).Text; got != "no OISON" {
			e.t.Errorf("the mended document is %q", got)
		}
		e.expectCrashes(3)
	})
}

func TestCrashCapture(t *testing.T) {
	eachDoor(t, func(e *editor) {
		const secret, unsaved = "s3cr3t-value-of-a-token", "a line of unsaved text"
		e.user.Env = append(e.user.Env, "API_TOKEN="+secret)
		e.start("-worker=helper")
		e.open(aFile, "first\n"+unsaved+"\n")
		e.notify("test/die", order{Log: "panic: out of luck with " + secret + "\nwhile parsing " + unsaved + "\n", Then: "crash"})
		path := strings.TrimSuffix(e.logged(1, "see `procwit show ")[0], "`")
		shown := e.user.Expect(0, "show", path).Stdout
		for _, want := range []string{"exit 3", "panic: out of luck", "helper", "textDocument/didOpen", "test/die"} {
			expectInOrder(e.t, shown, want)
		}
		if raw := e.user.Expect(0, "show", "--raw", path).Stdout; strings.Contains(raw, secret) || strings.Contains(raw, unsaved) {
			e.t.Errorf("the capture holds a secret or a document's text:\n%s", raw)
		}
	})
}

func TestOldCapturesArePruned(t *testing.T) {
	t.Parallel()
	e := newEditor(t, throughBinary)
	e.start()
	for range 52 {
		e.kill()
	}
	e.leave()
	kept, _ := filepath.Glob(filepath.Join(e.stateDir(), "crashes", "*"))
	paths := e.logged(52, "see `procwit show ")
	if _, err := os.Stat(strings.TrimSuffix(paths[51], "`")); len(kept) != 50 || err != nil {
		t.Errorf("%d captures are kept; the newest: %v", len(kept), err)
	}
}
