// Package draft turns the capture of a recorded session into a scenario that
// replays it: named keys, waits in place of pauses, and secret steps for passwords.
package draft

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/normalize"
	"github.com/procwit/procwit/scenarios"
)

// A Draft is a scenario in the making.
type Draft struct {
	// Piped says that the command read a pipe or a file, and not the terminal.
	Piped bool

	dir string
	// originals holds the files that the command names, as they were before it ran.
	originals map[string]scenarios.File
}

// Begin is called before argv runs in dir. It keeps the small text files that
// argv names, because a replay must start from them and the run may change them.
// A file that holds any of secrets is not kept.
func Begin(dir string, argv []string, secrets normalize.Secrets) *Draft {
	d := &Draft{dir: dir, originals: map[string]scenarios.File{}}
	masker := normalize.NewMasker(capture.Tee(), secrets)
	for _, path := range namedPaths(dir, argv) {
		if file, ok := readOriginal(dir, path); ok && masker.String(file.Content) == file.Content {
			d.originals[path] = file
		}
	}
	return d
}

// Scenario returns the text of the scenario, for a file at path.
func (d *Draft) Scenario(source capture.Source, path string) ([]byte, error) {
	var facts capture.Facts
	r := &recording{s: scenarios.New(), piped: d.Piped}
	if _, err := capture.Replay(source, capture.Tee(&facts, r)); err != nil {
		return nil, err
	}
	r.flush()
	s := r.s
	here, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	if resolved, err := filepath.EvalSymlinks(here); err == nil {
		here = resolved
	}
	for i, word := range facts.Header.Argv {
		if i == 0 && strings.Contains(word, "/") && !filepath.IsAbs(word) {
			if word = d.from(here, word); !strings.Contains(word, "/") {
				word = "./" + word
			}
		}
		s.Run.Argv = append(s.Run.Argv, r.literal(word))
	}
	d.addFiles(r, &facts, here)
	addOutcome(s, &facts)
	if busy := r.busy + facts.Duration - r.lastInput; 3*busy > s.Timeout {
		s.Timeout = (3 * busy).Truncate(time.Minute) + time.Minute
	}
	body, err := scenarios.Marshal(s)
	if err != nil {
		return nil, err
	}
	return append(heading(r), body...), nil
}

// addOutcome expects what a replay would otherwise count as a failure.
func addOutcome(s *scenarios.Scenario, facts *capture.Facts) {
	var expect scenarios.Expect
	if facts.Ended != nil && facts.Ended.Status != (capture.Status{}) {
		expect.Exit = &scenarios.Exit{Signal: facts.Ended.Status.Signal}
		if expect.Exit.Signal == "" {
			expect.Exit.Code = facts.Ended.Status.Code
		}
	}
	for _, process := range facts.Processes {
		expect.AllowLeaks = expect.AllowLeaks || process.Leaked
	}
	if expect.Exit != nil || expect.AllowLeaks {
		s.Expect, s.Golden.Wanted = &expect, true
	}
}

func heading(r *recording) []byte {
	text := []byte("# Recorded by procwit. It replays in a fresh workspace, without your HOME and variables.\n")
	if len(r.s.Secrets) > 0 {
		text = fmt.Appendf(text, "# Set %s, and run with --allow env=%s.\n", strings.Join(r.s.Secrets, " and "), strings.Join(r.s.Secrets, " --allow env="))
	}
	for _, note := range r.notes {
		text = fmt.Appendf(text, "# To do: %s.\n", note)
	}
	return text
}
