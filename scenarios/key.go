package scenarios

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A Key is a key with the modifiers that are held with it.
type Key struct {
	// Name is one character, or one of Enter, Tab, Escape, Backspace, Space, Up,
	// Down, Left, Right, Home, End, PageUp, PageDown, Insert, Delete, Begin, F1 to
	// F24, KP0 to KP9, KPEnter, KPPlus, KPMinus, KPMultiply, KPDivide and KPDecimal.
	// A letter with Ctrl is in lower case.
	Name             string
	Ctrl, Alt, Shift bool
}

var keyNames = sync.OnceValue(func() []string {
	names := strings.Fields(`Enter Tab Escape Backspace Space Up Down Left Right Home End PageUp PageDown
		Insert Delete Begin KPEnter KPPlus KPMinus KPMultiply KPDivide KPDecimal`)
	for n := range 24 {
		names = append(names, "F"+strconv.Itoa(n+1))
	}
	for n := range 10 {
		names = append(names, "KP"+strconv.Itoa(n))
	}
	return names
})

// ParseKey reads a key such as "j", "Enter", "Ctrl+C" or "Alt+Shift+Left".
// Case matters only in a single character without Ctrl.
func ParseKey(text string) (Key, error) {
	key := Key{Name: text}
	for {
		end := strings.IndexAny(key.Name, "+-")
		if end <= 0 || end == len(key.Name)-1 {
			break
		}
		switch modifier := key.Name[:end]; strings.ToLower(modifier) {
		case "ctrl", "control":
			key.Ctrl = true
		case "alt", "meta", "option":
			key.Alt = true
		case "shift":
			key.Shift = true
		default:
			return Key{}, unknown("modifier", modifier, []string{"Ctrl", "Alt", "Shift"})
		}
		key.Name = key.Name[end+1:]
	}
	if r, size := utf8.DecodeRuneInString(key.Name); size == len(key.Name) && r != utf8.RuneError && r != ' ' && unicode.IsGraphic(r) {
		if key.Ctrl {
			key.Name = strings.ToLower(key.Name)
		}
		return key, nil
	}
	name := usualKeyName(key.Name)
	i := slices.IndexFunc(keyNames(), func(known string) bool { return strings.EqualFold(known, name) })
	if i < 0 {
		err := unknown("key", key.Name, keyNames())
		if nearest(key.Name, keyNames()) == "" {
			err.Cure = "A key is one character, or a name such as Enter, Up or F5, after any of Ctrl+, Alt+ and Shift+. Send text with `type`."
		}
		return Key{}, err
	}
	key.Name = keyNames()[i]
	return key, nil
}

func usualKeyName(name string) string {
	switch strings.ToLower(name) {
	case " ":
		return "Space"
	case "esc":
		return "Escape"
	case "return":
		return "Enter"
	case "del":
		return "Delete"
	case "ins":
		return "Insert"
	case "pgup":
		return "PageUp"
	case "pgdn", "pgdown":
		return "PageDown"
	}
	return name
}

// String spells the key as [ParseKey] reads it.
func (k Key) String() string {
	text := k.Name
	if k.Ctrl && len(text) == 1 {
		text = strings.ToUpper(text)
	}
	if k.Shift {
		text = "Shift+" + text
	}
	if k.Alt {
		text = "Alt+" + text
	}
	if k.Ctrl {
		text = "Ctrl+" + text
	}
	return text
}
