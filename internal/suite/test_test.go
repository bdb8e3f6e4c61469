package suite_test

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/testkit"
)

// An outcome is one test in the output of test --json.
type outcome struct {
	Path, Status    string
	Runs            int
	BadRuns         int `json:"bad_runs"`
	Notes, Captures []string
	Error           *fault.Description
	Comparison      *compare.Result
}

func runTests(t *testing.T, u *testkit.User, code int, args ...string) []outcome {
	t.Helper()
	return testkit.Decode[struct{ Tests []outcome }](t, u.Expect(code, append([]string{"test", "--json"}, args...)...).Stdout).Tests
}

func wantStatuses(t *testing.T, outcomes []outcome, want ...string) {
	t.Helper()
	var got []string
	for _, o := range outcomes {
		got = append(got, o.Status)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("statuses are %q, want %q: %+v", got, want, outcomes)
	}
}

func exists(u *testkit.User, name string) bool {
	_, err := os.Lstat(filepath.Join(u.Dir, name))
	return err == nil
}

const passing = "run: [echo, hi]\nexpect: {output: hi}\n"

// counting begins a scenario in whose shell $n is the number of the run.
const counting = "write: [state]\nrepeatable: true\nrun: |\n  echo >> \"$HERE/state/runs\"; n=$(wc -l < \"$HERE/state/runs\")\n  "

func TestDiscovery(t *testing.T) {
	u := testkit.NewTester(t)
	testkit.Contains(t, u.Expect(2, "test").Stderr, "found no scenario", ".procwit.yaml")
	testkit.Contains(t, u.Expect(2, "test", "nowhere").Stderr, "nowhere")
	for _, name := range []string{"b.procwit.yaml", "a/deep/x.procwit.yaml", "c.procwit.yml", "other.yaml", ".git/x.procwit.yaml", "node_modules/x.procwit.yaml"} {
		u.Write(name, passing)
	}
	if err := os.Symlink("..", filepath.Join(u.Dir, "a", "loop")); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ args, want string }{
		{"", "a/deep/x.procwit.yaml b.procwit.yaml c.procwit.yml"},
		{"other.yaml a ./a/ a/deep/x.procwit.yaml", "other.yaml a/deep/x.procwit.yaml"},
		{"--run ^b$|deep", "a/deep/x.procwit.yaml b.procwit.yaml"},
	} {
		var paths []string
		for _, o := range runTests(t, u, 0, strings.Fields(c.args)...) {
			paths = append(paths, o.Path)
		}
		if got := strings.Join(paths, " "); got != c.want {
			t.Errorf("test %s ran %s, want %s", c.args, got, c.want)
		}
	}
	for _, args := range []string{"--run zzz", "--run (", "--shard 0/2", "--shard 3/2", "--shard 1", "--repeat 0", "--jobs -1", "--artifacts other.yaml", "--junit a", "--junit other.yaml"} {
		u.Expect(2, append([]string{"test"}, strings.Fields(args)...)...)
	}
	if u.Read("other.yaml") != passing {
		t.Error("a mistaken flag cost a scenario")
	}
}

func TestWhatCannotRunFailsAlone(t *testing.T) {
	u := testkit.NewTester(t)
	u.Write("a.procwit.yaml", "run: [echo]\nstpes: []\n")
	u.Write("b.procwit.yaml", "run: [no-such-program]\nexpect: {exit: 0}\n")
	u.Write("c.procwit.yaml", passing+"network: loopback\n")
	u.Write("d.procwit.yaml", passing)
	outcomes := runTests(t, u, 1)
	wantStatuses(t, outcomes, "error", "error", "error", "passed")
	testkit.Contains(t, outcomes[0].Error.Message, "a.procwit.yaml:2", `"steps"`)
	testkit.Contains(t, outcomes[1].Error.Message, "no-such-program")
	wantStatuses(t, runTests(t, u, 4, "--run", "^[cd]$"), "error", "passed")
	u.Expect(0, "test", "--run", "^[cd]$", "--allow", "network=loopback")
}

