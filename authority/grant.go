package authority

import (
	"crypto/rand"
	"encoding/hex"
	"time"
)

// A Lifetime says how long a grant lasts, if it does not expire first.
type Lifetime string

// The lifetimes.
const (
	Once          Lifetime = "once"          // one use by one operation
	ForConnection Lifetime = "connection"    // until an agent's connection ends
	ForProject    Lifetime = "project"       // until it is revoked
	Administrator Lifetime = "administrator" // while the system's policy lists it
)

// The names of the grants that have no id.
const (
	DefaultGrant     = "default"
	CommandLineGrant = "command-line"
)

// A Grant is the default grant plus extras.
type Grant struct {
	ID       string   `json:"id"`
	Lifetime Lifetime `json:"lifetime"`
	// Project is a canonical root. An administrator's grant without one is for every project.
	Project string    `json:"project,omitempty"`
	Allow   Extras    `json:"allow"`
	Created time.Time `json:"created,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
	// Ended is when the grant was revoked or used up. It is remembered for a
	// while, so that a refusal can say what became of it.
	Ended time.Time `json:"ended,omitzero"`

	operation string // the digest of the one operation that a Once grant is for
}

// Lapse says why the grant no longer holds at that time, and is empty if it holds.
func (g *Grant) Lapse(now time.Time) Reason {
	switch {
	case !g.Ended.IsZero():
		return GrantRevokedOrConsumed
	case !g.Expires.IsZero() && (now.IsZero() || !now.Before(g.Expires)):
		return GrantExpired
	}
	return ""
}

func (g *Grant) isFor(q *question) bool {
	switch g.Lifetime {
	case Once:
		return g.operation == q.operation
	case ForConnection:
		return g.Project == q.project.root
	case Administrator:
		return g.Project == "" || Contains(g.Project, q.project.root)
	default:
		return g.Project == q.project.root || q.project.inherits(g.Project)
	}
}

func randomHex(bytes int) string {
	id := make([]byte, bytes)
	_, _ = rand.Read(id) // it never fails
	return hex.EncodeToString(id)
}
