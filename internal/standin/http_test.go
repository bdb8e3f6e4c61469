package standin

import (
	"bytes"
	"fmt"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/procwit/procwit/capture"
)

// send makes a request such as "GET /x", and returns the status and body, or what went wrong.
func (r *rig) send(line string, body io.Reader, headers ...string) string {
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, r.url+path, body)
	if err != nil {
		return err.Error()
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Add(name, value)
	}
	request.Close = true // a kept connection would make the client retry after a cut
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "no reply"
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		text = append(text, " (cut)"...)
	}
	return fmt.Sprint(response.StatusCode, " ", string(text))
}

func TestLoginThenToken(t *testing.T) {
	r := newRig(t, `
http:
  - {method: post, path: /login, request_json: {user.name: {as: USER}, user.ids.1: 7}, body: 'token-${USER}', next: in}
  - {path: {regex: '^/items/(\d+)$', as: ID}, query: {full: "a b"}, request_headers: {authorization: 'Bearer token-${USER}'}, state: in, body: 'item ${ID}'}
  - {path: {glob: /items/*}, status: 401}
`)
	item := func(token string) string {
		return r.send("GET /items/12?x=1&full=a+b", nil, "Authorization: Bearer "+token)
	}
	same(t, "401 ", item("token-ada"))
	same(t, "200 token-ada", r.send("POST /login", strings.NewReader(`{"user": {"name": "ada", "ids": [1, 7]}}`)))
	same(t, "200 item 12", item("token-ada"))
	same(t, "401 ", item("token-eve"))
	r.expectReplies("3: 401", "1: 200", "2: 200", "3: 401")
	same(t, capture.Call{
		StandIn: capture.HTTP, Route: 2, Method: "GET", Path: "/items/12", Query: "x=1&full=a+b", Reply: "200",
		Headers: []string{"Accept-Encoding: gzip", "Authorization: Bearer token-ada", "Connection: close", "User-Agent: Go-http-client/1.1"},
	}, r.facts.Calls[2])
	same(t, "http", r.facts.Ports[0].StandIn)
}

func TestReplies(t *testing.T) {
	r := newRig(t, `
http:
  - {path: /json, body: '{"id": 7}', headers: {X-Next: "${UNKNOWN}"}}
  - {path: /silent, cut: true}
  - {path: /half, body: [a, {after: 1ms, text: b}], cut: true}
  - {path: /slow, body: [first, {after: 1h, text: never}]}
`)
	same(t, "no reply", r.send("GET /silent", nil))
	same(t, "200 ab (cut)", r.send("GET /half", nil))
	for path, want := range map[string]http.Header{
		"/json": {"Content-Type": {"application/json"}, "Content-Length": {"9"}, "X-Next": {"${UNKNOWN}"}},
		"/slow": {"Content-Type": {"text/plain; charset=utf-8"}},
	} {
		response, err := http.Get(r.url + path)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		same(t, want, response.Header)
		if _, err := io.ReadFull(response.Body, make([]byte, len("first"))); err != nil {
			t.Errorf("%s: the first chunk did not come by itself: %v", path, err)
		}
	}
	r.end() // does not wait the hour
}

func TestCountsHoldUnderConcurrency(t *testing.T) {
	r := newRig(t, "\nhttp: [{path: {as: P}, times: 100, body: '${P}', delay: 5ms}]")
	var matched atomic.Int32
	var clients sync.WaitGroup
	for i := range 200 {
		clients.Go(func() {
			if got := r.send(fmt.Sprint("GET /", i), nil); got == fmt.Sprint("200 /", i) {
				matched.Add(1)
			} else if !strings.HasPrefix(got, "501 ") {
				t.Errorf("request %d got %q", i, got)
			}
		})
	}
	clients.Wait()
	same(t, [3]int{100, 200, 11}, [3]int{int(matched.Load()), len(r.end().Calls), len(r.facts.Failures)})
}

func TestUnmatchedRequestNamesTheNearestRoute(t *testing.T) {
	r := newRig(t, `
http:
  - {method: GET, path: /health}
  - {method: POST, path: /v1/user, request_headers: {Authorization: Bearer right}}
  - {method: GET, path: /v1/orders}
`)
	r.send("GET /v1/order?page=2", nil)
	r.send("PUT /v1/user", nil, "Authorization: Bearer wrong")
	same(t, []capture.Failure{
		{Line: 5, What: "http", Message: "no route matches GET /v1/order?page=2\nthe nearest is route 3, on line 5:\n  path: it wants /v1/orders, but the call has \"/v1/order\""},
		{Line: 4, What: "http", Message: "no route matches PUT /v1/user\nthe nearest is route 2, on line 4:\n  method: it wants POST, but the call has \"PUT\"\n" +
			"  header Authorization: it wants a certain value, but the call has another"},
	}, r.end().Failures)
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func TestLongBodyIsAGapAndCostsNoMemory(t *testing.T) {
	r := newRig(t, "\nhttp: [{path: /any}, {path: /picky, request_body: {contains: x}}, {path: /picky}]")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	same(t, "200 ", r.send("PUT /any", io.LimitReader(zeros{}, 128<<20)))
	runtime.ReadMemStats(&after)
	if grew := after.TotalAlloc - before.TotalAlloc; grew > 16<<20 {
		t.Errorf("128 MiB of body allocated %d MiB", grew>>20)
	}
	r.send("PUT /picky", io.LimitReader(zeros{}, maxBody+1))
	r.expectReplies("1: 200", "0: unmatched")
	if body := string(r.facts.Calls[0].Body); !strings.HasPrefix(body, "(134217728 bytes, sha256 ") || len(r.facts.Gaps) != 1 || !r.facts.Failures[0].Inconclusive {
		t.Errorf("got %q, %+v, %+v", body, r.facts.Gaps, r.facts.Failures)
	}
}

func TestManyBodiesStillMatchButAreSummarized(t *testing.T) {
	r := newRig(t, "\nhttp: [{request_body: {contains: x}}]")
	for range maxBodies/maxBody + 1 {
		same(t, "200 ", r.send("PUT /", strings.NewReader(strings.Repeat("x", maxBody))))
	}
	if last := r.end().Calls[maxBodies/maxBody]; !strings.HasPrefix(string(last.Body), "(1048576 bytes") || len(r.facts.Gaps) != 1 {
		t.Errorf("the last body has %d bytes; gaps: %v", len(last.Body), r.facts.Gaps)
	}
}

func TestMultipartBoundaryIsNotEvidence(t *testing.T) {
	r := newRig(t, "\nhttp: [{}]")
	for range 2 {
		var form bytes.Buffer
		writer := multipart.NewWriter(&form)
		_ = writer.WriteField("name", "ada")
		_ = writer.Close()
		r.send("POST /", &form, "Content-Type: "+writer.FormDataContentType())
	}
	same(t, r.end().Calls[0], r.facts.Calls[1])
}

func TestRequestSentJustBeforeTheEndIsEvidence(t *testing.T) {
	for range 200 {
		r := newRig(t, "\nhttp: [{}]")
		conn, err := net.Dial("tcp", strings.TrimPrefix(r.url, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(conn, "GET /bye HTTP/1.1\r\nHost: x\r\n\r\n")
		conn.Close()
		r.expectReplies("1: 200")
	}
}
