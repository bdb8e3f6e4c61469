package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
)

const good = "Content-Length: 24\r\n\r\n" + `{"id":1,"method":"good"}`

// readAll describes each message by its frame, and each refusal by what was salvaged.
func readAll(in io.Reader, each func(*Message)) (read []string) {
	for reader := NewReader(in, func([]byte) {}); ; {
		m, err := reader.Next()
		if refusal, refused := errors.AsType[*Refusal](err); refused {
			read = append(read, "refused "+string(refusal.Message.RawID))
		} else if err != nil {
			return read
		} else {
			each(m)
			read = append(read, string(m.Frame))
		}
	}
}

func troubles() map[string][]string {
	return map[string][]string{
		"banner\n":                                           nil,
		"no line end":                                        nil,
		"Server: v1\r\n\r\n":                                 nil,
		strings.Repeat("x", 200_000):                         nil,
		"Content-Length: -1\r\n\r\n":                         nil,
		"Content-Length: 5\r\n":                              nil,
		"Content-Length: 0\r\n\r\n":                          {"refused "},
		string(frame([]byte(`{"id":7,"result":tru}`))):       {"refused 7"},
		string(frame([]byte(`{"id":{},"method":"x"}`))):      {"refused "},
		"Content-Length: 30\r\n\r\n" + `{"id":7,"result":1}`: {"refused 7"},
		"Content-Length: 12\r\n\r\n" + `{"id":7,"result":1}`: {"refused 7"},
		"Content-Length: 99999999999999999999\r\n\r\n" + `{"result":["}"],"id":7}`: {"refused 7"},
	}
}

func TestReadingGoesOnAfterTrouble(t *testing.T) {
	for trouble, refusals := range troubles() {
		stream := good + trouble + good
		for _, in := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			if got := readAll(in, func(*Message) {}); !slices.Equal(got, slices.Concat([]string{good}, refusals, []string{good})) {
				t.Errorf("around %.60q: %q", trouble, got)
			}
		}
	}
}

func TestAPipeThatBlocksIsNotUsedDirectly(t *testing.T) {
	in, out, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	defer out.Close()
	if err := syscall.SetNonblock(int(out.Fd()), false); err != nil || directTo(in) == nil || directTo(out) != nil {
		t.Error("the modes of the ends are mistaken:", err)
	}
}

func TestAnOversizedFrameIsNotAllocated(t *testing.T) {
	part := strings.Repeat("x", 1<<20)
	parts := []io.Reader{strings.NewReader("Content-Length: " + strconv.Itoa(MaxBody+20) + "\r\n\r\n" + `{"result":"`)}
	for range 8 {
		parts = append(parts, strings.NewReader(part))
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := readAll(io.MultiReader(append(parts, strings.NewReader(`","id":7}`+good))...), func(*Message) {})
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 || !slices.Equal(got, []string{"refused 7", good}) {
		t.Errorf("read %q with %d bytes", got, used)
	}
}

// Whatever is forwarded is a part of the input, is valid JSON and is routed as
// another parser would route it, however the input was cut into reads.
func FuzzReader(f *testing.F) {
	for trouble := range troubles() {
		f.Add([]byte(trouble[:min(len(trouble), 200)] + good))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		got := readAll(bytes.NewReader(stream), func(m *Message) {
			var members map[string]json.RawMessage
			var method string
			err := json.Unmarshal(m.body, &members)
			_ = json.Unmarshal(members["method"], &method)
			if err != nil || method != m.Method || !bytes.Equal(members["id"], m.RawID) || !bytes.Equal(members["params"], m.Params) {
				t.Fatalf("%q is read as %+v: %v", m.Frame, m, err)
			}
			if !bytes.Contains(stream, m.Frame) {
				t.Fatalf("%q is not in the input", m.Frame)
			}
			if m.ID.IsValid() {
				again, err := NewReader(bytes.NewReader(m.WithID(Value("42"))), nil).Next()
				if err != nil || string(again.RawID) != "42" || !bytes.Equal(again.Params, m.Params) {
					t.Fatalf("%q with another id is %+v: %v", m.Frame, again, err)
				}
			}
		})
		refused := func(read string) bool { return strings.HasPrefix(read, "refused") }
		if slowly := readAll(iotest.OneByteReader(bytes.NewReader(stream)), func(*Message) {}); !slices.Equal(slices.DeleteFunc(got, refused), slices.DeleteFunc(slowly, refused)) {
			t.Fatalf("read at once: %q; byte by byte: %q", got, slowly)
		}
	})
}
