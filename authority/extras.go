package authority

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// Extras are what a grant adds to the default grant, or what a request needs
// beyond it. They are written as the values of --allow.
type Extras struct {
	Capabilities     []Capability
	Read, Write, Env []string
	Network          Network
	Unconfined       bool
}

// ParseAllow reads values of --allow: read=PATH, write=PATH, env=NAME,
// network=loopback, network=external, unconfined, lsp and watch.
func ParseAllow(values []string) (Extras, error) {
	return parseExtras(values, func(path string) (string, error) { return Canonical(expandHome(path, homeDir)) })
}

func parseExtras(values []string, toPath func(string) (string, error)) (Extras, error) {
	var e Extras
	for _, value := range values {
		if err := e.add(value, toPath); err != nil {
			return Extras{}, err
		}
	}
	e.Capabilities, e.Read, e.Write, e.Env = sortedSet(e.Capabilities), sortedSet(e.Read), sortedSet(e.Write), sortedSet(e.Env)
	return e, nil
}

func (e *Extras) add(value string, toPath func(string) (string, error)) (err error) {
	kind, argument, _ := strings.Cut(value, "=")
	switch {
	case value == "unconfined":
		e.Unconfined = true
	case Capability(value).needsGrant():
		e.Capabilities = append(e.Capabilities, Capability(value))
	case kind == "read" && argument != "":
		argument, err = toPath(argument)
		e.Read = append(e.Read, argument)
	case kind == "write" && argument != "":
		argument, err = toPath(argument)
		e.Write = append(e.Write, argument)
	case kind == "env" && argument != "":
		err = checkVariable(argument)
		e.Env = append(e.Env, argument)
	case kind == "network" && argument != "":
		var network Network
		network, err = ParseNetwork(argument)
		e.Network = max(e.Network, network)
	default:
		err = badInput("%.80q is not something to allow in this form", kind).
			cured("Use read=PATH, write=PATH, env=NAME, network=loopback, network=external, unconfined, lsp or watch.")
	}
	return err
}

// Strings returns the extras as values of --allow.
func (e Extras) Strings() []string {
	values := []string{}
	for _, capability := range e.Capabilities {
		values = append(values, string(capability))
	}
	values = appendPrefixed(values, "read=", e.Read)
	values = appendPrefixed(values, "write=", e.Write)
	values = appendPrefixed(values, "env=", e.Env)
	if e.Network > Private {
		values = append(values, "network="+e.Network.String())
	}
	if e.Unconfined {
		values = append(values, "unconfined")
	}
	return values
}

func appendPrefixed(values []string, prefix string, names []string) []string {
	for _, name := range names {
		values = append(values, prefix+name)
	}
	return values
}

// shellFlags returns the --allow flags for the extras, quoted for a shell.
func (e Extras) shellFlags() string {
	var flags []string
	for _, value := range e.Strings() {
		flags = append(flags, "--allow", value)
	}
	return shellquote.Join(flags...)
}

// MarshalJSON writes the list of [Extras.Strings].
func (e Extras) MarshalJSON() ([]byte, error) { return json.Marshal(e.Strings()) }

// UnmarshalJSON takes paths as they stand. They were canonical when they were
// granted, and a link that has appeared in one since must not move the grant.
func (e *Extras) UnmarshalJSON(data []byte) (err error) {
	var values []string
	if err := json.Unmarshal(data, &values); err != nil {
		return err
	}
	*e, err = parseExtras(values, asItStands)
	return err
}

// asItStands accepts a path that was made canonical earlier.
func asItStands(path string) (string, error) {
	if !filepath.IsAbs(path) || path != filepath.Clean(path) {
		return "", badInput("%.200q is not a clean absolute path", path)
	}
	return path, nil
}

func (e Extras) count() int {
	n := len(e.Capabilities) + len(e.Read) + len(e.Write) + len(e.Env)
	if e.Network > Private {
		n++
	}
	if e.Unconfined {
		n++
	}
	return n
}

// without returns what granted leaves uncovered.
func (e Extras) without(granted Extras, g *guarded) Extras {
	rest := Extras{
		Capabilities: reject(e.Capabilities, func(c Capability) bool { return slices.Contains(granted.Capabilities, c) }),
		Read:         reject(e.Read, func(path string) bool { return g.anyOpens(granted.Read, path) || g.anyOpens(granted.Write, path) }),
		Write:        reject(e.Write, func(path string) bool { return g.anyOpens(granted.Write, path) }),
		Env:          reject(e.Env, func(name string) bool { return slices.Contains(granted.Env, name) }),
		Unconfined:   e.Unconfined && !granted.Unconfined,
	}
	if e.Network > granted.Network {
		rest.Network = e.Network
	}
	return rest
}

func (e Extras) scope() Scope {
	return Scope{Read: e.Read, Write: e.Write, Env: e.Env, Network: e.Network, Unconfined: e.Unconfined}
}

// reject returns a new list without the items that match.
func reject[T any](items []T, match func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if !match(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
