package snapshot

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/testkit"
)

// A tree is a watched temp folder.
type tree struct {
	testing.TB
	dir     string
	watcher *Watcher
}

func newTree(t testing.TB, files ...string) *tree {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	tr := &tree{TB: t, dir: dir}
	tr.must(err)
	for _, name := range files {
		tr.write(name, name)
	}
	return tr
}

func (t *tree) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *tree) path(name string) string    { return filepath.Join(t.dir, name) }
func (t *tree) write(name, content string) { testkit.WriteFile(t, t.dir, name, content) }

func (t *tree) watch(options Options, adjust ...func(*limits)) *tree {
	t.Helper()
	options.Base = t.dir
	options.Roots = append(options.Roots, t.dir)
	limits := defaultLimits()
	for _, f := range adjust {
		f(&limits)
	}
	var err error
	t.watcher, err = take(t.Context(), options, limits)
	t.must(err)
	return t
}

// expect checks the next changes, each as "created PATH", with " +" if it has content, and then the gaps.
func (t *tree) expect(want ...string) []capture.FileChange {
	t.Helper()
	changes, gaps, err := t.watcher.Changes(t.Context())
	t.must(err)
	var got []string
	for _, change := range changes {
		line := fmt.Sprint(change.Change, " ", change.Path)
		if change.After != nil && change.After.Content != nil {
			line += " +"
		}
		got = append(got, line)
	}
	for _, gap := range gaps {
		got = append(got, "gap: "+gap.Reason)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("changes (-want +got):\n%s", diff)
	}
	return changes
}

func TestKindsOfChange(t *testing.T) {
	tr := newTree(t, "same", "touched", "edited", "chmod", "gone/a/b", "swap/inner").watch(Options{})
	tr.expect()
	tr.write("touched", "touched")
	tr.write("edited", "EDITED")
	tr.write("new/\xff\n.txt", "hi\n")
	tr.write("binary", "a\x00b")
	tr.write("large", strings.Repeat("x", 300_000))
	tr.must(errors.Join(os.Chmod(tr.path("chmod"), 0o700|fs.ModeSetuid), os.RemoveAll(tr.path("gone")), os.RemoveAll(tr.path("swap")),
		os.Symlink("nowhere", tr.path("swap")), unix.Mkfifo(tr.path("pipe"), 0o600)))
	changes := tr.expect("created binary", "modified chmod +", "modified edited +", "deleted gone", "deleted gone/a", "deleted gone/a/b",
		"created large", "created new", "created new/\xff\n.txt +", "created pipe", "modified swap", "deleted swap/inner")
	sum := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	for i, want := range map[int]capture.FileState{
		1: {Type: capture.TypeFile, Mode: 0o4700, Size: 5, SHA256: sum("chmod"), Content: new(capture.Text("chmod"))},
		9: {Type: capture.TypeFIFO, Mode: 0o600},
	} {
		if diff := cmp.Diff(want, *changes[i].After); diff != "" {
			t.Error(diff)
		}
	}
	if changes[2].Before.SHA256 != sum("edited") || changes[6].After.SHA256 != sum(strings.Repeat("x", 300_000)) || changes[10].After.Target != "nowhere" {
		t.Errorf("wrong hashes or target: %+v %+v %+v", changes[2].Before, changes[6].After, changes[10].After)
	}
	tr.expect()
}

func TestRewritesThatHideFromStat(t *testing.T) {
	tr := newTree(t, "file", "mapped").watch(Options{})
	info, err := os.Stat(tr.path("file"))
	tr.must(err)
	for i := range 200 {
		tr.write("file", fmt.Sprintf("%04d", i))
		tr.must(os.Chtimes(tr.path("file"), info.ModTime(), info.ModTime()))
		tr.expect("modified file +")
	}

	file, err := os.OpenFile(tr.path("mapped"), os.O_RDWR, 0)
	tr.must(err)
	defer file.Close()
	mapping, err := unix.Mmap(int(file.Fd()), 0, len("mapped"), unix.PROT_WRITE, unix.MAP_SHARED)
	tr.must(err)
	defer func() { tr.must(unix.Munmap(mapping)) }()
	mapping[0] = 'M'
	tr.expect("modified mapped +")
	time.Sleep(50 * time.Millisecond) // lets the stamp grow old enough to be believed
	tr.expect()
	mapping[0] = 'N'
	tr.expect("modified mapped +")
}

