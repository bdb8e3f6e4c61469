package authority

import (
	"slices"
	"time"
)

// A question is a canonical request, with all that deciding it needs from the
// file system and the clock.
type question struct {
	Request
	own       bool   // the request is its user's own command line
	root      string // the agent's folder, if an agent asks
	allow     Extras // --allow
	project   project
	operation string // the digest that binds a Once grant
	policy    *policy
	guarded   *guarded
	now       time.Time
}

// A verdict either refuses, or names the grant and the scope of the permit.
type verdict struct {
	refusal *Refusal
	needs   Extras
	name    string
	grant   *Grant // nil for the default grant and the command line
	scope   Scope
}

// decide is the one decision. It is pure: it reads nothing and changes nothing.
// The lists of grants are in order of preference, and each has its newest last.
func decide(q *question, grants ...[]Grant) verdict {
	v := verdict{needs: q.needs(), scope: q.scopeWithAllow()}
	if v.refusal = q.policy.refusal([]Capability{q.Capability}, v.scope, q.guarded); v.refusal != nil {
		return v.refused(q)
	}
	missing := v.needs.without(q.allow, q.guarded)
	switch {
	case q.own || q.allow.count() > 0 && missing.count() == 0:
		v.name = CommandLineGrant
		return v
	case missing.count() == 0:
		v.name = DefaultGrant
	}

	var lapsed *Grant
	for _, list := range grants {
		for i := len(list) - 1; i >= 0; i-- {
			grant := &list[i]
			if !grant.isFor(q) {
				continue
			}
			lacks := v.needs.without(grant.Allow, q.guarded)
			switch live := grant.Lapse(q.now) == ""; {
			case live && lacks.count() == 0:
				// A scenario has no key that asks to read a credential store, so
				// a grant that opens one is used even if a lesser one would do.
				if opened := q.openedBy(grant); len(opened) > 0 {
					v.name, v.grant, v.scope.Read = grant.ID, grant, sortedSet(v.scope.Read, opened)
					return v
				}
				if v.name == "" {
					v.name, v.grant = grant.ID, grant
				}
			case live && lacks.count() < missing.count():
				missing = lacks
			case lacks.count() == 0 && lapsed == nil:
				lapsed = grant
			}
		}
	}
	if v.name != "" {
		return v
	}
	v.refusal = &Refusal{Reason: GrantRequired, Missing: missing.Strings()}
	if lapsed != nil {
		v.refusal = &Refusal{Reason: lapsed.Lapse(q.now), Missing: v.needs.Strings(), lapsed: lapsed.ID}
	}
	return v.refused(q)
}

func (v verdict) refused(q *question) verdict {
	v.refusal.Needs, v.refusal.Project, v.refusal.capability = v.needs, q.project.root, q.Capability
	return verdict{refusal: v.refusal, needs: v.needs}
}

// needs returns what the request asks beyond the default grant.
func (q *question) needs() Extras {
	needs := Extras{
		Read: reject(slices.Concat(q.Read, q.guardedPrograms()), func(path string) bool {
			return !within(q.guarded.all, path) && (q.root == "" || Contains(q.root, path))
		}),
		Write: reject(q.Write, func(path string) bool {
			return q.Capability == EvidenceWrite && Contains(q.root, path) && !within(q.guarded.all, path)
		}),
		Env:        q.Env,
		Network:    q.Network,
		Unconfined: q.Unconfined,
	}
	if q.Capability.needsGrant() {
		needs.Capabilities = []Capability{q.Capability}
	}
	if q.Capability == LSP { // to grant a language server is to let it run as the user's editor would
		needs.Env = reject(q.Env, func(name string) bool { return !IsLoaderVariable(name) })
		needs.Write, needs.Network, needs.Unconfined = nil, Private, false
	}
	return needs
}

func (q *question) guardedPrograms() []string {
	return reject(q.Executables, func(path string) bool { return !within(q.guarded.all, path) })
}

// scopeWithAllow adds --allow to a run's scope, so that it works for a scenario
// that does not ask. Confinement is given up only where the request says so.
func (q *question) scopeWithAllow() Scope {
	scope := q.Scope
	scope.Read = sortedSet(scope.Read, q.guardedPrograms())
	if q.Capability == Capture {
		scope.Read = sortedSet(scope.Read, q.allow.Read)
		scope.Write = sortedSet(scope.Write, q.allow.Write)
		scope.Env = sortedSet(scope.Env, q.allow.Env)
		scope.Network = max(scope.Network, q.allow.Network)
	}
	return scope
}

// openedBy returns the guarded paths that a standing grant lets a run read, as far as the ceiling allows now.
func (q *question) openedBy(grant *Grant) []string {
	if q.Capability != Capture || grant.Lifetime != ForProject && grant.Lifetime != Administrator {
		return nil
	}
	return reject(grant.Allow.Read, func(path string) bool {
		return !within(q.guarded.all, path) || q.policy.refusal(nil, Scope{Read: []string{path}}, q.guarded) != nil
	})
}
