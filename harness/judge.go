package harness

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/scenarios"
)

// judgeEvery is how much text a judge gathers before it searches it and lets it go.
const judgeEvery = 2 << 20

// A textJudge holds text of any length to some checks, in bounded memory.
type textJudge struct {
	checks []scenarios.TextCheck
	// found holds, for each check whose text or expression was in what has gone, the place.
	found   []*string
	text    []byte
	dropped int64
	// overlap is how much stays, for a match that lies across the cut.
	overlap int
}

// newTextJudge returns nil, which takes any text, if there is nothing to check.
func newTextJudge(checks []scenarios.TextCheck) *textJudge {
	if len(checks) == 0 {
		return nil
	}
	j := &textJudge{checks: checks, found: make([]*string, len(checks)), overlap: regexReach}
	for _, check := range checks {
		j.overlap = max(j.overlap, len(check.Text)+2)
	}
	return j
}

// Write implements [io.Writer].
func (j *textJudge) Write(text []byte) (int, error) {
	if j == nil {
		return len(text), nil
	}
	if j.text = append(j.text, text...); len(j.text) > judgeEvery+j.overlap {
		j.search(false)
		gone := len(j.text) - j.overlap
		j.text, j.dropped = append(j.text[:0], j.text[gone:]...), j.dropped+int64(gone)
	}
	return len(text), nil
}

func (j *textJudge) search(final bool) {
	for i, check := range j.checks {
		if j.found[i] != nil || check.Relation == scenarios.Equals {
			continue
		}
		if at := j.find(check, final); at >= 0 {
			j.found[i] = new(lineAround(j.text, at))
		}
	}
}

// find does not take a cut for the start or the end of the text.
func (j *textJudge) find(check scenarios.TextCheck, final bool) int {
	if check.Relation != scenarios.Matches {
		return bytes.Index(j.text, []byte(check.Text))
	}
	regex, err := scenarios.CompileRegex(check.Text, nil)
	if err != nil || searchRegex(regex).find(j.text) == nil {
		return -1
	}
	for _, match := range regex.FindAllIndex(j.text, 2) {
		// One that is too long for the overlap would not be seen again.
		long := match[1]-match[0] >= j.overlap
		if long || (match[0] > 0 || j.dropped == 0) && (match[1] < len(j.text) || final) {
			return match[0]
		}
	}
	return -1
}

func lineAround(text []byte, at int) string {
	line, _, _ := bytes.Cut(text[bytes.LastIndexByte(text[:at], '\n')+1:], []byte("\n"))
	return string(line)
}

// verdicts returns, for each check, why it does not hold, or "". quote shows text.
func (j *textJudge) verdicts(quote func(string) string) []string {
	j.search(true)
	verdicts := make([]string, len(j.checks))
	for i, check := range j.checks {
		switch found := j.found[i]; {
		case check.Relation == scenarios.Equals:
			if j.dropped > 0 || string(j.text) != check.Text {
				verdicts[i] = j.difference(check.Text, quote)
			}
		case check.Relation == scenarios.Lacks:
			if found != nil {
				verdicts[i] = "it occurs in the line " + quote(*found)
			}
		case found == nil && len(j.text) == 0:
			verdicts[i] = "not found: there is no text"
		case found == nil:
			verdicts[i] = "not found in " + quote(string(j.text))
		}
	}
	return verdicts
}

// difference shows a short text whole, and of a long one the first line that differs.
func (j *textJudge) difference(want string, quote func(string) string) string {
	const short = 200
	switch {
	case j.dropped > 0:
		return fmt.Sprintf("it is far longer: %d bytes", j.dropped+int64(len(j.text)))
	case len(j.text) <= short:
		return "it is " + quote(string(j.text))
	}
	got, wanted := strings.SplitAfter(string(j.text), "\n"), strings.SplitAfter(want, "\n")
	n := 0
	for n < len(got)-1 && n < len(wanted)-1 && got[n] == wanted[n] {
		n++
	}
	return fmt.Sprintf("line %d is %s, not %s", n+1, quote(got[n]), quote(wanted[n]))
}

// failures returns the checks that do not hold, as those of the key named.
func (j *textJudge) failures(key string, quote func(string) string) (failures []capture.Failure) {
	if j == nil {
		return nil
	}
	for i, verdict := range j.verdicts(quote) {
		if verdict != "" {
			failures = append(failures, checkFailure(key, j.checks[i], verdict, quote))
		}
	}
	return failures
}

func checkFailure(key string, check scenarios.TextCheck, verdict string, quote func(string) string) capture.Failure {
	return capture.Failure{Line: check.Line, What: key + " " + string(check.Relation) + " " + quote(check.Text), Message: verdict}
}

// outputs judges what one command writes. Its arrays go by [lane].
type outputs struct {
	plain [2]plainText
	// text judges each stream on its own, since a race decides how two pipes
	// interleave. joined judges both together, for the checks that need the whole.
	text, exact [2]*textJudge
	joined      *textJudge
	lastError   []byte
}

func newOutputs(expect scenarios.Expect) *outputs {
	return &outputs{
		text:   [2]*textJudge{newTextJudge(expect.Output), newTextJudge(expect.Output)},
		exact:  [2]*textJudge{newTextJudge(expect.Stdout), newTextJudge(expect.Stderr)},
		joined: newTextJudge(slices.DeleteFunc(slices.Clone(expect.Output), func(c scenarios.TextCheck) bool { return c.Relation != scenarios.Equals })),
	}
}

// add returns the plain text of output, if that is wanted or was needed anyway.
func (o *outputs) add(output capture.Output, wanted bool) (text []byte) {
	n := lane(output.Stream)
	_, _ = o.exact[n].Write(output.Data)
	if output.Stream == capture.Stderr {
		o.lastError = keepLast(o.lastError, output.Data, lastWords)
	}
	if wanted || o.text[n] != nil {
		text = o.plain[n].convert(output.Data)
		_, _ = o.text[n].Write(text)
		_, _ = o.joined.Write(text)
	}
	return text
}

func (o *outputs) failures(quote func(string) string) []capture.Failure {
	failures := slices.Concat(o.exact[0].failures("stdout", quote), o.exact[1].failures("stderr", quote), o.joined.failures("output", quote))
	if o.text[0] == nil {
		return failures
	}
	first, second := o.text[0].verdicts(quote), o.text[1].verdicts(quote)
	for i, check := range o.text[0].checks {
		verdict := ""
		switch {
		case check.Relation == scenarios.Equals:
		case check.Relation == scenarios.Lacks:
			verdict = cmp.Or(first[i], second[i])
		case first[i] == "" || second[i] == "":
		case len(o.text[1].text) == 0:
			verdict = first[i]
		default:
			verdict = "stdout: " + first[i] + "\nstderr: " + second[i]
		}
		if verdict != "" {
			failures = append(failures, checkFailure("output", check, verdict, quote))
		}
	}
	return failures
}