func TestLinksAreNotFollowed(t *testing.T) {
	outside := newTree(t, "private")
	tr := newTree(t, "dir/private")
	other := newTree(t, "parent/root/private")
	tr.watch(Options{Roots: []string{other.path("parent/root")}})
	outside.write("root/private", "x")
	tr.must(errors.Join(os.Symlink(outside.dir, tr.path("link")), os.Symlink(outside.path("private"), tr.path("file")),
		os.RemoveAll(other.path("parent")), os.Symlink(outside.dir, other.path("parent"))))
	tr.expect("deleted "+other.path("parent/root"), "deleted "+other.path("parent/root/private"), "created file", "created link")
}

func TestLinksAreNotFollowedWhileTheTreeChanges(t *testing.T) {
	outside := newTree(t)
	outside.write("file", "outside")
	tr := newTree(t, "a/file", "c").watch(Options{})
	tr.must(errors.Join(os.Symlink(outside.dir, tr.path("b")), os.Symlink(outside.path("file"), tr.path("d")), unix.Mkfifo(tr.path("e"), 0o600)))
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			for _, pair := range [][2]string{{"a", "b"}, {"c", "d"}, {"c", "e"}} {
				_ = errors.Join(os.Rename(tr.path(pair[0]), tr.path("t")), os.Rename(tr.path(pair[1]), tr.path(pair[0])), os.Rename(tr.path("t"), tr.path(pair[1])))
			}
		}
	}()
	defer func() { stop(); <-done }()
	forbidden := fmt.Sprintf("%x", sha256.Sum256([]byte("outside")))
	for range 3000 {
		changes, _, err := tr.watcher.Changes(ctx)
		tr.must(err)
		for _, change := range changes {
			if after := change.After; after != nil && (after.SHA256 == forbidden || after.Content != nil && *after.Content == "o") {
				t.Fatalf("%s was read through a link", change.Path)
			}
		}
	}
}

func TestRoots(t *testing.T) {
	other := newTree(t)
	tr := newTree(t, "sub/file").watch(Options{Roots: []string{other.path("later/made"), other.path("later/made-too")}})
	other.write("later/made/file", "x")
	other.write("later/unwatched", "x")
	tr.expect("created "+other.path("later/made"), "created "+other.path("later/made/file")+" +")

	tr.watch(Options{Roots: []string{tr.path("sub"), tr.dir}})
	tr.write("sub/file", "once")
	tr.expect("modified sub/file +")
}

func TestIgnoreAndSkip(t *testing.T) {
	tr := newTree(t, "src/keep", "build/keep")
	tr.watch(Options{
		Ignore: []string{"*.log", ".git", "build/**", "./src/gen/", "/top", "**/cache/*.bin"},
		Skip:   func(path string) bool { return path == tr.path("out.pwcap") },
	})
	for _, name := range []string{"a.log", "src/b.log", ".git/HEAD", "build/x/y", "src/gen/z", "top", "src/top", "out.pwcap", "src/cache/c.bin"} {
		tr.write(name, "x")
	}
	tr.expect("created src/cache", "created src/top +")
	if _, err := Take(t.Context(), Options{Ignore: []string{"[a"}}); err == nil {
		t.Error("a broken glob was accepted")
	}
}

func TestSecretsAreKeptWithoutContent(t *testing.T) {
	for name, content := range map[string]string{
		".env": "A=1", ".env.local": "A=1", "prod.env": "A=1", ".npmrc": "x", ".npmrc~": "x", "id_ed25519": "x", "tls.key": "x", "a.pem.bak": "x",
		"x/.aws/config": "x", "credentials.json": "{}", "notes.txt": "-----BEGIN OPENSSH PRIVATE KEY-----\n",
	} {
		if !MayHoldSecrets(name, []byte(content)) {
			t.Errorf("%s would keep its content", name)
		}
	}
	tr := newTree(t).watch(Options{})
	for _, name := range []string{".env", "environment.md", "id_rsa.pub", "keyboard.go"} {
		tr.write(name, "x")
	}
	if changes := tr.expect("created .env", "created environment.md +", "created id_rsa.pub +", "created keyboard.go +"); changes[0].After.SHA256 == "" {
		t.Error(".env has no hash")
	}
}

