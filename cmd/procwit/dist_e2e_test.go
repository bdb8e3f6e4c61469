//go:build e2e && linux

package main

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/procwit/procwit/internal/testkit"
)

func mustRun(t *testing.T, dir string, env []string, argv ...string) string {
	t.Helper()
	command := exec.Command(testkit.Need(t, argv[0]), argv[1:]...)
	command.Dir, command.Env = dir, env
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", argv, err, output)
	}
	return string(output)
}

// doesItsJob runs an installed procwit far from the checkout.
func doesItsJob(t *testing.T, binary string) {
	t.Helper()
	u := testkit.NewUser(t)
	u.Write("s.yaml", "{run: 'read x; echo $$ $x >f', steps: [line: hi], expect: {files: {f: hi}}}")
	mustRun(t, u.Dir, u.Env, binary, "run", "s.yaml", "-o", "a.pwcap")
	mustRun(t, u.Dir, u.Env, binary, "run", "s.yaml", "-o", "b.pwcap")
	mustRun(t, u.Dir, u.Env, binary, "export", "a.pwcap", "b.pwcap", "-o", "diff.html")
	testkit.Contains(t, mustRun(t, u.Dir, u.Env, binary, "compare", "a.pwcap", "b.pwcap"), "same")
}

func TestE2EThePackageWorks(t *testing.T) {
	dist, root := t.TempDir(), t.TempDir()
	mustRun(t, testkit.Root(t), nil, filepath.Join(testkit.Root(t), "tools", "dist.sh"), dist, "linux/"+runtime.GOARCH)
	packages, _ := filepath.Glob(filepath.Join(dist, "*.deb"))
	if len(packages) != 1 {
		t.Fatalf("the packages are %v", packages)
	}
	mustRun(t, dist, nil, "sha256sum", "--check", "SHA256SUMS")
	mustRun(t, dist, nil, "dpkg-deb", "--extract", packages[0], root)
	binary := filepath.Join(root, "usr", "bin", "procwit")
	doesItsJob(t, binary)

	file, err := elf.Open(binary)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if file.Section(".interp") != nil {
		t.Error("the binary is not static")
	}
	testkit.Contains(t, mustRun(t, root, nil, "man", "--local-file", "usr/share/man/man1/procwit-record.1.gz"), "--scenario")
	mustRun(t, root, nil, "bash", "-c", ". usr/share/bash-completion/completions/procwit && complete -p procwit")
}

func TestE2EGoInstallFromACloneWorks(t *testing.T) {
	clone, bin := t.TempDir(), t.TempDir()
	mustRun(t, clone, nil, "git", "-c", "safe.directory=*", "clone", "--quiet", "file://"+testkit.Root(t), ".")
	mustRun(t, clone, append(os.Environ(), "GOBIN="+bin), "go", "install", "./cmd/procwit")
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	doesItsJob(t, filepath.Join(bin, "procwit"))
}