func TestMissingEvidenceIsInconclusive(t *testing.T) {
	u := testkit.NewTester(t)
	u.Write("a.procwit.yaml", "run: [echo]\nexpect: {never_ran: rm}\n")
	wantStatuses(t, runTests(t, u, 3, "--tracing", "sampled"), "inconclusive")
}

func TestAGoldenHoldsTheExitStatus(t *testing.T) {
	u := testkit.NewTester(t)
	u.Write("a.procwit.yaml", "run: . \"$HERE/program\"\n")
	u.Write("program", "exit 3")
	u.Expect(1, "run", "a.procwit.yaml")
	testkit.Contains(t, u.Expect(0, "test", "--update").Stdout, "expects a failure", "exit 3")
	u.Expect(0, "test")
	u.Expect(0, "run", "a.procwit.yaml")
	u.Write("program", "exit 0")
	u.Expect(1, "test")
	testkit.Contains(t, u.Expect(1, "run", "a.procwit.yaml").Stdout, "not exit 3")
	testkit.Contains(t, u.Expect(0, "test", "--update").Stdout, "changed from exit 3 to exit 0")

	// A golden that does not pin the status leaves the default in force.
	u.Write("a.procwit.yaml", "run: exit 3\ngolden: [output]\n")
	u.Expect(1, "test", "--update")
}

func TestUpdateWritesOnlyWhatHolds(t *testing.T) {
	for _, c := range []struct{ name, scenario, args, status, says string }{
		{"unstable output", counting + "echo run $n\n", "", "flaky", "+ run 2"},
		{"unstable later", counting + "echo $((n / 4))\n", "--repeat 6", "flaky", "would flake in output"},
		{"a second run that fails", counting + "[ $n = 1 ]\ngolden: [output]\n", "", "flaky", "exit 1"},
		{"today's date", "run: date +%F\n", "", "flaky", "normalize: [timestamps]"},
		{"a false expectation", "run: [echo, hi]\ngolden: true\nexpect: {output: bye}\n", "", "failed", "a.procwit.yaml:3"},
		{"a failed step", "run: [echo, hi]\nsteps: [{wait: bye}]\n", "", "failed", "a.procwit.yaml:2"},
		{"a leak", "run: trap '' HUP; sleep 1000 &\n", "", "failed", "leaks"},
	} {
		t.Run(c.name, func(t *testing.T) {
			u := testkit.NewTester(t)
			const old = "procwit golden 1\n"
			u.Write("a.procwit.yaml", c.scenario)
			u.Write("a.golden", old)
			out := u.Expect(1, append([]string{"test", "--update", "--allow", "write=state"}, strings.Fields(c.args)...)...).Stdout
			testkit.Contains(t, out, strings.ToUpper(c.status), c.says, "capture: ")
			if u.Read("a.golden") != old {
				t.Error("the golden was changed")
			}
		})
	}
}

func TestUpdateSparesOtherFilesAndComments(t *testing.T) {
	u := testkit.NewTester(t)
	u.Write("a.procwit.yaml", "run: [echo, hi]\n")
	u.Write("a.golden", "another tool's\n")
	testkit.Contains(t, u.Expect(1, "test", "--update").Stdout, "not a procwit golden")
	u.Write("a.golden", "procwit golden 1\n<<<<<<< HEAD\n")
	testkit.Contains(t, u.Expect(1, "test").Stdout, "a.golden:2")
	wantStatuses(t, runTests(t, u, 0, "--update"), "updated")
	commented := "# reviewed\n" + u.Read("a.golden")
	u.Write("a.golden", commented)
	if wantStatuses(t, runTests(t, u, 0, "--update"), "passed"); u.Read("a.golden") != commented {
		t.Error("a golden that had not changed was written again")
	}
}

