package scenarios

import (
	"cmp"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// commandChecks are the keys of expect that a side command has too.
func (g *grammar) commandChecks() []field[Expect] {
	checks := named("checks", &g.checks)
	return []field[Expect]{
		key("exit", "A code, a signal, nonzero or any. The default is 0.", func(e *Expect) **Exit { return &e.Exit }, optional(exit())),
		key("output", "Text that must occur in all that was printed, or other checks of it.", func(e *Expect) *[]TextCheck { return &e.Output }, checks),
		key("stdout", "Checks of the exact standard output, on pipes.", func(e *Expect) *[]TextCheck { return &e.Stdout }, checks),
		key("stderr", "Checks of the exact standard error, on pipes.", func(e *Expect) *[]TextCheck { return &e.Stderr }, checks),
	}
}

func (g *grammar) expect() form[Expect] {
	processes := oneOrMany(part(func(c *ProcessCheck) *Invocation { return &c.Process }, invocation()).lined(func(c *ProcessCheck) *int { return &c.Line }))
	ports := part(func(c *PortsCheck) *[]int { return &c.Ports }, oneOrMany(port())).lined(func(c *PortsCheck) *int { return &c.Line })
	leaks := convert(choice[string]("value", "fail", "allow"), func(s string) bool { return s == "allow" }, func(bool) string { return "allow" })
	return fields(append(g.commandChecks(),
		key("screen", "Checks of the final screen.", func(e *Expect) *[]TextCheck { return &e.Screen }, named("checks", &g.checks)),
		key("files", "Checks of files as the run leaves them, by path.", func(e *Expect) *[]FileCheck { return &e.Files }, lazy(g.fileChecks)),
		key("ran", `Programs that must have run, such as git or "git commit".`, func(e *Expect) *[]ProcessCheck { return &e.Ran }, processes),
		key("never_ran", "Programs that must not have run.", func(e *Expect) *[]ProcessCheck { return &e.NeverRan }, processes),
		key("ports", "Ports on which the run must have listened. An empty list means none.", func(e *Expect) **PortsCheck { return &e.Ports }, optional(ports)),
		key("calls", "Calls of stand-ins that must have been made, and how often.", func(e *Expect) *[]CallCheck { return &e.Calls }, lazy(callChecks)),
		key("order", "Events that must occur in this order, or several such lists.", func(e *Expect) *[]Order { return &e.Order }, lazy(g.orders)),
		key("leaks", "allow lets processes outlive the program. They are still ended.", func(e *Expect) *bool { return &e.AllowLeaks }, leaks),
	)...).form()
}

func exit() form[Exit] {
	const highest = 255
	short := scalar("an exit code or a signal", func(s string) (Exit, *Error) {
		if class := ExitClass(s); class == AnyExit || class == NonzeroExit {
			return Exit{Class: class}, nil
		}
		if code, err := parseInteger(s, 0, highest); err == nil {
			return Exit{Code: code}, nil
		}
		if name, err := parseSignal(s); err == nil {
			return Exit{Signal: name}, nil
		}
		return Exit{}, unknown("exit status", s, append(signalNames(), string(NonzeroExit), string(AnyExit))).
			cure("Write a code from 0 to %d, a signal such as TERM, `nonzero` or `any`.", highest)
	}, func(e Exit) *node { return word(cmp.Or(e.Signal, string(e.Class), strconv.Itoa(e.Code))) },
		func() *schema {
			return anyOf(integerSchema(0, highest), signalSchema(), enumSchema(string(NonzeroExit), string(AnyExit)))
		})
	long := exclusive(fields(
		key("code", "The exit code.", func(e *Exit) *int { return &e.Code }, integer(0, highest)),
		key("signal", "The signal that ended the program.", func(e *Exit) *string { return &e.Signal }, signal()),
	).form(), "code", "signal")
	return either(yaml.ScalarNode, short, long, always).lined(func(e *Exit) *int { return &e.Line })
}

// exclusive allows an object only one of some keys.
func exclusive[T any](f form[T], keys ...string) form[T] {
	return f.then(func(n *node, _ *T) *Error {
		given := slices.DeleteFunc(slices.Clone(keys), func(name string) bool { return keyOf(n, name) == nil })
		if len(given) > 1 {
			return problem("%q and %q do not go together", given[0], given[1]).at(keyOf(n, given[1]).Line).cure("Keep one of them.")
		}
		return nil
	}).refined(func(s *schema) {
		for i, first := range keys {
			for _, second := range keys[i+1:] {
				s.AllOf = append(s.AllOf, &schema{Not: &schema{Required: []string{first, second}}})
			}
		}
	})
}

// relation is the key for the checks with one relation.
func relation(name Relation, help string, value form[string]) field[[]TextCheck] {
	many := oneOrMany(part(func(c *TextCheck) *string { return &c.Text }, value).then(func(n *node, c *TextCheck) *Error {
		c.Line, c.Relation = n.Line, name
		return nil
	}))
	own := func(all *[]TextCheck) *[]TextCheck {
		return new(slices.DeleteFunc(slices.Clone(*all), func(c TextCheck) bool { return c.Relation != name }))
	}
	f := key(string(name), help, own, many)
	f.read = func(n *node, all *[]TextCheck) *Error {
		var more []TextCheck
		err := many.read(n, &more)
		*all = append(*all, more...)
		return err
	}
	f.same = func(all, _ *[]TextCheck) bool { return len(*own(all)) == 0 }
	return f
}

func relations() []field[[]TextCheck] {
	occurring := text().where(func(s string) *Error {
		if s == "" {
			return problem("empty text occurs everywhere").cure(`To demand that there is no text, write {equals: ""}.`)
		}
		return nil
	}).refined(func(s *schema) { s.MinLength = new(1) })
	return []field[[]TextCheck]{
		relation(Contains, "Text that must occur.", occurring),
		relation(Lacks, "Text that must not occur.", occurring),
		relation(Equals, "The whole text.", text()),
		relation(Matches, "A regular expression that must match.", regex()),
	}
}

func checksForm() form[[]TextCheck] {
	return lazy(func() form[[]TextCheck] {
		return fields(relations()...).short().where(func(checks []TextCheck) *Error {
			if len(checks) == 0 {
				return problem("nothing is checked").cure(`Give some text, or {equals: ""} to demand that there is none.`)
			}
			return nil
		}).refined(func(s *schema) { s.MinItems, s.MinProperties = new(1), new(1) })
	})
}

func (g *grammar) fileChecks() form[[]FileCheck] {
	exists := convert(boolean(), func(exists bool) bool { return !exists }, func(absent bool) bool { return !absent })
	existence := key("exists", "false demands that nothing is there.", func(c *FileCheck) *bool { return &c.Absent }, exists)
	long := fields(append(within(func(c *FileCheck) *[]TextCheck { return &c.Content }, relations()...), existence,
		key("mode", "The permissions, in octal.", func(c *FileCheck) **fs.FileMode { return &c.Mode }, optional(permissions())),
	)...).short()
	check := long
	check.read = func(n *node, into *FileCheck) *Error {
		if n.Kind == yaml.ScalarNode && n.Style == 0 && (strings.EqualFold(n.Value, "true") || strings.EqualFold(n.Value, "false")) {
			return existence.read(n, into)
		}
		return long.read(n, into)
	}
	check.write = func(c *FileCheck) *node {
		if len(c.Content) == 0 && c.Mode == nil {
			return existence.write(c)
		}
		return long.write(c)
	}
	return byName(
		part(func(c *FileCheck) *string { return &c.Path }, anyPath()).lined(func(c *FileCheck) *int { return &c.Line }),
		check.where(func(c FileCheck) *Error {
			if c.Absent && (len(c.Content) > 0 || c.Mode != nil) {
				return problem("a file that must not exist has no content or mode").cure("Keep `exists: false` alone.")
			}
			return nil
		}))
}

func callChecks() form[[]CallCheck] {
	var kinds []variant[CallCheck]
	for _, call := range callKinds() {
		kinds = append(kinds, variant[CallCheck]{
			fields(append(within(func(c *CallCheck) *Condition { return &c.Call }, call.fields...),
				key("times", "The exact number of such calls. The default is at least one.", func(c *CallCheck) **int { return &c.Times }, optional(integer(0, maxCount))))...),
			func(c *CallCheck) bool { return call.holds(&c.Call) },
		})
	}
	return list(union("call", kinds...).lined(func(c *CallCheck) *int { return &c.Line }))
}

func (g *grammar) orders() form[[]Order] {
	one := part(func(o *Order) *[]Condition { return &o.Events }, notEmpty(list(named("event", &g.event)))).lined(func(o *Order) *int { return &o.Line })
	f := oneOrMany(one)
	many := list(one)
	f.read = func(n *node, into *[]Order) *Error {
		if n.Kind == yaml.SequenceNode && len(n.Content) > 0 && n.Content[0].Kind != yaml.SequenceNode {
			n = listNode(n)
		}
		return many.read(n, into)
	}
	return f
}
