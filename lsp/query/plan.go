package query

import (
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/lsp/catalog"
	"github.com/procwit/procwit/lsp/internal/disk"
)

// maxProjects bounds the servers that a folder in a request may start.
const maxProjects = maxServers

// A plan divides a request among servers.
type plan struct {
	jobs []*job
	// skipped says why some files in a folder have no server.
	skipped  []error
	catalogs map[string]*catalog.Catalog // by folder
}

func planFor(request Request) (*plan, error) {
	p := &plan{catalogs: map[string]*catalog.Catalog{}}
	for _, path := range request.files() {
		var err error
		if (request.Kind == Diagnostics || request.Kind == Search) && isFolder(path) {
			err = p.addFolder(path)
		} else if err = request.checkFile(path); err == nil {
			err = p.addFile(filepath.Dir(path), path)
		}
		if err != nil {
			return nil, err
		}
	}
	// A stray script is no part of the project that a search is about.
	if request.Kind == Search && slices.ContainsFunc(p.jobs, func(j *job) bool { return j.marked }) {
		p.jobs = slices.DeleteFunc(p.jobs, func(j *job) bool { return !j.marked })
	}
	switch {
	case len(p.jobs) > maxProjects:
		return nil, fault.New(fault.Input, "the paths hold %d projects, and one query takes at most %d", len(p.jobs), maxProjects).Cure("Name fewer or smaller folders.")
	case len(p.jobs) > 0:
		return p, nil
	case len(p.skipped) > 0:
		return nil, p.skipped[0]
	}
	return nil, fault.New(fault.Input, "%s holds no file of a known language", request.files()[0]).Cure("`procwit doctor` lists the languages.")
}

func (p *plan) catalog(dir string) (c *catalog.Catalog, err error) {
	if p.catalogs[dir] == nil {
		p.catalogs[dir], err = catalog.Load(dir)
	}
	return p.catalogs[dir], err
}

// addFile gives a file to its server, by the catalog of a folder.
func (p *plan) addFile(dir, path string) error {
	servers, err := p.catalog(dir)
	if err != nil {
		return err
	}
	target, err := servers.Locate(path)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(p.jobs, func(j *job) bool { return j.target == target })
	if i < 0 {
		i, p.jobs = len(p.jobs), append(p.jobs, &job{target: target, set: servers.Variables(target.ID), marked: servers.Marked(target)})
	}
	p.jobs[i].files = append(p.jobs[i].files, path)
	return nil
}

// addFolder adds the sources in a folder, without fixtures and other people's code.
func (p *plan) addFolder(dir string) error {
	servers, err := p.catalog(dir)
	if err != nil {
		return err
	}
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			p.skip(err)
		case entry.IsDir() && path != dir && (entry.Name() == "testdata" || entry.Name() == "vendor" || !disk.IsSourceFolder(path)):
			return filepath.SkipDir
		case entry.Type().IsRegular() && servers.Serves(path):
			if err := p.addFile(dir, path); err != nil {
				p.skip(err)
			}
		}
		return nil
	})
}

func (p *plan) skip(err error) {
	if !slices.ContainsFunc(p.skipped, func(other error) bool { return other.Error() == err.Error() }) {
		p.skipped = append(p.skipped, err)
	}
}