func TestAGoldenStaysExactWithCRLF(t *testing.T) {
	u := testkit.NewTester(t)
	u.Write("a.procwit.yaml", "terminal: false\nrun: . \"$HERE/program\"\n")
	u.Write("program", `printf 'a\r\nb \n<pid:1>\n'; echo $$`)
	u.Expect(0, "test", "--update")
	u.Write("a.golden", "\ufeff"+strings.ReplaceAll(u.Read("a.golden"), "\n", "\r\n"))
	u.Expect(0, "test")
	for _, other := range []string{`printf 'a\nb \n<pid:1>\n'; echo $$`, `printf 'a\r\nb\n<pid:1>\n'; echo $$`, `printf 'a\r\nb \n%s\n' $$; echo $$`, `printf 'a\r\nb \n<pid:1>\n<pid:1>\n'`} {
		u.Write("program", other)
		wantStatuses(t, runTests(t, u, 1), "failed")
	}
}

func TestALargeRunIsJudgedAndKeptWhole(t *testing.T) {
	u := testkit.NewTester(t)
	u.Write("a.procwit.yaml", "run: echo $$; seq 300000\n")
	u.Expect(0, "test", "--update")
	u.Write("a.procwit.yaml", "run: echo $$; seq 300000 | sed 's/^299999$/x/'\n")
	if first := runTests(t, u, 1, "--artifacts", "kept")[0].Comparison.First; first.B.Line != 300000 || first.B.Text != "x" {
		t.Errorf("%+v", first)
	}
	u.Expect(0, "verify", "kept/a.pwcap")
}

func TestStaleGoldensAreNamed(t *testing.T) {
	u := testkit.NewTester(t)
	for _, name := range []string{"gone", "kept", "unused"} {
		u.Write(name+".procwit.yaml", "run: [echo]\n")
	}
	u.Expect(0, "test", "--update")
	u.Write("unused.procwit.yaml", passing)
	u.Write("foreign.golden", "another tool's\n")
	if err := os.Remove(filepath.Join(u.Dir, "gone.procwit.yaml")); err != nil {
		t.Fatal(err)
	}
	report := testkit.Decode[struct {
		Stale []string `json:"stale_goldens"`
	}](t, u.Expect(0, "test", "--json", "--update", "--run", "unused").Stdout)
	if !slices.Equal(report.Stale, []string{"gone.golden", "unused.golden"}) || !exists(u, "gone.golden") {
		t.Errorf("stale goldens: %q", report.Stale)
	}
}

func TestRepeatFindsAFlake(t *testing.T) {
	u := testkit.NewTester(t)
	u.Write("a.procwit.yaml", counting+"echo run $n; [ $((n % 4)) != 0 ]\nexpect: {exit: 0}\n")
	o := runTests(t, u, 1, "--repeat", "9", "--allow", "write=state", "--artifacts", "kept")[0]
	if o.Status != "flaky" || o.Runs != 9 || o.BadRuns != 2 || !slices.Equal(o.Captures, []string{"kept/a.pwcap"}) {
		t.Fatalf("%+v", o)
	}
	u.Expect(0, "verify", "kept/a.pwcap")
	testkit.Contains(t, u.Expect(0, "show", "--screen", "kept/a.pwcap").Stdout, "run 4")
	if info, err := os.Stat(filepath.Join(u.Dir, "kept/a.pwcap")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the capture: %v, %v", info, err)
	}
}

func TestRealFoldersAreNotShared(t *testing.T) {
	u := testkit.NewTester(t)
	u.Write("shared/inner/log", "")
	for i, key := range []string{"dir: shared", "dir: shared/inner", "write: [shared]", "write: [shared/inner/../inner]"} {
		u.Write(fmt.Sprintf("%d.procwit.yaml", i), key+"\nrun: cd \"$HERE/shared/inner\" && mkdir busy && sleep 0.05 && echo >> log && rmdir busy\nexpect: {exit: 0}\n")
	}
	outcomes := runTests(t, u, 0, "--jobs", "8", "--repeat", "3", "--allow", "write=shared")
	if testkit.Contains(t, outcomes[0].Notes[0], "repeatable"); u.Read("shared/inner/log") != "\n\n\n\n" {
		t.Error("a scenario that is not repeatable ran more than once")
	}

	u.Write("once/a.procwit.yaml", "dir: ../shared\nrun: echo >> runs; mktemp\ngolden: [output]\n")
	wantStatuses(t, runTests(t, u, 0, "once", "--update", "--allow", "write=shared"), "updated")
	wantStatuses(t, runTests(t, u, 0, "once", "--allow", "write=shared"), "passed")
	if u.Read("shared/runs") != "\n\n" {
		t.Error("--update ran it twice")
	}
}

