package authority_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/testkit"
)

func listGrants(t *testing.T, u *testkit.User, flags ...string) []authority.Grant {
	t.Helper()
	listed := u.Expect(0, append([]string{"policy", "list", "--json"}, flags...)...)
	return testkit.Decode[struct{ Grants []authority.Grant }](t, listed.Stdout).Grants
}

func storePath(u *testkit.User) string {
	return filepath.Join(u.Getenv("XDG_STATE_HOME"), "procwit", "grants.json")
}

func TestPolicyCommands(t *testing.T) {
	u := testkit.NewUser(t)
	testkit.Contains(t, u.Expect(0, "policy", "status").Stdout, "Project: "+u.Dir, "No ceiling", "No grants")

	u.WriteConfig("policy.yaml", "ceiling:\n  network: loopback\n")
	u.Refused(4, "outside_ceiling", "policy", "grant", "--yes", "--allow", "network=external")
	u.Refused(2, "", "policy", "grant", "--allow", "network=loopback") // nobody can confirm
	u.Refused(2, "", "policy", "grant", "--yes", "--allow", "netwerk=loopback")
	u.Refused(2, "", "policy", "grant", "--yes", "--allow", "lsp", "--expires", "0s")
	u.With("PROCWIT_CAPABILITY=x").Refused(4, "not_a_person", "policy", "grant", "--yes", "--allow", "lsp")
	if grants := listGrants(t, u, "--all"); len(grants) != 0 {
		t.Fatalf("refused commands granted %v", grants)
	}

	granted := u.Expect(0, "policy", "grant", "--json", "--yes", "--allow", "network=loopback", "--allow", "write=out", "--expires", "1h")
	id := testkit.Decode[authority.Grant](t, granted.Stdout).ID
	testkit.Contains(t, u.Expect(0, "policy", "status").Stdout, "Ceiling from", id, "write="+u.Dir+"/out, network=loopback", "until 2")
	testkit.Contains(t, u.Expect(0, "policy", "revoke", id).Stdout, "Revoked "+id)
	testkit.Contains(t, u.Expect(0, "policy", "list").Stdout, "No grants")
	testkit.Contains(t, u.Expect(0, "policy", "list", "--all").Stdout, id, "revoked")
	testkit.Contains(t, u.Expect(0, "policy", "log").Stdout, "granted  "+id, "revoked  "+id)
	u.Refused(2, "", "policy", "revoke", "nonesuch")
}

func TestPolicyGrantConfirmsAtATerminal(t *testing.T) {
	u := testkit.NewUser(t)
	for _, c := range []struct {
		keys         string
		code, grants int
	}{{"\r", 4, 0}, {"\x04", 4, 0}, {"\x03", 130, 0}, {"y\r", 0, 1}} {
		job := u.StartInTerminal("policy", "grant", "--allow", "env=TOKEN")
		testkit.Contains(t, job.Await("[y/N] "), u.Dir, "env=TOKEN", "until revoked")
		job.Type(c.keys)
		job.Expect(c.code)
		if grants := listGrants(t, u); len(grants) != c.grants {
			t.Fatalf("after %q the grants are %v", c.keys, grants)
		}
	}
}

func TestABadStoreIsNamedAndNeverOverwritten(t *testing.T) {
	u := testkit.NewUser(t)
	const torn = `{"format": 1, "grants": [`
	store := testkit.WriteFile(t, "/", storePath(u), torn)
	testkit.Contains(t, u.Refused(4, "store_unusable", "policy", "grant", "--yes", "--allow", "lsp").Message, store)
	if content, _ := os.ReadFile(store); string(content) != torn {
		t.Fatalf("the store became %q", content)
	}
}

func TestFiftyGrantsAtOnceAreAllKept(t *testing.T) {
	u := testkit.NewUser(t)
	var jobs []*testkit.Job
	var want, got []string
	for i := range 50 {
		want = append(want, fmt.Sprintf("env=V%02d", i))
		jobs = append(jobs, u.Start("policy", "grant", "--yes", "--allow", want[i]))
	}
	for _, job := range jobs {
		job.Expect(0)
	}
	for _, grant := range listGrants(t, u) {
		got = append(got, grant.Allow.Strings()...)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("the store has %v", got)
	}
}

func TestAWriterThatIsKilledLeavesTheStoreWhole(t *testing.T) {
	u := testkit.NewUser(t)
	// A large store takes long enough to write for a kill to land in the middle.
	const before = 3000
	entries := make([]string, before)
	for i := range entries {
		entries[i] = fmt.Sprintf(`{"id": "%08x", "lifetime": "project", "project": "/p/%d/%s", "allow": ["lsp"]}`, i, i, strings.Repeat("x", 500))
	}
	store := testkit.WriteFile(t, "/", storePath(u), `{"format": 1, "grants": [`+strings.Join(entries, ",")+"]}")
	halfWritten := func() []string {
		names, _ := filepath.Glob(filepath.Dir(store) + "/.grants.json*")
		return names
	}
	auth, err := authority.Open(authority.Options{StateDir: filepath.Dir(store), ConfigDir: u.Dir})
	if err != nil {
		t.Fatal(err)
	}
	count := func() int {
		grants, err := auth.Grants()
		if err != nil {
			t.Fatal(err)
		}
		return len(grants)
	}

	random := rand.New(rand.NewPCG(6, 6))
	for round, torn, held := 0, 0, before; torn < 5; round++ {
		if round == 500 {
			t.Fatalf("only %d kills landed in a write", torn)
		}
		old, _ := os.Stat(store)
		leftovers := halfWritten()
		job := u.Start("policy", "grant", "--yes", "--allow", fmt.Sprint("env=V", round))
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
			now, _ := os.Stat(store)
			if names := halfWritten(); len(names) > 0 && !slices.Equal(names, leftovers) || !os.SameFile(old, now) {
				break
			}
		}
		time.Sleep(time.Duration(random.IntN(300)) * time.Microsecond) // to vary where it lands
		_ = job.Kill()
		job.Wait()
		if len(halfWritten()) > 0 {
			torn++
		}
		now := count()
		if now != held && now != held+1 {
			t.Fatalf("the store went from %d grants to %d", held, now)
		}
		held = now
	}
	u.Expect(0, "policy", "grant", "--yes", "--allow", "lsp")
	if names := halfWritten(); len(names) > 0 {
		t.Fatalf("the next writer left %v", names)
	}
}
