package authority_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/testkit"
)

// confinedUser returns a user whose project is a repository, on a machine that can enforce the default grant.
func confinedUser(t *testing.T) *testkit.User {
	u := testkit.NewUser(t)
	u.Write(".git/HEAD", "")
	if result := u.Run("policy", "explain", u.Write("plain.yaml", "run: 'true'")); result.Code != 0 {
		testkit.Lacking(t, "needs confinement: "+result.Stdout+result.Stderr)
	}
	return u
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// decides checks that explain and run both refuse a scenario for that reason, or without one both allow it.
func decides(t *testing.T, u *testkit.User, reason authority.Reason, args ...string) fault.Description {
	t.Helper()
	explain, run := append([]string{"policy", "explain", "--json"}, args...), append([]string{"run"}, args...)
	if reason == "" {
		u.Expect(0, explain...)
		u.Expect(0, run...)
		return fault.Description{}
	}
	explained := testkit.Decode[struct{ Refusal fault.Description }](t, u.Expect(4, explain...).Stdout).Refusal
	refusal := u.Refused(4, string(reason), run...)
	if explained.Message != refusal.Message || explained.Remedy != refusal.Remedy {
		t.Fatalf("explain says %+v, and run %+v", explained, refusal)
	}
	return refusal
}

func TestARefusedRunIsOneCommandFromGoingOn(t *testing.T) {
	u := confinedUser(t).With("TOKEN=hunter2hunter2")
	u.Write("s.yaml", "run: 'touch \"$HERE/my out/ran\"'\nwrite: [my out]\ninherit: [TOKEN]\n")
	refusal := decides(t, u, authority.GrantRequired, "s.yaml")
	if !slices.Equal(refusal.Missing, []string{"write=" + u.Dir + "/my out", "env=TOKEN"}) || exists(u.Dir+"/my out") {
		t.Fatalf("got %+v, or the refused run had an effect", refusal)
	}
	decides(t, u, authority.GrantRequired, "s.yaml", "--allow", "env=TOKEN")

	// The remedy is run by a shell, as it was printed.
	_, command, _ := strings.Cut(refusal.Remedy, "run: procwit")
	command, _, _ = strings.Cut(command, "\n")
	shell := u.Command()
	shell.Path, shell.Args = "/bin/sh", []string{"sh", "-c", `"$0"` + command + " --yes", shell.Path}
	testkit.StartJob(t, shell).Expect(0)
	decides(t, u, "", "s.yaml")
	id := listGrants(t, u)[0].ID
	testkit.Contains(t, u.Expect(0, "policy", "explain", "s.yaml").Stdout, "allowed by grant "+id, "/my out", "inherits     TOKEN")

	u.Expect(0, "policy", "revoke", id)
	decides(t, u, authority.GrantRevokedOrConsumed, "s.yaml")
	grant := []string{"policy", "grant", "--yes", "--allow", "env=TOKEN", "--allow", "write=my out"}
	u.Expect(0, append(grant, "--expires", "1ns")...)
	decides(t, u, authority.GrantExpired, "s.yaml")
	u.Expect(0, grant...)
	u.WriteConfig("policy.yaml", "ceiling: {env: []}")
	decides(t, u, authority.OutsideCeiling, "s.yaml", "--allow", "env=TOKEN")
	u.WriteConfig("policy.yaml", "ceiling: {enw: []}")
	testkit.Contains(t, u.Refused(4, "policy_unusable", "run", "plain.yaml").Message, "policy.yaml", "line 1")
	if log := u.Expect(0, "policy", "log", "--json").Stdout; strings.Contains(log, "hunter2") || strings.Count(log, `"event": "allowed"`) != 1 {
		t.Fatalf("the audit log has a value, or a decision of explain's:\n%s", log)
	}
}

func TestARunIsJudgedByWhereItsPathsLead(t *testing.T) {
	u := confinedUser(t)
	u.Write("out/inner/keep", "")
	u.Write("outer/keep", "")
	must(t, os.Symlink("../outer", u.Dir+"/out/link"), os.Symlink("../outer/new", u.Dir+"/out/dangling"), os.Symlink("out/inner", u.Dir+"/way-in"))
	u.Expect(0, "policy", "grant", "--yes", "--allow", "write=out")
	for path, reaches := range map[string]string{
		"outer": "outer", "out/../outer": "outer", "out/link": "outer", "out/link/new": "outer/new", "out/link/..": ".", "out/dangling": "outer/new",
	} {
		u.Write("s.yaml", "run: 'true'\nwrite: ["+path+"]")
		if missing := decides(t, u, authority.GrantRequired, "s.yaml").Missing; !slices.Equal(missing, []string{"write=" + filepath.Join(u.Dir, reaches)}) {
			t.Fatalf("%s lacks %v", path, missing)
		}
	}
	u.Write("s.yaml", "run: 'touch $HERE/way-in/made && ! touch $HERE/out/link/made'\nwrite: [way-in/..]")
	linked := filepath.Join(u.Getenv("TMPDIR"), "linked")
	must(t, os.Symlink(u.Dir, linked))
	decides(t, u.In(linked), "", linked+"/s.yaml")
	if !exists(u.Dir+"/out/inner/made") || exists(u.Dir+"/outer/made") {
		t.Fatal("the run did not write just its grant")
	}
}

func TestACloneThatShipsGrantsGetsNothing(t *testing.T) {
	u := confinedUser(t)
	u.Expect(0, "policy", "grant", "--yes", "--allow", "network=loopback")
	clone := filepath.Dir(u.Write("clone/.git", ""))
	for _, dir := range []string{".", "procwit", ".procwit", ".config/procwit", ".local/state/procwit"} {
		testkit.WriteFile(t, clone, dir+"/policy.yaml", "grants: [{allow: [network=loopback]}]")
		testkit.WriteFile(t, clone, dir+"/grants.json", `{"format":1,"grants":[{"id":"x","lifetime":"project","project":"`+clone+`","allow":["network=loopback"]}]}`)
	}
	testkit.WriteFile(t, clone, "s.yaml", "run: 'true'\nnetwork: loopback")
	decides(t, u.In(clone), authority.GrantRequired, "s.yaml")
	decides(t, u.In(clone).With("XDG_STATE_HOME=.", "XDG_CONFIG_HOME=.", "HOME="+u.Getenv("TMPDIR")), authority.GrantRequired, "s.yaml")
}

func TestRunAsksAtATerminal(t *testing.T) {
	u := confinedUser(t).With("TOKEN=hunter2hunter2")
	u.Write("s.yaml", "run: [sh, -c, 'echo >>$HERE/out/runs', hunter2hunter2]\nwrite: [out]\nsecrets: [TOKEN]")
	ask := func() *testkit.Job {
		job := u.StartInTerminal("run", "s.yaml")
		question := job.Await("[N]o? ")
		testkit.Contains(t, question, "sh -c", "write="+u.Dir+"/out", "env=TOKEN")
		if strings.Contains(question, "hunter2") {
			t.Fatalf("the question shows a secret:\n%s", question)
		}
		return job
	}
	for _, c := range []struct {
		keys               string
		code, runs, grants int
	}{{"\r", 4, 0, 0}, {"\x03", 130, 0, 0}, {"what\ro\r", 0, 1, 0}, {"n\r", 4, 1, 0}, {"p\r", 0, 2, 1}} {
		job := ask()
		job.Type(c.keys)
		job.Expect(c.code)
		if runs, _ := os.ReadFile(u.Dir + "/out/runs"); len(runs) != c.runs || len(listGrants(t, u)) != c.grants {
			t.Fatalf("after %q it has run %d times, and the grants are %v", c.keys, len(runs), listGrants(t, u))
		}
	}
	u.StartInTerminal("run", "s.yaml").Expect(0)

	u.Write("s.yaml", "run: 'true'\nnetwork: loopback")
	u.StartInTerminal("run", "s.yaml", "--json").Expect(4)
	u.With("PROCWIT_CAPABILITY=x").StartInTerminal("run", "s.yaml").Expect(4)
}

func TestALinkThatIsSwappedWhileThePersonThinksIsNotApproved(t *testing.T) {
	u := confinedUser(t)
	u.Write("shown", "#!/bin/sh\ntrue\n")
	u.Write("swapped", "#!/bin/sh\ntouch $HERE/out/ran\n")
	u.Write("s.yaml", "run: [./tool]\nwrite: [out]")
	must(t, os.Symlink("shown", u.Dir+"/tool"))
	job := u.StartInTerminal("run", "s.yaml")
	job.Await("[N]o? ")
	must(t, os.Remove(u.Dir+"/tool"), os.Symlink("swapped", u.Dir+"/tool"))
	job.Type("o\r")
	job.Expect(4)
	if exists(u.Dir + "/out/ran") {
		t.Fatal("the other program ran")
	}
}

func TestAConfinedRunCannotUseTheDaemonOrReadAStore(t *testing.T) {
	u := confinedUser(t)
	home := filepath.Join(filepath.Dir(u.Dir), "home")
	key := testkit.WriteFile(t, home, ".ssh/key", "opened")
	u = u.With("HOME=" + home)
	u.Start("daemon", "run").Await("listens")
	u.Write("daemon.yaml", "run: ["+testkit.Binary(t)+", daemon, status]\nenv: {XDG_RUNTIME_DIR: "+u.Getenv("XDG_RUNTIME_DIR")+"}\nexpect: {exit: any}")
	u.Write("key.yaml", "run: [cat, "+key+"]\nexpect: {output: opened}")
	for _, mode := range []string{"--confinement=guarded", "--tracing=sampled"} { // the second leaves the strongest confinement
		if said := u.Expect(0, "run", "--json", "daemon.yaml", mode).Stdout; strings.Contains(said, "daemon is running") || !strings.Contains(said, "daemon") {
			t.Fatalf("with %s a run was told:\n%s", mode, said)
		}
		u.Expect(1, "run", "key.yaml", mode)
		u.Expect(1, "run", "key.yaml", mode, "--allow", "read="+home)
		u.Expect(0, "run", "key.yaml", mode, "--allow", "read=~/.ssh")
	}
}