func TestGitIgnoredAgreesWithGit(t *testing.T) {
	git := testkit.Need(t, "git")
	home := newTree(t)
	home.write(".gitconfig", "[core]\n\texcludesFile = ~/mine\n")
	home.write("mine", "*.mine\n")
	t.Setenv("HOME", home.dir)
	t.Setenv("XDG_CONFIG_HOME", home.dir)
	repository := newTree(t)
	repository.must(exec.Command(git, "init", "-q", repository.dir).Run())
	repository.write(".gitignore", "# note\r\n*.o\r\n!keep.o\r\n/top\r\nbuild/\r\n!build/back\r\nsub/docs/**/*.tmp\r\n")
	repository.write(".git/info/exclude", "local\n")
	repository.write("sub/.gitignore", "/here\n!again.o\n")
	tr := &tree{TB: t, dir: repository.path("sub")}
	tr.watch(Options{GitIgnored: true})
	for name := range strings.FieldsSeq("a.o keep.o again.o top here x/here build/back x/build docs/a/b.tmp b.tmp local a.mine plain") {
		tr.write(name, "x")
	}
	changes, _, err := tr.watcher.Changes(t.Context())
	tr.must(err)
	for _, change := range changes {
		if change.After.Type == capture.TypeFile {
			ignored := exec.Command(git, "-C", tr.dir, "check-ignore", "-q", string(change.Path)).Run() == nil
			if kept := change.After.Content != nil; kept == ignored {
				t.Errorf("%s: git ignores it: %v; content kept: %v", change.Path, ignored, kept)
			}
		}
	}
}

func TestUnreadableIsAGap(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root reads everything")
	}
	tr := newTree(t, "dir/file", "old")
	tr.must(os.Chmod(tr.path("old"), 0))
	tr.watch(Options{}).expect()
	tr.write("new", "x")
	tr.must(errors.Join(os.Chmod(tr.path("dir"), 0), os.Chmod(tr.path("new"), 0)))
	tr.expect("modified dir", "created new", "gap: could not read dir and 1 more: permission denied")
	tr.must(os.Chmod(tr.path("dir"), 0o755))
	tr.expect("modified dir")
}

func TestLimits(t *testing.T) {
	tr := newTree(t).watch(Options{})
	tr.write("sparse", "")
	tr.must(os.Truncate(tr.path("sparse"), 1<<40))
	tr.expect("created sparse", "gap: could not read sparse: it is larger than 8 GiB")
	tr.expect()

	tr = newTree(t).watch(Options{}, func(l *limits) { l.depth = 1 })
	tr.write("a/b/c", "x")
	tr.expect("created a", "created a/b", "gap: could not read a/b: it is more than 1 folders deep")

	tr = newTree(t, "a", "b", "c").watch(Options{}, func(l *limits) { l.entries = 2 })
	tr.expect("gap: more than 2 files are watched, so no changes are recorded; ignore the large folders")

	tr = newTree(t, "unhashed").watch(Options{}, func(l *limits) { l.firstFile, l.allContent = 2, 10 })
	tr.expect()
	tr.write("unhashed", "12345678+")
	tr.write("second", "12345678")
	tr.expect("created second", "modified unhashed")
}

func TestCancelledPassLosesNothing(t *testing.T) {
	tr := newTree(t, "old").watch(Options{})
	tr.write("new", "x")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := tr.watcher.Changes(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	tr.expect("created new +")
}

// Applying every reported change to a model must give what is on disk.
func TestRandomEditsMatchAModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	tr := newTree(t).watch(Options{})
	model := map[string]string{}
	for range 40 {
		for range random.IntN(120) {
			name := tr.dir
			for range 1 + random.IntN(4) {
				name = filepath.Join(name, string(rune('a'+random.IntN(6))))
			}
			if random.IntN(12) == 0 {
				_ = os.RemoveAll(name)
			} else if os.MkdirAll(filepath.Dir(name), 0o755) == nil {
				_ = os.WriteFile(name, []byte{byte('0' + random.IntN(3))}, 0o644)
			}
		}
		changes, _, err := tr.watcher.Changes(t.Context())
		tr.must(err)
		for _, change := range changes {
			delete(model, string(change.Path))
			if change.After != nil {
				model[string(change.Path)] = change.After.SHA256
			}
		}
		disk := map[string]string{}
		tr.must(fs.WalkDir(os.DirFS(tr.dir), ".", func(path string, entry fs.DirEntry, err error) error {
			if content, _ := os.ReadFile(tr.path(path)); !entry.IsDir() {
				disk[path] = fmt.Sprintf("%x", sha256.Sum256(content))
			} else if path != "." {
				disk[path] = ""
			}
			return err
		}))
		if diff := cmp.Diff(disk, model); diff != "" {
			t.Fatal(diff)
		}
	}
}

func BenchmarkPasses(b *testing.B) {
	for _, count := range []int{0, 50_000} {
		tr := newTree(b)
		for i := range count {
			tr.write(fmt.Sprintf("d%d/f%d", i/100, i), strings.Repeat("x", 1000))
		}
		b.Run(fmt.Sprint("first/", count), func(b *testing.B) {
			for b.Loop() {
				tr.watch(Options{})
			}
		})
		b.Run(fmt.Sprint("next/", count), func(b *testing.B) {
			for b.Loop() {
				tr.expect()
			}
		})
	}
}
