package compare

import (
	"slices"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/normalize"
)

// A suggester finds out whether built-in rules would cover every difference.
type suggester struct {
	builtIn  []normalize.Rule
	needed   map[string]bool
	hopeless bool
}

func (s *suggester) consider(c *comparison, removed, added []entry) {
	if s.hopeless = s.hopeless || len(removed) != len(added); s.hopeless {
		return
	}
	if s.builtIn == nil {
		s.needed = map[string]bool{}
		for _, name := range normalize.RuleNames() {
			rule, _ := normalize.NewRule(capture.Rule{Name: name})
			s.builtIn = append(s.builtIn, rule)
		}
	}
	for n := range removed {
		a, b := c.sides[0].read(removed[n].text), c.sides[1].read(added[n].text)
		// A golden's own text is searched too, so it matches as a run's would.
		a, b = a.WithRules(s.builtIn), b.WithRules(s.builtIn)
		match := c.pairing.Match(a, b)
		if s.hopeless = !match.OK; s.hopeless {
			return
		}
		for _, pair := range match.Pairs {
			i := slices.IndexFunc(s.builtIn, func(rule normalize.Rule) bool { return rule.Kind == pair[0].Kind })
			if i >= 0 && (pair[0].In(a.Text) != pair[1].In(b.Text) || c.onMatch != nil) {
				s.needed[s.builtIn[i].Name] = true
			}
		}
	}
}

func (s *suggester) rules(active []normalize.Rule) []string {
	return slices.DeleteFunc(normalize.RuleNames(), func(name string) bool {
		return s.hopeless || !s.needed[name] || slices.ContainsFunc(active, func(rule normalize.Rule) bool { return rule.Name == name })
	})
}
