package screen

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

const (
	deviceAttributes = "\x1b[?62;22c" // a VT220 with colour
	// The size in pixels that a cell is said to have.
	cellWidth, cellHeight = 10, 20
)

func (t *Terminal) reply(format string, args ...any) {
	if t.Reply != nil {
		t.Reply(fmt.Appendf(nil, format, args...))
	}
}

func (t *Terminal) answerCSI() {
	if t.Reply == nil {
		return
	}
	p := &t.parser
	private := strings.Trim(string(p.private), "\x00")
	name, what := private+strings.Trim(string(p.intermediate), "\x00")+string(p.final), p.params[0]
	switch {
	case name == "c" && what == 0:
		t.reply(deviceAttributes)
	case name == ">c" && what == 0:
		t.reply("\x1b[>1;10;0c")
	case name == ">q" && what == 0:
		t.reply("\x1bP>|procwit\x1b\\")
	case name == "n" && what == 5:
		t.reply("\x1b[0n")
	case (name == "n" || name == "?n") && what == 6:
		x, y := t.Cursor()
		if t.origin {
			y = max(y-t.top, 0)
		}
		t.reply("\x1b[%s%d;%dR", private, y+1, x+1)
	case name == "?n" && what == 996:
		t.reply("\x1b[?997;1n") // the colour scheme is dark
	case name == "$p" || name == "?$p":
		t.reply("\x1b[%s%d;%d$y", private, what, t.modeState(private != "", what))
	case name == "t":
		t.answerWindow(what)
	}
}

// modeState returns 1 for a mode that is set, 2 for one that is not, and 0 for an unknown one.
func (t *Terminal) modeState(private bool, mode int) int {
	var on bool
	switch flag, choice := t.flag(private, mode), t.choice(mode); {
	case flag != nil:
		on = *flag
	case private && choice != nil:
		on = *choice == mode
	case private && isAlternate(mode):
		on = t.AltScreen()
	default:
		return 0
	}
	if on {
		return 1
	}
	return 2
}

func (t *Terminal) answerWindow(what int) {
	switch what {
	case 14:
		t.reply("\x1b[4;%d;%dt", t.rows*cellHeight, t.cols*cellWidth)
	case 16:
		t.reply("\x1b[6;%d;%dt", cellHeight, cellWidth)
	case 18, 19:
		t.reply("\x1b[%d;%d;%dt", what-10, t.rows, t.cols)
	}
}

func (t *Terminal) controlString() {
	switch p := &t.parser; {
	case p.introducer == ']':
		t.operatingSystemCommand()
	case p.introducer == '_' && bytes.HasPrefix(p.text, []byte("G")):
		if !bytes.Contains(p.text, []byte("a=q")) {
			t.noteImage()
		}
	case p.introducer != 'P':
	case bytes.HasPrefix(p.text, []byte("$q")), bytes.HasPrefix(p.text, []byte("+q")):
		t.reply("\x1bP0%cr\x1b\\", p.text[0]) // no such setting, or capability
	case bytes.HasPrefix(bytes.TrimLeft(p.text, "0123456789;"), []byte("q")):
		t.noteImage()
	}
}

func (t *Terminal) operatingSystemCommand() {
	code, text, _ := strings.Cut(string(t.parser.text), ";")
	if t.parser.overflow != 0 {
		text += fmt.Sprintf("…%016x", t.parser.overflow)
	}
	switch code {
	case "0", "2":
		t.note("title", text)
	case "4":
		t.answerPalette(strings.Split(text, ";"))
	case "8":
		_, target, _ := strings.Cut(text, ";")
		t.pen.extra = t.internExtra(extra{link: target, underline: t.extras.get(t.pen.extra).underline})
	case "9", "777":
		if !strings.HasPrefix(text, "4;") { // progress, which depends on timing
			t.note("notification", text)
		}
	case "10", "11", "12":
		t.answerDefaultColors(10+int(code[1]-'0'), strings.Split(text, ";"))
	case "52":
		if !strings.HasSuffix(text, "?") {
			t.note("clipboard", text)
		}
	case "1337":
		if strings.HasPrefix(text, "File=") {
			t.noteImage()
		}
	}
}

func (t *Terminal) answerPalette(pairs []string) {
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		if index, err := strconv.ParseUint(pairs[0], 10, 8); err == nil && pairs[1] == "?" {
			t.replyColor("4;"+pairs[0], (indexedColor | Color(index)).RGB())
		}
	}
}

// answerDefaultColors answers for the text (10), the background (11) and the cursor (12), from code on.
func (t *Terminal) answerDefaultColors(code int, requests []string) {
	colors := []uint32{DefaultForeground, DefaultBackground, DefaultForeground}[code-10:]
	for i, request := range requests[:min(len(requests), len(colors))] {
		if request == "?" {
			t.replyColor(strconv.Itoa(code+i), colors[i])
		}
	}
}

// replyColor ends its answer as the question ended.
func (t *Terminal) replyColor(name string, rgb uint32) {
	end := "\x1b\\"
	if t.parser.final == bel {
		end = "\a"
	}
	t.reply("\x1b]%s;rgb:%04x/%04x/%04x%s", name, rgb>>16*0x101, rgb>>8&0xff*0x101, rgb&0xff*0x101, end)
}
