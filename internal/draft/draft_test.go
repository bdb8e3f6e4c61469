package draft_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/procwit/procwit/internal/testkit"
)

// A turn is what a person sees, and then types.
type turn struct{ sees, types string }

// recorded has a person drive a program under record --scenario, and returns the scenario.
func recorded(u *testkit.User, code int, argv []string, turns ...turn) string {
	job := u.With("TERM=xterm-256color").StartInTerminal(append([]string{"record", "--scenario", "a.procwit.yaml", "-o", "../a.pwcap", "--"}, argv...)...)
	for _, turn := range turns {
		job.Await(turn.sees)
		job.Type(turn.types)
	}
	job.Expect(code)
	return u.Read("a.procwit.yaml")
}

// replays pins the scenario, holds its golden to what the person got, and runs it twenty times.
func replays(t *testing.T, u *testkit.User, args []string, parts ...string) {
	t.Helper()
	t.Log(u.Read("a.procwit.yaml"))
	if strings.Contains(u.Read("a.procwit.yaml"), "sleep:") {
		t.Error("it has a sleep step")
	}
	u.Expect(0, append([]string{"test", "--update"}, args...)...)
	testkit.Contains(t, u.Read("a.golden"), parts...)
	u.Expect(0, append([]string{"test", "--repeat", strconv.Itoa(testkit.Repeats(20))}, args...)...)
}

func TestPromptsAndAPassword(t *testing.T) {
	const password = "correct-horse"
	u := testkit.NewTester(t)
	u.Write("login", "#!/bin/sh\nprintf 'User: '; read -r user\nstty -echo; printf 'Password: '; read -r word; stty echo\necho \"$user gave ${#word} characters\"; exit 3\n")
	scenario := recorded(u, 3, []string{"./login"}, turn{"User: ", "adx\x7fa\r"}, turn{"Password: ", password + "\r"})
	testkit.Contains(t, scenario, `wait: "User:"`, "line: ada", "secret: PASSWORD", "exit: 3")
	if strings.Contains(scenario, password) {
		t.Error("the password is in the scenario")
	}
	replays(t, u.With("PASSWORD="+password), []string{"--allow", "env=PASSWORD"}, "ada gave 13 characters")
}

func TestThePythonREPL(t *testing.T) {
	testkit.Need(t, "python3")
	u := testkit.NewTester(t).With("PYTHON_BASIC_REPL=1", "HOME="+t.TempDir())
	scenario := recorded(u, 0, []string{"python3", "-q"},
		turn{">>> ", "x = 6 * 7\r"}, turn{">>> ", "for n in range(2):\r"}, turn{"... ", "  print(x + n)\r"}, turn{"... ", "\r"},
		turn{">>> ", "x - 2\r"}, turn{">>> ", "\x1b[A"}, turn{"x - 2", "\r"}, turn{">>> ", "\x04"})
	testkit.Contains(t, scenario, `line: "x = 6 * 7"`, "Up", "Ctrl+")
	replays(t, u, nil, "| 42\n| 43\n", "| 40\n| >>> x - 2\n| 40\n")
}

func TestVim(t *testing.T) {
	testkit.Need(t, "vim")
	u := testkit.NewTester(t)
	u.Write("notes.txt", "first\nsecond\n")
	scenario := recorded(u, 0, []string{"vim", "--clean", "-c", "autocmd InsertLeave * write", "notes.txt"},
		turn{"second", "\x1b[Bo"}, turn{"INSERT", "third\x1b"}, turn{"written", ":q\r"})
	testkit.Contains(t, scenario, "Down", "Escape", `wait: {screen: `)
	replays(t, u, nil, "-- modified notes.txt (file, mode 644)\n| first\n| second\n| third\n")
}

func TestAScenarioInAnotherFolderFindsItsFiles(t *testing.T) {
	u := testkit.NewTester(t)
	u.Write("bin/tool", "#!/bin/sh\ncat \"$1\" -\n")
	u.Write("data/in.txt", "from the file\n")
	u.Write("tests/.keep", "")
	command := u.Command("record", "--scenario", "tests/a.procwit.yaml", "-o", "../a.pwcap", "--", "bin/tool", "data/in.txt")
	command.Stdin = strings.NewReader("from the pipe\n")
	testkit.StartJob(t, command).Expect(0)
	replays(t, u.In(filepath.Join(u.Dir, "tests")), nil, "| from the file\n", "| from the pipe\n")
}
