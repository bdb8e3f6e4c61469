package draft

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/screen"
	"github.com/procwit/procwit/normalize"
	"github.com/procwit/procwit/scenarios"
)

// A view is the terminal as its user saw it. It finds text that is worth
// waiting for: new since the last key, and likely to be the same in a replay.
type view struct {
	*screen.Terminal
	// before is the screen at the last key, and recent the end of the output since.
	before   []string
	recent   []byte
	stripper screen.Stripper
	// local holds names that belong to this machine and folder.
	local []string
	// shell says that the program is a shell, whose prompt comes from its user's
	// settings. shellPrompt is how that prompt ends.
	shell       bool
	shellPrompt string
}

func newView(header capture.Header) *view {
	host, _ := os.Hostname()
	v := &view{
		Terminal: screen.New(header.Terminal.Cols, header.Terminal.Rows),
		local:    []string{host, os.Getenv("USER"), filepath.Base(string(header.Folders.Workspace))},
	}
	if len(header.Argv) > 0 {
		v.shell = slices.Contains([]string{"sh", "bash", "dash", "zsh", "ksh", "fish"}, filepath.Base(header.Argv[0])) &&
			!slices.ContainsFunc(header.Argv[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	}
	return v
}

func (v *view) size() scenarios.Size {
	cols, rows := v.Size()
	return scenarios.Size{Cols: cols, Rows: rows}
}

func (v *view) write(output []byte) {
	const enough = 16 << 10
	_, _ = v.Write(output) // it never fails
	if v.recent = v.stripper.Append(v.recent, output); len(v.recent) > 2*enough {
		v.recent = append(v.recent[:0], v.recent[len(v.recent)-enough:]...)
	}
}

// forget makes what is on the screen old news.
func (v *view) forget() {
	if len(v.recent) > 0 || v.before == nil {
		v.before, v.recent = v.Text(), v.recent[:0]
	}
}

func (v *view) beforeCursor() string {
	col, row := v.Cursor()
	var text strings.Builder
	cells := v.Cells(row)
	for _, cell := range cells[:min(col, len(cells))] {
		text.WriteString(cell.Text)
	}
	return text.String() + strings.Repeat(" ", max(0, col-len(cells)))
}

// news returns a wait for what has appeared since the last key, or nil. typed is
// text whose echo does not count. A user who interrupts has seen no prompt, so
// then any line will do.
func (v *view) news(typed string, interrupts bool) scenarios.Condition {
	if v.AltScreen() || !v.CursorVisible() {
		return v.screenNews(typed)
	}
	line := v.beforeCursor()
	prompted := strings.TrimSpace(line) != ""
	if _, row := v.Cursor(); !prompted && row > 0 {
		line = v.Text()[row-1]
		prompted = strings.HasSuffix(line, ":") || strings.HasSuffix(line, "?")
	}
	line = strings.TrimSpace(line)
	if line == "" || typed != "" || !prompted && !interrupts || v.isShellPrompt(line) {
		return nil
	}
	phrases := v.phrases(line)
	if prompted && len(phrases) > 0 {
		phrases = phrases[len(phrases)-1:]
	}
	for _, phrase := range phrases {
		// What was on the screen at the last key may be the echo of what was typed.
		echo := !prompted && slices.ContainsFunc(v.before, func(row string) bool { return strings.Contains(row, phrase) })
		if !echo && bytes.Contains(v.recent, []byte(phrase)) && (telling(phrase) || strings.HasSuffix(line, phrase) && prompted) {
			return scenarios.ForOutput{Text: phrase}
		}
	}
	return nil
}

func (v *view) isShellPrompt(line string) bool {
	if runes := []rune(line); v.shell && v.shellPrompt == "" {
		v.shellPrompt = string(runes[len(runes)-1:])
	}
	return v.shell && strings.HasSuffix(line, v.shellPrompt)
}

func (v *view) screenNews(typed string) scenarios.Condition {
	now := v.Text()
	if phrase := v.firstOnlyIn(now, v.before, typed); phrase != "" {
		return scenarios.ForScreen{Text: phrase}
	}
	if phrase := v.firstOnlyIn(v.before, now, typed); phrase != "" {
		return scenarios.ForGone{Text: phrase}
	}
	return nil
}

func (v *view) firstOnlyIn(rows, others []string, typed string) string {
	other := strings.Join(others, "\n")
	for _, row := range rows {
		for _, phrase := range v.phrases(row) {
			if telling(phrase) && !strings.Contains(other, phrase) && (typed == "" || !strings.Contains(phrase, strings.TrimSpace(typed)) && !strings.Contains(typed, phrase)) {
				return phrase
			}
		}
	}
	return ""
}

// phrases returns a line's runs of steady words. A wide gap or a long run begins a new one.
func (v *view) phrases(line string) []string {
	const longest = 50
	var phrases []string
	open := false
	for word := range strings.SplitSeq(line, " ") {
		switch last := len(phrases) - 1; {
		case !v.steady(word):
			open = false
		case open && len(phrases[last])+len(word) < longest:
			phrases[last] += " " + word
		default:
			phrases, open = append(phrases, word), true
		}
	}
	return phrases
}

// steady leaves out what varies between runs or machines: numbers, paths, dates,
// local names, and the symbols of spinners, bars and borders.
func (v *view) steady(word string) bool {
	bare := strings.TrimFunc(word, func(r rune) bool { return !unicode.IsLetter(r) })
	return word != "" && !strings.Contains(word, normalize.Masked) && !strings.Contains(word, "${") &&
		!strings.ContainsFunc(word, func(r rune) bool {
			return unicode.IsDigit(r) || r == '@' || r == '~' || r > unicode.MaxASCII && !unicode.IsLetter(r) && !unicode.IsMark(r)
		}) &&
		(!strings.Contains(word, "/") || isChoices(word)) && (bare == "" || !slices.Contains(v.local, bare) && !isDateWord(bare))
}

// isChoices tells "[y/N]" from a path.
func isChoices(word string) bool {
	return strings.ContainsAny(word[:1], "[(") && len(word) > 1 && unicode.IsLetter(rune(word[1])) && len(word) < len("[yes/no/cancel]? ")
}

func isDateWord(word string) bool {
	names := "Monday Tuesday Wednesday Thursday Friday Saturday Sunday January February March April May June July August September October November December"
	return slices.ContainsFunc(strings.Fields(names), func(name string) bool { return word == name || word == name[:3] })
}

// telling says that a phrase has enough letters to mean something.
func telling(phrase string) bool {
	letters := 0
	for _, r := range phrase {
		if unicode.IsLetter(r) {
			letters += screen.RuneWidth(r)
		}
	}
	return letters >= 3
}

// target returns text on which a click lands in the word at a cell, or "".
func (v *view) target(col, row int) string {
	if _, rows := v.Size(); row >= rows {
		return ""
	}
	cells := v.Cells(row)
	blank := func(i int) bool { return i < 0 || i >= len(cells) || cells[i].Text == " " }
	if blank(col) {
		return ""
	}
	for !blank(col - 1) {
		col--
	}
	var text strings.Builder
	for end := col; end < len(cells); end++ {
		if text.WriteString(cells[end].Text); blank(end+1) && !blank(end) {
			if foundCol, foundRow, _ := v.Find(text.String()); foundCol == col && foundRow == row {
				return text.String()
			}
		}
	}
	return ""
}
