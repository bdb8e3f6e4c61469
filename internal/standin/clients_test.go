package standin_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/internal/testkit"
)

// A client is a scenario in which a real program meets a stand-in.
type client struct {
	scenario string   // from the checkout
	probe    []string // succeeds where the program can run it
}

func clients() []client {
	curl := []string{"curl", "--version"}
	return []client{
		{"internal/standin/testdata/curl-retries.yaml", curl},
		{"internal/standin/testdata/urllib.yaml", []string{"python3", "--version"}},
		{"examples/stand-ins/websocket.procwit.yaml", []string{"node", "--experimental-websocket", "--eval", "WebSocket"}},
		{"examples/stand-ins/http.procwit.yaml", curl},
		{"examples/stand-ins/shims.procwit.yaml", []string{"sh", "-c", ":"}},
	}
}

// inBothModes gives test the flag that chooses each kind of confinement.
func inBothModes(t *testing.T, test func(t *testing.T, user *testkit.User, mode string)) {
	t.Helper()
	for _, mode := range []string{"isolated", "guarded"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			user := testkit.NewUser(t)
			user.Write("probe.yaml", `run: ["true"]`)
			if probe := user.Run("run", "probe.yaml", "--confinement", mode, "-o", "probe.pwcap"); probe.Code != 0 {
				testkit.Lacking(t, probe.Stderr)
			}
			test(t, user, "--confinement="+mode)
		})
	}
}

// compareRuns runs each client several times at once, and holds every run against the first.
func compareRuns(t *testing.T, runs int) {
	for _, c := range clients() {
		t.Run(filepath.Base(c.scenario), func(t *testing.T) {
			t.Parallel()
			if err := exec.Command(c.probe[0], c.probe[1:]...).Run(); err != nil {
				testkit.Lacking(t, fmt.Sprintf("%v: %v", c.probe, err))
			}
			inBothModes(t, func(t *testing.T, user *testkit.User, mode string) {
				results := make([]testkit.Result, runs)
				var running sync.WaitGroup
				for i := range runs {
					running.Go(func() {
						results[i] = user.Run("run", filepath.Join(testkit.Root(t), c.scenario), mode, "-o", fmt.Sprint(i, ".pwcap"))
					})
				}
				running.Wait()
				for i, result := range results {
					if result.Code != 0 {
						t.Fatalf("run %d: %+v", i, result)
					}
					user.Expect(0, "compare", "0.pwcap", fmt.Sprint(i, ".pwcap"))
				}
			})
		})
	}
}

func TestRealClients(t *testing.T) { compareRuns(t, 2) }

func callsOf(t *testing.T, user *testkit.User, path string) []capture.Call {
	t.Helper()
	return testkit.Decode[report.Summary](t, user.Expect(0, "show", path, "--json").Stdout).Calls
}

func TestHalfOfConcurrentRequestsUseARouteUp(t *testing.T) {
	testkit.Need(t, "curl")
	inBothModes(t, func(t *testing.T, user *testkit.User, mode string) {
		user.Expect(0, "run", filepath.Join(testkit.Root(t), "internal/standin/testdata/concurrent.yaml"), mode, "-o", "run.pwcap")
		var byRoute [3]int
		for _, call := range callsOf(t, user, "run.pwcap") {
			byRoute[call.Route]++
		}
		if byRoute != [3]int{0, 100, 100} {
			t.Errorf("calls by route: %v", byRoute)
		}
	})
}

func TestStepsWaitForCallsAndUseSavedValues(t *testing.T) {
	testkit.Need(t, "curl")
	user := testkit.NewUser(t)
	user.Write("s.yaml", `
run: 'notify --id 42; curl -s "$HTTP_URL/jobs?page=2"; read answer; echo "got $answer"'
shims: {notify: [{args: [--id, {as: ID}]}]}
http: [{path: /jobs, query: {page: {as: PAGE}}}]
steps:
  - wait: {call: notify}
  - wait: {request: "GET /jobs?page=2"}
  - line: ${ID}-${PAGE}
  - exec: [notify, --id, "7"]
expect: {output: got 42-2, calls: [{call: notify, times: 2}]}`)
	user.Expect(0, "run", "s.yaml", "-o", "run.pwcap")
	testkit.Contains(t, user.Expect(0, "show", "run.pwcap").Stdout, "3 calls", "notify --id 42", "GET /jobs?page=2")
}

