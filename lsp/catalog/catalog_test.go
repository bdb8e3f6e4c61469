package catalog

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/testkit"
)

// world makes a repository with the given files, and a PATH that has the given programs.
func world(t *testing.T, files map[string]string, programs ...string) (repository string) {
	user := testkit.NewUser(t)
	t.Setenv("XDG_CONFIG_HOME", user.Getenv("XDG_CONFIG_HOME"))
	t.Setenv("PATH", filepath.Join(user.Dir, "../bin"))
	user.Write(".git/HEAD", "")
	for _, program := range programs {
		user.Write("../bin/"+program, "#!/bin/sh\n")
	}
	for name, content := range files {
		user.Write(name, content)
	}
	return user.Dir
}

func launchFor(path string, set ...string) (*Launch, error) {
	c, err := Load(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	target, err := c.Locate(path)
	if err != nil {
		return nil, err
	}
	return c.Resolve(target, set)
}

func TestServersAndRoots(t *testing.T) {
	type files = map[string]string
	typescript := func(version string) files {
		return files{
			"node_modules/.bin/tsc": "#!/bin/sh\n", "node_modules/typescript/package.json": `{"name": "typescript", "version": "` + version + `"}`,
		}
	}
	for _, test := range []struct {
		files               files
		path, program, root string
		needsGrant          bool
	}{
		{files{"go.mod": "", "a/go.mod": "", "a/b/x.go": ""}, "a/b/x.go", "gopls", "a", false},
		{files{"go.work": "", "a/go.mod": ""}, "a/x.go", "gopls", ".", false},
		{files{"../go.work": "", "a/x.go": ""}, "a/x.go", "gopls", ".", false},
		{files{"Cargo.toml": "[workspace]", "a/Cargo.toml": ""}, "a/x.rs", "rust-analyzer", ".", false},
		{files{"Cargo.toml": "[package]", "a/Cargo.toml": ""}, "a/x.rs", "rust-analyzer", "a", false},
		{files{"a/build/compile_commands.json": ""}, "a/x.c", "clangd-19", "a", false},
		{nil, "x.py", "pylsp", ".", false},
		{files{".venv/bin/pyright-langserver": "#!/bin/sh\n"}, "x.py", "pyright-langserver", ".", true},
		{typescript("7.1.2"), "x.tsx", "tsc", ".", true},
		{typescript("6.0.0"), "x.tsx", "typescript-language-server", ".", false},
		{files{ProjectFile: "servers: {gopls: {settings: {a: 1}}}"}, "x.go", "gopls", ".", true},
		{files{"../xdg_config_home/procwit/" + UserFile: "\uFEFFservers:\r\n  zls:\r\n    command: [zls]\r\n    languages: {zig: [.zig]}\r\n"}, "x.zig", "zls", ".", false},
	} {
		dir := world(t, test.files, "gopls", "rust-analyzer", "clangd-9", "clangd-19", "pylsp", "typescript-language-server", "zls")
		launch, err := launchFor(filepath.Join(dir, test.path))
		if err != nil || filepath.Base(launch.Server.Path) != test.program || launch.Root != filepath.Join(dir, test.root) || launch.NeedsGrant != test.needsGrant {
			t.Errorf("%+v gives %+v, %v", test, launch, err)
		}
	}
}

func TestAClientSetsOnlyTheEntrysVariables(t *testing.T) {
	path := filepath.Join(world(t, nil, "gopls"), "x.go")
	t.Setenv("GOOS", "plan9")
	launch, err := launchFor(path, "GOARCH=arm64")
	if err != nil || !slices.Contains(launch.Server.Env, "GOARCH=arm64") || slices.Contains(launch.Server.Env, "GOOS=plan9") {
		t.Errorf("the launch is %+v, %v", launch, err)
	}
	if _, err := launchFor(path, "LD_PRELOAD=x"); err == nil {
		t.Error("any variable may be set")
	}
}

func TestASettingKeepsTheBuiltInOnes(t *testing.T) {
	dir := world(t, map[string]string{ProjectFile: "servers: {gopls: {initialization_options: {staticcheck: true}}}"}, "gopls")
	launch, err := launchFor(filepath.Join(dir, "x.go"))
	if err != nil || launch.Entry.InitializationOptions["staticcheck"] != true || launch.Entry.InitializationOptions["pullDiagnostics"] != true {
		t.Errorf("the launch is %+v, %v", launch, err)
	}
}

func badFiles() map[string]string {
	return map[string]string{
		"server: {}":                                          `line 1: unknown key "server"`,
		"servers:\n  a:\n    command: zls":                    "line 3: expected a list",
		"servers: {a: {command: [a]}}":                        "it needs languages",
		"servers: {a/b: {}}":                                  "an id has up to 128",
		"servers: {gopls: {languages: {go: ['*.go']}}}":       "needs a list of extensions",
		"servers: {gopls: {env: [A=1]}}":                      "without values",
		"servers: {gopls: {settings: {a: .nan}}}":             "what JSON can hold",
		"servers: {}\n---\nservers: {gopls: {command: [no]}}": "more than one YAML document",
	}
}

func TestBadFilesSayWhatIsWrong(t *testing.T) {
	files := badFiles()
	files[strings.Repeat("#", maxFile+1)] = "at most 1 MiB"
	for content, want := range files {
		_, err := Load(world(t, map[string]string{ProjectFile: content}))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), ProjectFile) || fault.Describe(err).Category != fault.Input {
			t.Errorf("%.60q gives %v, want %q", content, err, want)
		}
	}
}

func FuzzServersFile(f *testing.F) {
	f.Add("servers: {zls: {command: [./zls], languages: {zig: [.zig]}, settings: {a: {b: 1}}}}")
	for content := range badFiles() {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		c := &Catalog{entries: builtIn()}
		if c.parse([]byte(content), os.TempDir(), true) != nil {
			return
		}
		for _, e := range c.entries {
			if err := e.check(); err != nil {
				t.Errorf("%q was accepted, but %v", e.ID, err)
			}
		}
	})
}
