package servers

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/procwit/procwit/internal/testkit"
)

// Processes returns, by id, the command lines of the live processes that have a user's environment.
func Processes(user *testkit.User) map[int]string {
	mark := []byte("XDG_STATE_HOME=" + user.Getenv("XDG_STATE_HOME") + "\x00")
	found := map[int]string{}
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		if env, _ := os.ReadFile(folder + "/environ"); bytes.Contains(env, mark) {
			pid, _ := strconv.Atoi(filepath.Base(folder))
			argv, _ := os.ReadFile(folder + "/cmdline")
			found[pid] = strings.ReplaceAll(string(argv), "\x00", " ")
		}
	}
	return found
}

// ExpectNoProcess fails the test if any of a user's processes stays.
func ExpectNoProcess(t testing.TB, user *testkit.User) {
	t.Helper()
	var left map[int]string
	defer func() {
		if len(left) > 0 {
			t.Log(left)
		}
	}()
	testkit.Eventually(t, "all processes ended", func() bool {
		left = Processes(user)
		return len(left) == 0
	})
}
