package authority

import (
	"slices"
	"strings"
)

// A Ceiling is the most that one policy file lets anyone grant. A nil list sets
// no limit; an empty one allows nothing.
type Ceiling struct {
	File         string       `json:"file"`
	Capabilities []Capability `json:"capabilities,omitzero"`
	Executables  []string     `json:"executables,omitzero"`
	Read         []string     `json:"read,omitzero"`
	Write        []string     `json:"write,omitzero"`
	// Env holds names, and prefixes that end in *.
	Env        []string `json:"env,omitzero"`
	Network    Network  `json:"network"`
	Unconfined bool     `json:"unconfined"`
}

// excess returns what the ceiling does not allow of the capabilities and scope.
func (c *Ceiling) excess(asked []Capability, scope Scope) []string {
	over := Extras{
		Capabilities: reject(asked, func(one Capability) bool { return c.Capabilities == nil || slices.Contains(c.Capabilities, one) }),
		Read:         reject(scope.Read, func(path string) bool { return c.Read == nil || within(c.Read, path) }),
		Write:        reject(scope.Write, c.allowsWriting),
		Env:          reject(scope.Env, c.allowsVariable),
		Unconfined:   scope.Unconfined && !c.Unconfined,
	}
	if scope.Network > c.Network {
		over.Network = scope.Network
	}
	programs := reject(scope.Executables, func(path string) bool { return c.Executables == nil || within(c.Executables, path) })
	return appendPrefixed(over.Strings(), "executable=", programs)
}

// allowsWriting also asks the limit on reading, because a run can read what it can write.
func (c *Ceiling) allowsWriting(path string) bool {
	return (c.Write == nil || within(c.Write, path)) && (c.Read == nil || within(c.Read, path))
}

func (c *Ceiling) allowsVariable(name string) bool {
	return c.Env == nil || slices.ContainsFunc(c.Env, func(pattern string) bool {
		prefix, isPattern := strings.CutSuffix(pattern, "*")
		return pattern == name || isPattern && strings.HasPrefix(name, prefix) && !IsLoaderVariable(name)
	})
}

// A policy is both policy files as they were at one moment. It never changes.
type policy struct {
	ceilings []Ceiling // a request must lie beneath each
	grants   []Grant   // the administrator's
	version  string    // a digest of the files, and empty without any
}

// refusal returns nil if the capabilities and scope lie beneath every ceiling.
func (p *policy) refusal(asked []Capability, scope Scope, g *guarded) *Refusal {
	for i := range p.ceilings {
		if over := p.ceilings[i].excess(asked, scope); len(over) > 0 {
			return &Refusal{Reason: OutsideCeiling, Missing: over, Ceiling: p.ceilings[i].File}
		}
	}
	own := Extras{
		Read:  reject(scope.Read, func(path string) bool { return !within(g.runtime, path) }),
		Write: reject(scope.Write, func(path string) bool { return !within(g.own, path) }),
	}
	if own.count() > 0 {
		return &Refusal{Reason: OutsideCeiling, Missing: own.Strings()}
	}
	return nil
}

// readable returns the roots that every ceiling lets a run read.
func (p *policy) readable() []string {
	roots := []string{"/"}
	for _, ceiling := range p.ceilings {
		if ceiling.Read != nil {
			roots = sortedSet(
				reject(roots, func(root string) bool { return !within(ceiling.Read, root) }),
				reject(ceiling.Read, func(root string) bool { return !within(roots, root) }))
		}
	}
	return roots
}
