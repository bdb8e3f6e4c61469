// Package fault gives every error that reaches a user a category and a remedy.
//
// Any error type takes part by having the methods Category and Remedy, so the
// packages at the bottom of the tree need not import this one.
package fault

import (
	"errors"
	"fmt"
)

// The categories. Each door maps them to its own codes.
const (
	Usage        = "usage"        // the command line or call is wrong
	Input        = "input"        // a file or value that the user gave is wrong
	Inconclusive = "inconclusive" // the evidence does not settle the question
	Permission   = "permission"   // the authority refused
	Unavailable  = "unavailable"  // a server or the daemon cannot answer now
	System       = "system"       // procwit could not do the job
	Interrupted  = "interrupted"
)

// An Error is an error with a category and a remedy.
type Error struct {
	category, remedy string
	err              error
}

// New makes an error as [fmt.Errorf] does.
func New(category, format string, args ...any) *Error {
	return &Error{category: category, err: fmt.Errorf(format, args...)}
}

// Cure sets the remedy: a whole sentence that says what to do.
func (e *Error) Cure(format string, args ...any) *Error {
	e.remedy = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string { return e.err.Error() }
func (e *Error) Unwrap() error { return e.err }

// Category returns the error's category.
func (e *Error) Category() string { return e.category }

// Remedy returns the error's remedy.
func (e *Error) Remedy() string { return e.remedy }

// A Description is an error as users see it.
type Description struct {
	Category string `json:"category"`
	Message  string `json:"message"`
	Remedy   string `json:"remedy"`
	// Reason is a stable word for programs, such as "grant_required" or "quarantined".
	Reason string `json:"reason,omitempty"`
	// Missing is the scope that a refused request lacks.
	Missing []string `json:"missing,omitempty"`
	// RetryInMS says when an unavailable server is worth asking again.
	RetryInMS int64 `json:"retry_in_ms,omitempty"`
}

type (
	curable interface {
		error
		Category() string
		Remedy() string
	}
	coded interface {
		error
		Code() string
	}
	lacking interface {
		error
		MissingScope() []string
	}
	retryable interface {
		error
		RetryInMS() int64
	}
)

// Describe gathers what err and the errors that it wraps know about themselves.
func Describe(err error) Description {
	d := Description{Category: System, Message: err.Error()}
	if e, ok := errors.AsType[curable](err); ok {
		d.Category, d.Remedy = e.Category(), e.Remedy()
	}
	if e, ok := errors.AsType[coded](err); ok {
		d.Reason = e.Code()
	}
	if e, ok := errors.AsType[lacking](err); ok {
		d.Missing = e.MissingScope()
	}
	if e, ok := errors.AsType[retryable](err); ok {
		d.RetryInMS = e.RetryInMS()
	}
	return d
}

// Err turns a description that came from another process back into an error.
func (d Description) Err() error { return described{d} }

type described struct{ d Description }

func (e described) Error() string          { return e.d.Message }
func (e described) Category() string       { return e.d.Category }
func (e described) Remedy() string         { return e.d.Remedy }
func (e described) Code() string           { return e.d.Reason }
func (e described) MissingScope() []string { return e.d.Missing }
func (e described) RetryInMS() int64       { return e.d.RetryInMS }
