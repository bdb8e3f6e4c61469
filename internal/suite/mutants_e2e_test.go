//go:build e2e

package suite_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/procwit/procwit/internal/testkit"
)

// A mutant is a change to one line of a subject, and the dimension or check that must catch it.
type mutant struct{ from, to, caughtBy string }

// catchAll pins a subject in a golden, and then tries each mutant against it.
// prepare runs whenever the subject has been written.
func catchAll(t *testing.T, u *testkit.User, file, source string, prepare func(), mutants ...mutant) {
	t.Helper()
	u.Write(file, source)
	prepare()
	u.Expect(0, "test", "--update")
	u.Expect(0, "test")
	for _, m := range mutants {
		if strings.Count(source, m.from) != 1 {
			t.Fatalf("%q is not in one place of %s", m.from, file)
		}
		u.Write(file, strings.Replace(source, m.from, m.to, 1))
		prepare()
		if result := u.Run("test"); result.Code != 1 || !strings.Contains(result.Stdout, m.caughtBy) {
			t.Errorf("%q to %q: exit %d, want a failure with %q\n%s", m.from, m.to, result.Code, m.caughtBy, result.Stdout)
		}
	}
}

const (
	inOutput  = "from its golden in output\n"
	inScreens = "from its golden in screens\n"
	inFiles   = "from its golden in files\n"
	inExit    = "from its golden in exit\n"
)

func TestE2EChangesToAShellScriptAreCaught(t *testing.T) {
	u := testkit.NewTester(t)
	u.Write("a.procwit.yaml", "run: [./install.sh]\nsteps: [{wait: 'Name?'}, {line: demo}]\n")
	catchAll(t, u, "install.sh", `#!/bin/sh
trap '' HUP
printf 'Name? '; read -r name
printf '\033[32mok\033[m\t%s\n' "$name"
echo "total=42"
sleep 0 & echo "pid $$"; wait
mkdir "$name"
echo 'retries = 3' > "$name/config"
chmod 600 "$name/config"
ln -s config "$name/link"
printf '\0\1' > "$name/data"
exit 0
`, func() {},
		mutant{"total=42", "total=43", inOutput},
		mutant{`total=42"`, `total=42 "`, inOutput},
		mutant{"[32m", "[31m", inOutput},
		mutant{"[32m", "[1;32m", inOutput},
		mutant{`\t`, "      ", inOutput},
		mutant{`pid $$`, `pid $!`, inOutput},
		mutant{"exit 0", `printf '\a'`, inOutput},
		mutant{"exit 0", "exit 1", inExit},
		mutant{"exit 0", "kill -TERM $$", inExit},
		mutant{"chmod 600", "chmod 644", inFiles},
		mutant{"mkdir", "mkdir -m 700", inFiles},
		mutant{"retries = 3", "retries = 4", inFiles},
		mutant{"ln -s config", "ln -s data", inFiles},
		mutant{`\0\1`, `\0\2`, inFiles},
		mutant{"exit 0", "touch .extra", inFiles},
		mutant{"exit 0", "sleep 1000 &", "from its golden in leaks\n"},
	)
}

func TestE2EChangesToAServerAreCaught(t *testing.T) {
	testkit.Need(t, "python3")
	testkit.Need(t, "curl")
	u := testkit.NewTester(t)
	u.Write("a.procwit.yaml", `run: [python3, "${HERE}/server.py"]
terminal: false
steps:
  - wait: {regex: 'port (\d+)\n', as: PORT}
  - exec: [curl, -sS, "127.0.0.1:${PORT}"]
`)
	catchAll(t, u, "server.py", `import os, socket, subprocess, sys
server = socket.create_server(("127.0.0.1", 0))
print("port", server.getsockname()[1], flush=True)
client, _ = server.accept()
client.recv(4096)
client.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + b'{"n":100}\n')
print("served by", os.getpid(), file=sys.stdout)
client.close()
`, func() {},
		mutant{`:100}`, `:101}`, inOutput},
		mutant{`}\n`, `}\r\n`, inOutput},
		mutant{"sys.stdout", "sys.stderr", inOutput},
		mutant{"os.getpid()", "os.getpid() + 1", inOutput},
		mutant{"os.getpid()", "server.getsockname()[1]", inOutput},
		mutant{"client.close()", `socket.create_server(("127.0.0.1", 0))`, "+ an ephemeral port"},
		mutant{"client.close()", "sys.exit(2)", inExit},
		mutant{"client.close()", `subprocess.Popen(["sleep", "1000"], start_new_session=True)`, "from its golden in leaks\n"},
	)
}

func TestE2EChangesToABubbleTeaProgramAreCaught(t *testing.T) {
	u, module := testkit.NewTester(t), filepath.Join(testkit.Root(t), "testdata", "picker")
	if err := os.CopyFS(u.Dir, os.DirFS(module)); err != nil {
		t.Fatal(err)
	}
	steps, _, _ := strings.Cut(u.Read("picker.yaml"), "expect:")
	u.Write("a.procwit.yaml", strings.Replace(steps, "[picker]", "[./picker]", 1))
	catchAll(t, u, "main.go", u.Read("main.go"), func() {
		build := exec.Command("go", "build", "-buildvcs=false", "-o", "picker")
		build.Dir = u.Dir
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	},
		mutant{"[1;35m", "[1;36m", inScreens},
		mutant{"[1;35m", "[35m", inScreens},
		mutant{`"  " + fruit`, `"   " + fruit`, inScreens},
		mutant{`"banana"`, `"bananas"`, inScreens},
		mutant{"m.cursor+1", "m.cursor+2", "from its golden in output, screens, files\n"},
		mutant{"0o644", "0o600", inFiles},
	)
}
