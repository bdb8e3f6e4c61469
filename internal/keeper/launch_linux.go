//go:build !portable

package keeper

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
)

// self stays right when the binary is replaced or deleted.
const self = "/proc/self/exe"

const keeperSlack = 250 * time.Microsecond

// forkKeeper starts the running binary again, in new namespaces if mode has them.
func forkKeeper(attributes *syscall.ProcAttr, mode capture.Confinement, network authority.Network) (int, error) {
	// Go's monitor thread wakes every 20 µs in a young process, which is a tenth of
	// what a keeper costs. It inherits this thread's slack, and then wakes far less.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	setTimerSlack(keeperSlack)
	defer setTimerSlack(usualSlack)
	if mode != capture.ConfinementIsolated {
		return syscall.ForkExec(self, []string{keeperName}, attributes)
	}
	// Go would copy this process's memory, so as to map the ids before the exec. They are
	// mapped after it here, and ambient capabilities carry the keeper's powers across.
	sys := attributes.Sys
	sys.Cloneflags = unix.CLONE_VM | unix.CLONE_VFORK | unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID
	if network == authority.Private {
		sys.Cloneflags |= unix.CLONE_NEWNET
	}
	sys.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_PTRACE}
	if os.Geteuid() == 0 {
		sys.AmbientCaps = append(sys.AmbientCaps, rootsOrdinaryCapabilities[:]...)
	}
	pid, err := syscall.ForkExec(self, []string{keeperName}, attributes)
	if err != nil {
		return 0, err
	}
	for _, file := range idMaps() {
		if err := os.WriteFile("/proc/"+strconv.Itoa(pid)+"/"+file.name, []byte(file.content), 0); err != nil {
			_ = syscall.Kill(pid, syscall.SIGKILL)
			reap(pid)
			return 0, err
		}
	}
	return pid, nil
}

// setTimerSlack says how late the calling thread's timers, and those of what it starts, may fire.
func setTimerSlack(slack time.Duration) {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0) // it bears only on speed
}

type procFile struct{ name, content string }

// idMaps keep the caller's ids what they are. Root also keeps its way with the files of other users.
var idMaps = sync.OnceValue(func() []procFile {
	if os.Geteuid() == 0 {
		return []procFile{everyID("uid_map"), everyID("gid_map")}
	}
	only := func(id int) string { return fmt.Sprintln(id, id, 1) }
	return []procFile{{"uid_map", only(os.Geteuid())}, {"setgroups", "deny"}, {"gid_map", only(os.Getegid())}}
})

// everyID maps each id of the caller's user namespace to itself.
func everyID(name string) procFile {
	own, _ := os.ReadFile("/proc/self/" + name)
	var ranges strings.Builder
	for line := range strings.Lines(string(own)) {
		if words := strings.Fields(line); len(words) == 3 {
			fmt.Fprintln(&ranges, words[0], words[0], words[2])
		}
	}
	return procFile{name, cmp.Or(ranges.String(), "0 0 1")}
}
