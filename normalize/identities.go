package normalize

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/procwit/procwit/capture"
)

// Identities knows what is particular to one run. It is not safe for concurrent use.
type Identities struct {
	facts     *capture.Facts
	rules     []Rule
	folders   []folder
	tempNames map[string]bool
	pids      map[int][]*capture.Process
	ports     map[int][]capture.Listen
	ownPorts  int // how many of ports the program opened
	// firstPID is set if processes may have been missed.
	firstPID int
	places   map[int]string
}

type folder struct {
	path string
	kind Kind
}

const (
	// shortestName keeps ordinary words from passing for a generated name.
	shortestName = 6
	// unseenPIDs is how far above the first PID those of missed processes are looked for.
	unseenPIDs = 4096
)

// NewIdentities gathers a run's identities from its facts.
func NewIdentities(facts *capture.Facts, rules []Rule) *Identities {
	ids := &Identities{
		facts: facts, rules: rules, folders: foldersOf(facts.Header.Folders), tempNames: map[string]bool{},
		pids: map[int][]*capture.Process{}, ports: map[int][]capture.Listen{}, places: map[int]string{},
	}
	for _, name := range facts.TempNames {
		ids.tempNames[name] = true
	}
	for _, process := range facts.Processes {
		ids.pids[process.PID] = append(ids.pids[process.PID], process)
	}
	for _, listen := range facts.Ports {
		if listen.StandIn == "" && listen.Ephemeral && ids.ports[listen.Port] == nil {
			ids.ownPorts++
		}
		if listen.StandIn != "" || listen.Ephemeral {
			ids.ports[listen.Port] = append(ids.ports[listen.Port], listen)
		}
	}
	missed := facts.Header.Tracing == capture.TracingSampled ||
		slices.ContainsFunc(facts.Gaps, func(gap capture.Gap) bool { return gap.Dimension == capture.DimensionProcesses })
	if missed && len(facts.Processes) > 0 {
		ids.firstPID = facts.Processes[0].PID
	}
	return ids
}

func foldersOf(f capture.Folders) []folder {
	folders := []folder{
		{string(f.Workspace), Workspace}, {string(f.Home), Home}, {string(f.Temp), Temp}, {string(f.Here), Here}, {string(f.Run), Run},
	}
	if name := path.Base(string(f.Run)); len(name) >= shortestName {
		folders = append(folders, folder{name, RunName})
	}
	// A program beside the scenario's folder, such as ../bin/tool, moves with the checkout.
	kind := Here
	for above := path.Dir(string(f.Here)); len(above) > 1; above = path.Dir(above) {
		kind += "/.."
		folders = append(folders, folder{above, kind})
	}
	return slices.DeleteFunc(folders, func(f folder) bool { return len(f.path) <= 1 })
}

// Line finds the tokens in text.
func (ids *Identities) Line(text string) Line {
	return Line{Text: text, Tokens: sorted(ids.appendNumbers(ids.names(text), text))}
}

// Generic returns text with every token but PIDs and ports by name. It is for
// putting things in an order that is the same in every run.
func (ids *Identities) Generic(text string) string {
	return replace(text, sorted(ids.names(text)), func(t Token) string { return "<" + string(t.Kind) + ">" })
}

// Shape returns a generic text without the numbers that could be PIDs or ports.
func Shape(generic string) string {
	var long []Token
	for start, end := nextRun(generic, 0, isDigit); start < end; start, end = nextRun(generic, end, isDigit) {
		if end-start >= len("1000") {
			long = append(long, Token{Start: start, End: end})
		}
	}
	return replace(generic, long, func(Token) string { return "#" })
}

func sorted(tokens []Token) []Token {
	slices.SortStableFunc(tokens, func(a, b Token) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	return tokens
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func inName(c byte) bool {
	return isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || c == '-' || c == '.'
}

// nextRun finds the next run of bytes of one class. It is empty at the end of text.
func nextRun(text string, from int, in func(byte) bool) (start, end int) {
	for start = from; start < len(text) && !in(text[start]); {
		start++
	}
	for end = start; end < len(text) && in(text[end]); {
		end++
	}
	return start, end
}

// nameAt returns the file name that text begins with, without the stop that may end a sentence.
func nameAt(text string) string {
	if text == "" || !inName(text[0]) {
		return ""
	}
	_, end := nextRun(text, 0, inName)
	return strings.TrimRight(text[:end], ".")
}

// names finds all tokens but numbers.
func (ids *Identities) names(text string) []Token {
	var tokens []Token
	for _, f := range ids.folders {
		tokens = ids.appendFolder(tokens, text, f)
	}
	if len(ids.tempNames) > 0 {
		for start, end := nextRun(text, 0, inName); start < end; start, end = nextRun(text, end, inName) {
			if name := nameAt(text[start:end]); len(name) >= shortestName && ids.tempNames[name] {
				tokens = append(tokens, Token{Start: start, End: start + len(name), Kind: TempName})
			}
		}
	}
	for rest := text; strings.Contains(rest, MaskedCell); {
		rest = rest[strings.Index(rest, MaskedCell):]
		start := len(text) - len(rest)
		rest = strings.TrimLeft(rest, MaskedCell)
		tokens = append(tokens, Token{Start: start, End: len(text) - len(rest), Kind: Secret})
	}
	return appendRuleTokens(tokens, text, ids.rules)
}

func (ids *Identities) appendFolder(tokens []Token, text string, f folder) []Token {
	for end := 0; ; {
		n := strings.Index(text[end:], f.path)
		if n < 0 {
			return tokens
		}
		start := end + n
		if end = start + len(f.path); nameAt(text[end:]) != "" {
			continue // run10 is not run1
		}
		tokens = append(tokens, Token{Start: start, End: end, Kind: f.kind})
		if inside, ok := strings.CutPrefix(text[end:], "/"); ok && f.kind == Temp {
			if name := nameAt(inside); name != "" && (!ids.facts.Header.Folders.SharedTemp || ids.tempNames[name]) {
				tokens = append(tokens, Token{Start: end + 1, End: end + 1 + len(name), Kind: TempName})
			}
		}
	}
}

func (ids *Identities) appendNumbers(tokens []Token, text string) []Token {
	for start, end := nextRun(text, 0, isDigit); start < end; start, end = nextRun(text, end, isDigit) {
		if end-start > len("4194304") || text[start] == '0' {
			continue
		}
		number, _ := strconv.Atoi(text[start:end])
		for _, listen := range ids.ports[number] {
			if listen.StandIn == "" && ids.ownPorts == 1 {
				// A run's only port is the same listener, whichever process opened it.
				tokens = append(tokens, Token{Start: start, End: end, Kind: Port})
			}
			tokens = append(tokens, Token{Start: start, End: end, Kind: Port, Place: ids.listener(listen)})
		}
		for _, process := range ids.pids[number] {
			tokens = append(tokens, Token{Start: start, End: end, Kind: PID, Place: ids.Place(process)})
		}
		if ids.firstPID > 0 && ids.pids[number] == nil && number > ids.firstPID && number <= ids.firstPID+unseenPIDs {
			tokens = append(tokens, Token{Start: start, End: end, Kind: PID, Unseen: true})
		}
	}
	return tokens
}
