package normalize

import (
	"maps"
	"strings"
)

// A Pairing matches lines of one run with lines of another. It remembers which
// PID, port or temporary name stood for which, so that one thing in a run never
// passes for two in the other. The zero value is ready.
type Pairing struct {
	partners map[thing]string
}

// A thing is a numbered token's value on one side.
type thing struct {
	second bool
	kind   Kind
	value  string
}

// A Match is the outcome of matching two lines.
type Match struct {
	OK bool
	// Doubt says why a match proves nothing, and is empty if it is sound.
	Doubt string
	// Pairs are the tokens that stood for each other.
	Pairs [][2]Token
	// Stop is the byte of each line at which they part.
	Stop [2]int

	partners map[thing]string
}

// Match walks both lines. At each place their bytes must be equal, or each
// must have a token for the same thing in its own run.
func (p *Pairing) Match(a, b Line) Match {
	var m Match
	i, j := 0, 0
	for i < len(a.Text) && j < len(b.Text) {
		left, right := tokensAt(&a.Tokens, i), tokensAt(&b.Tokens, j)
		if n := min(untilToken(a, i), untilToken(b, j)); n > 0 {
			if a.Text[i:i+n] != b.Text[j:j+n] {
				for a.Text[i] == b.Text[j] {
					i, j = i+1, j+1
				}
				break
			}
			i, j = i+n, j+n
		} else if pair, ok := p.pair(&m, a, b, left, right); ok {
			m.Pairs = append(m.Pairs, pair)
			i, j = pair[0].End, pair[1].End
		} else if a.Text[i] == b.Text[j] && (len(left) == 0 || !left[0].Placeholder) {
			i, j = i+1, j+1
		} else {
			break
		}
	}
	m.OK, m.Stop = i == len(a.Text) && j == len(b.Text), [2]int{i, j}
	return m
}

// Keep holds later matches to the pairs of this one.
func (p *Pairing) Keep(m Match) {
	if p.partners == nil {
		p.partners = map[thing]string{}
	}
	maps.Copy(p.partners, m.partners)
}

// untilToken counts the bytes from at to the next token, once those before at have been dropped.
func untilToken(l Line, at int) int {
	if len(l.Tokens) == 0 {
		return len(l.Text) - at
	}
	return l.Tokens[0].Start - at
}

// tokensAt drops the tokens that begin before at, and returns those that begin there.
func tokensAt(tokens *[]Token, at int) []Token {
	for len(*tokens) > 0 && (*tokens)[0].Start < at {
		*tokens = (*tokens)[1:]
	}
	n := 0
	for n < len(*tokens) && (*tokens)[n].Start == at {
		n++
	}
	return (*tokens)[:n]
}

func (p *Pairing) pair(m *Match, a, b Line, left, right []Token) ([2]Token, bool) {
	for _, x := range left {
		for _, y := range right {
			unseen := x.Unseen || y.Unseen
			if x.Kind != y.Kind || x.Place != y.Place && !unseen {
				continue
			}
			first, second := x.In(a.Text), y.In(b.Text)
			if !x.Kind.IsNumbered() || first == second {
				return [2]Token{x, y}, true
			}
			if !p.bind(m, thing{false, x.Kind, first}, thing{true, x.Kind, second}) {
				continue
			}
			if unseen {
				m.Doubt = first + " and " + second + " match only as PIDs of a process that was not observed"
			} else if x.Kind == PID && min(len(first), len(second)) < len("1000") {
				m.Doubt = first + " and " + second + " match only as PIDs, and one so low may be any number"
			}
			return [2]Token{x, y}, true
		}
	}
	return [2]Token{}, false
}

func (p *Pairing) bind(m *Match, x, y thing) bool {
	for _, partners := range []map[thing]string{p.partners, m.partners} {
		if partner, ok := partners[x]; ok {
			return partner == y.value
		}
		if _, taken := partners[y]; taken {
			return false
		}
	}
	if m.partners == nil {
		m.partners = map[thing]string{}
	}
	// The values are cloned, or each would keep its whole line alive.
	x.value, y.value = strings.Clone(x.value), strings.Clone(y.value)
	m.partners[x], m.partners[y] = y.value, x.value
	return true
}
