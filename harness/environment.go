package harness

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/scenarios"
)

// An environment is a list of NAME=VALUE, with each name once.
type environment []string

func (e environment) index(name string) int {
	return slices.IndexFunc(e, func(entry string) bool {
		return len(entry) > len(name) && entry[len(name)] == '=' && strings.HasPrefix(entry, name)
	})
}

func (e environment) lookup(name string) (string, bool) {
	if i := e.index(name); i >= 0 {
		return e[i][len(name)+1:], true
	}
	return "", false
}

func (e environment) get(name string) string {
	value, _ := e.lookup(name)
	return value
}

func (e *environment) set(name, value string) {
	if i := e.index(name); i >= 0 {
		(*e)[i] = name + "=" + value
	} else {
		*e = append(*e, name+"="+value)
	}
}

// with returns a copy in which the variables of other take precedence.
func (e environment) with(other environment) environment {
	merged := slices.Clone(e)
	for _, entry := range other {
		name, value, _ := strings.Cut(entry, "=")
		merged.set(name, value)
	}
	return merged
}

func (e environment) names() []string {
	names := make([]string, len(e))
	for i, entry := range e {
		names[i], _, _ = strings.Cut(entry, "=")
	}
	return names
}

// toolchains lists the variables by which programs on the caller's PATH find
// their files, each with its default below HOME. A private HOME would lose those.
var toolchains = [...]struct{ name, inHome string }{
	{"ASDF_DATA_DIR", ".asdf"},
	{"CARGO_HOME", ".cargo"},
	{"GOMODCACHE", "go/pkg/mod"},
	{"GOROOT", ""},
	{"GOTOOLCHAIN", ""},
	{"JAVA_HOME", ""},
	{"MISE_DATA_DIR", ".local/share/mise"},
	{"NVM_DIR", ".nvm"},
	{"PYENV_ROOT", ".pyenv"},
	{"PYENV_VERSION", ""},
	{"RBENV_ROOT", ".rbenv"},
	{"RUSTUP_HOME", ".rustup"},
	{"RUSTUP_TOOLCHAIN", ""},
	{"VOLTA_HOME", ".volta"},
}

// inheritedFrom returns what a run takes from its caller: PATH, what toolchains
// need, and the variables that its permit names.
func inheritedFrom(caller environment, permitted []string, s *scenarios.Scenario) (environment, error) {
	inherited := environment{"PATH=" + cmp.Or(caller.get("PATH"), "/usr/local/bin:/usr/bin:/bin")}
	for _, toolchain := range toolchains {
		if value := caller.get(toolchain.name); value != "" {
			inherited.set(toolchain.name, value)
		} else if dir := toolchainDefault(caller, toolchain.name, toolchain.inHome); dir != "" {
			inherited.set(toolchain.name, dir)
		}
	}
	for _, name := range permitted {
		if value, ok := caller.lookup(name); ok {
			inherited.set(name, value)
		} else if slices.Contains(s.Secrets, name) {
			return nil, fault.New(fault.Input, "the secret %s is not set", name).Cure("Set it in the environment in which procwit runs.")
		}
	}
	return inherited, nil
}

func toolchainDefault(caller environment, name, inHome string) string {
	dir := filepath.Join(caller.get("HOME"), inHome)
	if paths := filepath.SplitList(caller.get("GOPATH")); name == "GOMODCACHE" && len(paths) > 0 {
		dir = filepath.Join(paths[0], "pkg", "mod")
	}
	if inHome == "" || !filepath.IsAbs(dir) {
		return ""
	}
	if _, err := os.Stat(dir); err != nil {
		return ""
	}
	return dir
}

// lookup returns the names that procwit expands.
func (s *Session) lookup(name string) (string, bool) {
	s.naming.Lock()
	defer s.naming.Unlock()
	return s.names.lookup(name)
}

func (s *Session) save(name, value string) {
	s.naming.Lock()
	defer s.naming.Unlock()
	s.names.set(name, value)
}

func (s *Session) expand(text string) string { return scenarios.Expand(text, s.lookup) }

// environment returns the variables of a program that starts now, and those of
// them that did not come from the caller.
func (s *Session) environment() (all, own environment) {
	own = environment{"HOME=" + s.folders.home, "TMPDIR=" + s.folders.temp, "TERM=xterm-256color", "LANG=C.UTF-8", "TZ=UTC"}
	own = slices.DeleteFunc(own, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return s.inherited.index(name) >= 0
	})
	s.naming.Lock()
	own = own.with(s.names)
	s.naming.Unlock()
	for _, variable := range s.scenario.Env {
		own.set(variable.Name, s.expand(variable.Value))
	}
	all = s.inherited.with(own)
	all.set("PATH", strings.Join(append(slices.Clip(s.firstOnPath), all.get("PATH")), ":"))
	return all, own
}
