package screen_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/procwit/procwit/internal/screen"
)

func key(text string) (k screen.Key) {
	text, k.Ctrl = strings.CutPrefix(text, "Ctrl+")
	text, k.Alt = strings.CutPrefix(text, "Alt+")
	k.Name, k.Shift = strings.CutPrefix(text, "Shift+")
	return k
}

func TestEncodeKey(t *testing.T) {
	const application, otherKeys = "\x1b[?1h\x1b=", "\x1b[>4;2m"
	for _, c := range []struct{ modes, key, want string }{
		{"", "é", "é"}, {"", "Shift+a", "A"}, {"", "Ctrl+C", "\x03"}, {"", "Ctrl+Alt+x", "\x1b\x18"}, {"", "Ctrl+Space", "\x00"},
		{"", "Ctrl+/", "\x1f"}, {"", "Enter", "\r"}, {"", "Alt+Enter", "\x1b\r"}, {"", "Shift+Tab", "\x1b[Z"}, {"", "Ctrl+Backspace", "\b"},
		{"", "Up", "\x1b[A"}, {application, "Up", "\x1bOA"}, {application, "Alt+Left", "\x1b[1;3D"},
		{"", "F1", "\x1bOP"}, {"", "F5", "\x1b[15~"}, {"", "F13", "\x1b[1;2P"}, {"", "F24", "\x1b[24;2~"}, {"", "Ctrl+Delete", "\x1b[3;5~"},
		{"", "KP7", "7"}, {application, "KP7", "\x1bOw"}, {application, "KPEnter", "\x1bOM"}, {"", "F", "F"},
		{"", "Shift+Enter", "\r"}, {otherKeys, "Shift+Enter", "\x1b[27;2;13~"}, {otherKeys, "Ctrl+c", "\x03"}, {"", "Nothing", ""},
	} {
		if got := string(draw(9, 9, c.modes).EncodeKey(key(c.key))); got != c.want {
			t.Errorf("%s after %q: got %q, want %q", c.key, c.modes, got, c.want)
		}
	}
}

func TestDecodedKeysEncodeAlike(t *testing.T) {
	names := strings.Fields(`a Z 1 é \ Enter Tab Escape Backspace Space Up Down Left Right Home End PageUp PageDown Insert Delete Begin
		F1 F2 F4 F5 F12 F13 F24 KP0 KP9 KPEnter KPPlus KPDivide`)
	for _, modes := range []string{"", "\x1b[?1h\x1b=", "\x1b[>4;2m"} {
		terminal := draw(9, 9, modes)
		for _, name := range names {
			for held := range 8 {
				sent := terminal.EncodeKey(screen.Key{Name: name, Ctrl: held&1 != 0, Alt: held&2 != 0, Shift: held&4 != 0})
				var again []byte
				for rest := sent; len(rest) > 0; {
					decoded, n, _ := screen.DecodeKey(rest)
					again, rest = append(again, terminal.EncodeKey(decoded)...), rest[n:]
				}
				if len(sent) == 0 || string(again) != string(sent) {
					t.Errorf("%s with modifiers %03b after %q: %q came back as %q", name, held, modes, sent, again)
				}
			}
		}
	}
}

func TestDecodeKey(t *testing.T) {
	for input, want := range map[string]struct {
		key  string
		kind screen.InputKind
	}{
		"\x17": {key: "Ctrl+w"}, "\x1bb": {key: "Alt+b"}, "\x1b[1;6C": {key: "Ctrl+Shift+Right"}, "\x1b[4~": {key: "End"}, "\x1b[97;5u": {key: "Ctrl+a"},
		"\x1b[12;40R": {kind: screen.InputReply}, "\x1b[?62;22c": {kind: screen.InputReply}, "\x1b[I": {kind: screen.InputReply},
		"\x1b]11;rgb:0/0/0\x1b\\": {kind: screen.InputReply}, "\x1b[<0;3;4M": {kind: screen.InputMouse}, "\x1b[M !!": {kind: screen.InputMouse},
		"\x1b[200~a\rb\x1b[201~": {"a\rb", screen.InputPaste}, "\xff": {kind: screen.InputUnknown}, "\x1b[99~": {kind: screen.InputUnknown},
	} {
		if got, n, kind := screen.DecodeKey([]byte(input + "x")); got.String() != want.key || n != len(input) || kind != want.kind {
			t.Errorf("%q: got %q, %d bytes, kind %d; want %+v", input, got, n, kind, want)
		}
	}
}

func TestPaste(t *testing.T) {
	for modes, want := range map[string]string{"": "a\rb\r\x1b[201~", "\x1b[?2004h": "\x1b[200~a\rb\r␛[201~\x1b[201~"} {
		if got := string(draw(9, 9, modes).EncodePaste("a\nb\r\n\x1b[201~")); got != want {
			t.Errorf("after %q: got %q, want %q", modes, got, want)
		}
	}
}

func TestClick(t *testing.T) {
	for modes, want := range map[string]string{
		"":                       "",
		"\x1b[?1002h\x1b[?1000l": "",
		"\x1b[?9h":               "\x1b[M #%",
		"\x1b[?1000h":            "\x1b[M #%\x1b[M##%",
		"\x1b[?1002;1006h":       "\x1b[<0;3;5M\x1b[<0;3;5m",
		"\x1b[?1000;1015h":       "\x1b[32;3;5M\x1b[35;3;5M",
	} {
		got, ok := draw(9, 9, modes).EncodeClick(2, 4)
		if string(got) != want || ok != (want != "") {
			t.Errorf("after %q: got %q, %t; want %q", modes, got, ok, want)
		}
		if place := fmt.Sprint(screen.DecodeClick(got)); ok && place != "2 4 true" {
			t.Errorf("%q decodes as %s", got, place)
		}
	}
}

func FuzzDecodeKey(f *testing.F) {
	f.Add([]byte("\x1b[1;5A\x1bOP\x1b[200~x\x1b]11;?\a\x1b[M !!"))
	f.Fuzz(func(t *testing.T, input []byte) {
		for len(input) > 0 {
			screen.DecodeClick(input)
			_, n, _ := screen.DecodeKey(input)
			if n < 1 || n > len(input) {
				t.Fatalf("took %d bytes of %q", n, input)
			}
			input = input[n:]
		}
	})
}
