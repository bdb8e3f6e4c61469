package normalize

import (
	"crypto/sha256"
	"encoding/hex"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/procwit/procwit/capture"
)

const (
	// maxHeld bounds the events that wait behind what may be half of a secret.
	maxHeld = 4 << 20
	// eventWeight is what an event counts towards maxHeld, beside its data.
	eventWeight = 256
)

// A Masker is a [capture.Sink] that hides secrets in every event, and passes
// the events on in their order. While output or input ends in what may be the
// beginning of a secret, it holds that event and later ones back.
//
// Add and Flush are for one goroutine at a time; String is for any.
type Masker struct {
	next    capture.Sink
	finder  *finder
	streams map[streamKey]*stream
	queue   []heldEvent
	held    int
}

// A streamKey names output, or input if name is empty.
type streamKey struct {
	name    capture.Stream
	command int
}

type heldEvent struct {
	at    time.Duration
	event capture.Event
	// The data of output and input is the next size bytes of from.
	from *stream
	size int
}

// NewMasker returns a masker that gives masked events to next.
func NewMasker(next capture.Sink, secrets Secrets) *Masker {
	return &Masker{next: next, finder: newFinder(secrets), streams: map[streamKey]*stream{}}
}

// Add implements [capture.Sink]. It leaves event, and all that it points to, unchanged.
func (m *Masker) Add(at time.Duration, event capture.Event) error {
	held := heldEvent{at: at, event: event}
	switch e := event.(type) {
	case capture.Output:
		held.from, held.size = m.stream(streamKey{e.Stream, e.Command}), len(e.Data)
		held.from.write(e.Data)
	case capture.Input:
		held.from, held.size = m.stream(streamKey{command: e.Command}), len(e.Data)
		held.from.write([]byte(e.Data))
	case capture.Call:
		e.Headers = withoutCredentials(e.Headers)
		held.event = m.fields(e)
	default:
		held.event = m.fields(event)
	}
	m.queue = append(m.queue, held)
	m.held += held.size + eventWeight
	return m.release()
}

// Flush passes on what is held back. Call it after the last event.
func (m *Masker) Flush() error {
	for _, s := range m.streams {
		s.search(true)
	}
	return m.release()
}

// String masks a text that is whole, such as an error's message.
func (m *Masker) String(text string) string {
	s := stream{finder: m.finder, text: []byte(text)}
	if s.search(true); len(s.marks) == 0 {
		return text
	}
	return string(s.take(len(text)))
}

func (m *Masker) stream(key streamKey) *stream {
	if m.streams[key] == nil {
		m.streams[key] = &stream{finder: m.finder, keepWidth: key.name == capture.Terminal}
	}
	return m.streams[key]
}

func (m *Masker) release() (err error) {
	n := 0
	for ; n < len(m.queue) && err == nil; n++ {
		held := m.queue[n]
		if held.from != nil && !held.from.ready(held.size) {
			if m.held-held.size <= maxHeld {
				break
			}
			held.from.giveUp()
		}
		m.held -= held.size + eventWeight
		err = m.pass(held)
	}
	m.queue = slices.Delete(m.queue, 0, n)
	return err
}

// pass drops an event that held only the middle of a secret: the count of
// such events would tell its length.
func (m *Masker) pass(held heldEvent) error {
	if held.from == nil {
		return m.next.Add(held.at, held.event)
	}
	data := held.from.take(held.size)
	swallowed := len(data) == 0 && held.size > 0
	switch e := held.event.(type) {
	case capture.Output:
		if e.Data = data; !swallowed {
			return m.next.Add(held.at, e)
		}
	case capture.Input:
		if e.Data = capture.Text(data); !swallowed || e.EOF {
			return m.next.Add(held.at, e)
		}
	}
	return nil
}

// fields masks a copy of event. It goes by reflection so that a field that is
// added to the format later cannot be forgotten.
func (m *Masker) fields(event capture.Event) capture.Event {
	clone := reflect.New(reflect.TypeOf(event)).Elem()
	clone.Set(reflect.ValueOf(event))
	m.maskValue(clone)
	masked, _ := reflect.TypeAssert[capture.Event](clone)
	return masked
}

func (m *Masker) maskValue(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		// Other string types are the format's own words.
		if v.Type() == reflect.TypeFor[string]() || v.Type() == reflect.TypeFor[capture.Text]() {
			v.SetString(m.String(v.String()))
		}
	case reflect.Slice:
		if v.Len() > 0 {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		}
		if argv, ok := reflect.TypeAssert[capture.Argv](v); ok {
			maskHeaderOptions(argv)
		}
		for i := range v.Len() {
			m.maskValue(v.Index(i))
		}
	case reflect.Pointer:
		if !v.IsNil() {
			clone := reflect.New(v.Type().Elem())
			clone.Elem().Set(v.Elem())
			m.maskValue(clone.Elem())
			v.Set(clone)
		}
	case reflect.Struct:
		if state, ok := reflect.TypeAssert[*capture.FileState](v.Addr()); ok {
			m.maskFile(state)
			return
		}
		for _, field := range v.Fields() {
			if field.CanSet() {
				m.maskValue(field)
			}
		}
	}
}

// maskFile describes the masked file: the real one's hash would let guesses at
// the secret be checked.
func (m *Masker) maskFile(state *capture.FileState) {
	if target := capture.Text(m.String(string(state.Target))); target != state.Target {
		state.Target, state.Size, state.SHA256 = target, 0, ""
	}
	if state.Content == nil {
		return
	}
	if content := capture.Text(m.String(string(*state.Content))); content != *state.Content {
		digest := sha256.Sum256([]byte(content))
		state.Content, state.Size, state.SHA256 = &content, int64(len(content)), hex.EncodeToString(digest[:])
	}
}

func withoutCredentials(headers capture.Argv) capture.Argv {
	headers = slices.Clone(headers)
	for i, header := range headers {
		headers[i] = maskHeader(header)
	}
	return headers
}

// maskHeaderOptions hides in the arguments of curl or wget what a call's headers hide.
func maskHeaderOptions(argv capture.Argv) {
	for i, word := range argv {
		if header, joined := strings.CutPrefix(word, "--header="); joined {
			argv[i] = "--header=" + maskHeader(header)
		} else if i > 0 && (argv[i-1] == "-H" || argv[i-1] == "--header") {
			argv[i] = maskHeader(word)
		}
	}
}

// maskHeader keeps the scheme of an authorization, such as Bearer.
func maskHeader(header string) string {
	name, value, _ := strings.Cut(header, ":")
	value = strings.TrimSpace(value)
	switch lower := strings.ToLower(name); {
	case value == "":
	case strings.HasSuffix(lower, "authorization"):
		return name + ": " + value[:strings.IndexByte(value, ' ')+1] + Masked
	case strings.HasSuffix(lower, "cookie") || namesSecret(name):
		return name + ": " + Masked
	}
	return header
}
