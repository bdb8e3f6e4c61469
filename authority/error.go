package authority

import (
	"fmt"
	"strings"

	"github.com/kballard/go-shellquote"
)

// A Reason is a stable word for why the authority said no.
type Reason string

// The reasons for a [Refusal].
const (
	OutsideCeiling         Reason = "outside_ceiling"
	GrantRequired          Reason = "grant_required"
	GrantExpired           Reason = "grant_expired"
	GrantRevokedOrConsumed Reason = "grant_revoked_or_consumed"
)

// The reasons for an [Error] that refuses.
const (
	PolicyUnusable Reason = "policy_unusable"
	StoreUnusable  Reason = "store_unusable"
	OutsidePermit  Reason = "outside_permit"
	ProgramChanged Reason = "program_changed"
)

const (
	categoryInput      = "input"
	categoryPermission = "permission"
	categorySystem     = "system"
)

// An Error is a failure other than a [Refusal], with its cure.
type Error struct {
	Reason         Reason // empty unless the error refuses something
	category, cure string
	err            error
}

func badInput(format string, args ...any) *Error {
	return &Error{category: categoryInput, err: fmt.Errorf(format, args...)}
}

func denied(reason Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, category: categoryPermission, err: fmt.Errorf(format, args...)}
}

func failed(format string, args ...any) *Error {
	return &Error{category: categorySystem, err: fmt.Errorf(format, args...)}
}

func (e *Error) cured(format string, args ...any) *Error {
	e.cure = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string { return e.err.Error() }
func (e *Error) Unwrap() error { return e.err }

// Category is "permission", "input" or "system".
func (e *Error) Category() string { return e.category }

// Remedy says how to get past the error.
func (e *Error) Remedy() string { return e.cure }

// Code returns the reason.
func (e *Error) Code() string { return string(e.Reason) }

// A Refusal says why a request was not permitted. It holds names and paths,
// never values.
type Refusal struct {
	Reason Reason
	// Missing is what lies outside the ceiling, or what the nearest grant lacks.
	Missing []string
	// Needs is all that the request asks beyond the default grant.
	Needs Extras
	// Project is the root of the project that a grant would have to be for.
	Project string
	// Ceiling is the policy file that set the limit, if Reason is [OutsideCeiling].
	// It is empty for procwit's own folders, which no policy opens.
	Ceiling string

	capability Capability
	lapsed     string // the grant that would have covered the request
}

func (r *Refusal) Error() string {
	missing := strings.Join(r.Missing, ", ")
	var why string
	switch {
	case r.Reason == OutsideCeiling && r.Ceiling == "":
		why = missing + " reaches into procwit's own folders"
	case r.Reason == OutsideCeiling:
		why = r.Ceiling + " does not allow " + missing
	case r.Reason == GrantExpired:
		why = "grant " + r.lapsed + " for " + missing + " has expired"
	case r.Reason == GrantRevokedOrConsumed:
		why = "grant " + r.lapsed + " for " + missing + " was revoked or used up"
	default:
		why = "this needs a grant for " + missing
	}
	return "refused (" + string(r.Reason) + "): " + why
}

// Remedy gives the command that would grant the whole request.
func (r *Refusal) Remedy() string {
	if r.Reason == OutsideCeiling {
		if r.Ceiling == "" {
			return "No grant can allow that. Use another folder."
		}
		return "No grant can exceed the ceiling. Ask for less, or have the owner of " + r.Ceiling + " widen it."
	}
	remedy := "To allow it for this project, run: " + r.GrantCommand()
	if r.capability == Capture {
		remedy += "\nTo allow it for one command, add: " + r.Needs.shellFlags()
	}
	return remedy
}

// GrantCommand returns the shell command that grants the whole request to its
// project when it is run in the current folder.
func (r *Refusal) GrantCommand() string {
	command := "procwit policy grant " + r.Needs.shellFlags()
	if here, err := findProject("."); err != nil || here.root != r.Project {
		command += " --project " + shellquote.Join(r.Project)
	}
	return command
}

// Category is "permission".
func (*Refusal) Category() string { return categoryPermission }

// Code returns the reason.
func (r *Refusal) Code() string { return string(r.Reason) }

// MissingScope returns Missing.
func (r *Refusal) MissingScope() []string { return r.Missing }
