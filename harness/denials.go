package harness

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
)

// The kernel tells nobody but the program that it denied access to a file. So
// procwit reads the program's last words, and holds the paths there against the permit.
var (
	deniedLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)read-only file system|permission denied|not permitted|no such file|E(ROFS|ACCES|PERM|NOENT)`)
	})
	absolutePath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?:^|[^\\w./])(/[^\\s:'\"`‘’,()]+)") })
)

// explainDenials adds, to a run that failed, what confinement is known to have denied.
func (s *Session) explainDenials() {
	failed := len(s.facts.Failures) > 0 || s.facts.Ended != nil && !s.facts.Ended.Stopped && s.facts.Ended.Status != capture.Status{}
	if !failed || s.keeper.Confinement() == capture.ConfinementNone {
		return
	}
	_ = s.keeper.ReportDenials() // closing the keeper meets the same error
	const most = 5
	var notices []capture.Notice
	for line := range strings.Lines(string(new(plainText).convert(s.seen.latest))) {
		complaint := strings.ToLower(deniedLine().FindString(line))
		if complaint == "" {
			continue
		}
		matches := absolutePath().FindAllStringSubmatch(line, -1)
		// A line that begins with a path and has more begins with the program that complains.
		if len(matches) > 1 && strings.HasPrefix(line, "/") {
			matches = matches[1:]
		}
		for _, match := range matches {
			notice, denied := s.denialOf(match[1], strings.Contains(complaint, "no such") || complaint == "enoent")
			if denied && len(notices) < most && !slices.Contains(notices, notice) {
				notices = append(notices, notice)
			}
		}
	}
	for _, notice := range notices {
		s.add(notice)
	}
}

// denialOf says what the permit has against a path. A hidden one seems to be missing.
func (s *Session) denialOf(path string, missing bool) (capture.Notice, bool) {
	path, err := authority.Canonical(path)
	if err != nil || authority.Contains(s.folders.run, path) {
		return capture.Notice{}, false
	}
	for _, hidden := range s.permit.Hidden() {
		if authority.Contains(hidden, path) {
			return capture.Notice{
				Message: "confinement hides " + hidden + " from the run",
				Remedy:  "To let it read that, pass `--allow read=" + hidden + "`.",
			}, true
		}
	}
	if _, err := s.permit.CheckWrite(path); err == nil || missing {
		return capture.Notice{}, false
	}
	return capture.Notice{
		Message: "confinement does not let the run write " + path,
		Remedy:  "To allow it, name its folder under `write` in the scenario.",
	}, true
}