func TestCallsThatDoNotFitFailTheRun(t *testing.T) {
	for name, c := range map[string]struct {
		scenario string
		code     int
		says     []string
	}{
		"unmatched": {"run: git pull || true\nshims: {git: [{args: [status]}, {args: [push]}]}", 1, []string{"no route matches git pull", "route 2", "it wants push"}},
		"used up":   {"run: git push; git push || true\nshims: {git: [{times: 1}]}", 1, []string{"no route matches git push", "used up (times: 1)"}},
		"order":     {"run: git b; git a\nshims: {git: [{}]}\nexpect: {order: [{call: git a}, {call: git b}]}", 1, []string{"order", "git b"}},
		"never":     {"run: git a\nshims: {git: [{}]}\nsteps: [wait: {call: git b}]", 1, []string{"s.yaml:3", "git b"}},
		"shadowed":  {"run: git a\nshims:\n  git:\n    - {}\n    - {args: [a]}", 2, []string{"s.yaml:5", "never"}},
	} {
		t.Run(name, func(t *testing.T) {
			user := testkit.NewUser(t)
			user.Write("s.yaml", c.scenario)
			result := user.Expect(c.code, "run", "s.yaml", "-o", "run.pwcap")
			testkit.Contains(t, result.Stdout+result.Stderr, c.says...)
		})
	}
}

func TestAChangedCallIsADifferenceInCalls(t *testing.T) {
	user := testkit.NewUser(t)
	for _, branch := range []string{"main", "next"} {
		user.Write("s.yaml", "run: [git, push, "+branch+"]\nshims: {git: [{}]}")
		user.Expect(0, "run", "s.yaml", "-o", branch+".pwcap")
	}
	testkit.Contains(t, user.Expect(1, "compare", "main.pwcap", "next.pwcap", "--ignore", "processes").Stdout, "different: calls\n", "git push main", "git push next")
}

func TestCredentialsInRequestsAreStoredNowhere(t *testing.T) {
	testkit.Need(t, "curl")
	user := testkit.NewUser(t).With("API_KEY=declared-value")
	user.Write("s.yaml", `
run: |
  minted=minted-$(echo value)
  curl -s -H "Authorization: Bearer $minted" --header "Cookie:id=$minted" "$HTTP_URL/wrong/$API_KEY?k=$API_KEY" -d "$API_KEY"
secrets: [API_KEY]
http: [{path: /right, request_headers: {Authorization: other}}]`)
	result := user.Expect(1, "run", "s.yaml", "--allow", "env=API_KEY", "-o", "run.pwcap")
	stored := result.Stdout + result.Stderr + user.Expect(0, "show", "run.pwcap", "--json").Stdout
	testkit.Contains(t, stored, "Authorization: Bearer [secret]", "no route matches POST /wrong/[secret]?k=[secret]")
	if strings.Contains(stored, "-value") {
		t.Errorf("a credential is in:\n%s", stored)
	}
}

func TestLongUploadIsAGapInCallsAlone(t *testing.T) {
	testkit.Need(t, "curl")
	user := testkit.NewUser(t)
	user.Write("s.yaml", "run: head -c 3000000 /dev/zero | curl -s -T - $HTTP_URL/upload\nhttp: [{path: /upload}]")
	user.Expect(0, "run", "s.yaml", "-o", "run.pwcap")
	testkit.Contains(t, user.Expect(0, "show", "run.pwcap").Stdout, "gap: calls: a body over 1 MiB", "(3000000 bytes, sha256 ")
	testkit.Contains(t, user.Expect(3, "compare", "run.pwcap", "run.pwcap").Stdout, "inconclusive: calls\n")
}

func TestAGoldenPinsCallsAndItsFailureCanBeOpened(t *testing.T) {
	user := testkit.NewUser(t)
	user.Write("s.procwit.yaml", "run: [./deploy]\nshims: {git: [{}]}\ngolden: [calls]")
	user.Write("deploy", "#!/bin/sh\ngit push\n")
	user.Expect(0, "test", "--update")
	user.Expect(0, "test")
	user.Write("deploy", "#!/bin/sh\ngit push --force\n")
	failed := user.Expect(1, "test").Stdout
	testkit.Contains(t, failed, "git push --force", "view: procwit export ")
	_, command, _ := strings.Cut(failed, "view: procwit ")
	command, _, _ = strings.Cut(command, "\n")
	user.Expect(0, strings.Fields(command)...)
}