func TestScenariosRunSideBySide(t *testing.T) {
	u := testkit.NewTester(t)
	for _, names := range []string{"ab", "ba"} { // each ends only once the other has begun
		u.Write(names[:1]+".procwit.yaml", fmt.Sprintf("write: [%c]\nrun: touch \"$HERE/%[1]c/up\"; until [ -e \"$HERE/%c/up\" ]; do sleep 0.01; done\nexpect: {exit: 0}\n", names[0], names[1]))
		u.Write(names[:1]+"/.keep", "")
	}
	u.Expect(0, "test", "--allow", "write=a", "--allow", "write=b")
}

type junit struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Cases    []struct {
		Name    string    `xml:"name,attr"`
		Failure string    `xml:"failure"`
		Skipped *struct{} `xml:"skipped"`
	} `xml:"testsuite>testcase"`
}

func readJUnit(t *testing.T, u *testkit.User, name string) (report junit) {
	t.Helper()
	if err := xml.Unmarshal([]byte(u.Read(name)), &report); err != nil || report.Tests != len(report.Cases) {
		t.Fatalf("%v in:\n%s", err, u.Read(name))
	}
	return report
}

func TestJUnitIsValidWhateverWasPrinted(t *testing.T) {
	u := testkit.NewTester(t)
	const hostile = `run: printf 'bell\a nul\0 ]]> <a href="x"> &amp; \377 \357\277\276 \033[31m\033]0;title\a\n'` + "\n"
	u.Write("a.procwit.yaml", "name: '<b>\"&'\n"+hostile+"terminal: false\nexpect: {stdout: absent}\n")
	u.Write("b.procwit.yaml", hostile)
	u.Write("b.golden", "procwit golden 1\n")
	u.Write("c.procwit.yaml", "run: [\n")
	u.Write("d.procwit.yaml", passing)
	for range 2 { // the second replaces the first
		if out := u.Expect(1, "test", "--junit", "reports/junit.xml").Stdout; strings.ContainsAny(out, "\a\x00\x1b") {
			t.Errorf("the report can steer a terminal: %q", out)
		}
	}
	report := readJUnit(t, u, "reports/junit.xml")
	if report.Tests != 4 || report.Failures != 2 || report.Errors != 1 || report.Cases[0].Name != `<b>"&` {
		t.Errorf("%+v", report)
	}
	testkit.Contains(t, report.Cases[0].Failure, "]]>", "a.procwit.yaml:4")
	testkit.Contains(t, report.Cases[1].Failure, `]]> <a href="x"> &amp;`)
}

func TestShardsSplitStably(t *testing.T) {
	const shards = 3
	split := func(u *testkit.User) map[string]int {
		shardOf := map[string]int{}
		for shard := 1; shard <= shards; shard++ {
			u.Expect(0, "test", "--shard", fmt.Sprintf("%d/%d", shard, shards), "--junit", "junit.xml", u.Dir)
			for _, c := range readJUnit(t, u, "junit.xml").Cases {
				if shardOf[c.Name] != 0 {
					t.Errorf("%s is in two shards", c.Name)
				}
				shardOf[c.Name] = shard
			}
		}
		return shardOf
	}
	few, many := testkit.NewTester(t), testkit.NewTester(t)
	few.Write("7.procwit.yaml", passing)
	few.Write("12.procwit.yaml", passing)
	for i := range 20 {
		many.Write(strconv.Itoa(i)+".procwit.yaml", passing)
	}
	before, after := split(few), split(many)
	if len(before) != 2 || len(after) != 20 || before["7"] != after["7"] || before["12"] != after["12"] {
		t.Errorf("with two scenarios %v, with twenty %v", before, after)
	}
}

