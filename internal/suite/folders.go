package suite

import (
	"slices"
	"sync"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/scenarios"
)

// A claim is the real folders that a scenario uses, by their canonical paths.
type claim struct{ written, watched []string }

func claimOf(s *scenarios.Scenario) *claim {
	canonical := func(paths ...string) (all []string) {
		for _, path := range paths {
			// A path that has no canonical form was refused with the permit.
			if resolved, err := authority.Canonical(s.Resolve(path)); path != "" && err == nil {
				all = append(all, resolved)
			}
		}
		return all
	}
	return &claim{written: append(canonical(s.Write...), canonical(s.Dir)...), watched: canonical(s.Watch...)}
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(x string) bool {
		return slices.ContainsFunc(b, func(y string) bool { return authority.Contains(x, y) || authority.Contains(y, x) })
	})
}

func (c *claim) conflicts(other *claim) bool {
	return overlap(c.written, other.written) || overlap(c.written, other.watched) || overlap(c.watched, other.written)
}

// claims keeps a scenario that writes a real folder apart from all others that
// write or watch it. It is for the whole process, in which several runners may work.
var claims struct {
	sync.Mutex
	released sync.Cond
	held     []*claim
}

func usesRealFolder(s *scenarios.Scenario) bool { return s.Dir != "" || len(s.Write) > 0 }

func repeatable(s *scenarios.Scenario) bool { return s.Repeatable || !usesRealFolder(s) }

func claimFolders(s *scenarios.Scenario) (release func()) {
	if !usesRealFolder(s) && len(s.Watch) == 0 {
		return func() {}
	}
	c := claimOf(s)
	claims.Lock()
	defer claims.Unlock()
	if claims.released.L == nil {
		claims.released.L = &claims.Mutex
	}
	for slices.ContainsFunc(claims.held, c.conflicts) {
		claims.released.Wait()
	}
	claims.held = append(claims.held, c)
	return func() {
		claims.Lock()
		defer claims.Unlock()
		claims.held = slices.DeleteFunc(claims.held, func(other *claim) bool { return other == c })
		claims.released.Broadcast()
	}
}
