//go:build e2e

package authority_test

import (
	"path/filepath"
	"testing"

	"github.com/procwit/procwit/internal/testkit"
)

// The system's policy has one path, so each command gets an /etc of the test's own.
func TestE2ETheSystemsPolicyGrantsAndTheUsersOnlyNarrows(t *testing.T) {
	u, unshare := confinedUser(t), testkit.Need(t, "unshare")
	etc := filepath.Join(filepath.Dir(u.Dir), "etc")
	testkit.WriteFile(t, etc, "procwit/policy.yaml", "ceiling: {network: loopback}\ngrants: [{allow: [network=loopback]}]\n")
	expect := func(code int, args ...string) string {
		t.Helper()
		command := u.Command(args...)
		command.Path = unshare
		command.Args = append([]string{unshare, "--map-root-user", "--mount", "sh", "-c", `mount --bind "$0" /etc && exec "$@"`, etc}, command.Args...)
		result := testkit.StartJob(t, command).Expect(code)
		return result.Stdout + result.Stderr
	}
	u.Write("s.yaml", "run: 'true'\nnetwork: loopback")
	testkit.Contains(t, expect(0, "policy", "explain", "s.yaml"), "allowed by grant admin-1")
	expect(0, "run", "s.yaml")
	testkit.Contains(t, expect(2, "policy", "revoke", "admin-1"), "/etc/procwit/policy.yaml")

	u.WriteConfig("policy.yaml", "ceiling: {network: external}")
	testkit.Contains(t, expect(4, "run", "s.yaml", "--allow", "network=external"), "/etc/procwit/policy.yaml does not allow network=external")
	testkit.Contains(t, expect(4, "record", "--", "true"), "outside_ceiling")
	own := u.WriteConfig("policy.yaml", "ceiling: {network: private}")
	testkit.Contains(t, expect(4, "run", "s.yaml"), own+" does not allow network=loopback")
}
