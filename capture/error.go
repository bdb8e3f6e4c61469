package capture

import (
	"errors"
	"io/fs"
	"syscall"
)

// An Error says why a capture could not be read or written, and what to do.
type Error struct {
	Path    string
	Err     error
	cure    string
	writing bool
}

func (e *Error) Error() string {
	cause := e.Err
	if pathErr, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = pathErr.Err
	}
	if e.writing {
		return "cannot write the capture " + e.Path + ": " + cause.Error()
	}
	return "cannot read the capture " + e.Path + ": " + cause.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// Remedy says how to get past the error.
func (e *Error) Remedy() string { return e.cure }

// Category is "input" when the path or the file is at fault, else "system".
func (e *Error) Category() string {
	if e.writing && !badPath(e.Err) {
		return "system"
	}
	return "input"
}

var errNotCapture = errors.New("the file there is not a capture")

func badPath(err error) bool {
	for _, cause := range []error{fs.ErrNotExist, fs.ErrPermission, syscall.EISDIR, syscall.ENOTDIR, errNotCapture} {
		if errors.Is(err, cause) {
			return true
		}
	}
	return false
}

func writeError(path string, err error) error {
	cure := "Free some space, or write the capture to another disk."
	if badPath(err) {
		cure = "Name a new file, or an old capture, in a folder that exists and that you can write."
	}
	return &Error{Path: path, Err: err, cure: cure, writing: true}
}
