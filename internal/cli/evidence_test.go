package cli_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/internal/testkit"
)

// withEvidence returns a user who has run.pwcap of a scenario, and the lines of that capture.
func withEvidence(t *testing.T, scenario string) (*testkit.User, string) {
	t.Helper()
	user := testkit.NewUser(t)
	user.Write("s.yaml", scenario)
	user.Expect(0, "run", "s.yaml", "-o", "run.pwcap")
	return user, captureLines(t, user, "run.pwcap")
}

func captureLines(t *testing.T, user *testkit.User, name string) string {
	t.Helper()
	packed, err := os.ReadFile(filepath.Join(user.Dir, name))
	if err != nil {
		t.Fatal(err)
	}
	lines, err := zstd.DecodeTo(nil, packed)
	if err != nil {
		t.Fatal(err)
	}
	return string(lines)
}

func writeCaptureLines(user *testkit.User, name, lines string) {
	user.Write(name, string(zstd.EncodeTo(nil, []byte(lines))))
}

func TestShowGivesTheFactsInEachForm(t *testing.T) {
	user, _ := withEvidence(t, `
run: printf 'one\377\n\033[1mtwo\033[m\n'; echo x >out.txt; read _; sleep 60 & exit 3
steps: [checkpoint: {name: asked, when: {until: ready}}, line: ""]
expect: {exit: 3, leaks: allow}`)
	if raw := user.Expect(0, "show", "run.pwcap", "--raw").Stdout; raw != "one\xff\r\n\x1b[1mtwo\x1b[m\r\n\r\n" {
		t.Errorf("raw: %q", raw)
	}
	if screen := user.Expect(0, "show", "run.pwcap", "--screen").Stdout; screen != "one\ufffd\ntwo\n" {
		t.Errorf("screen: %q", screen)
	}
	testkit.Contains(t, user.Expect(0, "show", "run.pwcap").Stdout, "exit 3 after", "leak: ", "│ two", "asked", "created  out.txt  2 B")
	s := testkit.Decode[report.Summary](t, user.Expect(0, "show", "run.pwcap", "--json").Stdout)
	if !s.Complete || s.Exit.Code != 3 || !s.Processes[len(s.Processes)-1].Leaked || s.Checkpoints[0].Files[0].Path != "out.txt" || s.Checkpoints[0].Screen[1] != "two" {
		t.Errorf("got %+v", s)
	}
	testkit.Contains(t, user.Expect(0, "verify", "run.pwcap").Stdout, "run.pwcap: whole "+s.ID)
}

func TestShowRawKeepsPipesApart(t *testing.T) {
	user, _ := withEvidence(t, "run: echo out; echo err >&2\nterminal: false\nsteps: [exec: [echo, side]]")
	if result := user.Expect(0, "show", "run.pwcap", "--raw"); result.Stdout != "out\n" || result.Stderr != "err\n" {
		t.Errorf("got %+v", result)
	}
	testkit.Contains(t, user.Expect(0, "show", "run.pwcap").Stdout, "stdout, 4 B", "stderr, 4 B", "Side command 1: echo side", "│ side")
}

func TestTornAndAlteredCapturesOpenAndSaySo(t *testing.T) {
	user, lines := withEvidence(t, "run: [echo, total=42]")
	writeCaptureLines(user, "incomplete.pwcap", lines[:strings.Index(lines, `"ended"`)])
	writeCaptureLines(user, "altered.pwcap", strings.ReplaceAll(lines, "total=42", "total=43"))
	for _, flaw := range []string{"incomplete", "altered"} {
		path := flaw + ".pwcap"
		testkit.Contains(t, user.Expect(1, "verify", "run.pwcap", path).Stdout, "run.pwcap: whole", path+": "+flaw+": ", "Copy it again")
		testkit.Contains(t, user.Expect(0, "show", path).Stdout, flaw+": ", "total=4")
		testkit.Contains(t, user.Expect(0, "show", path, "--screen").Stderr, path+" is "+flaw)
		for _, format := range []string{"html", "cast", "svg", "perfetto"} {
			result := user.Expect(0, "export", path, "--format", format, "-o", "-")
			testkit.Contains(t, result.Stderr, path+" is "+flaw)
			testkit.Contains(t, strings.ReplaceAll(result.Stdout, path, ""), "total=4", flaw)
		}
	}
	testkit.Contains(t, user.Expect(2, "verify", "s.yaml", "run.pwcap", "--json").Stdout, `"whole": false`, "not a capture", `"sealed": true`)
	testkit.Contains(t, user.Expect(2, "redact", "altered.pwcap", "--match", "x", "-o", "new.pwcap").Stderr, "does not match its digest")
	user.Expect(0, "redact", "incomplete.pwcap", "--match", "x", "-o", "new.pwcap")
	user.Expect(1, "verify", "new.pwcap")
}

func TestWhatIsNoCaptureGetsCauseAndCure(t *testing.T) {
	user, lines := withEvidence(t, `run: ["true"]`)
	user.Write("empty", "")
	user.Write("short", "hi")
	user.Write("package.json", `{"name": "x"}`)
	user.Write("kept.html", "old")
	writeCaptureLines(user, "other.zst", "text\n")
	writeCaptureLines(user, "later.pwcap", strings.Replace(lines, `"format":1`, `"format":2`, 1))
	for path, cause := range map[string]string{
		".": "is a directory", "missing": "no such file", "empty": "it is empty", "s.yaml": "not a capture", "short": "not a capture",
		"package.json": "neither a capture nor an asciicast", "other.zst": "header", "later.pwcap": "format 2",
	} {
		for _, args := range [][]string{{"show", path}, {"verify", path}, {"export", path, "-o", "kept.html"}, {"redact", path, "--match", "x", "-o", "run.pwcap"}} {
			testkit.Contains(t, user.Refused(2, "", args...).Message, path, cause)
		}
	}
	if kept, _ := os.ReadFile(filepath.Join(user.Dir, "kept.html")); string(kept) != "old" || captureLines(t, user, "run.pwcap") != lines {
		t.Error("a failed command changed its output file")
	}
}

