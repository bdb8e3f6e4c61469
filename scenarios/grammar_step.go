package scenarios

import (
	"errors"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

const (
	// defaultMax bounds a repeat that has an until and no max.
	defaultMax = 100
	maxCount   = 1_000_000_000
)

func (g *grammar) steps() form[[]Step]   { return list(named("step", &g.step)) }
func (g *grammar) wait() form[Condition] { return named("wait", &g.condition) }

func whole[T any](value *T) *T { return value }

// verb makes the fields of an action into a kind of step.
func verb[A Action](own ...field[A]) variant[Step] {
	action := kind[Action](own...)
	return variant[Step]{
		fields(append(within(func(s *Step) *Action { return &s.Action }, action.fields...),
			key("at", "When the step begins, counted from the start. It then waits for nothing else.", func(s *Step) **time.Duration { return &s.At }, optional(duration())),
			key("timeout", "The longest that this step may take.", func(s *Step) *time.Duration { return &s.Timeout }, positiveDuration()),
		)...),
		func(s *Step) bool { return action.holds(&s.Action) },
	}
}

func (g *grammar) stepForm() form[Step] {
	return union("step",
		verb(key("wait", "Waits for text in the output, or for other evidence.", func(w *Wait) *Condition { return &w.For }, g.wait())),
		verb(key("line", "Types text, then Enter.", func(l *Line) *string { return &l.Text }, text())),
		verb(key("type", "Types text.", func(t *Type) *string { return &t.Text }, someText())),
		verb(key("press", "Presses a key such as Enter or Ctrl+C, or a list of keys.", func(p *Press) *[]Key { return &p.Keys }, notEmpty(oneOrMany(keyForm())))),
		verb(key("paste", "Pastes text.", func(p *Paste) *string { return &p.Text }, someText())),
		verb(key("secret", "Types the value of one of the secrets, then Enter.", func(s *Secret) *string { return &s.Name }, variableName())),
		verb(key("click", "Clicks on this text on the screen.", func(c *Click) *string { return &c.Text }, someText())),
		verb(key("resize", "Changes the terminal's size, such as 100x30.", func(r *Resize) *Size { return &r.Size }, lazy(newSize))),
		verb(key("signal", "Sends a signal to the root process.", func(s *Signal) *string { return &s.Name }, signal())),
		verb(key("eof", "Ends the input.", whole[EOF], onlyTrue[EOF]())),
		verb(key("sleep", "Lets time pass. A wait is faster and cannot flake.", func(s *Sleep) *time.Duration { return &s.For }, duration())),
		verb(key("stop", "Ends the whole tree: TERM, a grace period, KILL.", whole[Stop], lazy(stop))),
		verb(key("checkpoint", "Records the screen, the live processes and the file changes.", whole[Checkpoint], lazy(g.checkpoint))),
		verb(key("exec", "Runs a side command: a list is its argv, and a string runs under sh -c.", func(e *Exec) *Command { return &e.Command }, command()),
			key("stdin", "What the side command reads: text, or {file: PATH}.", func(e *Exec) *Input { return &e.Stdin }, input()),
			key("expect", "What must be true of the side command.", func(e *Exec) *Expect { return &e.Expect },
				lazy(func() form[Expect] { return fields(g.commandChecks()...).form() }))),
		verb(key("choose", "Runs the steps of the first branch whose wait is met.", func(c *Choose) *[]Branch { return &c.Branches }, lazy(g.branches))),
		verb(key("repeat", "Runs steps again and again.", whole[Repeat], lazy(g.repeat))),
	).lined(func(s *Step) *int { return &s.Line })
}

func keyForm() form[Key] {
	return scalar("text", func(s string) (Key, *Error) {
		key, err := ParseKey(s)
		failure, _ := errors.AsType[*Error](err)
		return key, failure
	}, func(k Key) *node { return textNode(k.String()) }, func() *schema {
		return anyOf(enumSchema(keyNames()...), someText().schema(nil))
	})
}

func newSize() form[Size] {
	sides := sizeFields()
	sides.fields[0].required, sides.fields[1].required = true, true
	return either(yaml.ScalarNode, scalar("a size", parseSize, func(s Size) *node { return word(s.String()) }, sizeSchema), sides.form(), always)
}

func stop() form[Stop] {
	return either(yaml.MappingNode,
		fields(key("grace", "The time between TERM and KILL. The default is 2s.", func(s *Stop) *time.Duration { return &s.Grace }, positiveDuration())).form(),
		onlyTrue[Stop](), func(s *Stop) bool { return s.Grace != 0 })
}

func (g *grammar) checkpoint() form[Checkpoint] {
	return fields(
		key("name", "What reports and goldens call the checkpoint.", func(c *Checkpoint) *string { return &c.Name }, label()).needed(),
		key("when", "What to wait for first.", func(c *Checkpoint) *Condition { return &c.When }, g.wait()),
		key("mask", "A regular expression for screen text that is not compared.", func(c *Checkpoint) *string { return &c.Mask }, regex()),
	).short()
}

func (g *grammar) branches() form[[]Branch] {
	return notEmpty(list(fields(
		key("when", "The wait that selects this branch.", func(b *Branch) *Condition { return &b.When }, g.wait()).needed(),
		key("steps", "What to do then.", func(b *Branch) *[]Step { return &b.Steps }, g.steps()),
	).form()))
}

func (g *grammar) repeat() form[Repeat] {
	return fields(
		key("until", "The wait that ends the loop.", func(r *Repeat) *Condition { return &r.Until }, g.wait()),
		key("max", "The most rounds, 100 by default. Without until, the number of rounds.", func(r *Repeat) *int { return &r.Max }, integer(1, maxCount)),
		key("steps", "What to do in each round.", func(r *Repeat) *[]Step { return &r.Steps }, notEmpty(g.steps())).needed(),
	).form().then(func(_ *node, r *Repeat) *Error {
		if r.Max == 0 && r.Until == nil {
			return problem("nothing ends the loop").cure("Add `until`, `max` or both.")
		}
		if r.Max == 0 {
			r.Max = defaultMax
		}
		return nil
	}).refined(func(s *schema) { s.AnyOf = []*schema{{Required: []string{"until"}}, {Required: []string{"max"}}} })
}

// conditionForms returns the form of what a step waits for, and that of an event in an order.
func conditionForms() (wait, event form[Condition]) {
	const saves = "The name of a variable that gets "
	output := kind[Condition](key("output", "Text in the output, after the last match.", func(c *ForOutput) *string { return &c.Text }, someText()))
	process := kind[Condition](key("process", "A program that a process runs, and some of its arguments.", func(c *ForProcess) *Invocation { return &c.Process }, invocation()))
	portFields := []field[ForPort]{
		key("port", "A port on which the run listens, or any.", func(c *ForPort) *int { return &c.Port }, port()),
		key("process", "The program that listens.", func(c *ForPort) *Invocation { return &c.Process }, invocation()),
		key("as", saves+"the port.", func(c *ForPort) *string { return &c.As }, savedName()),
	}
	wait = union("wait", slices.Concat([]variant[Condition]{
		output,
		kind[Condition](
			key("regex", "A regular expression in the output, after the last match.", func(c *ForRegex) *string { return &c.Regex }, regex()),
			key("as", saves+"the first group, or else the whole match.", func(c *ForRegex) *string { return &c.As }, savedName())),
		kind[Condition](key("screen", "Text that is on the screen.", func(c *ForScreen) *string { return &c.Text }, someText())),
		kind[Condition](key("gone", "Text that is not on the screen.", func(c *ForGone) *string { return &c.Text }, someText())),
		until("ready", "stable", "exit"),
		kind[Condition](portFields...),
		process,
		kind[Condition](
			key("file", "A path that exists.", func(c *ForFile) *string { return &c.Path }, anyPath()),
			key("contains", "Text that the file holds.", func(c *ForFile) *string { return &c.Contains }, someText())),
	}, callKinds())...)
	event = lazy(func() form[Condition] {
		return union("event", slices.Concat([]variant[Condition]{
			output, kind[Condition](portFields[:2]...), process, until("exit"),
			kind[Condition](key("checkpoint", "The taking of a checkpoint.", func(c *ForCheckpoint) *string { return &c.Name }, label())),
		}, callKinds())...)
	})
	isOutput := func(c *Condition) bool { return output.holds(c) }
	notOutput := func(c *Condition) bool { return !isOutput(c) }
	return either(yaml.MappingNode, explainStepKeys(wait), output.fields[0].form, notOutput), either(yaml.MappingNode, event, output.fields[0].form, notOutput)
}

// explainStepKeys improves the error for a step's own key that was put inside its wait.
func explainStepKeys(wait form[Condition]) form[Condition] {
	read := wait.read
	wait.read = func(n *node, into *Condition) *Error {
		for _, name := range []string{"timeout", "at"} {
			if key := keyOf(n, name); key != nil {
				return problem("%q belongs to the step, not to its wait", name).at(key.Line).cure("Move it out, beside `wait` and with the same indent.")
			}
		}
		return read(n, into)
	}
	return wait
}

func callKinds() []variant[Condition] {
	return []variant[Condition]{
		kind[Condition](key("call", "A call of a shim: its name, and some of its arguments.", func(c *ForCall) *Invocation { return &c.Call }, invocation())),
		kind[Condition](key("request", `A request to a stand-in, such as "GET /v1/user".`, whole[ForRequest], request())),
		kind[Condition](key("message", "Text in a message to the WebSocket stand-in.", func(c *ForMessage) *string { return &c.Text }, someText())),
	}
}

func until(states ...string) variant[Condition] {
	names := []string{"ready", "stable", "exit"}
	conditions := []Condition{ForReady{}, ForStable{}, ForExit{}}
	f := convert(choice[string]("state", states...),
		func(name string) Condition { return conditions[max(slices.Index(names, name), 0)] },
		func(c Condition) string { return names[slices.Index(conditions, c)] })
	return variant[Condition]{
		fields(key("until", "ready: blocked on terminal input. stable: the screen is still. exit: the program has ended.", whole[Condition], f).needed()),
		func(c *Condition) bool { return slices.Contains(conditions, *c) },
	}
}

func request() form[ForRequest] {
	return scalar("text", func(s string) (ForRequest, *Error) {
		r := ForRequest{Target: s}
		if method, target, ok := strings.Cut(s, " "); ok && isToken(method) {
			r = ForRequest{strings.ToUpper(method), strings.TrimLeft(target, " ")}
		}
		if !strings.HasPrefix(r.Target, "/") {
			return r, problem("%s is not a request", quote(s)).cure(`Write a method and a path, such as "GET /v1/user", or a path alone.`)
		}
		return r, nil
	}, func(r ForRequest) *node { return textNode(strings.TrimPrefix(r.Method+" "+r.Target, " ")) },
		func() *schema { return &schema{Type: "string", Pattern: `^([^ /]+ +)?/`} })
}
