package scenarios

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"
)

// A grammar holds the forms that others refer to.
type grammar struct {
	scenario  form[Scenario]
	step      form[Step]
	condition form[Condition]
	event     form[Condition]
	pattern   form[Pattern]
	checks    form[[]TextCheck]
}

var language = sync.OnceValue(func() *grammar {
	g := &grammar{pattern: patternForm(), checks: checksForm()}
	g.condition, g.event = conditionForms()
	g.step = g.stepForm()
	g.scenario = g.scenarioForm()
	return g
})

// lazy builds a form when a scenario first uses it, so that start-up does not pay for the whole language.
func lazy[T any](build func() form[T]) form[T] {
	get := sync.OnceValue(build)
	return form[T]{
		read:   func(n *node, into *T) *Error { return get().read(n, into) },
		write:  func(value *T) *node { return get().write(value) },
		schema: func(d definitions) *schema { return get().schema(d) },
	}
}

func (g *grammar) scenarioForm() form[Scenario] {
	type s = Scenario
	o := fields(
		key("name", "What reports call the scenario. The default is the file's name.", func(s *s) *string { return &s.Name }, label()),
		key("run", "The program: a list is its argv, and a string runs under sh -c.", func(s *s) *Command { return &s.Run }, command()).needed(),
		key("program", "The name under which versus binds its commands. The default is the first word of a run list.", func(s *s) *string { return &s.Program }, commandName()),
		key("terminal", "The terminal's size, 80x24 by default, or false to run on pipes.", func(s *s) **Size { return &s.Terminal }, terminal()),
		key("stdin", "What a run on pipes reads: text, or {file: PATH}.", func(s *s) *Input { return &s.Stdin }, input()),
		key("dir", "A real folder to work in, in place of a fresh workspace. Needs a grant.", func(s *s) *string { return &s.Dir }, anyPath()),
		key("copy", "Files and folders to copy into the workspace from beside the scenario.", func(s *s) *[]Copy { return &s.Copy }, lazy(copies)),
		key("files", "Files to write into the workspace, by path. A path that ends in / is a folder.", func(s *s) *[]File { return &s.Files }, lazy(files)),
		key("env", "Variables to set.", func(s *s) *[]Variable { return &s.Env }, variables(variableName(), text().where(withoutNUL))),
		key("inherit", "Names of variables to take from the caller. Needs a grant.", func(s *s) *[]string { return &s.Inherit }, oneOrMany(variableName())),
		key("secrets", "Names of variables to take from the caller and to mask. Needs a grant.", func(s *s) *[]string { return &s.Secrets }, oneOrMany(variableName())),
		key("write", "More folders that the run may write. Needs a grant.", func(s *s) *[]string { return &s.Write }, oneOrMany(anyPath())),
		key("network", "What the run may connect to. More than private needs a grant.", func(s *s) *Network { return &s.Network },
			choice[Network]("network", string(Private), string(Loopback), string(External))),
		key("repeatable", "Allows more than one run although the scenario writes a real folder.", func(s *s) *bool { return &s.Repeatable }, boolean()),
		key("watch", "More folders whose changes are recorded.", func(s *s) *[]string { return &s.Watch }, oneOrMany(anyPath())),
		key("ignore", "Globs of files whose changes are not recorded.", func(s *s) *[]string { return &s.Ignore }, oneOrMany(someText().where(checkGlob))),
		key("timeout", "The longest that the whole run may take. The default is 30s.", func(s *s) *time.Duration { return &s.Timeout }, positiveDuration()),
		key("idle_timeout", "The longest that the program may stay silent while it is waited for.", func(s *s) *time.Duration { return &s.IdleTimeout }, duration()),
		key("settle", "How long descendants may outlive the program before they are leaks. The default is 100ms.", func(s *s) *time.Duration { return &s.Settle }, duration()),
		key("stable_for", "How long a screen must be unchanged to count as still. The default is 50ms.", func(s *s) *time.Duration { return &s.StableFor }, duration()),
		key("normalize", "Kinds of difference that comparisons overlook.", func(s *s) *[]Rule { return &s.Normalize }, lazy(rules)),
		key("golden", "true, or the dimensions to pin, for a golden beside expect.", func(s *s) *Golden { return &s.Golden }, lazy(golden)),
		key("shims", "Fake commands, first on PATH: a list of routes for each name.", func(s *s) *[]Shim { return &s.Shims }, lazy(g.shims)),
		key("http", "Routes of the server at HTTP_URL.", func(s *s) *[]HTTPRoute { return &s.HTTP }, lazy(g.httpRoutes)),
		key("websocket", "Routes of the server at WS_URL.", func(s *s) *[]WebSocketRoute { return &s.WebSocket }, lazy(g.webSocketRoutes)),
		key("steps", "What to do to the program, in order.", func(s *s) *[]Step { return &s.Steps }, g.steps()),
		key("expect", "What must be true once the run has ended.", func(s *s) **Expect { return &s.Expect }, optional(lazy(g.expect))),
	)
	o.base = defaults()
	return o.form().then(checkScenario).refined(func(s *schema) {
		s.Properties["$schema"] = &schema{Type: "string"}
		s.PatternProperties = definitions{"^" + extensionPrefix: {Description: "Ignored: a place for anchors."}}
	})
}

