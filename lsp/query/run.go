package query

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/lsp/catalog"
	"github.com/procwit/procwit/lsp/internal/text"
)

const (
	// One request to a server names at most this many files, and this many bytes of their paths.
	batchFiles, batchBytes = 32, 32 << 10
	maxName                = 1024
	maxDoubts              = 5
)

// Run answers a request. It checks the request against the files before it starts any server.
func Run(ctx context.Context, ask Asker, request Request) (*Result, error) {
	if request.Kind == Search {
		request.Path = cmp.Or(request.Path, ".")
	}
	if err := request.check(); err != nil {
		return nil, err
	}
	if err := request.canonicalize(); err != nil {
		return nil, err
	}
	plan, err := planFor(request)
	if err != nil {
		return nil, err
	}
	result := &Result{}
	for _, job := range plan.jobs {
		for _, part := range job.requests(request) {
			answer, err := ask(ctx, job.target, job.set, part)
			if err != nil {
				return nil, err
			}
			result.add(answer)
		}
	}
	for _, skipped := range plan.skipped {
		result.doubt("%v, so its files were left out", skipped)
	}
	result.sort(request)
	return result, nil
}

func (r Request) hasPosition() bool {
	return slices.Contains([]Kind{Definition, References, Implementation, Hover, Callers, Rename}, r.Kind)
}

func (r Request) files() []string {
	if r.Kind == Diagnostics {
		return r.Paths
	}
	return []string{r.Path}
}

func (r Request) check() error {
	switch {
	case !r.hasPosition() && r.Kind != Symbols && r.Kind != Search && r.Kind != Diagnostics:
		return fault.New(fault.Usage, "%.40q is not a kind of query", r.Kind).
			Cure("Use definition, references, implementation, hover, callers, rename, symbols, search or diagnostics.")
	case len(r.files()) == 0 || slices.Contains(r.files(), ""):
		return fault.New(fault.Usage, "%s needs a path", r.Kind).Cure("Name a file.")
	case (r.Kind == Search || r.Kind == Rename) && (strings.TrimSpace(r.Name) == "" || len(r.Name) > maxName):
		return fault.New(fault.Usage, "%s needs a name of 1 to %d bytes", r.Kind, maxName).Cure("Give a name.")
	case r.TimeoutMS < 0:
		return fault.New(fault.Usage, "the timeout is negative").Cure("Leave it out for the default.")
	}
	return nil
}

func (r *Request) canonicalize() (err error) {
	if r.Dir, err = authority.Canonical(cmp.Or(r.Dir, ".")); err != nil {
		return err
	}
	paths := slices.Clone(r.files())
	for i, path := range paths {
		if !filepath.IsAbs(path) {
			path = r.Dir + "/" + path // Join would resolve ".." before links
		}
		if paths[i], err = authority.Canonical(path); err != nil {
			return err
		}
	}
	if r.Kind == Diagnostics {
		r.Paths = paths
	} else {
		r.Path = paths[0]
	}
	return nil
}

// checkFile finds what is wrong with a file that a request names, without a server.
func (r Request) checkFile(path string) error {
	f, err := readFile(path)
	if err == nil && r.hasPosition() {
		_, err = f.position(r.Line, r.Column, text.UTF32)
	}
	return err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// A job is one server's share of a request.
type job struct {
	target catalog.Target
	set    []string
	marked bool
	files  []string
}

func (j *job) requests(request Request) (parts []Request) {
	if request.Kind != Diagnostics {
		request.Path = j.files[0] // some servers load a project only for an open file
		return []Request{request}
	}
	slices.Sort(j.files)
	size := 0
	for _, path := range slices.Compact(j.files) {
		if len(parts) == 0 || len(parts[len(parts)-1].Paths) == batchFiles || size > batchBytes {
			request.Paths, size = nil, 0
			parts = append(parts, request)
		}
		last := &parts[len(parts)-1]
		last.Paths, size = append(last.Paths, path), size+len(path)
	}
	return parts
}

// doubt marks the result as unconfirmed.
func (r *Result) doubt(format string, args ...any) {
	const separator, more = "; ", "and more"
	reason := strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " ")
	switch {
	case r.Unconfirmed == "":
		r.Unconfirmed = reason
	case strings.Contains(r.Unconfirmed, reason) || strings.HasSuffix(r.Unconfirmed, more):
	case strings.Count(r.Unconfirmed, separator)+1 >= maxDoubts:
		r.Unconfirmed += separator + more
	default:
		r.Unconfirmed += separator + reason
	}
}

func (r *Result) add(part *Result) {
	r.Locations, r.Symbols = extend(r.Locations, part.Locations), extend(r.Symbols, part.Symbols)
	r.Diagnostics, r.Edits = extend(r.Diagnostics, part.Diagnostics), extend(r.Edits, part.Edits)
	r.Hover = cmp.Or(r.Hover, part.Hover)
	if part.Unconfirmed != "" {
		r.doubt("%s", part.Unconfirmed)
	}
}

// extend keeps an empty list apart from none.
func extend[T any](list, more []T) []T {
	if list == nil {
		return more
	}
	return append(list, more...)
}

// sort gives the same order whatever the server's was. A search lists exact matches first.
func (r *Result) sort(request Request) {
	slices.SortStableFunc(r.Locations, Location.compare)
	slices.SortStableFunc(r.Diagnostics, func(a, b Diagnostic) int { return cmp.Or(a.compare(b.Location), cmp.Compare(a.Message, b.Message)) })
	inexact := func(s Symbol) int {
		if request.Kind == Search && s.Name != request.Name {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(r.Symbols, func(a, b Symbol) int { return cmp.Or(inexact(a)-inexact(b), a.compare(b.Location)) })
	r.Locations, r.Diagnostics, r.Symbols = slices.Compact(r.Locations), slices.Compact(r.Diagnostics), slices.Compact(r.Symbols)
}

func (l Location) compare(other Location) int {
	return cmp.Or(cmp.Compare(l.Path, other.Path), cmp.Compare(l.Line, other.Line), cmp.Compare(l.Column, other.Column))
}
