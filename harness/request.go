package harness

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/keeper"
	"github.com/procwit/procwit/normalize"
	"github.com/procwit/procwit/scenarios"
)

// Request returns what running a scenario with those options asks of the authority.
func Request(s *scenarios.Scenario, options Options) (authority.Request, error) {
	network, err := authority.ParseNetwork(string(cmp.Or(s.Network, scenarios.Private)))
	if err != nil {
		return authority.Request{}, err
	}
	scope := authority.Scope{
		Read: resolveAll(s, slices.Concat(s.Watch, inputFiles(s))), Write: resolveAll(s, s.Write),
		Env: grantedVariables(s), Network: network,
		Unconfined: options.Confinement == capture.ConfinementNone || len(keeper.Confinements(network)) == 0,
	}
	if s.Dir != "" {
		scope.Write = append(scope.Write, s.Resolve(s.Dir))
	}
	caller := environment(options.environ())
	words := s.Run.Words(func(name string) (string, bool) { return s.Here, name == "HERE" })
	if len(words) > 0 {
		// A program that is not found yet may be one that the run's own set-up makes.
		// The keeper holds that against the ceiling when it starts it.
		if path, err := keeper.LookPath(words[0], caller.get("PATH"), s.Here); err == nil && options.Bind == nil {
			scope.Executables = []string{path}
		}
	}
	parameters := s.Source
	if parameters == nil {
		if parameters, err = scenarios.Marshal(s); err != nil {
			return authority.Request{}, err
		}
	}
	if options.Bind != nil {
		path, err := options.Bind.lookPath(caller)
		if err != nil {
			return authority.Request{}, err
		}
		scope.Executables = []string{path}
		parameters = fmt.Appendf(slices.Clip(parameters), "\x00%q", options.Bind.Argv)
	}
	return authority.Request{
		Capability: authority.Capture, Scope: scope, Project: s.Here, Tool: "run", Parameters: parameters,
		Command: maskedCommand(words, normalize.InheritedSecrets(options.environ(), s.Secrets)),
	}, nil
}

// inputFiles lists what procwit itself reads for a scenario.
func inputFiles(s *scenarios.Scenario) []string {
	paths := []string{s.Stdin.File}
	for _, c := range s.Copy {
		paths = append(paths, c.From)
	}
	for step := range scenarios.Walk(s.Steps) {
		if side, ok := step.Action.(scenarios.Exec); ok {
			paths = append(paths, side.Stdin.File)
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

func resolveAll(s *scenarios.Scenario, paths []string) []string {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		resolved[i] = s.Resolve(path)
	}
	return resolved
}

func maskedCommand(argv []string, secrets normalize.Secrets) string {
	return normalize.NewMasker(capture.Tee(), secrets).String(strings.Join(argv, " "))
}

// RecordRequest returns what a recording asks of the authority. The command is
// the user's own, so it goes to [authority.Authority.AuthorizeOwn].
func RecordRequest(options RecordOptions) (authority.Request, error) {
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return authority.Request{}, err
	}
	path, err := options.lookPath(dir)
	if err != nil {
		return authority.Request{}, err
	}
	return authority.Request{
		Capability: authority.Capture, Project: dir, Tool: "record", Command: maskedCommand(options.Argv, options.secrets()),
		Scope: authority.Scope{Executables: []string{path}, Read: options.Watch, Network: authority.External, Unconfined: true},
	}, nil
}

func describePermit(permit *authority.Permit) capture.Permit {
	scope := permit.Scope()
	return capture.Permit{
		Grant: permit.Grant(), Read: scope.Read, Write: scope.Write, Env: scope.Env,
		Network: scope.Network.String(), Unconfined: scope.Unconfined,
	}
}

// grantedVariables lists the variables for which a scenario needs a grant.
func grantedVariables(s *scenarios.Scenario) []string {
	names := slices.Concat(s.Inherit, s.Secrets)
	for _, variable := range s.Env {
		if authority.IsLoaderVariable(variable.Name) {
			names = append(names, variable.Name)
		}
	}
	return names
}

// checkVariables keeps a permit that was made for one scenario from running
// another that inherits more. Paths are checked where they are used.
func checkVariables(permit *authority.Permit, s *scenarios.Scenario) error {
	for _, name := range grantedVariables(s) {
		if !slices.Contains(permit.Scope().Env, name) {
			return fault.New(fault.Permission, "the permit does not cover the variable %s", name).Cure("Authorize this scenario's own request.")
		}
	}
	return nil
}
