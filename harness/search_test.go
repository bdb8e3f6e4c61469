package harness

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func joined(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 12), func(s []string) string { return strings.Join(s, "") })
}

func TestSearchAgreesWithRegexp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		expression := joined("a", "b", "ab", "(a)", "(c)?", "b+", "a*", ".", "^", "$", `\n`, `\s`, `\b`, `\A`, `\z`, "|", "(?i:A)").Draw(t, "expression")
		regex, text := regexp.MustCompile("(?m)"+expression), []byte(joined("a", "b", "ab", "c", " ", "\n", "\xff").Draw(t, "text"))
		if got, want := searchRegex(regex).find(text), regex.FindSubmatchIndex(text); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestPlainTextDoesNotDependOnReads(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		output := []byte("typed\r\n" + joined("a", "typed", "\r", "\n", "\r\n", "\x1b[1m", "\x1b]0;t\a", "é").Draw(t, "output"))
		var whole, split plainText
		whole.expectEcho([]byte("typed\r\n"))
		split.expectEcho([]byte("typed\r\n"))
		var got []byte
		for piece := range slices.Chunk(output, rapid.IntRange(1, 5).Draw(t, "size")) {
			got = append(got, split.convert(piece)...)
		}
		if want := whole.convert(output); string(got) != string(want) || strings.ContainsAny(string(got), "\r\x1b") {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
