package compare

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/normalize"
)

// MaxGolden is the size of the largest golden, in bytes.
const MaxGolden = 64 << 20

// The syntax of a golden.
const (
	goldenTitle   = "procwit golden "
	goldenFormat  = goldenTitle + "1"
	sectionPrefix = "== "
	headingPrefix = "-- "
	linePrefix    = "| "
	// legend is the section that says which process each PID and port belongs to.
	legend = "where"

	markLess  = "‹<›" // a < that does not begin a placeholder
	markSpace = "‹space›"
	markTab   = "‹tab›"
)

// A Golden is a template of a run, which the identities of a later run must fill.
type Golden struct {
	sections []goldenSection
	places   map[string]string // by placeholder
}

type goldenSection struct {
	dimension capture.Dimension
	name      string
	body      string // its lines, as they are in the file
}

// ParseGolden reads a golden. name is for errors. Line ends, a byte order mark
// and blanks at the ends of lines make no difference.
func ParseGolden(name string, text []byte) (*Golden, error) {
	fail := func(number int, format string, args ...any) (*Golden, error) {
		return nil, fault.New(fault.Input, "%s:%d: "+format, append([]any{name, number}, args...)...).
			Cure("Mend the golden, or write it anew with `procwit test --update`.")
	}
	if len(text) > MaxGolden {
		return fail(1, "the golden is larger than %d MiB", MaxGolden>>20)
	}
	g := &Golden{places: map[string]string{}}
	source := strings.TrimPrefix(string(text), "\ufeff")
	number, offset, bodyStart := 0, 0, 0
	begun, seen := false, map[string]bool{}
	for raw := range strings.Lines(source) {
		number, offset = number+1, offset+len(raw)
		title, isTitle := strings.CutPrefix(trimEnd(raw), sectionPrefix)
		l, isLine := parseLine(raw)
		switch {
		case !utf8.ValidString(raw) || strings.ContainsFunc(trimEnd(raw), func(r rune) bool { return r < ' ' && r != '\t' }):
			return fail(number, "the golden is not plain UTF-8 text with LF or CRLF line ends")
		case trimEnd(raw) == "" || raw[0] == '#':
		case !begun:
			if begun = true; trimEnd(raw) != goldenFormat {
				return fail(number, "this procwit reads goldens that begin with %q, not %.40q", goldenFormat, trimEnd(raw))
			}
		case isTitle:
			dimension, known := dimensionOf(title)
			if !known || seen[title] {
				return fail(number, "the section %.40q is unknown, or comes twice", title)
			}
			g.sections, seen[title], bodyStart = append(g.sections, goldenSection{dimension: dimension, name: title}), true, offset
		case !isLine || len(g.sections) == 0:
			return fail(number, "expected %q and a section's name, or a line in a section that begins with %q or %q; found %.40q",
				sectionPrefix, linePrefix, headingPrefix, trimEnd(raw))
		case g.sections[len(g.sections)-1].name == legend:
			placeholder, place, ok := strings.Cut(l.text, " is of ")
			if !ok {
				return fail(number, "expected a line such as %q", linePrefix+"<pid:1> is of the program")
			}
			g.places[placeholder] = place
		default:
			g.sections[len(g.sections)-1].body = source[bodyStart:offset]
		}
	}
	if !begun {
		return fail(1, "the golden is empty")
	}
	return g, nil
}

// LooksLikeGolden says whether start is the beginning of a golden, though
// perhaps of a damaged one, or of another format number.
func LooksLikeGolden(start []byte) bool { return bytes.Contains(start, []byte(goldenTitle)) }

// Exit returns the status with which the golden says that the program ends by
// itself. A nil golden has none.
func (g *Golden) Exit() (status capture.Status, ok bool) {
	for _, s := range g.sectionsOf(capture.DimensionExit) {
		_ = s.lines(func(l line) bool {
			switch kind, value, _ := strings.Cut(l.text, " "); kind {
			case "signal":
				status.Signal, ok = value, true
			case "exit":
				code, err := strconv.Atoi(value)
				status.Code, ok = code, err == nil
			}
			return false
		})
	}
	return status, ok
}

// Equal says whether two goldens differ at most in comments, blank lines and line ends.
func (g *Golden) Equal(other *Golden) bool {
	return maps.Equal(g.places, other.places) && slices.EqualFunc(g.sections, other.sections, func(a, b goldenSection) bool {
		return a.name == b.name && slices.Equal(slices.Collect(a.lines), slices.Collect(b.lines))
	})
}

