package authority

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/procwit/procwit/internal/fault"
)

func TestCanonical(t *testing.T) {
	w := newWorld(t)
	w.write("real/deep/file", "")
	w.link("link", "real/deep")
	w.link("real/absolute", w.path("link"))
	w.link("real/file-link", "deep/file")
	w.link("dangling", "elsewhere/new")
	t.Chdir(w.path("link"))
	for path, want := range map[string]string{
		w.path("link/file"):                  "real/deep/file",
		w.path("real/absolute/file"):         "real/deep/file",
		w.path("real/file-link"):             "real/deep/file",
		w.path("link/.."):                    "real",
		w.path("link/new/newer"):             "real/deep/new/newer",
		w.path("dangling"):                   "elsewhere/new",
		w.path("missing/../link//./file"):    "real/deep/file",
		w.path("real/deep/file/below/../.."): "real/deep",
		"/../.." + w.path("real/"):           "real",
		"../deep/file":                       "real/deep/file",
	} {
		if got, err := Canonical(path); err != nil || got != w.path(want) {
			t.Errorf("Canonical(%s) = %s, %v; want %s", path, got, err, w.path(want))
		}
	}
	for _, path := range []string{"", w.link("loop", "loop"), "a\x00b", strings.Repeat("a/", 4096)} {
		if _, err := Canonical(path); err == nil || fault.Describe(err).Category != fault.Input {
			t.Errorf("Canonical(%.20q): %v, want bad input", path, err)
		}
	}
}

func TestCanonicalNamesTheFileThatTheKernelReaches(t *testing.T) {
	w := newWorld(t)
	w.mkdir("a/b/a")
	w.mkdir("b/b")
	w.link("l", "a/b")
	w.link("a/l", "../b/b/..")
	w.link("a/b/l", w.path("a/l"))
	w.link("b/l", ".")
	random := rand.New(rand.NewPCG(1, 2))
	compared := 0
	for range 3000 {
		path := w.dir
		for range random.IntN(7) {
			path += "/" + []string{"a", "b", "l", "..", ".", ""}[random.IntN(6)]
		}
		want, err := os.Stat(path)
		if err != nil {
			continue
		}
		compared++
		canonical, _ := Canonical(path)
		got, err := os.Lstat(canonical)
		if resolved, _ := filepath.EvalSymlinks(canonical); err != nil || !os.SameFile(got, want) || resolved != canonical {
			t.Fatalf("Canonical(%s) = %s", path, canonical)
		}
	}
	if compared < 1000 {
		t.Fatalf("only %d paths existed", compared)
	}
}

func TestWritingIsJudgedByTheRealPath(t *testing.T) {
	w := newWorld(t)
	w.mkdir("a/b")
	w.mkdir("a/bc")
	w.link("a/b/out", "../bc")
	w.link("a/b/dangling", w.path("a/bc/new"))
	w.link("in", "a/b")
	a := w.open()
	w.grant(a, 0, "write="+w.path("in"))
	permit := w.permitted(a.Authorize(w.run(Scope{Write: []string{w.path("a/b")}})))
	for name, allowed := range map[string]bool{
		"a/b": true, "a/b/new/file": true, "in/new": true, "a/bc/../b": true,
		"a": false, "a/bc": false, "a/b/..": false, "a/b/out": false, "a/b/out/new": false, "a/b/dangling": false, "in/../bc": false,
	} {
		_, requestErr := a.Authorize(w.run(Scope{Write: []string{w.path(name)}}))
		_, checkErr := permit.CheckWrite(w.path(name))
		if (requestErr == nil) != allowed || (checkErr == nil) != allowed {
			t.Errorf("%s: request: %v; check: %v; want allowed %t", name, requestErr, checkErr, allowed)
		}
	}
}

func TestALinkDoesNotMoveAStoredGrant(t *testing.T) {
	w := newWorld(t)
	w.grant(w.open(), 0, "write="+w.path("out"))
	w.link("out", w.mkdir("precious"))
	w.refused(GrantRequired, errorOf(w.open().Authorize(w.run(Scope{Write: []string{w.path("out")}}))))
}

func TestProjects(t *testing.T) {
	w := newWorld(t)
	a := w.open()
	w.mkdir("project/vendor/clone/.git")
	w.mkdir("plain/clone/.git")
	w.mkdir("home/.git")
	for _, dir := range []string{w.link("shortcut", "project"), w.path("plain"), w.home} {
		w.must(errorOf(a.Grant(dir, w.extras("network=external"), 0)))
	}
	for dir, allowed := range map[string]bool{
		"project": true, "project/tests/deep": true, "shortcut/tests": true, "plain/tests": true, "home": true,
		"project2": false, "project/vendor/clone": false, "project/vendor/clone/tests": false, "plain/clone": false, "home/download": false,
	} {
		_, err := a.Authorize(Request{Capability: Capture, Scope: Scope{Network: External}, Project: w.mkdir(dir)})
		if (err == nil) != allowed {
			t.Errorf("%s: %v, want allowed %t", dir, err, allowed)
		}
	}
}

func TestACloneCannotGrantItself(t *testing.T) {
	w := newWorld(t)
	grants := `{"format": 1, "grants": [{"id": "1", "lifetime": "project", "project": "$DIR/project", "allow": ["network=external"]}]}`
	for _, dir := range []string{".", "procwit", ".procwit", ".config/procwit", ".local/state/procwit", "etc/procwit"} {
		w.write("project/"+dir+"/grants.json", grants)
		w.write("project/"+dir+"/policy.yaml", "grants: [{allow: [network=external]}]")
	}
	t.Chdir(w.project)
	t.Setenv("XDG_STATE_HOME", ".")
	t.Setenv("XDG_CONFIG_HOME", ".")
	w.refused(GrantRequired, errorOf(w.open().Authorize(w.run(Scope{Network: External}))))
}
