package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/procwit/procwit/internal/cli"
	"github.com/procwit/procwit/internal/testkit"
)

// manual returns the text of each page, by its path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(testkit.Root(t), "docs", "*.md"))
	pages := map[string]string{}
	for _, path := range append(paths, filepath.Join(testkit.Root(t), "README.md")) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

func blocks(page, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		found = append(found, match[1])
	}
	return found
}

// Each page's shell blocks run in a folder that holds the files which they take for granted.
func TestCommandsInTheManualRun(t *testing.T) {
	for _, program := range []string{"bash", "busybox", "gawk", "jq", "mawk", "vim", "zstd"} {
		testkit.Need(t, program)
	}
	pages := manual(t)
	for path, page := range pages {
		// The commands on this page wait for each other in several terminals, as the daemon's tests have them do.
		if filepath.Base(path) == "coordination.md" || len(blocks(page, "sh")) == 0 {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			gopls := testkit.WriteFile(t, t.TempDir(), "gopls", "#!/bin/sh\n") // a launcher is written for it, and not run
			u := testkit.NewTester(t).Finding(testkit.Binary(t), gopls).With("DB_URL=postgres://db.example/shop", "HOME="+t.TempDir())
			if err := errors.Join(os.MkdirAll(filepath.Join(u.Getenv("HOME"), ".local", "bin"), 0o755),
				os.CopyFS(filepath.Join(u.Dir, "examples", "versus"), os.DirFS(filepath.Join(testkit.Root(t), "examples", "versus")))); err != nil {
				t.Fatal(err)
			}
			u.Write("edit.procwit.yaml", blocks(pages[filepath.Join(testkit.Root(t), "README.md")], "yaml")[0])
			u.Write("list.procwit.yaml", "{run: [ls], files: {a: '', b: ''}, terminal: false}")
			u.Write("captured.yaml", "{run: 'echo hi; read x', steps: [checkpoint: edited, line: '']}")
			for _, name := range []string{"run", "build", "old", "new"} {
				u.Expect(0, "run", "captured.yaml", "-o", name+".pwcap")
			}
			for line := range strings.Lines(strings.Join(blocks(page, "sh"), "")) {
				want := 0
				if strings.Contains(line, "--old gawk --new mawk") {
					want = 1 // the two really differ
				}
				shell := exec.Command("bash", "-o", "pipefail", "-c", line)
				shell.Dir, shell.Env = u.Dir, u.Env
				if output, _ := shell.CombinedOutput(); shell.ProcessState.ExitCode() != want {
					t.Errorf("%s%v\n%s", line, shell.ProcessState, output)
				}
			}
		})
	}
}

func TestFlagsInTheManualExist(t *testing.T) {
	mention := regexp.MustCompile("(?m)(?:^|`|\\$ )procwit ([a-z][^`|#\n]*)")
	for path, page := range manual(t) {
		for _, match := range mention.FindAllStringSubmatch(page, -1) {
			words := strings.Fields(match[1])
			if end := slices.Index(words, "--"); end >= 0 {
				words = words[:end]
			}
			root := cli.Root()
			root.InitDefaultCompletionCmd()
			command, _, err := root.Find(words)
			if err != nil {
				if !strings.HasPrefix(match[0], "procwit") { // else it is prose
					t.Errorf("%s: %s: %v", path, match[0], err)
				}
				continue
			}
			for _, word := range words {
				name, _, _ := strings.Cut(strings.TrimPrefix(word, "--"), "=")
				if strings.HasPrefix(word, "--") && name != "help" && command.Flag(name) == nil {
					t.Errorf("%s: %s has no flag %s", path, command.CommandPath(), word)
				}
			}
		}
	}
}

func TestLinksInTheManualLead(t *testing.T) {
	pages := manual(t)
	link, heading, dropped := regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	for path, page := range pages {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			anchored := slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), func(h []string) bool {
				return strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == match[2]
			})
			if _, err := os.Stat(target); err != nil || match[2] != "" && !anchored {
				t.Errorf("%s: %s leads nowhere", path, match[0])
			}
		}
	}
}
