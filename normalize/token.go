package normalize

import (
	"slices"
	"strings"
)

// A Kind is what a token stands for. A rule's kind is the name that it gives
// its matches, and a folder above [Here] is "here/..", "here/../.." and so on.
type Kind string

// The kinds that come from evidence.
const (
	Workspace Kind = "workspace"
	Home      Kind = "home"
	Temp      Kind = "temp"
	Here      Kind = "here"
	Run       Kind = "run"      // the folder that holds the run's own folders
	RunName   Kind = "run-name" // the last element of its path
	Secret    Kind = "secret"   // cells that a [Masker] hid

	PID      Kind = "pid"
	Port     Kind = "port"
	TempName Kind = "tmp"
)

// IsFolder says whether the kind is one of a run's folders.
func (k Kind) IsFolder() bool {
	return k == Workspace || k == Home || k == Temp || k == Here || k == Run || k == RunName || k.IsAboveHere()
}

// IsAboveHere says whether the kind is a folder that holds the scenario's.
func (k Kind) IsAboveHere() bool {
	rest, ok := strings.CutPrefix(string(k), string(Here))
	return ok && rest != "" && strings.ReplaceAll(rest, "/..", "") == ""
}

// IsNumbered says whether a run has many things of the kind. Each then pairs
// with just one thing in another run.
func (k Kind) IsNumbered() bool { return k == PID || k == Port || k == TempName }

// A Token is a stretch of a line whose value may differ from run to run.
// Tokens can overlap: a number may be both a PID and a port.
type Token struct {
	Start, End int
	Kind       Kind
	// Place says which process a PID or a port belongs to, in words that are
	// the same in every run.
	Place string
	// Unseen marks a number that may be the PID of a process that sampling missed.
	Unseen bool
	// Placeholder marks text that names a token, as in a golden. Only a token can match it.
	Placeholder bool
}

// In returns the token's text.
func (t Token) In(line string) string { return line[t.Start:t.End] }

// replace rewrites the tokens that do not overlap an earlier one. with returns
// "" to leave one as it is.
func replace(line string, tokens []Token, with func(Token) string) string {
	var out strings.Builder
	done := 0
	for _, token := range tokens {
		if token.Start < done {
			continue
		}
		if text := with(token); text != "" {
			out.WriteString(line[done:token.Start])
			out.WriteString(text)
			done = token.End
		}
	}
	if done == 0 {
		return line
	}
	return out.String() + line[done:]
}

// A Line is text with its tokens, in order of their start and longest first.
type Line struct {
	Text   string
	Tokens []Token
}

// WithRules returns the line with the tokens of more rules.
func (l Line) WithRules(rules []Rule) Line {
	return Line{l.Text, sorted(appendRuleTokens(slices.Clone(l.Tokens), l.Text, rules))}
}

// Outline returns the text with one sign for every token. Lines that match
// nearly always have the same outline or the same text.
func (l Line) Outline() string {
	return replace(l.Text, l.Tokens, func(Token) string { return "\x00" })
}

// NamingFolders returns the text with the run's folders by name, as <workspace>.
func (l Line) NamingFolders() string {
	return replace(l.Text, l.Tokens, func(t Token) string {
		if t.Kind.IsFolder() && !t.Kind.IsAboveHere() {
			return "<" + string(t.Kind) + ">"
		}
		return ""
	})
}
