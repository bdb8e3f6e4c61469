package authority

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/procwit/procwit/internal/fault"
)

const samplePolicy = `# What this machine allows.
ceiling:
  capabilities: [capture, lsp]
  executables: []
  write:
    - ~/src
    - "/srv/build out"
  env: [CI, "GO*"]
  network: loopback
`

func TestPolicySpellings(t *testing.T) {
	w := newWorld(t)
	wide := "\xff\xfe"
	for _, unit := range utf16.Encode([]rune(samplePolicy)) {
		wide += string([]byte{byte(unit), byte(unit >> 8)})
	}
	want := []Ceiling{{
		File: w.path(userPolicyFile), Capabilities: []Capability{Capture, LSP}, Executables: []string{},
		Write: []string{w.home + "/src", "/srv/build out"}, Env: []string{"CI", "GO*"}, Network: Loopback,
	}}
	for _, source := range []string{
		samplePolicy, "\ufeff" + samplePolicy, strings.ReplaceAll(samplePolicy, "\n", "\r\n"), wide, "---\n" + samplePolicy + "...\n",
		`{"ceiling": {"capabilities": ["capture", "lsp"], "executables": [], "write": ["~/src/", '/srv/build out'], "env": ["CI", "GO*"], "network": "loopback"}}`,
	} {
		w.write(userPolicyFile, source)
		if diff := cmp.Diff(want, w.open().policy.Load().ceilings); diff != "" {
			t.Errorf("%q:\n%s", source, diff)
		}
	}
	for _, source := range []string{"", "# nothing yet\n"} {
		w.write(userPolicyFile, source)
		w.permitted(w.open("unconfined").Authorize(w.run(Scope{Unconfined: true})))
	}
}

