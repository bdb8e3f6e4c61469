package scenarios

import (
	"strings"
	"testing"
)

func known(name string) (string, bool) {
	value, ok := map[string]string{"A": "a.*", "LOOP": "${A}", "EMPTY": ""}[name]
	return value, ok
}

func TestExpand(t *testing.T) {
	for text, want := range map[string]string{
		"x${A}y${A}":          "xa.*ya.*",
		"${HOME} $A ${A ${}":  "${HOME} $A ${A ${}",
		"${LOOP}":             "${A}",
		"$${A} $${HOME} $$":   "${A} $${HOME} $$",
		"${${A}}${EMPTY}${A}": "${a.*}a.*",
	} {
		same(t, want, Expand(text, known))
	}
	same(t, []string{"sh", "-c", "echo ${A}"}, Command{Shell: "echo ${A}"}.Words(known))
}

func TestPatterns(t *testing.T) {
	for _, test := range []struct {
		pattern             Pattern
		fits, saved, misfit string
	}{
		{Pattern{Equals: new("${A}")}, "a.*", "a.*", "ab"},
		{Pattern{Contains: "b"}, "abc", "abc", "ac"},
		{Pattern{Glob: "${A}/*.?"}, "a.*/x/\ny.c", "a.*/x/\ny.c", "a.b/x.c"},
		{Pattern{Regex: `^${A}=(\d+)$`}, "x\na.*=12\n", "12", "ab=12"},
	} {
		match := test.pattern.Compile(known)
		saved, ok := match(test.fits)
		if _, wrongly := match(test.misfit); !ok || saved != test.saved || wrongly {
			t.Errorf("%v: saved %q, fits %v, takes the misfit %v", test.pattern, saved, ok, wrongly)
		}
	}
}

func TestInvocation(t *testing.T) {
	for _, test := range []struct {
		invocation Invocation
		argv       string
		want       bool
	}{
		{"git", "/usr/bin/git", true},
		{"git commit -m", "git -C x commit -a -m y", true},
		{"git -m commit", "git commit -m", false},
		{"rm", "git rm", false},
		{"rm", "cat /bin/rm", false},
		{"rm", "sh -ec rm", false},
		{"build.sh all", "/bin/sh -e ./build.sh all", true},
		{"python3", "python3 tool.py", true},
		{"git", "", false},
	} {
		if got := test.invocation.Matches(strings.Fields(test.argv)); got != test.want {
			t.Errorf("%q against %q: %v", test.invocation, test.argv, got)
		}
	}
}

func TestExitAccepts(t *testing.T) {
	for exit, want := range map[Exit][3]bool{
		{}: {true}, {Code: 1}: {1: true}, {Signal: "INT"}: {2: true}, {Class: NonzeroExit}: {1: true}, {Class: AnyExit}: {true, true, true},
	} {
		same(t, want, [3]bool{exit.Accepts(0, ""), exit.Accepts(1, ""), exit.Accepts(0, "INT")})
	}
}

func TestCopyTarget(t *testing.T) {
	for c, want := range map[Copy]string{{From: "a/site/"}: "site", {"a/x", "b/"}: "b/x", {"a/x", "b/y"}: "b/y", {"a", "."}: "."} {
		same(t, want, c.Target())
	}
}

func FuzzParseKey(f *testing.F) {
	for _, text := range []string{"Ctrl+Alt+Shift+F5", "ctrl--", "é", "+", "KP5"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if key, err := ParseKey(text); err == nil {
			if again, err := ParseKey(key.String()); err != nil || again != key {
				t.Fatalf("%q is %+v, but its name reads as %+v, %v", text, key, again, err)
			}
		}
	})
}
