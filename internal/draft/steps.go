package draft

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/screen"
	"github.com/procwit/procwit/normalize"
	"github.com/procwit/procwit/scenarios"
)

// maxStdin is the most input of a run on pipes that is written into a scenario.
const maxStdin = 512 << 10

// A recording is a [capture.Sink] that makes steps of a session's events.
type recording struct {
	s     *scenarios.Scenario
	notes []string
	piped bool
	view  *view // nil on pipes

	// text is what was typed since the last step, and typed all such texts.
	text  string
	typed []string
	// burst says that the end of text came in the same read as the key in hand.
	burst bool
	// partial is input that ends inside a character or a paste.
	partial []byte
	// hidden is set from hidden input until the program answers it.
	hidden bool
	// acted says that the last key was one after which a program usually has work to do.
	acted bool

	lastInput, lastOutput time.Duration
	// busy is the time that the program took, without its user's pauses.
	busy time.Duration
}

// Add implements [capture.Sink].
func (r *recording) Add(at time.Duration, event capture.Event) error {
	switch e := event.(type) {
	case capture.Header:
		r.s.Terminal, r.acted = nil, true
		if e.Terminal != nil && !r.piped {
			r.view = newView(e)
			r.s.Terminal = new(r.view.size())
		}
	case capture.Output:
		r.lastOutput, r.hidden = at, false
		if r.view != nil {
			r.view.write(e.Data)
		}
	case capture.Resize:
		if r.view != nil {
			r.view.Resize(e.Cols, e.Rows)
			r.resize()
		}
	case capture.Signal:
		r.wait(true)
		r.add(scenarios.Signal{Name: e.Name})
	case capture.Input:
		if r.view != nil {
			r.input(at, e)
		} else if len(r.s.Stdin.Text)+len(e.Data) <= maxStdin && len(r.notes) == 0 {
			r.s.Stdin.Text += r.noteMasked(string(e.Data))
		} else {
			r.note("the input is too long or masked, and is cut; give it as stdin: {file: PATH}")
		}
	}
	return nil
}

func (r *recording) note(note string) {
	if !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
	}
}

func (r *recording) noteMasked(text string) string {
	if strings.Contains(text, normalize.Masked) {
		r.note("replace " + normalize.Masked + ", which stands for a masked value")
	}
	return text
}

// literal keeps text from being expanded.
func (r *recording) literal(text string) string {
	return strings.NewReplacer("${HERE}", "$${HERE}", "${WORKSPACE}", "$${WORKSPACE}").Replace(r.noteMasked(text))
}

// add appends a step, after the text that is still pending.
func (r *recording) add(action scenarios.Action) {
	r.flush()
	r.s.Steps = append(r.s.Steps, scenarios.Step{Action: action})
}

func (r *recording) flush() {
	if r.text != "" {
		r.add(scenarios.Type{Text: r.take()})
	}
}

func (r *recording) take() string {
	text := r.text
	r.text, r.typed = "", append(r.typed, text)
	return r.literal(text)
}

// last returns the place of the last step's action, unless text has been typed since.
func (r *recording) last() *scenarios.Action {
	if len(r.s.Steps) == 0 || r.text != "" {
		return new(scenarios.Action)
	}
	return &r.s.Steps[len(r.s.Steps)-1].Action
}

// resize keeps only the last size of a window that was dragged.
func (r *recording) resize() {
	step := scenarios.Resize{Size: r.view.size()}
	if _, again := (*r.last()).(scenarios.Resize); again {
		*r.last() = step
		return
	}
	r.wait(false)
	r.add(step)
}

func (r *recording) press(key screen.Key) {
	if press, again := (*r.last()).(scenarios.Press); again {
		*r.last() = scenarios.Press{Keys: append(press.Keys, scenarios.Key(key))}
		return
	}
	r.add(scenarios.Press{Keys: []scenarios.Key{scenarios.Key(key)}})
}