func TestVariablePatternsNeverMatchLoaderVariables(t *testing.T) {
	ceiling := Ceiling{Env: []string{"*", "LD_*", "LD_LIBRARY_PATH"}}
	for name, want := range map[string]bool{"CI": true, "LD_LIBRARY_PATH": true, "LD_PRELOAD": false, "DYLD_INSERT_LIBRARIES": false} {
		if ceiling.allowsVariable(name) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}

func TestABadPolicyRefusesEverything(t *testing.T) {
	w := newWorld(t)
	for source, want := range map[string]string{
		"ceiling:\n  netwerk: private":                      `line 2: unknown key "netwerk"`,
		"network: private":                                  `line 1: unknown key "network"`,
		"ceiling:\n  write:":                                "expected a list",
		"ceiling:\n  write: /srv":                           "line 2: expected a list",
		"ceiling:\n  write: [src]":                          "not a plain absolute path",
		"ceiling:\n  write: [/srv/*]":                       "not a plain absolute path",
		"ceiling:\n  network: none":                         "not a network",
		"ceiling:\n  unconfined: no":                        "neither true nor false",
		"ceiling:\n  capabilities: [run]":                   "not a capability",
		"ceiling:\n  network: private\n  network: external": "line 3",
		"ceiling: {}\n---\nceiling: {network: private}":     "a second document",
		"ceiling: [":                                        "line 1",
		"grants: [{allow: [unconfined]}]":                   "can only narrow",
		strings.Repeat("#\n", maxPolicyBytes):               "larger than 64 KiB",
		strings.Repeat("[", 60_000):                         "max depth",
		strings.Repeat("- ", 30_000):                        "max depth",
	} {
		file := w.write(userPolicyFile, source)
		if got := w.refused(PolicyUnusable, errorOf(Open(w.options))); !strings.Contains(got.Message, file) || !strings.Contains(got.Message, want) {
			t.Errorf("%.60q: got %q, want %q", source, got.Message, want)
		}
	}
}

func TestAPolicyThatIsNoFileRefusesEverything(t *testing.T) {
	w := newWorld(t)
	w.mkdir("etc")
	w.link(systemPolicyFile, "gone")
	w.refused(PolicyUnusable, errorOf(Open(w.options)))
	w.must(os.Remove(w.path(systemPolicyFile)))
	w.must(syscall.Mkfifo(w.path(systemPolicyFile), 0o600))
	w.refused(PolicyUnusable, errorOf(Open(w.options)))
}

func TestFilesThatOthersCanWriteRefuseEverything(t *testing.T) {
	for name, reason := range map[string]Reason{systemPolicyFile: PolicyUnusable, userPolicyFile: PolicyUnusable, storeFile: StoreUnusable} {
		w := newWorld(t)
		w.write(systemPolicyFile, "")
		w.write(userPolicyFile, "")
		a := w.open()
		w.grant(a, 0, "lsp")
		try := func() error {
			if err := a.Reload(); err != nil {
				return err
			}
			return errorOf(a.Authorize(w.run(Scope{})))
		}
		for _, path := range []string{w.path(name), filepath.Dir(w.path(name))} {
			for _, mode := range []os.FileMode{0o720, 0o702} {
				w.must(try())
				w.must(os.Chmod(path, mode))
				if got := w.refused(reason, try()); !strings.Contains(got.Remedy, "chmod go-w "+path) {
					t.Errorf("remedy %q", got.Remedy)
				}
				w.must(os.Chmod(path, 0o700))
			}
		}
		if os.Geteuid() == 0 {
			w.must(os.Chown(w.path(name), 4242, 4242))
		} else {
			w.must(os.Chmod(filepath.Dir(w.path(name)), 0))
		}
		w.refused(reason, try())
		w.must(os.Chmod(filepath.Dir(w.path(name)), 0o700))
	}
}

func TestReloadKeepsTheOldPolicyOnError(t *testing.T) {
	w := newWorld(t)
	w.write(systemPolicyFile, "ceiling: {network: private}")
	a := w.open("network=loopback")
	w.write(systemPolicyFile, "ceiling: {network: loopback}")
	w.write(userPolicyFile, "ceiling: [")
	w.refused(PolicyUnusable, a.Reload())
	w.refused(OutsideCeiling, errorOf(a.Authorize(w.run(Scope{}))))
	w.write(userPolicyFile, "")
	w.must(a.Reload())
	w.permitted(a.Authorize(w.run(Scope{})))
}

func TestABadStoreRefusesEverythingAndIsNeverOverwritten(t *testing.T) {
	w := newWorld(t)
	for _, source := range []string{
		"", "{}", "null", `{"format": 1, "grants": [`, `{"format": 2, "grants": {}}`,
		`{"format": 1, "grants": [{"id": "1", "lifetime": "administrator", "allow": ["unconfined"]}]}`,
		`{"format": 1, "grants": [{"id": "1", "lifetime": "project", "project": "/p", "allow": ["write=../x"]}]}`,
		`{"format": 1, "grants": [{"id": "1", "lifetime": "project", "project": "/p", "allow": ["lsp"], "expirse": "2020-01-01T00:00:00Z"}]}`,
	} {
		file := w.write(storeFile, source)
		a := w.open()
		for _, err := range []error{
			errorOf(a.Authorize(w.run(Scope{}))), errorOf(a.AuthorizeOwn(w.run(Scope{}))),
			errorOf(a.Grant(w.project, w.extras("lsp"), 0)), errorOf(a.Revoke("1")),
		} {
			if got := w.refused(StoreUnusable, err); !strings.Contains(got.Message, file) {
				t.Errorf("%q does not name the file", got.Message)
			}
		}
		if after, _ := os.ReadFile(file); string(after) != source {
			t.Errorf("%q became %q", source, after)
		}
	}
}

// Users have stores like this one. Never edit it: add a file for a new format.
func TestAFormat1StoreOpens(t *testing.T) {
	source, err := os.ReadFile("../testdata/format-1/grants.json")
	w := newWorld(t)
	w.must(err)
	w.write(storeFile, string(source))
	a := w.open()
	w.project = "/srv/example/site"
	scope := Scope{Write: []string{"/srv/example/out/a"}, Env: []string{"API_TOKEN"}, Network: Loopback, Unconfined: true}
	if got := w.permitted(a.Authorize(w.run(scope))).Grant(); got != "0a1b2c3d" {
		t.Errorf("grant %s", got)
	}
	w.permitted(a.Authorize(Request{Capability: LSP, Project: w.project}))
	w.refused(GrantExpired, errorOf(a.Authorize(w.run(Scope{Network: External}))))
	w.refused(GrantRevokedOrConsumed, errorOf(a.Authorize(w.run(Scope{Env: []string{"DEPLOY_KEY"}}))))
}

func FuzzPolicy(f *testing.F) {
	f.Add(samplePolicy)
	f.Add("grants:\n- allow: [lsp, write=/x]\n  project: ~\n  expires: 2030-01-01T00:00:00Z\n")
	f.Add("ceiling: &a {read: *a, ? [x]: !!str y}\n%YAML 1.2\n---\n")
	f.Fuzz(func(t *testing.T, source string) {
		ceiling, _, err := parsePolicy(trustedFile{path: "policy.yaml", reason: PolicyUnusable}, []byte(source))
		if err != nil {
			if got := fault.Describe(err); got.Reason != string(PolicyUnusable) || got.Remedy == "" {
				t.Fatalf("%+v", got)
			}
			return
		}
		for _, root := range sortedSet(ceiling.Read, ceiling.Write, ceiling.Executables) {
			if _, err := asItStands(root); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func FuzzStore(f *testing.F) {
	source, _ := os.ReadFile("../testdata/format-1/grants.json")
	f.Add(source)
	f.Fuzz(func(t *testing.T, source []byte) {
		grants, _ := newStore("/state").parse(source)
		for _, grant := range grants {
			if grant.Lifetime != ForProject || !filepath.IsAbs(grant.Project) {
				t.Fatalf("the store gave %+v", grant)
			}
		}
	})
}
