package authority

import (
	"fmt"
	"slices"
	"strings"
)

// A Capability is a kind of operation.
type Capability string

// The capabilities. The default grant includes all but LSP and Watch.
const (
	Capture       Capability = "capture"        // run a program and record it
	LSP           Capability = "lsp"            // start or use a language server, which runs unconfined
	EvidenceRead  Capability = "evidence_read"  // read a file that an agent names
	EvidenceWrite Capability = "evidence_write" // write a file that an agent names
	Watch         Capability = "watch"          // run a monitor
)

func (c Capability) check() error {
	switch c {
	case Capture, LSP, EvidenceRead, EvidenceWrite, Watch:
		return nil
	}
	return badInput("%.80q is not a capability", string(c)).cured("Use capture, lsp, evidence_read, evidence_write or watch.")
}

func (c Capability) needsGrant() bool { return c == LSP || c == Watch }

// Network says how far a program's connections may reach.
type Network int

// The networks, each of which includes those before it.
const (
	Private  Network = iota // only the run's own listeners and mocks
	Loopback                // this machine
	External                // anywhere
)

var networkNames = [...]string{"private", "loopback", "external"}

// ParseNetwork is the inverse of [Network.String].
func ParseNetwork(name string) (Network, error) {
	if index := slices.Index(networkNames[:], name); index >= 0 {
		return Network(index), nil
	}
	return 0, badInput("%.80q is not a network", name).cured("Use private, loopback or external.")
}

func (n Network) String() string {
	if n < Private || n > External {
		return fmt.Sprintf("network(%d)", int(n))
	}
	return networkNames[n]
}

// MarshalText writes the network's name.
func (n Network) MarshalText() ([]byte, error) { return []byte(n.String()), nil }

// UnmarshalText reads a network's name.
func (n *Network) UnmarshalText(name []byte) (err error) {
	*n, err = ParseNetwork(string(name))
	return err
}

// A Scope is what an operation touches, apart from a run's own folders.
type Scope struct {
	Executables []string `json:"executables,omitempty"`
	// Read and Write are files, or folders with all that lies below them.
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
	// Env names the variables that are inherited, and the loader variables that are set.
	Env     []string `json:"env,omitempty"`
	Network Network  `json:"network"`
	// Unconfined says that the kernel will not hold the program to this scope.
	Unconfined bool `json:"unconfined,omitempty"`
}

// A Request asks to do one operation.
type Request struct {
	Capability Capability
	Scope
	// Project is any folder of the project. The default is the current folder.
	Project string
	// Command is shown to the person who is asked. The caller masks secrets in it.
	Command string
	// Tool and Parameters identify the operation beyond its scope, so that an
	// approval of one operation is of no use to another. Only a digest of
	// Parameters is kept.
	Tool       string
	Parameters []byte
}

// IsLoaderVariable says whether setting name can change which code a program
// runs. Such a variable needs a grant by name, and no pattern matches it.
func IsLoaderVariable(name string) bool {
	return strings.HasPrefix(name, "LD_") || strings.HasPrefix(name, "DYLD_")
}

func checkVariable(name string) error {
	switch {
	case name == "" || strings.ContainsAny(name, "=*\x00"):
		// What follows an equals sign may be a secret.
		before, _, _ := strings.Cut(name, "=")
		return badInput("%.80q is not given as a plain variable name", before).cured("Give one variable's name, with no value and no pattern.")
	case strings.HasPrefix(name, "PROCWIT_"):
		return badInput("the variable %.80s is reserved for procwit", name).cured("Use a name that does not begin with PROCWIT_.")
	}
	return nil
}

// canonical checks the request and returns it with canonical paths and sorted lists.
func (r Request) canonical() (_ Request, err error) {
	if err := r.Capability.check(); err != nil {
		return r, err
	}
	if _, err := ParseNetwork(r.Network.String()); err != nil {
		return r, err
	}
	for _, paths := range []*[]string{&r.Executables, &r.Read, &r.Write} {
		if *paths, err = canonicalAll(*paths); err != nil {
			return r, err
		}
	}
	r.Env = sortedSet(r.Env)
	return r, nil
}