// wait adds a wait for what the user had seen before acting. Input waits by
// itself until the program reads, so most keys need none. But a program can read
// while it works, and that shows as output that comes late.
func (r *recording) wait(interrupts bool) {
	const late = 150 * time.Millisecond
	if r.view == nil {
		return
	}
	if r.acted || interrupts || r.lastOutput > r.lastInput+late {
		if condition := r.view.news(r.text, interrupts); condition != nil {
			r.add(scenarios.Wait{For: condition})
		}
	}
	r.acted = false
	r.view.forget()
}

func (r *recording) input(at time.Duration, e capture.Input) {
	data := append(r.partial, e.Data...)
	r.partial, r.burst = nil, false
	sent := e.Hidden || e.EOF
	for len(data) > 0 {
		key, n, kind := screen.DecodeKey(data)
		if kind == screen.InputPaste && !strings.HasSuffix(string(data[:n]), screen.PasteEnd) || !utf8.FullRune(data) {
			r.partial = data
			break
		}
		if kind != screen.InputReply { // the replay's own terminal gives those
			r.key(key, kind, data[:n], e.Raw)
			sent = true
		}
		data = data[n:]
	}
	switch {
	case e.Hidden && !r.hidden:
		r.secret()
	case e.EOF:
		r.wait(false)
		r.add(scenarios.EOF{})
	}
	if sent {
		r.busy += max(0, r.lastOutput-r.lastInput)
		r.lastInput = at
	}
}

// secret names each new password, and uses the last one again where a prompt asks for that.
func (r *recording) secret() {
	prompt := strings.ToLower(r.view.beforeCursor())
	repeated := slices.ContainsFunc([]string{"again", "confirm", "retype", "repeat", "re-enter", "verify"}, func(word string) bool { return strings.Contains(prompt, word) })
	switch count := len(r.s.Secrets); {
	case count == 0:
		r.s.Secrets = []string{"PASSWORD"}
	case !repeated:
		r.s.Secrets = append(r.s.Secrets, "PASSWORD_"+strconv.Itoa(count+1))
	}
	r.wait(false)
	r.add(scenarios.Secret{Name: r.s.Secrets[len(r.s.Secrets)-1]})
	r.hidden, r.acted = true, true
}

func (r *recording) key(key screen.Key, kind screen.InputKind, sent []byte, raw bool) {
	enter := key == screen.Key{Name: "Enter"} || !raw && string(sent) == "\n"
	if enter && r.hidden {
		return // the secret step sends it
	}
	if kind == screen.InputMouse {
		r.click(sent)
		return
	}
	r.wait(key.Ctrl && strings.ContainsAny(string(sent), "\x03\x1a\x1c"))
	// Where text is echoed it is being edited as a line. Elsewhere each key may be a command.
	editing := !raw || r.text != "" && strings.HasSuffix(r.view.beforeCursor(), r.text)
	switch {
	case kind == screen.InputPaste:
		if key.Name != "" {
			r.add(scenarios.Paste{Text: r.literal(strings.ReplaceAll(key.Name, "\r", "\n"))})
		}
	case kind == screen.InputUnknown:
		r.note("some input has no name as a key, and is left out")
	case sent[0] >= ' ' && sent[0] != '\x7f':
		r.text, r.burst = r.text+string(sent), true
	case string(sent) == "\x7f" && editing && r.text != "":
		_, size := utf8.DecodeLastRuneInString(r.text)
		r.text = r.text[:len(r.text)-size]
	case enter && r.text == normalize.Masked:
		r.text = ""
		r.secret()
	case enter && (editing || r.burst && r.text != "") && !r.view.AltScreen():
		r.add(scenarios.Line{Text: r.take()})
	case string(sent) == "\x04" && !raw:
		r.add(scenarios.EOF{})
	default:
		r.press(key)
	}
	r.acted = enter || key.Name == "Escape" || string(sent) == "\n"
}

func (r *recording) click(report []byte) {
	col, row, pressed := screen.DecodeClick(report)
	if !pressed {
		if strings.HasPrefix(string(report), "\x1b[<6") {
			r.note("the mouse wheel is left out; scroll with keys")
		}
		return
	}
	if text := r.view.target(col, row); text != "" {
		r.add(scenarios.Click{Text: r.literal(text)}) // it waits for its text
	} else {
		r.note("a click on no distinct text is left out")
	}
	r.view.forget()
	r.acted = true
}
