package scenarios

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Load reads and checks the scenario in a file. Its errors are of type [*Error].
func Load(path string) (*Scenario, error) {
	source, err := readSource(path)
	if err != nil {
		cause := err
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			cause = pathErr.Err
		}
		return nil, &Error{Path: path, Message: "cannot read the scenario: " + cause.Error(), Cure: "Name a YAML file that you can read.", cause: err}
	}
	return Parse(path, source)
}

func readSource(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxSource+1))
}

// Parse is [Load] for a text that has been read already. path gives the
// scenario its folder and its default name, and need not exist.
func Parse(path string, source []byte) (*Scenario, error) {
	s := defaults()
	source, root, err := parse(source)
	if err == nil {
		err = language().scenario.read(withoutExtensions(root), &s)
	}
	if err != nil {
		err.Path = path
		return nil, err
	}
	s.Path, s.Source = path, source
	s.Here = folderOf(path)
	if s.Name == "" && path != "" {
		name := filepath.Base(path)
		s.Name = strings.TrimSuffix(strings.TrimSuffix(name, filepath.Ext(name)), ".procwit")
	}
	return &s, nil
}

// folderOf returns the absolute folder in which the system finds path.
func folderOf(path string) string {
	dir, _ := filepath.Split(path)
	if strings.Contains(dir, "..") { // after a link, that is not the lexical parent
		if cwd, err := os.Getwd(); err == nil && !filepath.IsAbs(dir) {
			dir = cwd + "/" + dir
		}
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			return resolved
		}
	}
	if absolute, err := filepath.Abs(dir); err == nil {
		return absolute
	}
	return filepath.Clean(dir)
}

func parse(source []byte) ([]byte, *node, *Error) {
	source, err := cleanSource(source)
	if err != nil {
		return nil, nil, err
	}
	root, err := parseYAML(source)
	return source, root, err
}

// ParseStep reads one step, such as `press: Enter` or {"line": "hi"}.
func ParseStep(source []byte) (Step, error) {
	var step Step
	_, root, err := parse(source)
	if err == nil {
		err = language().step.read(root, &step)
	}
	return step, orNil(err)
}

// orNil keeps a nil *Error from becoming an error that is not nil.
func orNil(err *Error) error {
	if err == nil {
		return nil
	}
	return err
}

// Validate checks a scenario that was built or changed in Go, as [Load] checks a file.
func (s *Scenario) Validate() error {
	_, err := s.tree()
	return orNil(err)
}

// tree writes the scenario, and makes sure that it reads back the same.
func (s *Scenario) tree() (*node, *Error) {
	f := language().scenario
	written, again := f.write(s), defaults()
	err := f.read(written, &again)
	if err == nil {
		err = firstChange(written, f.write(&again))
	}
	if err != nil {
		err.Path = s.Path
	}
	return written, err
}

// firstChange finds a value that reading would respell, such as the signal "sigterm".
func firstChange(given, usual *node) *Error {
	if given.Value != usual.Value || len(given.Content) != len(usual.Content) {
		return problem("%s is not in its usual form", shorten(flow(given), 60)).cure("Write %s.", shorten(flow(usual), 200))
	}
	for i := range given.Content {
		if err := firstChange(given.Content[i], usual.Content[i]); err != nil {
			return err
		}
	}
	return nil
}

// Marshal checks a scenario and writes it as YAML, without the keys that have their default.
func Marshal(s *Scenario) ([]byte, error) {
	root, err := s.tree()
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	block(&out, root, "")
	return []byte(out.String()), nil
}

// String spells the step on one line for a report, such as `wait: "Project name:"`.
// A long one is cut.
func (s Step) String() string {
	const longest = 120
	switch action := s.Action.(type) { // nested steps are reported by themselves
	case Repeat:
		if action.Until != nil {
			return shorten("repeat until "+Describe(action.Until), longest)
		}
		return "repeat"
	case Choose:
		var waits []string
		for _, condition := range s.Conditions() {
			waits = append(waits, Describe(condition))
		}
		return shorten("choose: "+strings.Join(waits, " or "), longest)
	case Exec:
		s.Action = Exec{Command: action.Command}
	}
	return shorten(flowEntries(language().step.write(&s)), longest)
}

// Describe spells a condition as a scenario does, such as `{screen: Ready}`.
func Describe(condition Condition) string {
	if _, ok := condition.(ForCheckpoint); ok {
		return flow(language().event.write(&condition))
	}
	return flow(language().condition.write(&condition))
}

// Schema returns the JSON Schema of scenarios, with which editors complete and check them.
func Schema() []byte {
	d := definitions{}
	s := language().scenario.schema(d)
	s.Schema, s.Title, s.Defs = "https://json-schema.org/draft/2020-12/schema", "procwit scenario", d
	text, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		panic(err) // the schema does not depend on any input
	}
	return append(text, '\n')
}
