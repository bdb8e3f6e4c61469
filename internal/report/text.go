package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/kballard/go-shellquote"

	"github.com/procwit/procwit/internal/screen"
)

// steers reports whether a character could move a cursor or reorder a line.
func steers(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Safe returns text as one line that is only text. Control characters, newlines
// among them, and bytes that are not UTF-8 become escapes such as \n and \xff.
func Safe(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if steers(r) || r == utf8.RuneError && size == 1 {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// Indent returns each line of text, made safe, after prefix and with a newline.
func Indent(prefix, text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(prefix + Safe(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return out.String()
}

// CommandLine returns argv as a shell would take it, made safe.
func CommandLine(argv ...string) string { return Safe(shellquote.Join(argv...)) }

// Width returns how many columns text takes, without its escape sequences.
func Width(text string) int {
	width := 0
	for _, r := range string(new(screen.Stripper).Append(nil, []byte(text))) {
		width += screen.RuneWidth(r)
	}
	return width
}

// Truncate cuts plain text to a number of columns, with an ellipsis.
func Truncate(text string, columns int) string {
	width, fits := 0, 0
	for i, r := range text {
		if width < columns {
			fits = i
		}
		if width += screen.RuneWidth(r); width > columns {
			return text[:fits] + "…"
		}
	}
	return text
}

// Count returns "1 file" or "1,204 files".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return number(n) + " " + noun
}

func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

// Bytes returns a size such as "312 B" or "4.2 MB".
func Bytes(n int64) string {
	size, units := float64(n), []string{"B", "kB", "MB", "GB", "TB"}
	for size >= 999.5 && len(units) > 1 {
		size, units = size/1000, units[1:]
	}
	return fmt.Sprintf("%.3g %s", size, units[0])
}

// Duration returns a time to about three digits, such as "12ms" or "1.25s".
func Duration(d time.Duration) string {
	switch {
	case d >= time.Minute:
		return d.Round(time.Second).String()
	case d >= time.Second:
		return fmt.Sprintf("%.3gs", d.Seconds())
	case d >= 10*time.Millisecond:
		return d.Round(time.Millisecond).String()
	}
	return fmt.Sprintf("%.1fms", d.Seconds()*1000)
}