func (s goldenSection) lines(emit func(line) bool) {
	for raw := range strings.Lines(s.body) {
		if l, ok := parseLine(raw); ok && !emit(l) {
			return
		}
	}
}

func trimEnd(raw string) string { return strings.TrimRight(raw, " \t\r\n") }

func parseLine(raw string) (line, bool) {
	text := trimEnd(raw)
	heading := strings.HasPrefix(text, headingPrefix)
	if !heading && !strings.HasPrefix(text, linePrefix) {
		return line{}, text == strings.TrimSpace(linePrefix)
	}
	_, text, _ = strings.Cut(text, " ")
	if rest, ok := strings.CutSuffix(text, markSpace); ok {
		text = rest + " "
	} else if rest, ok := strings.CutSuffix(text, markTab); ok {
		text = rest + "\t"
	}
	return line{text: text, heading: heading}, true
}

func dimensionOf(section string) (capture.Dimension, bool) {
	if rest, ok := strings.CutPrefix(section, "exec "); ok {
		number, stream, _ := strings.Cut(rest, " ")
		if _, err := strconv.ParseUint(number, 10, 31); err != nil || !slices.Contains([]string{"output", "stdout", "stderr", "input"}, stream) {
			return "", false
		}
		section = stream
	}
	switch section {
	case legend:
		return "", true
	case "stdout", "stderr":
		return capture.DimensionOutput, true
	}
	return capture.Dimension(section), slices.Contains(capture.Dimensions(), capture.Dimension(section))
}

// Check compares a run with the golden, which is side A of the result. A
// dimension that is not ignored, and that the golden lacks, must be empty.
func (g *Golden) Check(source capture.Source, options Options) (*Result, error) {
	options.Names = [2]string{cmp.Or(options.Names[0], "the golden"), cmp.Or(options.Names[1], "this run")}
	c, err := newComparison(options, nil, source)
	if err != nil {
		return nil, err
	}
	c.golden, c.sides[0].template, c.sides[1].run.forGolden = g, true, true
	c.sides[0].read = func(text string) normalize.Line { return g.template(text, c.rules) }
	return c.compare()
}

func (g *Golden) sectionsOf(dimension capture.Dimension) []section {
	if g == nil {
		return nil
	}
	var sections []section
	for _, s := range g.sections {
		if s.dimension == dimension {
			sections = append(sections, section{dimension: dimension, name: s.name, lines: func(emit func(line) bool) error {
				s.lines(emit)
				return nil
			}})
		}
	}
	return sections
}

// template finds the placeholders in a line of the golden.
func (g *Golden) template(text string, rules []normalize.Rule) normalize.Line {
	var out strings.Builder
	var tokens []normalize.Token
	for {
		before, after, found := strings.Cut(text, "<")
		if !found {
			return normalize.Line{Text: out.String() + text, Tokens: tokens}
		}
		if plain, ok := strings.CutSuffix(before, "‹"); ok && strings.HasPrefix(after, "›") {
			out.WriteString(plain + "<")
			text = strings.TrimPrefix(after, "›")
			continue
		}
		out.WriteString(before)
		if kind, size := placeholderAt(text[len(before):], rules); size > 0 {
			name := text[len(before):][:size]
			tokens = append(tokens, normalize.Token{Start: out.Len(), End: out.Len() + size, Kind: kind, Place: g.places[name], Placeholder: true})
		}
		out.WriteString("<")
		text = after
	}
}

// placeholderAt reads the placeholder that text begins with. Its size is 0 if there is none.
func placeholderAt(text string, rules []normalize.Rule) (kind normalize.Kind, size int) {
	end := strings.IndexAny(text[1:], "<>") + 1
	if text[end] != '>' {
		return "", 0
	}
	name, number, numbered := strings.Cut(text[1:end], ":")
	kind = normalize.Kind(name)
	known := kind.IsFolder() || kind == normalize.Secret || slices.ContainsFunc(rules, func(rule normalize.Rule) bool { return rule.Kind == kind })
	if numbered {
		_, err := strconv.ParseUint(number, 10, 31)
		known = err == nil && kind.IsNumbered()
	}
	if !known {
		return "", 0
	}
	return kind, end + 1
}
