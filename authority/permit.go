package authority

import (
	"io/fs"
	"os"
	"slices"
)

// A Permit is proof that a request was allowed. Only an [Authority] makes one;
// a nil or zero Permit permits nothing. It is safe for concurrent use.
type Permit struct {
	capability Capability
	grant      string
	scope      Scope
	policy     *policy
	guarded    *guarded
	// programs holds the executables that existed at the decision, by the path
	// that was asked for and by their canonical path.
	programs map[string]Program
}

func (p *Permit) issued() bool { return p != nil && p.policy != nil }

func errNoPermit() error {
	return denied(OutsidePermit, "refused: there is no permit").cured("Get one from Authority.Authorize.")
}

// Capability returns the kind of operation that is permitted.
func (p *Permit) Capability() Capability {
	if !p.issued() {
		return ""
	}
	return p.capability
}

// Grant names the grant that covered the request: [DefaultGrant], [CommandLineGrant] or an id.
func (p *Permit) Grant() string {
	if !p.issued() {
		return ""
	}
	return p.grant
}

// Scope returns the canonical scope that was asked for and, for a run, what
// --allow adds to it.
func (p *Permit) Scope() Scope {
	if !p.issued() {
		return Scope{}
	}
	scope := p.scope
	for _, list := range []*[]string{&scope.Executables, &scope.Read, &scope.Write, &scope.Env} {
		*list = slices.Clone(*list)
	}
	return scope
}

// Readable returns the roots that may be read, apart from what is hidden. For a
// run that is / unless a ceiling narrows it.
func (p *Permit) Readable() []string {
	switch {
	case !p.issued():
		return nil
	case p.capability == Capture:
		return p.policy.readable()
	}
	return sortedSet(p.scope.Read, p.scope.Write)
}

// Hidden returns the canonical paths that may be neither read nor written,
// whether they exist or not: credential stores and procwit's own folders, less
// what was granted by name.
func (p *Permit) Hidden() []string {
	if !p.issued() {
		return nil
	}
	return p.guarded.hiddenFrom(p.scope)
}

// CheckRead returns path in canonical form if it may be read.
func (p *Permit) CheckRead(path string) (string, error) {
	return p.check("read", path, func(canonical string) bool {
		return p.guarded.anyOpens(slices.Concat(p.Readable(), p.scope.Read, p.scope.Write), canonical)
	})
}

// CheckWrite returns path in canonical form if it may be written.
func (p *Permit) CheckWrite(path string) (string, error) {
	return p.check("write", path, func(canonical string) bool { return p.guarded.anyOpens(p.scope.Write, canonical) })
}

func (p *Permit) check(access, path string, allowed func(canonical string) bool) (string, error) {
	if !p.issued() {
		return "", errNoPermit()
	}
	canonical, err := Canonical(path)
	if err != nil || allowed(canonical) {
		return canonical, err
	}
	needs, _ := parseExtras([]string{access + "=" + canonical}, asItStands)
	if refusal := p.policy.refusal(nil, needs.scope(), p.guarded); refusal != nil {
		return "", refusal
	}
	return "", denied(OutsidePermit, "refused (%s): the permit does not let procwit %s %s", OutsidePermit, access, canonical).
		cured("If that is meant, add: %s", needs.shellFlags())
}

// A Program is an executable file as it was when it was checked.
type Program struct {
	Path string // canonical
	info fs.FileInfo
}

// Same says whether info describes the file that was checked, unchanged.
func (p Program) Same(info fs.FileInfo) bool { return sameVersion(p.info, info) }

func findProgram(path string) (Program, error) {
	canonical, err := Canonical(path)
	if err != nil {
		return Program{}, err
	}
	info, err := os.Stat(canonical)
	if err != nil {
		return Program{}, badInput("cannot run %s: %w", path, pathCause(err)).cured("Check the program's path.")
	}
	return Program{Path: canonical, info: info}, nil
}

// Program checks a program that is about to start. It must lie beneath the
// ceiling and, if the request named it, still be the same file. The caller opens
// the returned path and holds the open file against [Program.Same].
func (p *Permit) Program(path string) (Program, error) {
	if !p.issued() {
		return Program{}, errNoPermit()
	}
	if p.capability == EvidenceRead || p.capability == EvidenceWrite {
		return Program{}, denied(OutsidePermit, "refused: a permit for %s starts no program", p.capability).cured("Ask for the capability %s.", Capture)
	}
	program, err := findProgram(path)
	if err != nil {
		return Program{}, err
	}
	if refusal := p.policy.refusal(nil, Scope{Executables: []string{program.Path}}, p.guarded); refusal != nil {
		return Program{}, refusal
	}
	if within(p.guarded.all, program.Path) {
		if _, err := p.CheckRead(program.Path); err != nil {
			return Program{}, err
		}
	}
	for _, name := range [...]string{path, program.Path} {
		if checked, ok := p.programs[name]; ok && (checked.Path != program.Path || !checked.Same(program.info)) {
			return Program{}, denied(ProgramChanged, "refused (%s): %s is no longer the file that was permitted", ProgramChanged, path).
				cured("Wait until nothing is replacing it, and try again.")
		}
	}
	return program, nil
}