func TestAnInterruptLeavesGoldensWhole(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		u := testkit.NewTester(t)
		const old = "procwit golden 1\n\n== exit\n| exit 0\n"
		u.Write("a.procwit.yaml", counting+"echo new; [ $n = 1 ] || { touch \"$HERE/state/second\"; sleep 1000; }\n")
		u.Write("a.golden", old)
		u.Write("b.procwit.yaml", passing)
		job := u.Start("test", "--update", "--jobs", "1", "--allow", "write=state", "--junit", "junit.xml")
		testkit.Eventually(t, "the second run began", func() bool { return exists(u, "state/second") })
		if err := job.Signal(signal); err != nil {
			t.Fatal(err)
		}
		if result := job.Wait(); signal == syscall.SIGINT {
			if report := readJUnit(t, u, "junit.xml"); result.Code != 130 || report.Cases[0].Skipped == nil || report.Cases[1].Skipped == nil {
				t.Errorf("%+v, %+v", result, report)
			}
		}
		if u.Read("a.golden") != old {
			t.Error("the golden was changed")
		}
		testkit.Eventually(t, "the temp folder was empty", func() bool {
			left, err := os.ReadDir(u.Getenv("TMPDIR"))
			return err == nil && len(left) == 0
		})
	}
}

func TestSecretsReachNoReport(t *testing.T) {
	const secret = "correct-horse-battery"
	u := testkit.NewTester(t).With("API_TOKEN=" + secret)
	const prints = "secrets: [API_TOKEN]\nrun: echo \"token $API_TOKEN\" | tee \"$API_TOKEN.txt\"\n"
	u.Write("a.procwit.yaml", prints)
	all := u.Expect(0, "test", "--update", "--allow", "env=API_TOKEN").Stdout
	u.With("API_TOKEN=another-of-another-length").Expect(0, "test", "--allow", "env=API_TOKEN")
	u.Write("b.procwit.yaml", prints+"expect: {output: absent}\n")
	u.Write("c.procwit.yaml", prints)
	u.Write("c.golden", "procwit golden 1\n")
	all += u.Expect(1, "test", "--allow", "env=API_TOKEN", "--junit", "junit.xml", "--artifacts", "kept").Stdout
	all += u.Expect(1, "test", "--allow", "env=API_TOKEN", "--json").Stdout
	all += u.Read("a.golden") + u.Read("junit.xml") + u.Expect(0, "show", "--json", "kept/b.pwcap").Stdout
	if testkit.Contains(t, u.Read("a.golden"), "token <secret>"); strings.Contains(all, "horse") {
		t.Errorf("the secret is in:\n%s", all)
	}
}

func TestProgressIsForTerminals(t *testing.T) {
	u := testkit.NewTester(t)
	u.Write("a.procwit.yaml", passing)
	if result := u.Expect(0, "test", "--repeat", "30"); result.Stderr != "" {
		t.Errorf("progress on a pipe: %q", result.Stderr)
	}
	u.Write("b.procwit.yaml", "run: [echo, hi]\n")
	u.Write("b.golden", "procwit golden 1\n== output\n| ho\n")
	out, last := u.With("NO_COLOR=", "TERM=xterm").StartInTerminal("test", "--repeat", "30").Expect(1).Stdout, 0
	for _, match := range regexp.MustCompile(`(\d+) of 60 done`).FindAllStringSubmatch(out, -1) {
		done, _ := strconv.Atoi(match[1])
		if done < last {
			t.Errorf("progress went from %d to %d", last, done)
		}
		last = done
	}
	if testkit.Contains(t, out, "\x1b[31m- h\x1b[7mo", "\x1b[32m+ h\x1b[7mi"); last != 60 {
		t.Errorf("progress ended at %d", last)
	}
}
