package harness

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/snapshot"
	"github.com/procwit/procwit/scenarios"
)

// reachable returns a path of the run's in canonical form, if the permit lets it
// be read. A link in the workspace cannot make procwit read what the run may not.
func (s *Session) reachable(path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = s.folders.workspace + "/" + path
	}
	canonical, err := authority.Canonical(path)
	if err != nil || authority.Contains(s.folders.run, canonical) {
		return canonical, err
	}
	return s.permit.CheckRead(canonical)
}

// entry describes what is at a path, without following a link in its last element.
func (s *Session) entry(path string) (fs.FileInfo, error) {
	dir, name := filepath.Split(filepath.Clean(path))
	parent, err := s.reachable(dir + ".")
	if err != nil {
		return nil, err
	}
	return os.Lstat(filepath.Join(parent, name))
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// judgeContent reads a file into a judge of checks.
func (s *Session) judgeContent(path string, checks []scenarios.TextCheck) (*textJudge, error) {
	canonical, err := s.reachable(path)
	if err != nil {
		return nil, err
	}
	file, _, err := openRegular(canonical)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	j := newTextJudge(checks)
	_, err = io.Copy(j, file)
	return j, err
}

func (s *Session) fileProbe(path, contains string) probe {
	var next time.Time
	return func(now phase, waited time.Duration) outlook {
		// A large file is not read again for each line that the program prints.
		if rest := time.Until(next); rest > 0 && now != over {
			return outlook{again: rest}
		}
		start := time.Now()
		_, err := s.entry(path)
		met := err == nil
		if met && contains != "" {
			var j *textJudge
			j, err = s.judgeContent(path, []scenarios.TextCheck{{Relation: scenarios.Contains, Text: contains}})
			met = err == nil && j.verdicts(func(string) string { return "" })[0] == ""
		}
		if met {
			return outlook{met: true}
		} else if err != nil && fault.Describe(err).Category == fault.Permission {
			return outlook{never: err.Error()}
		}
		next = time.Now().Add(4 * time.Since(start))
		return s.unless(now, over, min(lookAgainAfter(waited), 25*time.Millisecond))
	}
}

func (s *Session) judgeFiles(checks []scenarios.FileCheck) (failures []capture.Failure) {
	for _, check := range checks {
		key := "file " + check.Path
		if problem := s.judgeEntry(check); problem != "" {
			failures = append(failures, capture.Failure{Line: check.Line, What: key, Message: problem})
			continue
		}
		if len(check.Content) == 0 {
			continue
		}
		j, err := s.judgeContent(check.Path, check.Content)
		if err != nil {
			failures = append(failures, capture.Failure{Line: check.Line, What: key, Message: err.Error()})
			continue
		}
		quote := s.quote
		if snapshot.MayHoldSecrets(check.Path, j.text) {
			quote = func(string) string { return "(text not shown: such a file may hold secrets)" }
		}
		failures = append(failures, j.failures(key, quote)...)
	}
	return failures
}

func (s *Session) judgeEntry(check scenarios.FileCheck) string {
	info, err := s.entry(check.Path)
	switch {
	case isAbsent(err) && check.Absent:
		return ""
	case isAbsent(err):
		return "it does not exist" + s.whatWasMade()
	case err != nil:
		return err.Error()
	case check.Absent:
		return "it exists"
	case check.Mode != nil && info.Mode().Perm() != check.Mode.Perm():
		return fmt.Sprintf("its mode is %o, not %o", info.Mode().Perm(), check.Mode.Perm())
	}
	return ""
}

func (s *Session) whatWasMade() string {
	var made []string
	for _, change := range s.facts.Files {
		if change.Change == capture.Created {
			made = append(made, string(change.Path))
		}
	}
	if len(made) == 0 {
		return "; the run made no file"
	}
	return "; the run made " + listOf(made)
}