func command() form[Command] {
	argv := notEmpty(list(text().where(withoutNUL))).where(func(argv []string) *Error {
		if argv[0] == "" {
			return problem("the program's name is empty").cure("Begin the list with the program.")
		}
		return nil
	})
	return either(yaml.SequenceNode,
		part(func(c *Command) *[]string { return &c.Argv }, argv),
		part(func(c *Command) *string { return &c.Shell }, anyPath()),
		func(c *Command) bool { return c.Shell == "" })
}

func terminal() form[*Size] {
	short := scalar("a size or false", func(s string) (*Size, *Error) {
		switch on, err := parseBool(s); {
		case err != nil:
			size, err := parseSize(s)
			return &size, err
		case on:
			return defaults().Terminal, nil
		}
		return nil, nil
	}, func(size *Size) *node {
		if size == nil {
			return word("false")
		}
		return word(size.String())
	}, func() *schema { return anyOf(&schema{Type: "boolean"}, sizeSchema()) })
	// The mapping is read over the default size, so that it may give one side alone.
	return either(yaml.ScalarNode, short, part(func(size **Size) *Size { return *size }, sizeFields().form()), always)
}

func input() form[Input] {
	return either(yaml.MappingNode,
		fields(key("file", "A file beside the scenario.", func(i *Input) *string { return &i.File }, anyPath()).needed()).form(),
		part(func(i *Input) *string { return &i.Text }, text()),
		func(i *Input) bool { return i.File != "" })
}

func variables(name, value form[string]) form[[]Variable] {
	return byName(part(func(v *Variable) *string { return &v.Name }, name), part(func(v *Variable) *string { return &v.Value }, value))
}

func copies() form[[]Copy] {
	return oneOrMany(fields(
		key("from", "A file or folder beside the scenario.", func(c *Copy) *string { return &c.From }, anyPath()).needed(),
		key("to", "Its path in the workspace. The default is its own name.", func(c *Copy) *string { return &c.To }, innerPath()),
	).short().where(func(c Copy) *Error {
		if !filepath.IsLocal(c.Target()) {
			return problem("%s has no name of its own in the workspace", quote(c.From)).cure("Write it as {from: …, to: NAME}.")
		}
		return nil
	}))
}

func files() form[[]File] {
	mode := permissions().where(func(mode fs.FileMode) *Error {
		if mode == 0 {
			return problem("a file cannot be written with no permissions at all").cure("Give a mode such as 200, or run chmod in the scenario.")
		}
		return nil
	})
	file := fields(
		key("content", "The file's text.", func(f *File) *string { return &f.Content }, text()).needed(),
		key("mode", "Its permissions in octal. The default is 644, and 755 for a folder or a #! script.", func(f *File) *fs.FileMode { return &f.Mode }, mode),
	).short().where(func(f File) *Error {
		if f.IsDir() && f.Content != "" {
			return problem("a folder has no content").cure(`Give it "", or remove the slash from its path.`)
		}
		return nil
	})
	return byName(part(func(f *File) *string { return &f.Path }, innerPath()), file).then(checkFiles)
}

// checkFiles refuses paths that cannot all exist together.
func checkFiles(n *node, files *[]File) *Error {
	isDir := map[string]bool{".": true}
	for i, file := range *files {
		for path, dir := filepath.Clean(file.Path), file.IsDir(); ; path, dir = filepath.Dir(path), true {
			wasDir, seen := isDir[path]
			if seen && (!wasDir || !dir) {
				return problem("%s collides with another entry", quote(file.Path)).at(n.Content[2*i].Line).
					cure("Name each file once, and none as the folder of another.")
			}
			if seen {
				break
			}
			isDir[path] = dir
		}
	}
	return nil
}

func checkGlob(glob string) *Error {
	if !doublestar.ValidatePattern(glob) {
		return problem("%s is not a glob", quote(glob)).cure("Close each [ and {, or put a backslash before it.")
	}
	return nil
}

func rules() form[[]Rule] {
	return oneOrMany(either(yaml.MappingNode,
		fields(
			key("match", "A regular expression for text that may differ.", func(r *Rule) *string { return &r.Match }, regex()).needed(),
			key("as", "What a golden calls such text.", func(r *Rule) *string { return &r.As }, label()),
		).form(),
		part(func(r *Rule) *string { return &r.Name }, choice[string]("rule", "timestamps", "durations", "uuids", "addresses")),
		func(r *Rule) bool { return r.Name == "" }))
}

func golden() form[Golden] {
	dimension := choice[string]("dimension", strings.Fields("exit output screens input files processes ports calls leaks")...)
	return either(yaml.SequenceNode,
		convert(notEmpty(list(dimension)), func(d []string) Golden { return Golden{true, d} }, func(g Golden) []string { return g.Dimensions }),
		part(func(g *Golden) *bool { return &g.Wanted }, boolean()),
		func(g *Golden) bool { return len(g.Dimensions) > 0 })
}

// extensionPrefix begins top-level keys that are ignored, and so can hold anchors.
const extensionPrefix = "x-"

func withoutExtensions(n *node) *node {
	if n.Kind != yaml.MappingNode {
		return n
	}
	kept := *n
	kept.Content = slices.Grow([]*node{}, len(n.Content))
	for key, value := range entries(n) {
		if !strings.HasPrefix(key.Value, extensionPrefix) && key.Value != "$schema" {
			kept.Content = append(kept.Content, key, value)
		}
	}
	return &kept
}
