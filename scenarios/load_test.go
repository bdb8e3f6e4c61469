package scenarios

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func mustParse(t testing.TB, source string) *Scenario {
	t.Helper()
	s, err := Parse("test.procwit.yaml", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func sample(t testing.TB, name string) string {
	t.Helper()
	source, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(source)
}

// meaning compares what scenarios say, and not where they say it.
var meaning = cmp.FilterPath(func(path cmp.Path) bool {
	name := path.Last().String()
	return name == ".Line" || name == ".Source"
}, cmp.Ignore())

func same[T any](t testing.TB, want, got T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestDefaults(t *testing.T) {
	want := New("echo", "hi")
	want.Path, want.Name = "test.procwit.yaml", "test"
	s := mustParse(t, "run: [echo, hi]")
	same(t, want, s, meaning)
	if !s.NeedsGolden() || s.ProgramName() != "echo" || s.SendsInput() || *s.Terminal != (Size{80, 24}) || s.Timeout != 30*time.Second {
		t.Errorf("got %+v", s)
	}
	same(t, &Size{100, 24}, mustParse(t, "{run: x, terminal: {cols: 100}}").Terminal)
	same(t, false, mustParse(t, "{run: x, expect: {}}").NeedsGolden())
}

func TestSteps(t *testing.T) {
	for source, want := range map[string]Action{
		`wait: "Name:"`:                           Wait{ForOutput{"Name:"}},
		`wait: {regex: 'a(\d)', as: N}`:           Wait{ForRegex{`a(\d)`, "N"}},
		`wait: {until: exit}`:                     Wait{ForExit{}},
		`wait: {process: node, port: any, as: P}`: Wait{ForPort{0, "node", "P"}},
		`wait: {request: get /x?a=b}`:             Wait{ForRequest{"GET", "/x?a=b"}},
		`press: [?]`:                              Press{[]Key{{Name: "?"}}},
		"? line\n: |\n  ? a?":                     Line{"? a?"},
		`line: "?\U0010FFFD"`:                     Line{"?\U0010FFFD"},
		`line: 010`:                               Line{"010"},
		`line: yes`:                               Line{"yes"},
		`line: 1e3`:                               Line{"1e3"},
		`line: null`:                              Line{"null"},
		`line: 2024-01-02`:                        Line{"2024-01-02"},
		`line: ""`:                                Line{""},
		"line: a\tb":                              Line{"a\tb"},
		`{"line": "\ud83d\ude00 \\ud83d\\ude00"}`: Line{`😀 \ud83d\ude00`},
		`type: !!binary /w==`:                     Type{"\xff"},
		`press: [ctrl+C, J, "+", Alt++, esc]`:     Press{[]Key{{Name: "c", Ctrl: true}, {Name: "J"}, {Name: "+"}, {Name: "+", Alt: true}, {Name: "Escape"}}},
		`signal: sigterm`:                         Signal{"TERM"},
		`resize: 100x30`:                          Resize{Size{100, 30}},
		`exec: [sleep, 1.0]`:                      Exec{Command: Command{Argv: []string{"sleep", "1.0"}}},
		`exec: true`:                              Exec{Command: Command{Shell: "true"}},
		`checkpoint: {name: a, when: {gone: b}}`:  Checkpoint{Name: "a", When: ForGone{"b"}},
		`repeat: {until: a, steps: [eof: true]}`:  Repeat{ForOutput{"a"}, 100, []Step{{Line: 1, Action: EOF{}}}},
	} {
		step, err := ParseStep([]byte(source))
		if err != nil {
			t.Errorf("%s: %v", source, err)
		}
		same(t, want, step.Action)
	}
}

func TestExpect(t *testing.T) {
	s := mustParse(t, `run: x
expect:
  exit: SIGKILL
  output: [a, b]
  files:
    gone: false
    said: "false"
    script: {mode: 0755, equals: ""}
  ports: []
  order: [a, {until: exit}]
`)
	same(t, &Expect{
		Exit:   &Exit{Line: 3, Signal: "KILL"},
		Output: []TextCheck{{4, Contains, "a"}, {4, Contains, "b"}},
		Files: []FileCheck{
			{Line: 6, Path: "gone", Absent: true},
			{Line: 7, Path: "said", Content: []TextCheck{{7, Contains, "false"}}},
			{Line: 8, Path: "script", Content: []TextCheck{{8, Equals, ""}}, Mode: new(fs.FileMode(0o755))},
		},
		Ports: &PortsCheck{Line: 9},
		Order: []Order{{10, []Condition{ForOutput{"a"}, ForExit{}}}},
	}, s.Expect)
}

func TestOtherSpellingsOfAFile(t *testing.T) {
	source := sample(t, "everything.yaml")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(source)
	for _, variant := range []string{"\ufeff" + source, strings.ReplaceAll(source, "\n", "\r\n"), strings.ReplaceAll(source, "\n", "\r"), utf16} {
		same(t, mustParse(t, source), mustParse(t, variant))
	}
	same(t, mustParse(t, source), mustParse(t, "---\n"+source+"---\n"), meaning)
}

func TestAnchorsAndMerges(t *testing.T) {
	same(t, mustParse(t, `
run: x
http: [{path: /a, status: 500, times: 1}, {path: /a, status: 200, times: 1}]
steps: [{line: a}, {line: a}]
`), mustParse(t, `
x-failing: &failing {path: /a, status: 500, times: 1}
run: x
http: [*failing, {status: 200, <<: *failing}]
steps: [&step {line: a}, *step]
`), meaning)
}

// refused holds scenarios with one fault each, and the start of the error.
var refused = []struct {
	source, want string
	// schemaToo says that an editor can see the fault.
	schemaToo bool
}{
	{"", ": the file is empty", false},
	{"name: x", `:1: the key "run" is missing`, true},
	{"- run: x", ":1: expected a mapping", true},
	{"run: x\ntimeuot: 1s", `:2: unknown key "timeuot"; did you mean "timeout"?`, true},
	{"run: x\nrun: y", `:2: the key "run" is already on line 1`, false},
	{"run: x\n---\nrun: y", ":2: a second YAML document begins", false},
	{"run: []", ":1: run: the list is empty", true},
	{"run:", ":1: run: expected text, but found nothing", true},
	{"run: ! grep a b", ":1: YAML reads a leading ! as a tag", false},
	{"run: x\nsteps:\n  - line: !ls", ":3: YAML reads a leading ! as a tag", false},
	{"run: x\nsteps:\n  - line: a\n  - wait: Name: x\n  - line: b", ":4: not valid YAML", false},
	{"run: x\nsteps:\n  - line: a\n  - line: b\n  - exec: [a, ${X}]\n  - line: b", ":5: not valid YAML", false},
	{"run: x\nsteps:\n  - line: a\n  - line: b\n line: c\n", ":5: not valid YAML", false},
	{"run: x\nsteps:\n\t- line: a", ":3: not valid YAML", false},
	{"run: x\n\nname: caf\xe9", ":3: the text is not UTF-8", false},
	{"run: x\nname: \x1b", ":2: the control character U+001B", false},
	{"run: x\ntimeout: 30", `:2: timeout: "30" is not a length of time`, true},
	{"run: x\ntimeout: 0s", ":2: timeout: the time must be more than zero", false},
	{"run: x\nterminal: {cols: 0}", `:2: terminal.cols: "0" is not a whole number from 1 to 2000`, true},
	{"run: x\nstdin: a", ":2: stdin: a program on a terminal", false},
	{"run: x\nnetwork: extrenal", `:2: network: unknown network "extrenal"; did you mean "external"?`, true},
	{"run: x\nnormalize: [timestamp]", `:2: normalize: unknown rule "timestamp"; did you mean "timestamps"?`, true},
	{"run: x\nnormalize: [{match: '('}]", ":2: normalize.match: error parsing regexp", false},
	{"run: x\ngolden: [screen]", `:2: golden: unknown dimension "screen"; did you mean "screens"?`, true},
	{"run: x\ngolden: false", ":2: golden: without a golden or `expect`", false},
	{"run: x\nfiles: {../a: b}", `:2: files: "../a" leaves the workspace`, false},
	{"run: x\nfiles:\n  a: x\n  a/b: y", `:4: files: "a/b" collides`, false},
	{"run: x\ncopy: {from: a, to: /b}", `:2: copy.to: "/b" leaves the workspace`, false},
	{"run: x\ncopy: ..", `:2: copy: ".." has no name of its own`, false},
	{"run: x\ndir: .\nfiles: {a: b}", ":3: files: with `dir`", false},
	{"run: x\nenv: {HERE: a}", ":2: env: procwit sets HERE itself", false},
	{"run: x\nenv: {A: a}\nsecrets: A", `:2: env: "A" is both set and taken`, false},
	{"run: x\nenv: [A=b]", ":2: env: expected a mapping, but found a list", true},
	{"run: x\nignore: ['[a']", `:2: ignore: "[a" is not a glob`, false},
	{"run: x\nsteps:\n  - wiat: a", `:3: steps: unknown step "wiat"; did you mean "wait"?`, true},
	{"run: x\nsteps:\n  - stop", `:3: steps: expected a step, but found "stop"`, true},
	{"run: x\nsteps:\n  - wait: a\n    line: b", `:4: steps: "wait" and "line" are in one step`, true},
	{"run: x\nsteps:\n  - wait: Name:", ":3: not valid YAML", false},
	{"run: x\nsteps:\n  - line: [a]", ":3: steps.line: expected text, but found a list", true},
	{"run: x\nsteps:\n  - wait: {sceen: a}", `:3: steps.wait: unknown wait "sceen"; did you mean "screen"?`, true},
	{"run: x\nsteps:\n  - wait: {screen: a, as: B}", `:3: steps.wait: unknown key "as"`, true},
	{"run: x\nsteps:\n  - wait: {screen: a, timeout: 1s}", `:3: steps.wait: "timeout" belongs to the step`, true},
	{"run: x\nsteps:\n  - wait: {regex: a, as: LD_PRELOAD}", ":3: steps.wait.as: a saved value may not replace LD_PRELOAD", false},
	{"run: x\nsteps:\n  - wait: ''", ":3: steps.wait: the text is empty", true},
	{"run: x\nsteps:\n  - press: Entr", `:3: steps.press: unknown key "Entr"; did you mean "Enter"?`, false},
	{"run: x\nsteps:\n  - eof: false", ":3: steps.eof: only true", true},
	{"run: x\nsteps:\n  - secret: hunter2", ":3: steps: `secret` takes the name", false},
	{"run: x\nsteps:\n  - repeat: {steps: [eof: true]}", ":3: steps.repeat: nothing ends the loop", true},
	{"run: x\nsteps:\n  - wait: {call: git}", `:3: steps: unknown shim "git"`, false},
	{"run: x\nterminal: false\nsteps:\n  - choose:\n    - when: a\n      steps: [press: Up]", ":6: steps: `press` needs a terminal", false},
	{"run: x\nexpect: {exit: 256}", `:2: expect.exit: unknown exit status "256"`, true},
	{"run: x\nexpect: {exit: {code: 1, signal: INT}}", `:2: expect.exit: "code" and "signal" do not go together`, true},
	{"run: x\nexpect: {stdout: a}", ":2: expect: a terminal merges", false},
	{"run: x\nexpect: {output: ''}", ":2: expect.output: empty text occurs everywhere", true},
	{"run: x\nexpect: {output: []}", ":2: expect.output: nothing is checked", true},
	{"run: x\nexpect: {files: {a: {mode: 999}}}", `:2: expect.files.a.mode: "999" is not a mode`, false},
	{"run: x\nexpect: {order: [checkpoint: a]}", `:2: expect.order: unknown checkpoint "a"`, false},
	{"run: x\nshims: {a/b: []}", `:2: shims: "a/b" is not the name of a command`, false},
	{"run: x\nshims: {a: [args: [..., b]]}", ":2: shims.a.args: ... must come last", false},
	{"run: x\nshims:\n  a:\n  - {args: [b, ...]}\n  - {args: [b, c]}", ":5: shims.a: the route can never match: the one on line 4", false},
	{"run: x\nshims:\n  a:\n  - {args: {glob: b *}}\n  - {args: [b, c]}", ":5: shims.a: the route can never match", false},
	{"run: x\nhttp:\n- {path: /a}\n- {method: GET, path: /a, query: {b: c}}", ":4: http: the route can never match", false},
	{"run: x\nhttp:\n- {path: {regex: ^/a}}\n- {path: /ab, times: 1}", ":4: http: the route can never match", false},
	{"run: x\nhttp:\n- {next: logged-in, times: 1}\n- {state: loged-in}", `:4: http: the route can never match: unknown state "loged-in"; did you mean "logged-in"?`, false},
	{"run: x\nhttp:\n- {state: a, next: b}\n- {state: b, next: a}", `:3: http: the route can never match: unknown state "a"`, false},
	{"run: x\nhttp: [path: v1]", ":2: http.path: the route can never match", false},
	{"run: x\nhttp: [path: '/a?b=c']", ":2: http.path: the route can never match: a path has no query", false},
	{"run: x\nhttp: [times: 0]", `:2: http.times: "0" is not a whole number`, true},
	{"run: x\nhttp: [path: {glob: /a, regex: b}]", `:2: http.path: "glob" and "regex" do not go together`, true},
	{"run: x\nhttp: [headers: {Authorization: a}]", ":2: http.headers: Authorization is a request's header", false},
	{"run: x\nwebsocket: [close: 1006]", ":2: websocket: the close code 1006 is reserved", false},
	{"run: &a [*a]", ":1: the alias *a is inside its own anchor", false},
	{"run: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), ":1: values are nested more than 100 deep", false},
	{aliasBomb(), ":7: the scenario unfolds to more than 64 MiB", false},
	{"run: " + strings.Repeat("x", maxSource), ": the scenario is larger than 4 MiB", false},
}

func aliasBomb() string {
	source := "x-0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 20 {
		source += fmt.Sprintf("x-%d: &a%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	return source
}

func TestFaultsAreRefusedWithPlaceAndCure(t *testing.T) {
	for _, test := range refused {
		_, err := Parse("f", []byte(test.source))
		if failure, ok := errors.AsType[*Error](err); !ok || !strings.HasPrefix(err.Error(), "f"+test.want) || failure.Remedy() == "" {
			t.Errorf("%s\n got %v\nwant f%s", quote(test.source), err, test.want)
		}
	}
}

func TestRoutesThatCanMatchAreAccepted(t *testing.T) {
	mustParse(t, `run: x
shims: {a: [{args: [b c]}, {args: [b, c]}, {args: [b, c, ...]}, {next: called}]}
http:
  - {path: /a, times: 1}
  - {path: /a, state: called}
  - {path: /a, method: GET}
  - {path: /a, request_headers: {X: {}}}
  - {path: /a}
  - {path: {glob: "/${ID}*"}}
  - {path: "/${ID}"}
websocket: [{path: /a}, {path: /a, receive: x}, {path: /a, receive: {}}]
`)
}

func TestLoad(t *testing.T) {
	dir := t.TempDir()
	if _, err := Load(filepath.Join(dir, "none")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	if _, err := Load(dir); err == nil || !strings.HasSuffix(err.Error(), "is a directory") {
		t.Errorf("a folder: %v", err)
	}
	if _, err := Load("/dev/zero"); err == nil || !strings.Contains(err.Error(), "larger than") {
		t.Errorf("an endless file: %v", err)
	}
	s, err := Load("testdata/pipes.yaml")
	if here, _ := filepath.Abs("testdata"); err != nil || s.Resolve("./x") != here+"/x" || s.Name != "pipes" {
		t.Errorf("got %+v, %v", s, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample(f, "everything.yaml"))
	f.Add(sample(f, "pipes.yaml"))
	for _, test := range refused {
		f.Add(shorten(test.source, 500))
	}
	f.Fuzz(func(t *testing.T, source string) {
		s, err := Parse("test.procwit.yaml", []byte(source))
		if failure, ok := errors.AsType[*Error](err); ok && failure.Remedy() != "" {
			return
		} else if err != nil {
			t.Fatalf("an error without a remedy: %v", err)
		}
		checkRoundTrip(t, s)
	})
}

func BenchmarkParse(b *testing.B) {
	for _, steps := range []int{2, 400, 10_000} {
		source := []byte("run: [a, b]\nsteps:\n" + strings.Repeat("  - line: hello\n  - wait: {screen: x y}\n", steps/2))
		b.Run(fmt.Sprint(steps), func(b *testing.B) {
			for b.Loop() {
				if _, err := Parse("/x.yaml", source); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