func TestExportAndRedactCostNoOtherFile(t *testing.T) {
	user, lines := withEvidence(t, `run: ["true"]`)
	writeCaptureLines(user, "other.pwcap", lines)
	for cause, args := range map[string][]string{
		"the file being read":    {"export", "run.pwcap", "--format", "html", "-o", "./run.pwcap"},
		"it is a capture":        {"export", "run.pwcap", "--format", "html", "-o", "other.pwcap"},
		"cannot tell the format": {"export", "run.pwcap", "-o", "s.yaml"},
		"no such file":           {"export", "run.pwcap", "-o", "missing/x.html"},
		"no format \"pdf\"":      {"export", "run.pwcap", "--format", "pdf", "-o", "x"},
		"only html takes two":    {"export", "run.pwcap", "other.pwcap", "-o", "x.svg"},
		"no checkpoint":          {"export", "run.pwcap", "--checkpoint", "x", "-o", "x.svg"},
		"is not a capture":       {"redact", "run.pwcap", "--match", "x", "-o", "s.yaml"},
		"regular expression":     {"redact", "run.pwcap", "--match", "(", "-o", "x.pwcap"},
	} {
		testkit.Contains(t, user.Refused(2, "", args...).Message, cause)
	}
	if names, _ := os.ReadDir(user.Dir); len(names) != 3 {
		t.Errorf("files were left: %v", names)
	}
}

func TestUnwritableResultsGetCauseAndCure(t *testing.T) {
	user, _ := withEvidence(t, "run: [echo, hi]")
	for cause, mode := range map[string]int{"no space left": os.O_WRONLY, "bad file descriptor": os.O_RDONLY} {
		stdout, err := os.OpenFile("/dev/full", mode, 0)
		if err != nil {
			testkit.Lacking(t, err.Error())
		}
		defer stdout.Close()
		for _, args := range []string{"show", "show --json", "show --raw", "show --screen", "verify", "export --format cast -o -"} {
			var stderr bytes.Buffer
			command := user.Command(append(strings.Fields(args), "run.pwcap")...)
			command.Stdout, command.Stderr = stdout, &stderr
			if err := command.Run(); command.ProcessState.ExitCode() != 5 {
				t.Errorf("%s: %v", args, err)
			}
			testkit.Contains(t, stderr.String(), "cannot write to stdout: "+cause, "Send it to")
		}
	}
	testkit.Contains(t, user.Refused(5, "", "export", "run.pwcap", "--format", "html", "-o", "/dev/full").Message, "no space left")
	testkit.Contains(t, user.Refused(5, "", "redact", "run.pwcap", "--match", "x", "-o", "/dev/full").Message, "no space left")
}

func TestRedactMasksEverywhereAndSealsAgain(t *testing.T) {
	user, lines := withEvidence(t, `
run: read key; printf 'ghp_\033[1mab'; sleep 0.01; echo c123; echo "$key" >"$key.txt"; notify "$key" hunter2
shims: {notify: [{}]}
steps: [line: ghp_abc123]`)
	user = user.With("PASSWORD=hunter2")
	user.Expect(0, "redact", "run.pwcap", "--match", `ghp_\w+`, "--secret", "PASSWORD", "-o", "public.pwcap")
	user.Expect(0, "verify", "public.pwcap")
	public := captureLines(t, user, "public.pwcap")
	for _, format := range []string{"html", "cast", "svg", "perfetto"} {
		public += user.Expect(0, "export", "public.pwcap", "--format", format, "-o", "-").Stdout
	}
	if strings.Contains(public, "ghp_a") || strings.Contains(public, `c123\r`) || strings.Contains(public, "hunter2") || captureLines(t, user, "run.pwcap") != lines {
		t.Errorf("got:\n%s", captureLines(t, user, "public.pwcap"))
	}
	s := testkit.Decode[report.Summary](t, user.Expect(0, "show", "public.pwcap", "--json").Stdout)
	if s.Screen[1] != strings.Repeat("∗", 10) || s.Files[0].Path != "[secret].txt" || s.Calls[0].StandIn != capture.Shim {
		t.Errorf("got %+v", s)
	}
	testkit.Contains(t, user.Expect(0, "redact", "public.pwcap", "--match", "absent", "-o", "same.pwcap").Stderr, "nothing matched")
}

func TestAModifiedFileKeepsItsOldTextUnlessThatMayBeSecret(t *testing.T) {
	user, lines := withEvidence(t, `
run: for f in notes .env key; do echo new >$f; done; rm gone
files: {notes: "old notes\n", .env: "old env", gone: "old gone", key: "-----BEGIN OPENSSH PRIVATE KEY-----\nold key"}`)
	for line := range strings.Lines(lines) {
		if strings.Contains(line, `"file",{"path"`) && strings.Contains(line, "old ") != strings.Contains(line, `"path":"notes"`) {
			t.Errorf("got %s", line)
		}
	}
	testkit.Contains(t, user.Expect(0, "export", "run.pwcap", "--format", "html", "-o", "-").Stdout, `-old notes\n+new`, "only the new text")
}
